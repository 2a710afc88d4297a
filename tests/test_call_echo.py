"""Late sound that is an echo or a reflection, which neither a clock nor skew should undo."""

from functools import cache

import numpy as np
import pytest
from rooms import around, record, voice
from scenes import RATE
from test_clocks import LAPELS, Files, one_file, recorded, room, synced

from srilrma_cli.dsp.recording import InMemory
from srilrma_cli.prepare.repairs import find_repairs
from srilrma_cli.prepare.statistics import measure_channels

SECONDS = 24


@cache
def talkers(turn_seconds):
    """A host and a guest who take turns of that length, or who both talk throughout if it is 0."""
    voices = np.stack([voice(n, SECONDS) for n in (1, 2)])
    if not turn_seconds:
        return voices
    hosts_turn = np.arange(SECONDS * RATE) // (turn_seconds * RATE) % 2 == 0
    return voices * [hosts_turn, ~hosts_turn]


def late(signal, milliseconds):
    return np.pad(signal, (round(RATE * milliseconds / 1000), 0))[: len(signal)]


def call(hosts_echo, guests_echo, turn_seconds=6):
    """The legs (frames, 2). Each echo is (gain, milliseconds)."""
    host, guest = talkers(turn_seconds)
    legs = np.c_[
        host + guests_echo[0] * late(guest, guests_echo[1]),
        guest + hosts_echo[0] * late(host, hosts_echo[1]),
    ]
    return legs + np.random.default_rng(0).normal(0, 5e-5, legs.shape)


@pytest.mark.parametrize(
    ("hosts_echo", "guests_echo", "turn_seconds"),
    [
        ((0.03, 250), (0, 0), 6),
        ((0, 0), (0.2, 40), 6),
        ((0.18, 250), (0.18, 150), 6),
        ((0.02, 700), (0.1, 60), 12),
        ((0.05, 0), (0.05, 300), 6),
        ((0.15, 120), (0, 0), 0),
    ],
)
def test_the_echo_on_a_call_moves_neither_leg(hosts_echo, guests_echo, turn_seconds):
    recording = InMemory(call(hosts_echo, guests_echo, turn_seconds), RATE)
    result, timing = synced(recording)
    assert result is recording and timing.recorders == []


def test_legs_that_start_apart_get_the_offset_midway_between_their_echoes():
    legs = call((0.1, 200), (0.1, 200))
    recorders = synced(Files(legs[:, 0], recorded(legs[:, 1], -3)))[1].recorders
    assert recorders[1].offset_s == pytest.approx(-3, abs=1e-3)
    assert [recorder.lost for recorder in recorders] == [[], []]


def test_legs_that_drift_are_on_two_clocks_despite_their_echo():
    legs = call((0.1, 200), (0, 0))
    recorders = synced(Files(legs[:, 0], recorded(legs[:, 1], 0, 60)))[1].recorders
    assert recorders[1].ppm == pytest.approx(60, abs=1)


@pytest.mark.parametrize("speaking", [1, 2])
def test_a_late_lapel_is_no_echo(speaking):
    mix = record(talkers(6)[:speaking], around([0, 180], 1.1)[:speaking], LAPELS, t60=0.2)[0]
    recorders = synced(one_file(mix[:, 0], recorded(mix[:, 1], -0.25)))[1].recorders
    assert recorders[1].offset_s == pytest.approx(-0.25, abs=6e-3)


def test_a_loss_that_reverses_the_offset_is_no_echo():
    mix = room()[1][0]
    spoilt = one_file(mix[:, 0], recorded(mix[:, 1], -0.1, lost=(6, RATE // 4)))
    assert synced(spoilt)[1].recorders[1].lost == [pytest.approx((6, 0.25), abs=0.1)]


@pytest.mark.parametrize(("floor_ms", "skew_ms"), [(3, 0), (6.5, 0), (0, 3)])
def test_a_figure_of_eight_that_hears_only_reflections_has_no_skew(floor_ms, skew_ms):
    """The talker is in the null of the second microphone, unless that one is truly late."""
    sound = voice(1, 4)
    floor, ceiling = 0.6 * late(sound, floor_ms), 0.3 * late(sound, 11)
    mix = np.c_[sound + floor + ceiling, late(ceiling - floor, skew_ms)]
    stats = measure_channels(InMemory(mix, RATE), [0, 1])
    broken = np.zeros(stats.power.shape[1], bool)
    repairs = find_repairs(stats, [0, 1], broken, len(stats.cross), RATE, None)
    assert repairs.lags.tolist() == [0, skew_ms * RATE // 1000]
    assert repairs.spaced == bool(skew_ms)
