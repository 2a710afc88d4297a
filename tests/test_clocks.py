"""Recorders whose offsets, rates and losses are known, and recordings that only seem to drift."""

import json
from functools import cache

import numpy as np
import pytest
import soundfile as sf
import soxr
from meetings import meeting
from results import findings, report, sources
from rooms import CENTRE, around, instrument, line, record, voice
from scenes import RATE, heard, snr, talker

from srilrma_cli import InputError, separate
from srilrma_cli.dsp.recording import InMemory
from srilrma_cli.prepare.sync import offset as offset_search
from srilrma_cli.prepare.sync.gcc_phat import Shifts
from srilrma_cli.prepare.sync.losses import find_jumps
from srilrma_cli.prepare.sync.recorders import synchronise

QUICK = "-o", "out", "--method", "auxiva", "--iterations", 10
LAPELS = around([0, 180], 0.85)


@cache
def room(seconds=12, mics=2):
    signals = [voice(n, seconds) for n in (1, 2)]
    mix, images = record(signals, around([50, 130], 1.2), line(mics, 0.08), t60=0.25)
    return 0.3 * mix / np.abs(mix).max(), 0.3 * images / np.abs(mix).max()


@cache
def interview():
    """The delay flips from +5 to −5 ms halfway, and the heads sway from turn to turn."""
    script = [(1, 0, 0, 5), (1, 0, 5, 10), (2, 180, 10, 15), (2, 180, 15, 20)]
    return meeting(script, 20, LAPELS, t60=0.2)[0]


def recorded(signal, offset=0.0, ppm=0.0, lost=None, rate=RATE):
    """By a recorder that starts `offset` seconds late, and loses (at seconds, samples)."""
    if lost:
        signal = np.delete(signal, slice(at := round(lost[0] * RATE), at + lost[1]), axis=0)
    start = round(offset * RATE)
    before = 1e-3 * np.random.default_rng(0).standard_normal((max(-start, 0), *signal.shape[1:]))
    signal = np.concatenate([before, signal[max(start, 0) :]])
    return soxr.resample(signal, RATE, rate * (1 + 1e-6 * ppm), "VHQ")


def one_file(first, *others):
    padded = (np.concatenate([x, np.zeros((len(first), *x.shape[1:]))]) for x in others)
    return np.column_stack([first, *(x[: len(first)] for x in padded)])


class Files:
    """As the command merges them. A track is samples, or (samples, rate, time reference)."""

    def __init__(self, *tracks):
        self.files = []
        for number, track in enumerate(tracks, start=1):
            samples, rate, stamp = track if isinstance(track, tuple) else (track, RATE, None)
            file = InMemory(samples.reshape(len(samples), -1), rate)
            file.name, file.time_reference = f"{number}.wav", stamp
            self.files.append(file)
        self.rate, self.frames = max(file.rate for file in self.files), self.files[0].frames
        self.channels = sum(file.channels for file in self.files)


def synced(recording):
    recording = InMemory(recording, RATE) if isinstance(recording, np.ndarray) else recording
    return synchronise(recording, list(range(recording.channels)))


