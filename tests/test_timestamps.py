"""Sound is placed by its timestamps, and a file that was cut or joined loses none unnoticed."""

import numpy as np
import pytest
from media import Track, complaints, encoded, opened, streamed, tones
from scenes import RATE, snr

from srilrma_cli.errors import FileError
from srilrma_cli.files.timeline import Timeline

TIME = np.arange(6 * RATE) / RATE
SWEEP = 0.3 * np.sin(2 * np.pi * (200 * TIME + 60 * TIME**2))[:, None]
SPEECH = SWEEP * (np.sin(np.pi * TIME) ** 2 * (TIME % 2 < 1))[:, None]  # every other second
NOISE = np.random.default_rng(0).integers(-9000, 9000, (4 * RATE, 2)) / 2**15


def suppressed(seconds):
    return None if 1.2 < seconds % 2 < 1.8 and 0 < seconds < 5 else seconds


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("webm", "libopus", {}),
        ("webm", "libopus", {"live": "1"}),
        ("matroska", "aac", {}),
        ("matroska", "flac", {}),
        ("mp4", "aac", {}),
        ("ogg", "flac", {"page_duration": "1"}),
    ],
)
def test_suppressed_silence_is_put_back_without_a_word(tmp_path, container, codec, options):
    whole, sparse = (
        opened(tmp_path, streamed(tmp_path, container, codec, track, **options))
        for track in (Track(SPEECH), Track(SPEECH, stamp=suppressed))
    )
    assert (len(sparse[0]), complaints(sparse[1])) == (len(whole[0]), "")
    assert snr(whole[0].T, sparse[0].T + 1e-9) > 30


@pytest.mark.parametrize(
    ("container", "codec"), [("matroska", "flac"), ("mpegts", "mp2"), ("flv", "aac")]
)
def test_what_follows_a_loss_keeps_its_place(tmp_path, container, codec):
    whole, _ = opened(tmp_path, streamed(tmp_path, container, codec, Track(SWEEP)))
    lossy = Track(SWEEP, stamp=lambda seconds: None if 2 < seconds < 2.3 else seconds)
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, lossy))
    np.testing.assert_allclose(samples[3 * RATE :], whole[3 * RATE :], atol=0.02)
    assert "of sound is missing, first at 2." in complaints(file)


@pytest.mark.parametrize(("container", "codec"), [("matroska", "flac"), ("mp4", "alac")])
def test_a_guest_who_joins_late(tmp_path, container, codec):
    guest = Track(NOISE, stamp=lambda seconds: seconds + 2.5)
    samples, file = opened(tmp_path, streamed(tmp_path, container, codec, guest))
    np.testing.assert_array_equal(samples, np.pad(NOISE, ((int(2.5 * RATE), 0), (0, 0))))
    assert file.warnings == []


@pytest.mark.parametrize("jitter", [0, 0.012])
def test_jitter_and_drift_insert_nothing(tmp_path, jitter):
    rng = np.random.default_rng(0)
    track = Track(NOISE, 44100, lambda t: t and 1.005 * t + rng.uniform(-jitter, jitter))
    samples, file = opened(tmp_path, streamed(tmp_path, "matroska", "flac", track))
    np.testing.assert_array_equal(samples, NOISE)
    assert file.warnings == []


def placed(times):
    """Where packets of 20 ms with these timestamps start, in ms."""
    timeline = Timeline(1000, 1e-3, 0.0)
    blocks = [block for time in times for block in timeline.add(np.ones((20, 1)), time)]
    return np.flatnonzero(np.vstack([*blocks, *timeline.finish()]))[::20]


def test_timestamps_from_a_wall_clock():
    true = 0.02 * np.arange(3000)
    stalled, stray = true.copy(), true.copy()
    stalled[100:115], stray[100], stray[200] = true[115], 900, 0
    jittery = np.r_[0, true[1:] + np.random.default_rng(0).uniform(-0.01, 0.01, 2999)]
    for times in (stalled, stray, jittery, 1.001 * true):
        np.testing.assert_array_equal(placed(times), 20 * np.arange(3000))
    one_lost = np.delete(true, 70)
    np.testing.assert_array_equal(placed(one_lost), np.rint(1000 * one_lost))


