"""`Stream`: causal, the same for any chunks, and each source keeps its output."""

import threading
import tracemalloc
from contextlib import suppress
from itertools import cycle

import numpy as np
import pytest
from meetings import meeting, walking
from rooms import around, line, record, ring, voice
from scenes import RATE, snr
from scipy.signal import resample_poly

from srilrma_cli import InputError, SettingsError, Stream
from srilrma_cli.live import separator
from srilrma_cli.live.refit import Refitter

PAIR, RING = line(2, 0.1), ring(4, 0.04)
ANN, BOB, CY = (2, 150), (4, 30), (3, 270)
SCRIPT = [(*ANN, 0.3, 4), (*BOB, 5, 9), (*ANN, 10, 12), (*CY, 13, 17), (*BOB, 18, 20)]
SCRIPT += [(*CY, 21, 23), (*ANN, 24, 27)]


def streamed(mix, sizes=(1600,), rate=RATE, **options):
    stream, pieces, start = Stream(rate, mix.shape[1], **options), [], 0
    for size in cycle(sizes):
        if start >= len(mix):
            return np.hstack([*pieces, stream.finish()]), stream
        pieces.append(stream.process(mix[start : (start := start + size)]))
        held = min(start, len(mix)) - sum(piece.shape[1] for piece in pieces)
        assert 0 <= held <= stream.latency_s * rate


def during(start, end=None):
    return np.s_[..., round(start * RATE) : end and round(end * RATE)]


@pytest.fixture(scope="module")
def duet():
    mix, images = record([voice(n, 12) for n in (1, 2)], around([40, 130], 1), PAIR, 0.25)
    return mix + 2e-4 * np.random.default_rng(0).standard_normal(mix.shape), images[:, :, 0]


@pytest.fixture(scope="module")
def duet_outputs(duet):
    return streamed(duet[0], sources=2)[0]


@pytest.fixture(scope="module")
def talk():
    mix, images = meeting(SCRIPT, 28, RING)
    events = []
    positions = RING - RING.mean(axis=0)
    return streamed(mix, array=positions, on_event=events.append)[0], images[:, :, 0], events


def best_snr(truth, found):
    return np.array([snr(image, found).max() for image in truth])


def test_two_who_talk_at_once_are_separated_at_a_delay_of_64_ms(duet, duet_outputs):
    assert Stream(RATE, 2).latency_s == 0.064
    assert (duet_outputs.shape, duet_outputs.dtype) == (duet[1].shape, np.float32)
    assert best_snr(duet[1][during(5)], duet_outputs[during(5)]).min() > 11


def test_the_sound_passes_through_until_the_first_fit(duet, duet_outputs):
    assert snr(duet[0][:, 0][during(0, 1.5)], duet_outputs[0][during(0, 1.5)]) > 90
    assert not duet_outputs[1][during(0, 1.5)].any()


def test_the_size_of_the_chunks_changes_nothing(duet, duet_outputs):
    np.testing.assert_array_equal(streamed(duet[0], (1, 7001, 0, 255), sources=2)[0], duet_outputs)


def test_later_input_leaves_earlier_output_unchanged(duet, duet_outputs):
    changed, moment = duet[0].copy(), 7 * RATE + 100
    changed[moment:] = changed[moment:, ::-1]
    outputs, earlier = streamed(changed, sources=2)[0], moment - round(0.064 * RATE)
    np.testing.assert_array_equal(outputs[:, :earlier], duet_outputs[:, :earlier])
    assert np.abs(outputs - duet_outputs)[:, moment:].max() > 0.01


@pytest.mark.parametrize("frames", [0, 1, 255, 256, 1024, 1500])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_any_length_comes_out_whole(frames, rate):
    mix = np.random.default_rng(0).standard_normal((frames, 3))
    outputs, stream = streamed(mix, (100,), rate)
    assert stream.latency_s <= 0.064
    np.testing.assert_allclose(outputs.sum(axis=0), mix[:, 0], atol=1e-5)


