import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from results import report

from srilrma_cli.option_kinds import Number
from srilrma_cli.options import OPTIONS
from srilrma_cli.separators import RECIPES

QUICK = ("--iterations", 30, "--window-ms", 64)


def test_result_folder(cli, mix_file, pair):
    result = cli("separate", mix_file, "-o", "out", "--method", "tdoa-ilrma", *QUICK)
    names = sorted(path.name for path in Path("out").rglob("*"))
    assert names == ["cost.csv", "mix", "report.json", "source_1.wav", "source_2.wav"]
    total = sum(sf.read(f"out/mix/source_{n}.wav")[0] for n in (1, 2))
    np.testing.assert_allclose(total, pair[0][:, 0], atol=1e-5)
    assert sf.info("out/mix/source_1.wav").subtype == "FLOAT"
    header, *rows = csv.reader(Path("out/mix/cost.csv").read_text().splitlines())
    assert header == ["stage", "iteration", "cost", "likelihood", "penalty", "weight"]
    assert [row[:2] for row in rows] == [
        [stage, str(n)] for stage in ("warmup", "tdoa-ilrma") for n in range(16)
    ]
    assert report()["settings"]["hop_ms"] == 16
    assert report()["sources"][1]["delays_samples"] == pytest.approx([0, 2.1], abs=0.1)
    assert result.stdout == ""
    assert "source_2.wav" in result.stderr
    assert "%" not in result.stderr


def test_same_bytes_at_any_thread_count(cli, mix_file):
    for threads in (1, 2, 5):
        cli("separate", mix_file, "-o", threads, "--threads", threads, "--iterations", 30)
    cli("separate", mix_file, "-o", "other", "--seed", 1, "--iterations", 30)
    for name in ("source_1.wav", "source_2.wav", "cost.csv"):
        versions = [Path(folder, "mix", name).read_bytes() for folder in ("1", "2", "5", "other")]
        assert versions[0] == versions[1] == versions[2] != versions[3]


def test_config_and_flags(cli, mix_file):
    Path("c.toml").write_text('method = "ilrma"\nwindow-ms = 64\niterations = 4\nbases = 3\n')
    cli("separate", mix_file, "-o", "out", "--config", "c.toml", "--bases", 2)
    settings = report()["settings"]
    assert (settings["method"], settings["iterations"], settings["bases"]) == ("ilrma", 4, 2)


@pytest.mark.parametrize("preset", ["paper", "paper-random", "paper-ilrma"])
def test_a_flag_overrides_a_presets_method(cli, mix_file, preset):
    flags = "--config", preset, "--method", "ilrma", "--iterations", 2
    cli("separate", mix_file, "-o", "out", *flags)
    assert report()["settings"]["window"] == "hamming"


def test_flags_override_what_a_presets_other_keys_assume(cli, mix_file):
    flags = "--config", "paper", "--iterations", 10, "--window-ms", 64
    cli("separate", mix_file, "-o", "out", *flags)
    assert (report()["settings"]["warmup"], report()["settings"]["hop_ms"]) == (5, 16)
    cli("separate", mix_file, "-o", "next", "--config", "poster", "--steering", "out/mix", *QUICK)
    assert report("next/mix")["settings"]["azimuths"] is None
    priors = "--regularizer", "target", "--steering", "out/mix"
    cli("separate", mix_file, "-o", "last", "--config", "paper", *priors, *QUICK)
    assert report("last/mix")["settings"]["weight"] == 0.03


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("iteratons = 3", "did you mean 'iterations'"),
        ("bases = 2.5", "'bases'"),
        ("method = ilrma", "not valid TOML"),
        ('method = "ilrma"\nwarmup = 3', "does not use --warmup"),
    ],
)
def test_bad_configs(cli, mix_file, text, message):
    Path("c.toml").write_text(text)
    assert message in cli("separate", mix_file, "-o", "out", "--config", "c.toml", code=2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method ilrma --weight 1", "does not use --weight"),
        ("--method sr-ilrma", "needs priors"),
        ("--method tdoa-ilrma --warmup 50 --iterations 50", "leaves none"),
        ("--method tdoa-ilrma --warmup 5 --init-tdoa random", "no warm-up"),
        ("--window-ms 64 --hop-ms 64", "--hop-ms"),
        ("--window-ms nan", "--window-ms"),
        ("--bases 100000", "from 1 to"),
        ("--config papr", "did you mean 'paper'"),
    ],
)
def test_wrong_usage(cli, mix_file, flags, message):
    assert message in cli("separate", mix_file, "-o", "out", *flags.split(), code=2).stderr


def test_priors_of_the_wrong_shape(cli, mix_file):
    np.save("a.npy", np.exp(1j * np.arange(400).reshape(100, 2, 2)))
    flags = "--method", "sr-ilrma", "--steering", "a.npy"
    assert "(2049, 2, 2)" in cli("separate", mix_file, "-o", "out", *flags, code=1).stderr
    assert not Path("out/mix").exists()


def test_help_imports_no_numerics():
    command = [sys.executable, "-X", "importtime", "-m", "srilrma_cli", "separate", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Examples:" in result.stdout
    assert "click" in result.stderr
    assert not any(name in result.stderr for name in ("numpy", "numba", "scipy", "soundfile"))


def test_an_unexpected_error_keeps_its_traceback(cli, mix_file, monkeypatch):
    def broken_recipe(*_):
        return 1 / 0

    monkeypatch.setitem(RECIPES, "ensemble", broken_recipe)
    (plain,) = cli("separate", mix_file, "-o", "out", code=1).stderr.splitlines()
    assert "ZeroDivisionError" in plain
    assert "--traceback" in plain
    assert (
        "in broken_recipe" in cli("separate", mix_file, "-o", "out", "--traceback", code=1).stderr
    )


def test_one_declaration_gives_the_flag_the_config_key_and_the_check(cli, mix_file):
    manual = " ".join(cli("separate", "--help").stdout.split())
    assert "NMF bases a source. [default: 10; auto, fastmnmf: 20]" in manual
    for name, option in OPTIONS.items():
        assert f"--{name.replace('_', '-')} " in manual
        if isinstance(option.kind, Number):
            Path("c.toml").write_text(f"{name} = {option.kind.low - 1}")
            error = cli("separate", mix_file, "-o", "out", "--config", "c.toml", code=2).stderr
            assert f"from {option.kind.low} to {option.kind.high}" in error


def test_a_plain_separation_imports_none_of_scipys_slow_parts(mix_file):
    """Each of them takes longer to import than a short recording takes to separate."""
    command = [sys.executable, "-X", "importtime", "-m", "srilrma_cli", "separate", mix_file]
    run = subprocess.run(
        [*command, "-o", mix_file.parent / "out"], capture_output=True, text=True, check=True
    )
    assert not any(f"scipy.{name}" in run.stderr for name in ("signal", "optimize", "ndimage"))
