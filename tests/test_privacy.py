"""A result folder names files, but never their folders."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
import soundfile as sf
from media import encoded, saved
from results import report
from scenes import RATE

from srilrma_cli.files.privacy import without_folders

QUICK = "--iterations", 2, "--window-ms", 64
AUXIVA = "--method", "auxiva", *QUICK
TURNS = "SPEAKER mix 1 0 1 <NA> <NA> Ann <NA> <NA>\nSPEAKER mix 1 {} 1 <NA> <NA> Bob <NA> <NA>\n"


@pytest.fixture(params=["absolute", "relative"])
def home(request, cli, tmp_path, pair):
    """A folder of inputs that draw warnings. Every word of its name is a telltale."""
    folder = Path("telltale's telltale", "x:telltale")
    folder.mkdir(parents=True)
    mix = 0.5 * pair[0][: 3 * RATE] / abs(pair[0]).max()
    (folder / "mix.wav").write_bytes(saved(mix))
    (folder / "left.wav").write_bytes(saved(mix[:, 0])[:-400])
    (folder / "right.wav").write_bytes(saved(mix[:-200, 1]))
    (folder / "two.mka").write_bytes(encoded(folder, "matroska", "flac", mix, mix[::-1]))
    (folder / "t.rttm").write_text(TURNS.format(1.5))
    (folder / "array.toml").write_text("positions = [[0, 0], [0.1, 0]]")
    (folder / "c.toml").write_text('array = "array.toml"\nturns = "t.rttm"')
    for n, response in enumerate([[[1, 0], [0, 1]], [[0, 1], [1, 0]]]):
        sf.write(folder / f"ir{n}.wav", response + 30 * [[0.0, 0.0]], RATE, "FLOAT")
    return tmp_path / folder if request.param == "absolute" else folder


def leaks(root):
    files = [path for path in Path(root).rglob("*") if path.is_file()]
    assert files
    return [path.name for path in files if b"telltale" in path.read_bytes()]


def test_warnings_name_only_the_files(cli, home):
    out, merged = home / "out", (home / "left.wav", home / "right.wav", "--merge")
    said = cli("separate", home / "two.mka", "-o", out, *AUXIVA, "--save-filters").stderr
    assert shlex.quote(f"file:{home / 'two.mka'}") in said  # the command can still be pasted
    cli("separate", *merged, "-o", out, *AUXIVA)
    cli("apply", out / "two", home / "two.mka", "-o", out / "applied")
    cli("separate", "-", "-o", out, *AUXIVA, stdin=(home / "two.mka").read_bytes())
    for name, file in ("two", "two.mka"), ("left", "left.wav: "), ("applied/two", "two.mka"):
        assert file in " ".join(report(out / name)["warnings"])
        cli("listen", out / name)
    assert leaks(out) == []


def test_settings_name_only_the_files(cli, home):
    out, run = home / "out", ("separate", home / "mix.wav", *QUICK, "-o")
    configured = *run, out / "config", "--config", home / "c.toml", "--clips"
    cli(*configured)
    cli(*run, out / "flags", "--turns", home / "t.rttm", "--array", home / "array.toml")
    for name in "config", "flags":
        settings = report(out / name / "mix")["settings"]
        assert (settings["turns"], settings["array"]) == ("t.rttm", "array.toml")
    assert "skipped" in cli(*configured).stderr
    shutil.copytree(out / "flags/mix", home / "telltale.1")
    responses = f"{home / 'ir0.wav'},{home / 'ir1.wav'}"
    for name, priors in ("folder", home / "telltale.1"), ("responses", responses):
        cli(*run, out / name, "--steering", priors, "--method", "sr-ilrma", "--save-filters")
    assert report(out / "responses/mix")["settings"]["steering"] == ["ir0.wav", "ir1.wav"]
    cli("live", home / "mix.wav", "-o", out / "live", "--array", home / "array.toml")
    assert leaks(out) == []


def test_apply_does_not_copy_the_paths_of_an_earlier_release(cli, mix_file):
    cli("separate", mix_file, "-o", "old", *AUXIVA, "--save-filters")
    facts = report("old/mix")
    facts["settings"] |= {"array": "/telltale/a.toml", "steering": ["gone/telltale"]}
    Path("old/mix/report.json").write_text(json.dumps(facts))
    cli("apply", "old/mix", mix_file, "-o", "out")
    assert leaks("out") == []


def test_pictures_in_a_result_show_no_folders(cli, mix_file):
    cli("separate", mix_file, "-o", "telltale", *AUXIVA)
    shutil.copytree("telltale", "telltale2")
    cli("plot", "telltale/mix", "-o", "telltale/mix/one.svg")  # an SVG keeps its words as text
    cli("plot", "telltale/mix", "telltale2/mix", "-o", "telltale/mix/both.svg")
    assert "2: mix (auxiva)" in Path("telltale/mix/both.svg").read_text()
    assert leaks("telltale") == []


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("see my takes/a.wav and my takes/old/b.wav", "see a.wav and b.wav"),
        ("cannot read '/var/tmp/x1/copy'", "cannot read 'copy'"),
        ("340 m/s, and/or 1 / 2", "340 m/s, and/or 1 / 2"),
    ],
)
def test_any_warning_loses_its_folders_and_nothing_else(text, shared):
    assert without_folders(text, [Path("my takes/a.wav")]) == shared


def test_files_of_one_name_still_make_two_groups(cli, mix_file):
    for name, start in ("a", 1), ("b", 2):
        Path(name).mkdir()
        Path(name, "t.rttm").write_text(TURNS.format(start))
        cli("separate", mix_file, "-o", f"out/{name}", "--turns", f"{name}/t.rttm", *QUICK)
    lines = cli("evaluate", "out", "--turns", "a/t.rttm", "--json").stdout.splitlines()
    errors = [row["der"] for row in map(json.loads, lines) if row["row"] == "group"]
    assert errors == [0, 125]  # of 1 s outside the collars, 0.5 s is missed and 0.75 s false


def test_live_warnings_name_only_the_files(cli, home):
    said = cli("live", home / "two.mka", "-o", home / "out").stderr
    assert said.count("audio streams") == 1
    assert "two.mka" in " ".join(report(home / "out/two")["warnings"])
    assert leaks(home / "out") == []
