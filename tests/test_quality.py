"""The default method in reverberant rooms, with floors so close that it needs every step.

Each floor is about 0.25 dB under its scene's score, which is far more than rounding moves it.
After changing one, check that each step in benchmarks/ablation.py is still missed somewhere.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np
import pytest
from rooms import around, instrument, line, record, ring, voice
from scenes import RATE, snr

from srilrma_cli import separate


class Scene(NamedTuple):
    players: list
    places: np.ndarray
    mics: np.ndarray
    t60: float
    seconds: float
    seed: int
    floor_db: float


# The comments name the steps that a scene misses most.
SCENES = {
    # The restart, the penalty and the long windows.
    "song": Scene([voice, instrument], around([15, 145], 1.5), line(2, 0.2), 0.3, 6, 33, 14.7),
    # The second chain and the penalty.
    "trio": Scene(3 * [instrument], around([40, 95, 150], 1), line(3, 0.04), 0.25, 4, 10, 13.2),
    # Alignment and the restart.
    "duet": Scene(2 * [instrument], around([20, 160], 1.5), line(2, 0.2), 0.25, 6, 13, 13.19),
    # The guided fits.
    "two talkers": Scene(2 * [voice], around([45, 160], 1.5), line(2, 0.2), 0.3, 8, 18, 13.57),
    # The mask and the guided fits.
    "three talkers": Scene(3 * [voice], around([45, 85, 150], 1), line(3, 0.1), 0.4, 4, 32, 9.95),
    # The subsets of microphones.
    "eight microphones": Scene(2 * [voice], around([40, 200], 1), ring(8, 0.05), 0.5, 5, 6, 16.35),
}


def score(scene):
    """The mean SNR of the outputs in their best order; other tests watch the order."""
    dry = [play(10 * scene.seed + n, scene.seconds) for n, play in enumerate(scene.players)]
    mix, images = record(dry, scene.places, scene.mics, scene.t60, seed=scene.seed)
    mix += 1e-4 * np.random.default_rng(scene.seed).standard_normal(mix.shape)
    found = separate(mix, RATE, sources=len(dry)).sources
    return max(snr(images[:, :, 0], np.stack(order)).mean() for order in permutations(found))


@pytest.mark.parametrize("name", SCENES)
def test_auto_keeps_its_quality(name):
    assert score(SCENES[name]) > SCENES[name].floor_db
