"""A first guess at where the sources are, for a fit to start from."""

from numpy.random import Generator

from ...dsp.steering import relative_delays
from ...engine.stages import StageLog
from ...sources.coincident import coincident_gains
from ...sources.direct_paths import direct_paths
from ...sources.matching import output_order, with_priors
from ...sources.placing import Places
from ...sources.ranking import rank_rows
from ..segment import Segment
from .starts import prior_steering

_WARMUP = 0.1  # share of --iterations


def places_in_noise(segment: Segment) -> Places | None:
    """Noise draws a fit's delays towards zero, so direct paths are better, if all have one."""
    if segment.directions.steering is not None or segment.settings.azimuths:
        return None
    if not segment.noisy or segment.coincident:
        return None
    paths = direct_paths(segment.signal, segment.rate).delays[:, : segment.sources]
    return Places.of_delays(paths) if paths.shape[1] == segment.sources else None


def guess_places(segment: Segment, rng: Generator, log: StageLog) -> Places:
    """From the priors, and from plain ILRMA for the sources that have none."""
    steering, coincident = prior_steering(segment), segment.coincident
    if steering is not None and steering.shape[2] == segment.sources and not coincident:
        return Places.of_delays(relative_delays(steering))
    rows = rank_rows(segment.mixture, rng, log, segment.settings.share(_WARMUP))
    if coincident and (gains := coincident_gains(rows.fit, segment.sources)) is not None:
        if steering is not None:
            order = output_order(Places(0 * gains, gains), steering, steered=False)
            gains = gains[:, order]
        return Places(0 * gains, gains)
    return Places.of_delays(with_priors(rows.delays[:, : segment.sources], steering))
