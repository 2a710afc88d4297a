"""A channel or stream may be left out only if it repeats others at every moment."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from media import Track, opened, streamed
from results import sources
from rooms import around, line, record, voice
from scenes import RATE, heard, snr, talker

from srilrma_cli import separate

SECONDS, SAID = 10, slice(5 * RATE, 6 * RATE)
# Two lapel microphones, each of which hears the other talker 14 dB down.
A, B = sum(
    heard(talker(n, SECONDS), np.where(own, 0, 30), n) * np.where(own, 1, 0.2)
    for n, own in enumerate(np.eye(2, dtype=bool))
).T
REMARK = np.zeros(len(A))
REMARK[SAID] = talker(7, 1)
CODECS = ["flac", "aac", "libopus"]


def in_streams(folder, codec, *signals):
    container = "mp4" if codec == "aac" else "matroska"
    return streamed(folder, container, codec, *(Track(np.c_[signal]) for signal in signals))


def share(remark, outputs):
    """The most of it that any one output holds."""
    return (outputs[:, : len(remark)] @ remark).max() / (remark @ remark)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("level", [0.3, 2])
def test_a_remark_on_one_side_costs_no_stream(tmp_path, codec, level):
    remark = level * REMARK
    samples = opened(tmp_path, in_streams(tmp_path, codec, (A, A), (B - remark, B + remark)))[0].T
    assert samples.shape[0] == 3
    assert snr(np.array([A, B - remark, B + remark]), samples[:, : len(A)]).min() > 10


@pytest.mark.parametrize(("codec", "level"), [("flac", 0.1), ("aac", 0.5), ("libopus", 0.5)])
def test_a_voice_that_is_only_in_the_mix_gets_a_file(cli, codec, level):
    Path("screen.mkv").write_bytes(in_streams(".", codec, A, B, A + B + level * REMARK))
    cli("separate", "screen.mkv", "-o", "out")
    found = sources("out/screen")
    assert len(found) == 3
    assert share(level * REMARK, found[2:]) == pytest.approx(1, abs=0.15)


FAINT = 0.1 * REMARK
CHANNELS = {
    "stereo": (A, A + FAINT),
    "copy": (A, B, B + FAINT),
    "mix": (A + B + FAINT, A, B),
    "safety": (A, B, 0.3 * A + FAINT, 0.3 * B),
}


@pytest.mark.parametrize("kind", CHANNELS)
def test_a_remark_in_a_channel_that_repeats_others_gets_a_file(cli, kind):
    sf.write("take.wav", np.c_[CHANNELS[kind]], RATE, "PCM_24")
    cli("separate", "take.wav", "-o", "out")
    assert snr(FAINT, sources("out/take")).max() > 20


def test_a_remark_in_the_mix_of_an_array_is_heard():
    mix = record([voice(1, 10), voice(2, 10)], around([50, 130], 1.2), line(2, 0.1), 0.25)[0]
    remark = 6 * mix.std() * REMARK
    result = separate(np.c_[mix, mix.sum(axis=1) + remark], RATE)
    heard = result.sources.sum(axis=0) + result.residual
    assert snr(remark, heard - mix[:, 0]) > 20


def test_a_delayed_copy_with_a_remark_is_kept():
    samples = np.c_[A, B, np.roll(B, 5) + FAINT]
    assert sorted(separate(samples, RATE, method="auxiva", iterations=2).channels) == [1, 2, 3]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("spacing", [0.01, 0.02])
def test_close_set_microphones_are_no_mixes_of_each_other(tmp_path, codec, spacing):
    mics = record([voice(1, 4), voice(2, 4)], around([60, 110], 1.2), line(4, spacing), 0.25)[0].T
    mics *= 0.05 / mics.std()
    file = opened(tmp_path, in_streams(tmp_path, codec, *mics, mics.sum(axis=0)))[1]
    assert list(file.track_names.values()) == [f"stream {n}" for n in (1, 2, 3, 4)]
