"""Takes that a recorder split into several files, and the quieter safety copies that it keeps."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from media import encoded
from results import report, sources
from rooms import around, line, record, voice
from scenes import RATE, snr

from srilrma_cli import separate
from srilrma_cli.dsp.recording import InMemory
from srilrma_cli.files.broadcast import Timestamp, bext_chunk
from srilrma_cli.files.inputs import Input
from srilrma_cli.files.wav import wav_header
from srilrma_cli.prepare.continuity import ran_together

DAY = 86400 * RATE


@pytest.fixture(scope="module")
def room():
    mix, images = record([voice(1, 12), voice(2, 12)], around([50, 130], 1.2), line(2, 0.1), 0.25)
    return mix + 1e-4 * np.random.default_rng(0).standard_normal(mix.shape), images


def write(path, samples, starts=None):
    samples = np.c_[samples]
    notes = b"" if starts is None else bext_chunk(Timestamp(starts % DAY, b""))
    header = wav_header(RATE, samples.shape[1], len(samples), None, notes)
    Path(path).write_bytes(header + samples.astype("<f4").tobytes())
    return Path(path)


def within_vowels(samples, parts):
    """Where to cut so that the seams show, as they seldom do in a pause."""
    steady = np.convolve(samples[:, 0] ** 2, np.hanning(2000), "same")
    pieces = np.array_split(np.arange(RATE, len(samples) - RATE), 2 * parts - 3)[::2]
    return [piece[steady[piece].argmax()] for piece in pieces]


def read(paths):
    with ExitStack() as cleanup:
        recording = Input(tuple(paths), cleanup)
        recording.prepare()
        whole = len({file.frames for file in recording.files}) == 1
        return recording.read(0, recording.frames).T if whole else None, recording


@pytest.mark.parametrize("start", [0, 36000 * RATE, DAY - 6 * RATE, DAY - 4 * RATE])
def test_parts_are_ordered_by_their_times_even_past_midnight(tmp_path, start):
    # White noise shows no seam, so only the times can tell.
    noise = np.random.default_rng(0).normal(0, 0.1, (12 * RATE, 2)).astype("f4")
    parts = np.split(noise, 3)
    paths = [write(tmp_path / f"{k}.wav", parts[k], start + 4 * RATE * k) for k in (2, 0, 1)]
    samples, recording = read(paths)
    assert np.array_equal(samples, noise)
    assert recording.joined == [["0.wav", "1.wav", "2.wav"]]
    assert recording.files[0].time_reference == start


@pytest.mark.parametrize("stamp", [None, 5 * RATE])
def test_parts_are_ordered_by_their_sound(tmp_path, room, stamp):
    parts = np.split(room[0], within_vowels(room[0], 3))
    samples, recording = read([write(tmp_path / f"{k}.wav", parts[k], stamp) for k in (1, 2, 0)])
    assert np.allclose(samples, room[0], atol=1e-6)
    assert not recording.warnings


@pytest.mark.parametrize("stamped", [True, False])
def test_each_track_goes_on_in_its_own_next_file(tmp_path, room, stamped):
    paths = [
        write(tmp_path / f"take{k}_Tr{m}.wav", part[:, m], 9 + 70001 * k if stamped else None)
        for k, part in enumerate(np.split(room[0], [70001]))
        for m in ((0, 1), (1, 0))[k]
    ]
    assert np.allclose(read(paths)[0], room[0], atol=1e-6)


@pytest.mark.parametrize(
    "names",
    [
        "Tr1 Tr10 Tr1_0001 Tr10_0001",
        "mic mic2 mic-3 mic2-3",
        "Ann Anna Ann_2 Anna_2",
        "file7 file8 file9 file10",
    ],
)
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 1, 3, 0)])
def test_tracks_are_paired_however_the_parts_are_numbered(tmp_path, room, names, order):
    names, parts = [f"{name}.wav" for name in names.split()], np.split(room[0], [70001])
    paths = [write(tmp_path / names[n], parts[n // 2][:, n % 2], 9 + n // 2 * 70001) for n in order]
    assert read(paths)[1].joined == [names[::2], names[1::2]]


@pytest.mark.parametrize("seconds", [0.25, 1.5, 40])
@pytest.mark.parametrize("channels", [1, 2])
def test_a_part_that_starts_late_follows_silence(tmp_path, channels, seconds):
    parts = [np.c_[voice(k, 3), voice(k + 9, 3)][:, :channels].astype("f4") for k in range(3)]
    gap = round(seconds * RATE)
    paths = [write(tmp_path / f"{k}.wav", parts[k], 9 + k * (3 * RATE + gap)) for k in (2, 0, 1)]
    samples, recording = read(paths)
    silence = np.zeros((gap, channels))
    assert np.array_equal(samples, np.vstack([parts[0], silence, parts[1], silence, parts[2]]))
    assert f"1.wav starts {seconds:.1f} s after 0.wav ends" in recording.warnings[0]


@pytest.mark.parametrize("stamped", [True, False])
@pytest.mark.parametrize("overlap", [100, 3 * RATE])
def test_what_two_parts_both_hold_is_read_once(tmp_path, room, overlap, stamped):
    start = 7 * RATE - overlap
    first = write(tmp_path / "a.wav", room[0][: 7 * RATE], 9 if stamped else None)
    second = write(tmp_path / "b.wav", room[0][start:], 9 + start if stamped else None)
    assert np.array_equal(read([second, first])[0], room[0].astype("f4"))


def test_times_do_not_join_recorders_that_ran_together(tmp_path, room):
    paths = [write(tmp_path / f"{m}.wav", room[0][:, m], 9 + m * 13 * RATE) for m in range(2)]
    assert not read(paths)[1].joined


def test_two_recorders_that_pause_together_keep_their_own_parts(tmp_path):
    starts = {"a_1": 0, "b_1": 0.5, "a_2": 4.2, "b_2": 5}
    paths = [
        write(tmp_path / f"{name}.wav", voice(seed, 3), 9 + round(start * RATE))
        for seed, (name, start) in enumerate(starts.items())
    ]
    assert read(paths)[1].joined == [["a_1.wav", "a_2.wav"], ["b_1.wav", "b_2.wav"]]


@pytest.mark.parametrize("phone_time", [None, 77 * RATE])
def test_equal_parts_with_one_time_are_joined_beside_a_phone(tmp_path, room, phone_time):
    paths = [write(tmp_path / f"{k}.wav", part, 9) for k, part in enumerate(np.split(room[0], 3))]
    phone = write(tmp_path / "phone.wav", room[0][999:, 0], phone_time)
    assert read([*paths, phone])[1].joined == [["0.wav", "1.wav", "2.wav"]]


@pytest.mark.parametrize("pause", [0, RATE])
def test_mono_chapters_are_placed_by_a_recorder_that_heard_them(tmp_path, room, pause):
    camera, recorder = room[0].T * 0.05 / room[0].std()
    paths = [tmp_path / f"GH0{k}0007.mp4" for k in (1, 2)]
    for path, chapter in zip(paths, (camera[: 6 * RATE - pause], camera[6 * RATE :]), strict=True):
        path.write_bytes(encoded(tmp_path, "mp4", "aac", np.c_[chapter]))
    with ExitStack() as cleanup:
        given = paths[1], write(tmp_path / "zoom.wav", recorder[999:]), paths[0]
        recording = Input(given, cleanup)
        assert recording.joined == [["GH010007.mp4", "GH020007.mp4"]]
        second = recording.files[0].read(5 * RATE, 11 * RATE)[0]
    found = np.correlate(second, camera[8 * RATE : 9 * RATE]).argmax()
    assert found == pytest.approx(3 * RATE, abs=16)


def test_padding_does_not_make_two_chapters_seem_simultaneous():
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 3 * RATE, 1))
    chapters = [InMemory(np.pad(each, ((1024, 1024), (0, 0))), RATE) for each in noise]
    assert not ran_together(*chapters)


def test_lossy_parts_are_joined_as_given_and_the_doubt_is_told(tmp_path, room):
    paths = [tmp_path / f"{k}.m4a" for k in range(2)]
    for path, part in zip(paths, np.split(room[0], 2), strict=True):
        # A camera stops for a moment between two files.
        path.write_bytes(encoded(tmp_path, "ipod", "aac", np.ascontiguousarray(part[999:])))
    recording = read(paths)[1]
    assert recording.joined == [["0.m4a", "1.m4a"]]
    assert any("check the order" in warning for warning in recording.warnings)


@pytest.mark.parametrize("seed", range(8))
def test_recorders_that_ran_together_are_not_joined(tmp_path, seed):
    voices = [voice(seed, 4), voice(seed + 50, 4)]
    mix = record(voices, around([50, 130], 1.2), line(4, 0.05), 0.1)[0]
    fade = np.minimum(1, 20 * np.hanning(len(mix)))
    for files in (
        [mix[:, :2], mix[:, 2:]],
        [mix[:, :2], mix[RATE:, 2:]],
        [np.c_[v, v] for v in voices],
        [v * fade for v in voices],
        voices,
    ):
        assert not read([write(tmp_path / f"{k}.wav", f) for k, f in enumerate(files)])[1].joined


def test_an_overlapping_copy_is_not_joined(tmp_path, room):
    paths = [write(tmp_path / "a.wav", room[0]), write(tmp_path / "b.wav", room[0][2 * RATE :])]
    assert not read(paths)[1].joined


def test_a_split_take_separates_as_the_whole_does(cli, room):
    parts = [write(f"take-{k}.wav", part) for k, part in enumerate(np.split(room[0], [70001]))]
    result = cli("separate", *parts, "--merge", "-o", "out")
    assert "joined as parts of one take: take-0.wav, take-1.wav" in result.output
    cli("separate", write("whole.wav", room[0]), "-o", "ref")
    [folder] = Path("out").iterdir()
    assert np.array_equal(sources(folder), sources("ref/whole"))


def test_parts_that_cannot_be_told_get_a_warning(cli):
    parts = [write(f"{k}.wav", np.pad(voice(k, 5), 999)) for k in range(2)]
    assert "parts of one take" in cli("separate", *parts, "--merge", "-o", "out").output


@pytest.mark.parametrize(
    ("quieter", "order", "merged"),
    [(0.1, [0, 1, 2, 3], False), (0.45, [2, 0, 3, 1], False), (0.25, [0, 1, 2, 3], True)],
)
def test_a_safety_copy_stands_in_where_the_main_track_clips(cli, room, quieter, order, merged):
    gain = 2.2 / np.abs(room[0]).max()
    hot = gain * room[0]
    channels = np.c_[np.clip(hot, -1, 1), quieter * hot][:, order]
    files = np.hsplit(channels, 2 if merged else 1)
    for name, samples in zip(("mix.wav", "safe.wav"), files, strict=False):
        sf.write(name, samples, RATE, "PCM_24")
    cli("separate", "mix.wav", *["safe.wav", "--merge"] * merged, "-o", "out")
    [folder] = Path("out").iterdir()
    found = report(folder)
    assert found["channels_used"] == [order.index(0) + 1, order.index(1) + 1]
    assert len(found["warnings"]) == 2 and all("stands in" in w for w in found["warnings"])
    assert snr(separate(hot, RATE).sources, sources(folder)).min() > 30


def test_a_quiet_microphone_is_not_taken_for_a_safety_copy():
    mix = record([voice(1, 6), voice(2, 6)], around([70, 110], 1.2), line(3, 0.01), 0.25)[0]
    assert separate(mix * [1, 0.3, 1], RATE).channels == [1, 2, 3]


def test_clipping_is_not_taken_for_dropouts(room):
    bass = np.sin(2 * np.pi * 22 * np.arange(len(room[0])) / RATE)
    loud = room[0] + np.outer(bass * (np.arange(len(bass)) // RATE % 4 == 1), [3, 0.5])
    warnings = separate(np.clip(loud, -0.9, 0.9), RATE).warnings
    assert any("clipping" in w for w in warnings) and not any("drops out" in w for w in warnings)
