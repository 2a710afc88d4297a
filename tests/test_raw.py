"""Samples without a header."""

import json
from pathlib import Path

import numpy as np
import pytest
from media import opened, saved
from results import report
from scenes import RATE

import srilrma_cli
from srilrma_cli.errors import FileError, SettingsError

QUICK = ("-o", "out", "--method", "auxiva", "--iterations", 2, "--window-ms", 64)
STEPS = np.random.default_rng(0).integers(-128, 128, (300, 3))
RAW = ("--raw", "s16le:16000:2")


def three_bytes(values):
    return values.astype("<i4").view("u1").reshape(-1, 4)[:, :3]


STORED = {
    "s8": STEPS.astype("i1"),
    "U8": (STEPS + 128).astype("u1"),
    "s16le": (STEPS << 8).astype("<i2"),
    "S16_BE": (STEPS << 8).astype(">i2"),
    "u16le": (STEPS + 128 << 8).astype("<u2"),
    "s24le": three_bytes(STEPS << 16),
    "S24_3LE": three_bytes(STEPS << 16),
    "s24be": three_bytes(STEPS << 16)[:, ::-1],
    "S24_LE": (STEPS << 16).astype("<i4"),
    "S24_BE": (STEPS << 16 & 0xFFFFFF).astype(">i4"),
    "U24_LE": (STEPS + 128 << 16).astype("<u4"),
    "S32_LE": (STEPS << 24).astype("<i4"),
    "FLOAT_LE": (STEPS / 128).astype("<f4"),
    "f64be": (STEPS / 128).astype(">f8"),
}


@pytest.fixture
def capture(tmp_path, pair):
    content = np.rint(pair[0][: 2 * RATE] * 2**15).astype("<i2").tobytes()
    (tmp_path / "mix.raw").write_bytes(content)
    return content


@pytest.mark.parametrize("name", STORED)
def test_every_format_is_exact(tmp_path, name):
    samples, file = opened(tmp_path, STORED[name].tobytes(), raw=f"{name}:8000:3")
    np.testing.assert_array_equal(samples, STEPS / 128)
    assert (file.rate, file.warnings) == (8000, [])


def test_mu_law(tmp_path):
    samples, _ = opened(tmp_path, b"\xff\x80\x00", raw="MU_LAW:8000:1")
    np.testing.assert_array_equal(samples[:, 0] * 2**15, [0, 32124, -32124])


@pytest.mark.parametrize("start", [b"", b"\xff\xfb\x90\x00"])  # the second looks like MP3
def test_the_flag_is_named_and_works(tmp_path, capture, start):
    with pytest.raises(FileError, match=r"a\.raw: .*--raw s16le"):
        opened(tmp_path, start + capture, "a.raw")
    samples, _ = opened(tmp_path, start + capture, "a.raw", RAW[1])
    assert (samples * 2**15).astype("<i2").tobytes() == start + capture


def test_a_size_that_does_not_fit(tmp_path, capture):
    _, file = opened(tmp_path, capture, raw="s16le:16000:3")
    assert "not a whole number of 6-byte frames" in file.warnings[0]


def test_a_header_wins(tmp_path):
    samples, file = opened(tmp_path, saved(STEPS / 128), raw=RAW[1])
    np.testing.assert_array_equal(samples, STEPS / 128)
    assert "its header says 16000 Hz and 3 channel(s)" in file.warnings[0]


@pytest.mark.parametrize(
    ("value", "way_out"),
    [
        ("", "FORMAT:RATE:CHANNELS"),
        ("s16le:16000", "FORMAT:RATE:CHANNELS"),
        ("s17le:16000:2", "such as u8, s16le"),
        ("s16le:2:16000", "a rate of 4000 to 192000 Hz"),
        ("s16le:16k:2", "a rate of 4000 to 192000 Hz"),
        ("s16le:16000:0", "1 to 1024 channels"),
    ],
)
def test_bad_values(cli, value, way_out):
    for command in (("separate", "a.raw"), ("apply", "result", "a.raw")):
        (message,) = cli(*command, "-o", "out", "--raw", value, code=2).stderr.splitlines()
        assert f"--raw is '{value}'" in message and way_out in message


def test_files_folders_pipes_and_configs_agree(cli, capture):
    Path("in").mkdir()
    Path("in/a.pcm").write_bytes(capture)
    Path("in/b.wav").write_bytes(saved(np.frombuffer(capture, "<i2").reshape(-1, 2)))
    Path("c.toml").write_text('raw = "S16_LE:16000:2"')
    assert "--raw" in cli("separate", "-", *QUICK, stdin=capture, code=1).stderr
    cli("separate", "in", "-", *QUICK, "--config", "c.toml", stdin=capture)
    assert report("out/a")["files"] == report("out/b")["files"] == report("out/stdin")["files"]
    facts = json.loads(cli("inspect", "mix.raw", *RAW, "--json").stdout)
    assert (facts["format"], facts["seconds"]) == ("RAW S16LE", 2)


def test_another_layout_is_another_result(cli, capture):
    cli("separate", "mix.raw", *QUICK, *RAW)
    cli("separate", "mix.raw", *QUICK, "--raw", "S16_LE:16000:2")
    other = cli("separate", "mix.raw", *QUICK, "--raw", "s16le:8000:2", code=1)
    assert "other settings" in other.stderr


def test_apply_and_evaluate(cli, capture, pair):
    cli("separate", "mix.raw", *QUICK, *RAW, "--save-filters")
    cli("apply", "out/mix", "mix.raw", "-o", "again", *RAW)
    assert report("again/mix")["input"] == report()["input"]
    cli("apply", "out/mix", "mix.raw", "-o", "again", "--raw", "s16be:16000:2", code=1)
    for n, image in enumerate(pair[1]):
        Path(f"{n}.wav").write_bytes(saved(image[: 2 * RATE]))
    scoring = ("evaluate", "out/mix", "--references", "0.wav", "1.wav")
    assert cli(*scoring, "--mixture", "mix.raw").stdout[:200] == cli(*scoring).stdout[:200]


def test_python_takes_samples(pair):
    with pytest.raises(SettingsError, match="raw= is for files"):
        srilrma_cli.separate(pair[0], RATE, raw=RAW[1])
