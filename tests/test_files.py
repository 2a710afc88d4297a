"""Containers, headers, and the other ways in and out."""

import json
import os
import struct
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from media import counting, opened, saved, tones
from results import report, sources, total
from scenes import RATE, example

from srilrma_cli.errors import FileError
from srilrma_cli.files.inputs import STDIN, Input

QUICK = ("-o", "out", "--method", "auxiva", "--iterations", 20, "--window-ms", 64)


@pytest.mark.parametrize(
    ("container", "subtype"),
    [
        ("WAVEX", "PCM_24"),
        ("RF64", "FLOAT"),
        ("W64", "DOUBLE"),
        ("FLAC", "PCM_24"),
        ("AIFF", "PCM_32"),
        ("CAF", "ALAC_24"),
        ("NIST", "PCM_16"),
    ],
)
def test_lossless_containers_under_any_name(cli, pair, container, subtype):
    Path("Réunion 会議 (2).raw").write_bytes(saved(pair[0], container, subtype))
    cli("separate", "Réunion 会議 (2).raw", *QUICK)
    assert report("out/Réunion 会議 (2)")["warnings"] == []
    np.testing.assert_allclose(total("out/Réunion 会議 (2)"), pair[0][:, 0], atol=1e-4)


def test_lossy_coding_is_reported_only_beside_a_doubtful_result(cli):
    Path("mix.x").write_bytes(saved(example()[0], "MP3", "MPEG_LAYER_III"))
    assert "warning" not in cli("separate", "mix.x", "-o", "good").stderr
    assert "lossy" in cli("separate", "mix.x", "-o", "split", "--sources", 4).stderr


HEADERS = {
    "piped": (lambda wav: counting(wav, 0xFFFFFFFF), None),
    "piped by sox": (lambda wav: counting(wav, 0x7FFFF000), None),
    "never closed": (lambda wav: counting(wav, 0), None),
    "tagged": (lambda wav: wav + b"LIST" + struct.pack("<I", 2000) + b"INFO" + bytes(1996), None),
    "ape tag": (lambda wav: wav + b"APETAGEX" + bytes(range(256)) * 9, None),
    "padded": (lambda wav: wav + bytes(4096), None),
    "stale": (lambda wav: counting(wav, 8 * RATE), "stale"),
}


@pytest.mark.parametrize("kind", HEADERS)
def test_a_wrong_header_loses_nothing(cli, pair, kind):
    change, warning = HEADERS[kind]
    Path("mix.wav").write_bytes(change(saved(pair[0])))
    messages = cli("separate", "mix.wav", *QUICK).stderr
    np.testing.assert_allclose(total(), pair[0][:, 0], atol=1e-4)
    assert warning in messages if warning else "warning" not in messages


@pytest.mark.parametrize("container", ["RF64", "AIFF"])
def test_other_stale_headers(cli, pair, container):
    whole, half = saved(pair[0], container), saved(pair[0][: 3 * RATE], container)
    Path("mix.x").write_bytes(half + whole[len(half) :])
    assert "stale" in cli("separate", "mix.x", *QUICK).stderr
    np.testing.assert_allclose(total(), pair[0][:, 0], atol=1e-4)


def test_wavs_joined_with_cat_are_separated_whole(cli, pair):
    joined = b"".join(map(saved, np.array_split(pair[0], 3)))
    Path("mix.wav").write_bytes(joined)
    assert "warning" not in cli("separate", "mix.wav", "-", *QUICK, stdin=joined).stderr
    for folder in "out/mix", "out/stdin":
        np.testing.assert_allclose(total(folder), pair[0][:, 0], atol=1e-4)


@pytest.mark.parametrize("container", ["RF64", "W64", "AIFF", "CAF", "AU", "NIST"])
def test_other_joined_files_are_read_whole(tmp_path, container):
    first, second = np.split(tones(3), [9001])
    joined = saved(first, container) + saved(second[:9], container) + saved(second[9:], "FLAC")
    samples, file = opened(tmp_path, joined)
    np.testing.assert_allclose(samples, tones(3), atol=1e-4)
    assert file.warnings == []


def test_a_joined_file_that_is_cut_short_is_named_and_spoils_no_other(tmp_path):
    samples, file = opened(tmp_path, saved(tones())[:-4001] + saved(tones()))
    np.testing.assert_allclose(samples, np.vstack([tones()[:-1001], tones()]), atol=1e-4)
    [warning] = file.warnings
    assert "part 1" in warning and "truncated" in warning


def test_joined_files_that_differ_in_channels_are_refused(tmp_path):
    with pytest.raises(FileError, match=r"part 2 has 16000 Hz and 3 channel.*its own file"):
        opened(tmp_path, saved(tones(2)) + saved(tones(3)))


