"""The audio files that are written."""

import warnings
from contextlib import ExitStack

import av
import numpy as np
import pytest
import soundfile as sf
from scenes import RATE
from scipy.io import wavfile

from srilrma_cli.files.audio import open_audio
from srilrma_cli.files.broadcast import Timestamp
from srilrma_cli.files.tracks import Tracks
from srilrma_cli.options import Encoding

SIGNAL = np.random.default_rng(0).uniform(-0.9, 0.9, (3, 1001)).astype(np.float32)


def written(folder, encoding, timestamp=None):
    with ExitStack() as cleanup:
        tracks = Tracks(folder, [3], RATE, SIGNAL.shape[1], timestamp, cleanup)
        tracks.append([SIGNAL[:, :400]])
        tracks.append([SIGNAL[:, 400:]])
        assert tracks.finish({0: "track"}, encoding) == 1
    return folder / "track"


@pytest.mark.parametrize("container", ["wav", "flac"])
@pytest.mark.parametrize("bits", [16, 24])
def test_integers_are_rounded(tmp_path, container, bits):
    samples, _ = sf.read(written(tmp_path, Encoding(container, f"pcm_{bits}")))
    np.testing.assert_array_equal(samples.T * 2 ** (bits - 1), np.rint(SIGNAL * 2 ** (bits - 1)))


@pytest.mark.parametrize("container", ["WAV", "RF64"])
def test_float_wav_suits_other_readers(tmp_path, monkeypatch, container):
    if container == "RF64":
        monkeypatch.setattr("srilrma_cli.files.wav._LARGEST_RIFF", 0)
    path = written(tmp_path, Encoding())
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(wavfile.read(path)[1].T, SIGNAL)
    np.testing.assert_array_equal(sf.read(path)[0].T, SIGNAL)
    assert sf.info(path).format == container
    assert b"fmt \x12\0\0\0" in path.read_bytes()  # sox warns if it has only 16 bytes


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("subtype", ["float", "pcm_16", "pcm_24", "pcm_32"])
def test_every_wav_keeps_a_time_reference(tmp_path, monkeypatch, subtype, long):
    if long:
        monkeypatch.setattr("srilrma_cli.files.wav._LARGEST_RIFF", 0)
    timestamp = Timestamp(2**32 + 5, b"2026-03-0123:59:58")
    path = written(tmp_path, Encoding("wav", subtype), timestamp)
    np.testing.assert_allclose(sf.read(path)[0].T, SIGNAL, atol=2**-16)
    with av.open(str(path)) as container:
        assert container.metadata["time_reference"] == str(2**32 + 5)
    with ExitStack() as cleanup:
        file = open_audio(path, cleanup)
        file.prepare()
        assert (file.timestamp, file.warnings) == (timestamp, [])


def test_a_rate_that_flac_cannot_hold(cli, pair):
    sf.write("mix.wav", pair[0], 96001)
    error = cli("separate", "mix.wav", "-o", "out", "--format", "flac", code=1).stderr
    assert "FLAC cannot be written at 96001 Hz" in error
