"""Separates a block of music in two ways, and keeps as much of each as the judge trusts."""

import numpy as np
from numpy.random import Generator

from ..engine.stages import StageLog
from ..judge.model import MAY_BE, log_odds, probability
from ..judge.outputs import Tally
from ..judge.rivals import result_features, rival_features
from ..scene.places import best_matching
from ..separators import RECIPES
from ..separators.segment import Estimate, Segment

_DECISIVE = 2  # times the log odds: a mean of the two pays only where they are about as good


def with_rival(segment: Segment, first: Estimate, rng: Generator, log: StageLog) -> Estimate:
    """The ensemble's estimate `first`, unless notes may do better and then do."""

    def tally(estimate: Estimate) -> Tally:
        return Tally.of(segment.signal, estimate.images[:, 0], segment.rate, estimate.doubt)

    before = tally(first)
    if before.silent.any() or log_odds("try_notes", result_features(before))[0] < MAY_BE:
        return first
    second = RECIPES["notes"](segment, rng, log)
    odds = log_odds("by_notes", rival_features(before, tally(second)))[0]
    trust = np.float32(probability(_DECISIVE * odds))
    # The notes keep to the order of the places, whereas a blind fit may have lost it.
    order = best_matching(second.images[:, 0] @ first.images[:, 0].T)
    images = trust * second.images + (1 - trust) * first.images[order]
    apart = np.sum((second.images[:, 0] - first.images[order, 0]) ** 2, axis=1, dtype=float)
    doubt = trust * second.doubt + (1 - trust) * (before.doubt[order] + trust * apart)
    return Estimate(images, second.delays, doubt=doubt)