@pytest.mark.parametrize(
    "container", ["WAV", "RF64", "W64", "AIFF", "AU", "NIST", "OGG", "MP3", "FLAC"]
)
def test_a_truncated_file_never_passes_for_whole(cli, pair, container):
    whole = saved(pair[0], container, None)
    Path("mix.x").write_bytes(whole[: len(whole) * 3 // 4])
    assert "truncated" in cli("separate", "mix.x", *QUICK, code=int(container == "FLAC")).stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "empty"),
        ("a.wav", b"text\n" * 99, "not audio"),
        ("a b;.m4a", b"\0\0\0 ftypM4A ", "ffmpeg -i 'a b;.m4a'"),
        ("a.wav", None, "no such file"),
    ],
)
def test_unreadable_inputs(cli, name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    (message,) = cli("separate", name, *QUICK, code=1).stderr.splitlines()
    assert message.startswith(f"error: {name}: ")
    assert cause in message
    assert not Path("out").exists()


def test_standard_input_and_merged_files_equal_the_file(cli, pair):
    Path("mix.wav").write_bytes(saved(pair[0]))
    for mic in (0, 1):
        Path(f"take_Tr{mic + 1}.wav").write_bytes(saved(pair[0][:, mic]))
    cli("separate", "mix.wav", "-", *QUICK, stdin=counting(saved(pair[0]), 0xFFFFFFFF))
    cli("separate", "take_Tr1.wav", "take_Tr2.wav", "--merge", *QUICK)
    np.testing.assert_array_equal(sources("out/stdin"), sources())
    np.testing.assert_array_equal(sources("out/take"), sources())


def test_piped_input_has_no_name_for_a_killed_run_to_leave(tmp_path, monkeypatch, mix_file):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with ExitStack() as cleanup:
        monkeypatch.setattr("sys.stdin", cleanup.enter_context(mix_file.open()))
        recording = Input((STDIN,), cleanup)
        recording.prepare()
        assert recording.frames == sf.info(mix_file).frames
        assert list(scratch.iterdir()) == []


def test_a_warning_about_merged_files_is_given_once_and_briefly(cli, pair):
    for mic in (0, 1):
        Path(f"Tr{mic + 1}.ogg").write_bytes(saved(pair[0][:, mic], "OGG", None))
    messages = cli("separate", "Tr1.ogg", "Tr2.ogg", "--merge", "-o", "out", "--sources", 4).stderr
    (warning,) = (line for line in messages.splitlines() if "lossy" in line)
    assert warning.startswith("warning: Tr1.ogg + Tr2.ogg: lossy")


@pytest.mark.parametrize("level", [1, 1e-5, 1000])
@pytest.mark.parametrize("flags", [("--subtype", "PCM_16"), ("--format", "flac")])
def test_integer_output_has_one_recorded_gain(cli, pair, level, flags):
    sf.write("mix.wav", level * pair[0], RATE, "FLOAT")
    cli("separate", "mix.wav", *QUICK, *flags, "--images")
    gain = report()["output"]["gain"]
    assert (gain == 1) == (level == 1)
    np.testing.assert_allclose(total() / gain / level, pair[0], atol=2e-4)


def test_a_full_disk_leaves_nothing(cli, mix_file):
    cli("separate", mix_file, *QUICK)  # fills the compile cache while files may still grow
    limited = ["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", sys.executable, "-m", "srilrma_cli"]
    command = [*limited, "separate", mix_file, *map(str, QUICK), "-o", "full"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "disk is full" in result.stderr
    assert "Traceback" not in result.stderr
    assert list(Path("full").iterdir()) == []


def test_an_output_path_that_is_a_file(cli, mix_file):
    Path("out").write_text("mine")
    assert "cannot write" in cli("separate", mix_file, *QUICK, code=1).stderr
    assert Path("out").read_text() == "mine"


def test_a_name_that_is_not_text(cli, mix_file):
    name = os.fsdecode(b"caf\xe9\x1b[2J.wav")
    mix_file.rename(name)
    assert "\x1b" not in cli("separate", name, *QUICK, "--format", "flac").stderr
    assert Path("out", name[:-4], "source_1.flac").exists()


def test_inspect(cli, pair):
    sf.write("mix.wav", np.column_stack([0 * pair[0][:, 0], pair[0]]), RATE)
    facts = json.loads(cli("inspect", "mix.wav", "--json").stdout)
    assert [row["fault"] for row in facts["channels"]] == ["is silent", None, None]
    assert facts["channels"][1]["level_db"] == pytest.approx(20 * np.log10(pair[0].std()), abs=0.2)
    assert (facts["plan"]["channels_used"], facts["plan"]["sources"]) == ([2, 3], 2)
    refused = cli("inspect", "mix.wav", "--channels", "1,2", code=1)
    assert "is silent" in refused.stdout
    assert "two live microphones" in refused.stderr
