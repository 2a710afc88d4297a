"""Where a fit starts."""

import numpy as np
from numpy.random import Generator

from ...dsp.steering import plane_waves, steered_demixing
from ...engine.fit import Fit
from ...engine.mixture import Mixture
from ...engine.stages import StageLog
from ...scene.census import rank_rows
from ...scene.doa import blind_delays
from ..problem import Problem
from ..segment import Segment

_SETTLING = 20  # iterations


def random_start(
    segment: Segment, mixture: Mixture, rng: Generator, demixing: np.ndarray | None = None
) -> Fit:
    """ILRMA's start: random factors, and W the identity unless given."""
    return Problem(mixture, segment.sources, segment.settings, demixing).fit(rng)


def learnt_factors(
    segment: Segment, guide: Mixture, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Bases and activations that fit a rough separation, which has one source a channel."""
    rough = random_start(segment, guide, rng)
    rough.settle(_SETTLING)
    return rough.model.bases, rough.model.activations


def steered_start(segment: Segment, mixture: Mixture, rng: Generator, steering: np.ndarray) -> Fit:
    """Random factors, and W = Â⁻¹."""
    return random_start(segment, mixture, rng, steered_demixing(steering))


def blind_problem(segment: Segment, rng: Generator, log: StageLog) -> Problem:
    """From the identity, unless the spare microphones' rows have to be told from the sources'."""
    spare = segment.sources < segment.mics
    demixing = rank_rows(segment.mixture, rng, log).demixing if spare else None
    return Problem(segment.mixture, segment.sources, segment.settings, demixing)


def prior_steering(segment: Segment) -> np.ndarray | None:
    """The user's priors, or those that --azimuths auto finds."""
    positions, settings = segment.directions.positions, segment.settings
    if settings.azimuths != "auto":
        return segment.directions.steering
    assert positions is not None
    delays = blind_delays(segment.mixture, segment.rate, positions, segment.sources, settings.speed)
    return plane_waves(delays, segment.mixture.stft.omega)
