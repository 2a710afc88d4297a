"""Spatially regularised ILRMA (Mitsui et al. 2018): prior steering vectors pull on W."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..dsp.steering import plane_waves, steered_demixing
from ..engine.fit import Fit
from ..engine.penalties import FilterPenalty, Penalty, Schedule, SteeringPenalty, TargetPenalty
from ..engine.stages import StageLog
from ..scene.census import rank_rows
from ..scene.priors import with_priors
from .problem import Problem
from .segment import Estimate, Segment
from .steps.starts import prior_steering

_REGULARIZERS: dict[str | None, Callable[[np.ndarray, Schedule], Penalty]] = {
    "steering": SteeringPenalty,
    "filter": FilterPenalty,
    "target": TargetPenalty,
}


def fit_sr_ilrma(
    problem: Problem, steering: np.ndarray, start: np.ndarray, rng: Generator, log: StageLog
) -> Fit:
    """W starts as the inverse of the steering vectors `start`, unless the problem has its own."""
    settings = problem.settings
    if problem.demixing is None:
        problem = replace(problem, demixing=steered_demixing(start))
    schedule = Schedule(settings.weight or 0.0, settings.schedule == "decay")
    penalty = _REGULARIZERS[settings.regularizer](steering, schedule)
    return log.run("sr-ilrma", problem.fit(rng), settings.iterations, penalty)


def sr_ilrma(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    steering = start = prior_steering(segment)
    assert steering is not None and start is not None
    mixture, settings, known = segment.mixture, segment.settings, steering.shape[2]
    if known < segment.sources:  # the others start from where plain ILRMA finds them
        heard = rank_rows(mixture, rng, log).delays[:, : segment.sources]
        others = with_priors(heard, steering)[:, known:]
        start = np.concatenate([steering, plane_waves(others, mixture.stft.omega)], axis=2)
    fit = fit_sr_ilrma(Problem(mixture, segment.sources, settings), steering, start, rng, log)
    return Estimate.of_fit(segment, fit)