def test_the_band_above_8_khz_follows_the_sources(duet):
    wide = resample_poly(np.vstack([duet[0].T, duet[1]]), 441, 160, axis=1)[:, : 8 * 44100]
    wide *= 1 + 0.3 * np.cos(np.pi * np.arange(wide.shape[1]))
    outputs = streamed(wide[:2].T, rate=44100, sources=2)[0]
    assert best_snr(*(np.diff(s[:, 5 * 44100 :], 6) for s in (wide[2:], outputs))).min() > 2
    assert best_snr(wide[2:, 5 * 44100 :], outputs[:, 5 * 44100 :]).min() > 7


def test_people_who_take_turns_get_the_next_free_output_and_keep_it(talk):
    outputs, truth, _ = talk
    assert len(outputs) == 8
    assert snr(truth[during(17.5)], outputs[:3][during(17.5)]).min() > 15
    assert snr(truth[2][during(13.3, 14.5)], outputs[2][during(13.3, 14.5)]) > 3
    assert np.sum(outputs[3:] ** 2) < 0.01 * np.sum(truth**2)


def test_events_say_who_appears_starts_and_stops_and_where(talk):
    events = talk[2]
    appeared = [event for event in events if event.event == "appeared"]
    assert [event.source for event in appeared] == [1, 2, 3]
    assert [event.azimuth_deg for event in appeared] == pytest.approx([150, 30, 270], abs=8)
    for name, column in ("started", 2), ("stopped", 3):
        found = [(e.source, e.time_s) for e in events if e.event == name and e.time_s > 17.6]
        true = [(n, line[column]) for n, line in zip((2, 3, 1), SCRIPT[4:], strict=True)]
        np.testing.assert_allclose(found, true, atol=0.45)


def test_a_walker_is_followed_in_one_output():
    bob = walking(voice(4, 26), [100, 100, 100, 135, 170, 170, 170], RING)
    bob[4 * RATE : 7 * RATE] = bob[20 * RATE : 23 * RATE] = 0
    mix, [ann] = meeting([(2, 300, 4, 7), (2, 300, 20, 23)], 26, RING)
    events = []
    outputs = streamed(mix + bob, array=RING - RING.mean(axis=0), on_event=events.append)[0]
    assert snr(np.stack([bob, ann])[..., 0][during(7.5)], outputs[:2][during(7.5)]).min() > 10
    moves = [event for event in events if event.event == "moved"]
    assert {event.source for event in moves} == {1}
    assert moves[-1].azimuth_deg == pytest.approx(170, abs=10)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_priors_give_the_order_and_separate_from_the_first_second(duet, order):
    azimuths = np.array([43, 126])[order]
    outputs = streamed(duet[0][: 8 * RATE], array="linear:0.1", azimuths=azimuths)[0]
    assert snr(duet[1][order][during(0, 1)], outputs[during(0, 1)]).min() > 2.5
    assert snr(duet[1][order][during(5, 8)], outputs[during(5, 8)]).min() > 9


def test_in_real_time_a_late_refit_never_holds_up_the_sound(duet, monkeypatch):
    released, refit = threading.Event(), Refitter.__call__
    monkeypatch.setattr(Refitter, "__call__", lambda *given: released.wait(60) and refit(*given))
    outputs, stream = streamed(duet[0], realtime=True)
    released.set()
    assert stream.late_refits == 1
    assert snr(duet[0][:, 0], outputs[0]) > 90


def test_nan_silence_and_a_dead_channel_each_get_one_warning():
    mix, images = meeting([*SCRIPT[:3], (*BOB, 13, 16), (*ANN, 23, 26), (*BOB, 27, 29)], 30, RING)
    mix[3 * RATE : 3 * RATE + 9, 1], mix[4 * RATE, 2] = np.nan, np.inf
    mix[round(12.5 * RATE) :, 0] = mix[round(16.5 * RATE) : round(22.5 * RATE)] = 0
    outputs, stream = streamed(mix, sources=2)
    causes = ["channel 2 holds NaN", "channel 1 is dead from 12.5 s", "it has been silent"]
    assert [
        text[: len(cause)] for text, cause in zip(stream.warnings, causes, strict=True)
    ] == causes
    assert snr(images[1, :, 1][during(13, 16)], outputs[1][during(13, 16)]) > 10
    assert snr(images[:, :, 1][during(23)], outputs[during(23)]).min() > 10