@pytest.mark.parametrize("strongest_ms", [24, 38])
def test_a_walls_echo_is_no_offset(strongest_ms):
    """The second microphone faces away from the player, and hears only the walls."""
    playing, echoes = voice(1, 12), np.zeros(RATE // 10)
    echoes[16 * (strongest_ms + np.array([-9, -5, 0, 6, 13]))] = 0.04, -0.06, 0.09, 0.06, -0.05
    mix = np.c_[playing, 0.3 * instrument(2, 12) + np.convolve(playing, echoes)[: len(playing)]]
    assert synced(mix)[1].recorders == []


@pytest.mark.parametrize(("offset", "ppm"), [(0.045, 0), (-0.9, 0), (0, 20), (2.5, -200)])
def test_a_channel_has_its_offset_and_rate_found(offset, ppm):
    mix = room()[0]
    recording, timing = synced(one_file(mix[:, 0], recorded(mix[:, 1], offset, ppm)))
    assert timing.recorders[1].offset_s == pytest.approx(offset, abs=3e-4)
    assert timing.recorders[1].ppm == pytest.approx(ppm, abs=1 if ppm else 0)
    assert timing.recorders[1].lost == []
    np.testing.assert_array_equal(recording.read(0, len(mix) + 9)[0], mix[:, 0])


def test_the_offset_of_lapels_lies_between_the_talkers():
    mix = interview()
    _, timing = synced(Files(mix[:, 0], recorded(mix[:, 1], -70, 60)))
    assert timing.recorders[1].offset_s == pytest.approx(-70, abs=1e-3)
    assert timing.recorders[1].ppm == pytest.approx(60, abs=0.5)
    assert timing.origin == pytest.approx(70 * RATE, abs=20)
    assert timing.covered[0] == (timing.origin, timing.origin + len(mix))


def test_a_partial_overlap_is_enough_and_nothing_is_cut():
    mix = interview()
    recording, timing = synced(Files(mix[: 13 * RATE, 0], mix[7 * RATE :, 1]))
    assert recording.frames == pytest.approx(len(mix), abs=20)
    start, stop = timing.covered[1]
    samples = recording.read(0, recording.frames)
    np.testing.assert_array_equal(samples[1, start:stop], mix[7 * RATE :, 1])
    assert not samples[1, :start].any() and not samples[0, 13 * RATE :].any()


@pytest.mark.parametrize(("loser", "samples"), [(1, 64), (0, 320), (1, 8000)])
def test_a_lost_buffer_is_found_on_either_side(loser, samples):
    tracks = [
        recorded(x, 0, 30 * n, (5.3, samples) if n == loser else None)
        for n, x in enumerate(room()[0].T)
    ]
    recorders = synced(Files(*tracks))[1].recorders
    (loss,) = recorders[loser].lost
    assert loss.at_s == pytest.approx(5.3, abs=0.1)
    assert loss.seconds * RATE == pytest.approx(samples, abs=1)
    assert recorders[1 - loser].lost == []


def test_a_recorder_that_was_paused_is_found_again():
    mix = room(30)[0]
    (loss,) = (
        synced(Files(mix[:, 0], recorded(mix[:, 1], lost=(12, 6 * RATE))))[1].recorders[1].lost
    )
    assert loss == pytest.approx((12, 6), abs=0.1)


def test_a_rate_that_wanders_is_followed():
    seconds = 150
    mix = heard(talker(0, seconds, 8000), [0, 0.5], echo=0.5, rate=8000)
    stream, pieces = soxr.ResampleStream(1.001, 1, 1, vr=True), []
    for second, piece in enumerate(np.split(mix[:, 1].astype(np.float32), seconds)):
        stream.set_io_ratio(1, 1 + 1e-6 * (40 + second / 10))  # a steady rate would be 0.3 ms off
        pieces.append(stream.resample_chunk(piece))
    recording, _ = synced(Files((mix[:, 0], 8000, None), (np.concatenate(pieces), 8000, None)))
    lags = []
    for start in range(8000, len(mix) - 16000, 80000):
        spectra = np.fft.rfft(
            [recording.read(start, start + 8000)[1], mix[start : start + 8000, 1]]
        )
        lags.append(np.roll(np.fft.irfft(spectra[0] * spectra[1].conj(), 80000), 500).argmax())
    assert np.ptp(lags) / 80000 < 1e-4


def test_channels_of_one_recorder_get_one_map():
    mix = room(mics=4)[0]
    recording, timing = synced(one_file(mix[:, :2], recorded(mix[:, 2:], 0, 80)))
    assert [recorder.channels for recorder in timing.recorders] == [[1, 2], [3, 4]]
    assert min(snr(mix[RATE:-RATE].T, recording.read(RATE, len(mix) - RATE) + 1e-12)) > 25


@pytest.mark.parametrize("offset", [-0.9, 0.022])
def test_one_shifted_channel_of_an_array_is_not_taken_for_its_processed_output(offset):
    mix = room(mics=4)[0]
    _, timing = synced(one_file(mix[:, :3], recorded(mix[:, 3], offset)))
    assert timing.recorders[1].offset_s == pytest.approx(offset, abs=1e-3)


@pytest.mark.parametrize("lag", [40, 160])
def test_a_change_of_talker_with_no_echo_is_no_loss(lag):
    noise = np.random.default_rng(0).standard_normal((4, 20 * RATE))
    first = np.arange(20 * RATE) // (5 * RATE) % 2 == 0
    own = noise[:2] * [first, ~first]
    mix = own + 0.1 * np.roll(own[::-1], lag, axis=1) + 1e-2 * noise[2:]
    assert synced(mix.T)[1].recorders == []


@pytest.mark.parametrize(("weight", "jumps"), [(0.01, []), (0.05, [(4.5, 0.01)])])
def test_a_jump_needs_more_in_common_than_two_direct_sounds(weight, jumps):
    """Every match is equally weak, so none stands out as weaker than usual across the step."""
    early, late = np.array(np.triu_indices(10, 1), float)
    step = 0.01 * ((early < 4.5) & (late > 4.5))
    assert find_jumps(Shifts(early, late, step, np.full(len(step), weight)), 0) == jumps


def test_a_long_loss_where_the_talker_changes():
    mix = interview()
    _, timing = synced(one_file(mix[:, 0], recorded(mix[:, 1], lost=(10, RATE // 2))))
    assert timing.recorders[1].lost == [pytest.approx((10, 0.5), abs=0.05)]


def test_an_offset_of_one_bar_in_a_loop():
    dry = [np.tile(instrument(1, 1.5), 8), 0.3 * voice(1, 12)]
    mix = record(dry, around([50, 130], 1.2), line(2, 0.08), 0.25)[0]
    _, timing = synced(one_file(mix[:, 0], recorded(mix[:, 1], 1.5)))
    assert timing.recorders[1].offset_s == pytest.approx(1.5, abs=1e-3)


def test_two_recorders_that_share_nothing_are_tied_by_a_third():
    first, second = room()[1]
    tracks = first[:, 0], recorded(second[:, 0], 1, 50), recorded((first + second)[:, 1], -2, -30)
    recorders = synced(Files(*tracks))[1].recorders
    assert [r.offset_s for r in recorders] == pytest.approx([0, 1, -2], abs=1e-3)
    assert [r.ppm for r in recorders] == pytest.approx([0, 50, -30], abs=1.5)


@pytest.mark.parametrize(("error", "searches"), [(0.7, False), (8, True)])
def test_timecode_is_only_a_first_guess(monkeypatch, error, searches):
    mix, calls, search = room()[0], [], offset_search._peaks_anywhere
    monkeypatch.setattr(offset_search, "_peaks_anywhere", lambda *a: calls.append(1) or search(*a))
    stamps = 3600 * RATE, round((3602 + error) * RATE)
    _, timing = synced(Files((mix[:, 0], RATE, stamps[0]), (mix[2 * RATE :, 1], RATE, stamps[1])))
    assert timing.recorders[1].offset_s == pytest.approx(2, abs=3e-4)
    assert bool(calls) == searches


def test_samples_do_not_depend_on_the_stretches_asked_for():
    mix = room()[0]
    files = Files(mix[:, 0], (recorded(mix[:, 1], -0.4, 90, (6, 256), 22050), 22050, None))
    whole, parts = synced(files)[0], synced(files)[0]
    edges = [0, *np.sort(np.random.default_rng(0).integers(0, whole.frames, 20)), whole.frames]
    pieces = [parts.read(edges[n], edges[n + 1]) for n in reversed(range(21))]
    np.testing.assert_array_equal(np.hstack(pieces[::-1]), whole.read(0, whole.frames))


def walker():
    """The direct sound's delay changes steadily, just as under a drift of 25 ppm."""
    return meeting([(1, 60 + 6 * n, n, n + 1) for n in range(10)], 10, line(2, 0.08), t60=0.2)[0]


def loop():
    bars = [np.tile(instrument(n, 1), 8) for n in (1, 2)]
    return record(bars, around([40, 120], 1.2), line(2, 0.08), t60=0.2)[0]


def dead_and_hissing():
    mix = room()[0]
    return np.c_[0 * mix[:, 0], np.random.default_rng(0).normal(0, 0.01, len(mix)), mix]


def taking_turns_without_echo():
    return np.vstack([heard(talker(n, 5), [0, lag], echo=0) for n, lag in enumerate((-60, 60))])


def far_apart():
    mics = CENTRE + np.array([[-1.5, 0, 0], [1.5, 0, 0]])
    return record([voice(1, 8)], around([5], 1.8), mics, t60=0.3)[0]


@pytest.mark.parametrize(
    "make", [interview, walker, loop, dead_and_hissing, taking_turns_without_echo, far_apart]
)
def test_one_clock_is_not_touched(make):
    recording = InMemory(make(), RATE)
    result, timing = synced(recording)
    assert result is recording and timing.recorders == []


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_tunes_are_not_aligned_by_a_chance_note(seed):
    _, timing = synced(Files(instrument(seed, 12), instrument(seed + 1, 10)))
    assert [(r.aligned, r.offset_s) for r in timing.recorders] == [(False, 0), (False, 0)]


def test_files_on_one_clock_are_only_padded():
    mix = room()[0]
    recording, timing = synced(Files(mix[:-5000, 0], mix[:, 1]))
    expected = mix.T.copy()
    expected[0, -5000:] = 0
    np.testing.assert_array_equal(recording.read(0, recording.frames), expected)
    assert timing.recorders == []


@pytest.mark.parametrize(
    ("spoil", "slack"),
    [
        ({"offset": -0.04}, 1.5),
        ({"ppm": 100}, 1.5),
        ({"lost": (3.1, 320)}, 3),
        ({"offset": -0.5}, 8),
    ],
)
def test_separation_survives(spoil, slack):
    mix, images = room()
    spoilt = one_file(mix[:, 0], recorded(mix[:, 1], **spoil))
    clean, result = (separate(x, RATE, method="ilrma", iterations=30) for x in (mix, spoilt))
    scores = [snr(images[..., 0], each.sources).mean() for each in (clean, result)]
    assert scores[1] > scores[0] - slack
    assert result.warnings == [] and len(result.clocks) == 2
    np.testing.assert_allclose(result.sources.sum(axis=0) + result.residual, mix[:, 0], atol=1e-6)


def test_the_reference_channel_keeps_its_clock():
    mix = room()[0]
    spoilt = one_file(mix[:, 0], recorded(mix[:, 1], -0.3, 50))
    result = separate(spoilt, RATE, method="auxiva", iterations=5, ref_channel=2)
    np.testing.assert_allclose(
        result.sources.sum(axis=0) + result.residual, spoilt[:, 1], atol=1e-6
    )


def test_what_is_not_a_number_is_still_refused():
    mix = room()[0]
    spoilt = one_file(mix[:, 0], recorded(mix[:, 1], 0.3, 50))
    spoilt[5 * RATE, 1] = np.nan
    with pytest.raises(InputError, match="channel 2 holds NaN"):
        separate(spoilt, RATE)


def test_merged_files_may_differ_in_everything(cli):
    mix = room(mics=3)[0]
    sf.write("take_a.flac", mix[3 * RATE :, 0], RATE)
    sf.write("take_b.wav", recorded(mix[: 11 * RATE, 1:], 0, -40, rate=24000), 24000, "FLOAT")
    messages = cli("separate", "take_a.flac", "take_b.wav", "--merge", *QUICK).stderr
    found = report("out/take")
    first, second = found["clocks"]
    assert (first["file"], second["channels"]) == ("take_a.flac", [2, 3])
    assert second["offset_s"] == pytest.approx(-3, abs=5e-4)
    assert second["ppm"] == pytest.approx(-40, abs=1)
    assert f"clock of take_b.wav (channels 2, 3): offset {second['offset_s']:+.4f} s" in messages
    assert found["channels_used"] == [1, 2, 3]
    (warning,) = (text for text in findings(found["warnings"]) if "shadow" not in text)
    assert "take_a.flac) was not recording for 3.0 s" in warning

    residual, rate = sf.read("out/take/residual.wav")
    assert (found["input"]["rate"], found["input"]["frames"]) == (rate, len(residual))
    assert rate == 24000 and sources("out/take").shape[1] == pytest.approx(12 * rate, abs=20)
    assert residual[: 3 * rate].std() > 0.5 * mix[: 3 * RATE].std()
    facts = json.loads(cli("inspect", "take_a.flac", "take_b.wav", "--merge", "--json").stdout)
    assert facts["clocks"] == found["clocks"]


@pytest.mark.parametrize("related", [1, 2])
def test_a_file_that_cannot_be_aligned_is_named_once(cli, related):
    sf.write("take_a.wav", room()[0][:, :related], RATE)
    sf.write("take_b.wav", talker(7, 9), RATE)
    cli("separate", "take_a.wav", "take_b.wav", "--merge", *QUICK)
    found = report("out/take")
    (warning,) = findings(found["warnings"])
    assert "take_b.wav" in warning and "cannot be aligned" in warning and "same take" in warning
    assert not found["clocks"][1]["aligned"]
