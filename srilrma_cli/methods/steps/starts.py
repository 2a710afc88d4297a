"""Where a fit starts."""

import numpy as np
from numpy.random import Generator

from ...dsp.steering import completed, null_beamformers, plane_waves
from ...engine.fit import Fit
from ...engine.mixture import Mixture
from ...engine.models import LowRank, random_factors
from ...engine.stages import StageLog
from ...sources.azimuth_votes import blind_delays
from ...sources.ranking import rank_rows
from ..segment import Segment

_SETTLING = 20  # iterations


def random_start(
    segment: Segment, mixture: Mixture, rng: Generator, demixing: np.ndarray | None = None
) -> Fit:
    """ILRMA's start: random factors, and W the identity unless given."""
    factors = random_factors(mixture, segment.sources, segment.settings.bases or 1, rng)
    return Fit(mixture, LowRank(mixture, *factors), demixing)


def learnt_factors(
    segment: Segment, guide: Mixture, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Bases and activations that fit a rough separation, which has one source a channel."""
    rough = random_start(segment, guide, rng)
    rough.settle(_SETTLING)
    return rough.model.bases, rough.model.activations


def steered_start(segment: Segment, mixture: Mixture, rng: Generator, steering: np.ndarray) -> Fit:
    """Random factors, and W = Â⁻¹."""
    return random_start(segment, mixture, rng, completed(null_beamformers(steering)))


def blind_demixing(segment: Segment, rng: Generator, log: StageLog) -> np.ndarray | None:
    """The identity, unless the spare microphones' rows have to be told from the sources'."""
    return rank_rows(segment.mixture, rng, log).demixing if segment.sources < segment.mics else None


def prior_steering(segment: Segment) -> np.ndarray | None:
    """The user's priors, or those that --azimuths auto finds."""
    positions, settings = segment.directions.positions, segment.settings
    if settings.azimuths != "auto":
        return segment.directions.steering
    assert positions is not None
    delays = blind_delays(segment.mixture, segment.rate, positions, segment.sources, settings.speed)
    return plane_waves(delays, segment.mixture.stft.omega)
