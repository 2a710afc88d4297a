"""Files that keep each microphone in a stream of its own."""

from pathlib import Path

import numpy as np
import pytest
import soxr
from media import Track, complaints, opened, streamed
from results import report
from scenes import RATE, heard, line_delays, scene, snr, talker

# Three lapel microphones, each of which hears the other talkers 14 dB down.
MICS = sum(
    heard(talker(n, 3), np.where(own, 0, 30 + 9 * np.arange(3)), n) * np.where(own, 1, 0.2)
    for n, own in enumerate(np.eye(3, dtype=bool))
)
A, B, C = MICS.T
CODECS = [("matroska", "flac"), ("mp4", "aac"), ("matroska", "aac"), ("webm", "libopus")]


def mono(signal, **more):
    return Track(signal[:, None], **more)


def dual(signal, **more):
    return Track(np.c_[signal, signal], **more)


def assert_holds(samples, *signals):
    """Each channel is nearer its signal than any mix that holds it would be."""
    assert samples.shape[1] == len(signals)
    lag = np.fft.irfft(np.fft.rfft(samples[: len(A), 0]) * np.fft.rfft(signals[0]).conj()).argmax()
    assert lag in (0, 1024)  # some versions of FFmpeg do not note AAC's lead-in in Matroska
    assert snr(np.array(signals), samples[lag : lag + len(A)].T + 1e-9).min() > 10


@pytest.mark.parametrize(("container", "codec"), CODECS)
@pytest.mark.parametrize("place", range(3))
def test_the_mix_is_left_out_wherever_it_is(tmp_path, container, codec, place):
    signals = [A, B]
    signals.insert(place, A + B)
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, *map(dual, signals)))
    assert_holds(samples, A, B)
    assert f"stream {place + 1} is a mix of streams" in complaints(file)


@pytest.mark.parametrize(("container", "codec"), CODECS)
def test_many_streams(tmp_path, container, codec):
    mix = 0.5 * A + 0.7 * B + 0.3 * C
    tracks = dual(mix), mono(A), dual(0 * A), dual(B), dual(A), Track(np.c_[0 * C, C]), dual(mix)
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, *tracks))
    assert_holds(samples, A, B, C)
    assert file.track_names == {0: "stream 2", 1: "stream 4", 2: "stream 6"}
    assert "ffmpeg" not in complaints(file)


@pytest.mark.parametrize(("container", "codec"), CODECS)
def test_a_quiet_microphone_does_not_make_the_mix_a_copy(tmp_path, container, codec):
    tracks = map(mono, (A + 0.2 * B, A, 0.2 * B))
    _, file = opened(tmp_path, streamed(tmp_path, container, codec, *tracks))
    assert file.track_names == {0: "stream 2", 1: "stream 3"}


@pytest.mark.parametrize(("container", "codec"), CODECS)
def test_every_microphone_of_an_array_is_kept(tmp_path, container, codec):
    array = scene(line_delays(4, 2), seconds=3)[0].T
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, *map(mono, array)))
    assert_holds(samples, *array)
    assert complaints(file) == ""


@pytest.mark.parametrize(("container", "codec"), [("matroska", "flac"), ("mp4", "aac")])
def test_streams_of_different_rates_and_starts(tmp_path, container, codec):
    # It is faint at first, and not silent, as the AAC encoder of PyAV 19.1 hangs on that.
    late = B * np.where(np.arange(len(B)) > 1.2 * RATE, 1, 0.01)
    tracks = (
        dual(soxr.resample(A + late, RATE, 48000), rate=48000),
        mono(soxr.resample(A, RATE, 44100), rate=44100),
        mono(late, stamp=lambda seconds: seconds if seconds > 0.9 else None),
    )
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, *tracks))
    samples = soxr.resample(samples, file.rate, RATE)
    assert (file.rate, samples.shape[1]) == (48000, 2)
    assert not samples[: RATE // 2, 1].any()
    assert snr(np.array([A, B])[:, 2 * RATE :], samples[2 * RATE : 3 * RATE].T).min() > 10


def test_a_start_between_two_milliseconds(tmp_path):
    mix = A + np.pad(B[8007:], (8007, 0))
    tracks = mono(mix), mono(A), mono(B[8007:], stamp=lambda seconds: seconds + 8007 / RATE)
    _, file = opened(tmp_path, streamed(tmp_path, "matroska", "flac", *tracks))
    assert file.track_names == {0: "stream 2", 1: "stream 3"}


def test_a_mix_that_clips(tmp_path):
    gain = 0.99 / np.abs(MICS).max()
    tracks = map(mono, (np.clip(2 * gain * (A + B), -1, 1), gain * A, gain * B))
    _, file = opened(tmp_path, streamed(tmp_path, "matroska", "flac", *tracks))
    assert file.track_names == {0: "stream 2", 1: "stream 3"}


def test_a_safety_copy_stays_if_its_track_may_clip(tmp_path):
    for gain, names in ((1, ["stream 2", "stream 3"]), (8, ["stream 1", "stream 2", "stream 3"])):
        tracks = map(mono, (0.1 * gain * A, np.clip(gain * A, -1, 1), B))
        _, file = opened(tmp_path, streamed(tmp_path, "matroska", "flac", *tracks))
        assert list(file.track_names.values()) == names


@pytest.mark.parametrize(("container", "codec"), CODECS)
def test_a_real_stereo_stream_is_used_alone(tmp_path, container, codec):
    tracks = dual(A + B), mono(C), Track(np.c_[A, B])
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, *tracks))
    assert_holds(samples, A, B)
    assert "3 audio streams, number 3 was used" in complaints(file)


def test_the_report_names_the_streams(cli):
    Path("screen.mkv").write_bytes(streamed(".", "matroska", "flac", *map(dual, (A + B, A, B))))
    cli("separate", "screen.mkv", "-o", "out", "--method", "auxiva", "--iterations", 2)
    assert report("out/screen")["sources"][0]["track"] == "stream 2"
