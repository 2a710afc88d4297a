"""Saved filters, `apply`, and the size of blocks."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile as sf
from results import report, sources
from scenes import RATE, line_delays, scene, snr

from srilrma_cli import InputError, separate

SAVING = "--method", "tdoa-ilrma", "--iterations", 30, "--save-filters"


def awkward(images):
    """A dead first channel, an uneven gain, a lag and a long pause."""
    late = np.roll(images[..., 1], 280, axis=1)
    spoilt = np.stack([0 * late, images[..., 0], -0.2 * late], axis=2)
    return np.insert(spoilt, [3 * RATE] * 2 * RATE, 0, axis=1)


@pytest.mark.parametrize(
    ("rate", "spoil", "flags"),
    [
        (RATE, np.copy, []),
        (RATE, awkward, []),
        (44100, np.copy, ["--ref-channel", 2]),
        (RATE, np.copy, ["--block-s", 3.5, "--window-ms", 64]),
    ],
)
def test_the_images_parts_add_up_to_the_outputs(cli, rate, spoil, flags):
    images = spoil(scene(line_delays(2), rate=rate)[1])
    for name, sound in {"mix": images.sum(axis=0), "a": images[0], "b": images[1]}.items():
        sf.write(f"{name}.wav", sound, rate, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", *SAVING, *flags)
    cli("apply", "out/mix", "a.wav", "b.wav", "-o", "parts")
    first, second = sources("parts/a"), sources("parts/b")
    assert snr(sources(), first + second).min() > 80
    kept, leaked = np.sum(first**2, axis=1), np.sum(second**2, axis=1)
    assert np.abs(10 * np.log10(kept / leaked)).min() > 12
    cli("plot", "parts/a")
    cli("separate", "mix.wav", "-o", "plain", *SAVING[:-1], *flags)
    assert snr(sources("plain/mix"), sources()).min() > (
        80 if spoil is np.copy and not flags else 15
    )


def test_an_offset_goes_to_the_residual_either_way(cli, pair):
    sf.write("mix.wav", pair[0] + [0.1, -0.2], RATE, "FLOAT")
    cli("separate", "mix.wav", "-o", "out", *SAVING)
    cli("apply", "out/mix", "mix.wav", "-o", "again")
    assert snr(sources()[:, RATE:-RATE], sources("again/mix")[:, RATE:-RATE]).min() > 60


def test_a_new_take_needs_no_fit(cli):
    mix, images = scene(line_delays(2), seconds=12)
    sf.write("mix.wav", mix[: 8 * RATE], RATE, "FLOAT")
    sf.write("take.flac", mix[8 * RATE :], RATE)
    cli("separate", "mix.wav", "-o", "out", *SAVING, "--block-s", 5, "--window-ms", 128)
    assert "saved filters" in cli("apply", "out/mix", "take.flac", "-o", "out").stderr
    assert snr(images[:, 8 * RATE :, 0], sources("out/take")).min() > 12
    assert "already done" in cli("apply", "out/mix", "take.flac", "-o", "out").stderr
    sf.write("tail.wav", mix[: 8 * RATE + 1], RATE)
    assert "taken for a new take" in cli("apply", "out/mix", "tail.wav", "-o", "out").stderr
    with np.load("out/mix/filters.npz", allow_pickle=False) as stored:
        assert stored["filters"].shape == (2, 1025, 2, 2)
        assert stored["spans"][[0, -1], [0, 1]].tolist() == [0, 8 * RATE]


def test_what_apply_refuses(cli, mix_file, pair):
    def refusal(*arguments, code=1):
        return cli(*arguments, code=code).stderr

    assert "no fixed filters" in refusal("separate", mix_file, "-o", "x", SAVING[-1], code=2)
    assert "--dereverb" in refusal("separate", mix_file, "-o", "x", *SAVING, "--dereverb", code=2)
    cli("separate", mix_file, "-o", "auto", "--iterations", 4)
    assert "no fixed filters" in refusal("apply", "auto/mix", mix_file, "-o", "x")
    cli("separate", mix_file, "-o", "out", *SAVING)
    assert "would replace" in refusal("apply", "out/mix", mix_file, "-o", "out", code=2)
    assert "give --overwrite" in refusal("apply", "out/mix", mix_file, "-o", "auto")
    wrong = {"8000 Hz": (pair[0], 8000), "1 channel": (pair[0][:, 0], RATE)}
    for cause, sound in (wrong | {"NaN": (pair[0] * np.nan, RATE)}).items():
        sf.write("wrong.wav", *sound, "FLOAT")
        assert cause in refusal("apply", "out/mix", "wrong.wav", "-o", "x")
    Path("out/mix/filters.npz").write_bytes(b"PK")
    assert "has changed" in refusal("apply", "out/mix", mix_file, "-o", "x")
    assert not list(Path().glob("x/*"))


def test_blocks_are_reported_and_can_be_turned_off(cli):
    sf.write("mix.wav", scene(line_delays(2), seconds=42)[0], RATE, "FLOAT")
    flags = "mix.wav", "--method", "ilrma", "--iterations", 20
    assert "fitted in 2 blocks of up to 23 s" in cli("separate", *flags, "-o", "out").stderr
    assert report()["blocks"] == {"count": 2, "longest_s": 23}
    assert "blocks" not in cli("separate", *flags, "-o", "one", "--block-s", 0).stderr
    assert report("one/mix")["blocks"] == {"count": 1, "longest_s": 42}
    assert "@" not in Path("one/mix/cost.csv").read_text()
    cli("separate", *flags, "-o", "many", "--block-s", 10)
    assert report("many/mix")["blocks"]["count"] == 5
    assert report("many/mix")["blocks"]["longest_s"] <= 10


def test_a_block_that_cannot_work_is_refused(monkeypatch, pair):
    with pytest.raises(InputError, match="too short for 2 channels"):
        separate(pair[0], RATE, block_s=0.5)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=2e7))
    with pytest.raises(InputError, match=r"GB is free; give block_s=\d+ or less"):
        separate(pair[0], RATE, block_s=0)