@pytest.mark.parametrize("mics", [PAIR, RING], ids=["pair", "ring"])
def test_a_reference_that_turns_to_hiss_is_replaced(mics):
    mix, images = meeting([(*ANN, 0.3, 22)], 22, mics)
    mix[5 * RATE :, 0] = 1e-3 * mix.std() * np.random.default_rng(0).standard_normal(17 * RATE)
    outputs, stream = streamed(mix, sources=2)
    assert [text[:32] for text in stream.warnings] == ["channel 1 does not hear the room"]
    assert snr(images[0, :, 1][during(18)], outputs[0][during(18)]) > 15


def test_a_copied_channel_is_named_and_a_silent_room_is_no_fault(duet):
    [warning] = streamed(duet[0][: 5 * RATE, [0, 0]])[1].warnings
    assert "channel 2 only repeats" in warning and "unseparated" in warning
    assert not streamed(np.random.default_rng(0).standard_normal((5 * RATE, 3)))[1].warnings


def test_a_refit_that_fails_is_reported_once_and_the_next_one_runs(duet, monkeypatch):
    refit, calls = Refitter.__call__, iter([0, 0, *[1] * 99])
    monkeypatch.setattr(Refitter, "__call__", lambda *given: 1 / next(calls) and refit(*given))
    outputs, stream = streamed(duet[0], sources=2)
    assert [text[:14] for text in stream.warnings] == ["a refit failed"]
    assert best_snr(duet[1][during(8)], outputs[during(8)]).min() > 10


def test_a_refit_does_not_fail_on_hiss_and_the_last_echo_of_a_remark():
    mix = meeting([(1, 30, 0, 1.2)], 12, ring(6, 0.04))[0][5 * RATE // 4 : 6 * RATE]
    outputs, stream = streamed(mix)
    assert stream.warnings == []
    assert snr(mix[:, 0], outputs[0]) > 20


def test_an_on_event_that_raises_costs_no_sound_and_no_event(duet):
    mix, wanted, told, pieces = duet[0][: 4 * RATE], [], [], []
    expected = streamed(mix, sources=2, on_event=wanted.append)[0]
    stream = Stream(RATE, 2, sources=2, on_event=lambda event: told.append(event) or 1 / 0)
    for chunk in np.array_split(mix, 40):
        with suppress(ZeroDivisionError):
            pieces.append(stream.process(chunk))
    assert len(pieces) < 40
    for _ in wanted:
        with suppress(ZeroDivisionError):
            pieces.append(stream.finish())
            break
    np.testing.assert_array_equal(np.hstack(pieces), expected)
    assert told == wanted


def test_memory_does_not_grow(duet, monkeypatch):
    monkeypatch.setattr(separator, "_WINDOW", 200)
    stream, held = Stream(RATE, 2, sources=2), []
    stream.process(duet[0][: 4 * RATE])
    tracemalloc.start()
    for _ in range(3):
        stream.process(duet[0][: 6 * RATE])
        held.append(tracemalloc.get_traced_memory()[0] if stream._live._pending is None else 0)
    tracemalloc.stop()
    assert max(held[1:]) < 1.3 * held[0]


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((RATE, 1), {}, InputError, "mono"),
        ((100, 2), {}, InputError, "100 Hz"),
        ((RATE, "two"), {}, SettingsError, "channels"),
        ((RATE, 2), {"sources": 0}, SettingsError, "sources= is 0"),
        ((RATE, 2), {"method": "ilrma"}, SettingsError, "unknown setting 'method'"),
        ((RATE, 2), {"config": "paper"}, SettingsError, "a stream does not use"),
        ((RATE, 2), {"ref_channel": "own"}, SettingsError, "a stream does not use"),
        ((RATE, 2, 1), {"array": "linear:0.1", "azimuths": [40, 130]}, InputError, "2 priors"),
    ],
)
def test_wrong_settings_are_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        Stream(*arguments, **options)


def test_wrong_samples_and_a_finished_stream_are_refused():
    stream = Stream(RATE, 2)
    with pytest.raises(InputError, match=r"as \(samples, 2\)"):
        stream.process(np.zeros((2, 100)))
    stream.finish()
    with pytest.raises(InputError, match="finished"):
        stream.process(np.zeros((100, 2)))