def test_many_long_gaps_are_bounded():
    assert placed(3000.0 * np.arange(40))[-1] < 4.01 * 3600 * 1000


def test_an_absurd_jump_is_closed(tmp_path):
    track = Track(NOISE, stamp=lambda seconds: seconds + 1e6 * (seconds > 2))
    samples, file = opened(tmp_path, streamed(tmp_path, "matroska", "flac", track))
    np.testing.assert_array_equal(samples, NOISE)
    assert complaints(file).startswith("its timestamps jump by 1000000 s at 2.0")


def test_a_clock_that_did_not_start_with_the_recording(tmp_path):
    track = Track(NOISE, stamp=lambda seconds: seconds + 1e6)
    samples, file = opened(tmp_path, streamed(tmp_path, "matroska", "flac", track))
    np.testing.assert_array_equal(samples, NOISE)
    assert file.warnings == []


FRAGMENTED = {"movflags": "empty_moov", "frag_duration": "500000"}
UNCLOSED = [
    ("mp4", "aac", FRAGMENTED),
    ("mp4", "alac", FRAGMENTED),
    ("webm", "libopus", {"live": "1"}),
    ("matroska", "flac", {"live": "1", "cluster_time_limit": "500"}),
    ("flv", "aac", {"flvflags": "no_duration_filesize"}),
]


@pytest.mark.parametrize(("container", "codec", "options"), UNCLOSED)
def test_a_cut_shows_though_no_length_is_stated(tmp_path, container, codec, options):
    whole = encoded(tmp_path, container, codec, NOISE, **options)
    assert complaints(opened(tmp_path, whole)[1]) == ""
    for share in (0.41, 0.6, 0.93):
        samples, file = opened(tmp_path, whole[: int(share * len(whole))])
        assert len(samples) > (share - 0.15) * len(NOISE)
        assert "the file is truncated" in complaints(file)


def test_a_cut_at_the_edges_of_a_fragment(tmp_path):
    whole = encoded(tmp_path, "mp4", "aac", NOISE, **FRAGMENTED)
    for at in (whole.rindex(b"moof"), whole.rindex(b"mdat") - 4, whole.rindex(b"mdat") + 4):
        assert "the file is truncated" in complaints(opened(tmp_path, whole[:at])[1])
    assert complaints(opened(tmp_path, whole[:-10])[1]) == ""  # only the index is cut


def test_clusters_of_unknown_length_as_browsers_write(tmp_path):
    content = bytearray(encoded(tmp_path, "matroska", "flac", NOISE, live="1"))
    at = 0
    while at := content.find(b"\x1f\x43\xb6\x75", at) + 1:
        width = 9 - content[at + 3].bit_length()
        content[at + 3 : at + 3 + width] = (2 ** (7 * width + 1) - 1).to_bytes(width, "big")
    samples, file = opened(tmp_path, content)
    np.testing.assert_array_equal(samples, NOISE)
    assert file.warnings == []
    assert "the file is truncated" in complaints(opened(tmp_path, content[:-999])[1])


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [("ipod", "aac", {}), ("ipod", "alac", {}), ("matroska", "flac", {}), *UNCLOSED],
)
def test_files_joined_with_cat_are_read_whole(tmp_path, container, codec, options):
    parts = [encoded(tmp_path, container, codec, part, **options) for part in (NOISE, tones())]
    samples, file = opened(tmp_path, b"".join(parts))
    np.testing.assert_array_equal(samples, np.vstack([opened(tmp_path, p)[0] for p in parts]))
    assert complaints(file) == ""
    cut = parts[0] + parts[1][: len(parts[1]) * 3 // 5]
    assert "the file is truncated" in complaints(opened(tmp_path, cut)[1])


def test_joined_files_that_differ(tmp_path):
    parts = [encoded(tmp_path, "ipod", "aac", tones(channels)) for channels in (2, 1)]
    with pytest.raises(FileError, match="changes part-way"):
        opened(tmp_path, b"".join(parts))
