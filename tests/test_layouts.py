"""Everyone is found wherever they and the microphones are, and the user's turns are checked."""

from functools import cache

import numpy as np
import pytest
from meetings import meeting
from rooms import CENTRE, around, line, record, ring, voice
from scenes import RATE, snr

from srilrma_cli import separate

RING, QUICK = ring(4, 0.04), {"iterations": 60}


def in_turns(seats, mics, turns, seconds, t60=0.4, hiss=1e-3):
    """The mixture, and each talker at the first microphone. A turn is (talker, start, end)."""
    time, dry = np.arange(seconds * RATE) / RATE, np.zeros((len(seats), seconds * RATE))
    for talker, start, end in turns:
        dry[talker, (time >= start) & (time < end)] = 1
    dry *= [np.resize(voice(n + 1, 20), len(time)) for n in range(len(seats))]
    mix, images = record(dry, seats, mics, t60)
    return mix + hiss * np.random.default_rng(0).standard_normal(mix.shape), images[:, :, 0]


def round_robin(count, seconds):
    return [(n % count, start, start + 2.7) for n, start in enumerate(range(1, seconds - 3, 3))]


def worst_snr(truth, found):
    return min(snr(image, found).max() for image in truth)


def test_people_who_sit_one_behind_another_get_a_file_each():
    seats = around([30, 30, 200, 200], [0.7, 1.8, 0.7, 1.8])
    mix, truth = in_turns(seats, RING, round_robin(4, 30), 30)
    found = separate(mix, RATE, **QUICK).sources
    assert len(found) == 4
    assert worst_snr(truth, found) > 15


def test_microphones_in_two_clusters_are_an_array_and_lose_nobody():
    clusters = [line(2, 0.03, CENTRE + np.array([side, 0, 0])) for side in (-1.3, 1.3)]
    seats = around([175, 90, 5], [1.75, 1.2, 1.75])
    mix, truth = in_turns(seats, np.vstack(clusters)[:3], round_robin(3, 22), 22, t60=0.3)
    result = separate(mix, RATE, **QUICK)
    assert (result.kind, len(result.sources)) == ("conversation", 3)
    assert worst_snr(truth, result.sources) > 10


def test_someone_who_speaks_once_in_a_long_meeting_gets_a_file():
    turns = [turn for turn in round_robin(2, 130) if turn[1] != 100] + [(2, 100, 102.7)]
    mix, truth = in_turns(around([30, 150, 30], [0.8, 1, 1.8]), RING, turns, 130)
    found = separate(mix, RATE, iterations=20).sources
    assert len(found) == 3
    assert worst_snr(truth, found) > 12


def test_a_lone_talker_beside_one_of_two_far_microphones_is_one_source():
    mix = meeting([(2, 150, 0.3, 7)], 7.5, around([20, 150], 0.9))[0]
    assert len(separate(mix, RATE, **QUICK).sources) == 1


@cache
def three_talkers():
    turns = round_robin(3, 22)
    return in_turns(around([30, 150, 270], 1.1), RING, turns, 22)[0], turns


@pytest.mark.parametrize(
    ("names", "trusted"), [("ABCABC", [1, 1, 1]), ("ABBABB", [1, 0]), ("ABCABD", [1, 1, 0, 0])]
)
def test_given_turns_are_trusted_only_where_each_name_is_one_person(names, trusted):
    mix, turns = three_talkers()
    given = [(name, *turn[1:]) for name, turn in zip(names, turns, strict=True)]
    result = separate(mix, RATE, turns=given, **QUICK)
    assert (result.confidence > 0.7).tolist() == trusted
    assert any("check turns=" in warning for warning in result.warnings) != all(trusted)
