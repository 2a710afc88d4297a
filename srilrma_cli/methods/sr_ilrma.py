"""Spatially regularised ILRMA (Mitsui et al. 2018): prior steering vectors pull on W."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..dsp.steering import plane_waves
from ..engine.penalties import FilterPenalty, Penalty, Schedule, SteeringPenalty, TargetPenalty
from ..engine.stages import StageLog
from ..sources.matching import with_priors
from ..sources.ranking import rank_rows
from .segment import Estimate, Segment
from .steps.starts import prior_steering, steered_start

_REGULARIZERS: dict[str | None, Callable[[np.ndarray, Schedule], Penalty]] = {
    "steering": SteeringPenalty,
    "filter": FilterPenalty,
    "target": TargetPenalty,
}


def sr_ilrma(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    steering = start = prior_steering(segment)
    assert steering is not None and start is not None
    mixture, settings, known = segment.mixture, segment.settings, steering.shape[2]
    if known < segment.sources:  # the others start from where plain ILRMA finds them
        heard = rank_rows(mixture, rng, log).delays[:, : segment.sources]
        others = with_priors(heard, steering)[:, known:]
        start = np.concatenate([steering, plane_waves(others, mixture.stft.omega)], axis=2)
    fit = steered_start(segment, mixture, rng, start)
    schedule = Schedule(settings.weight or 0.0, settings.schedule == "decay")
    penalty = _REGULARIZERS[settings.regularizer](steering, schedule)
    log.run("sr-ilrma", fit, settings.iterations, penalty)
    return Estimate.of_fit(segment, fit, log)
