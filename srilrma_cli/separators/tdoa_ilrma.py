"""Hirata et al.'s blind method: regularised ILRMA whose steering vectors' delays are fitted too."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..dsp.steering import impulse_response_peaks, plane_waves, relative_delays, steered_demixing
from ..engine.fit import Fit
from ..engine.penalties import DelayPenalty, Schedule
from ..engine.stages import StageLog
from .problem import Problem
from .segment import Estimate, Segment
from .steps.starts import blind_problem

_RANDOM_DELAY_SECONDS = 5 / 16000  # the paper draws from ±5 samples at 16 kHz


def fit_tdoa_ilrma(
    problem: Problem, rate: float, rng: Generator, log: StageLog, delays: np.ndarray | None = None
) -> Fit:
    """The delays start from a warm-up, or as given, or at random."""
    mixture, settings = problem.mixture, problem.settings
    omega, warmup = mixture.stft.omega, settings.warmup or 0
    if warmup:
        delays = starting_delays(log.run("warmup", problem.fit(rng), warmup).mixing)
        problem = Problem(mixture, problem.sources, settings)
    if delays is not None and problem.demixing is None:
        problem = replace(problem, demixing=steered_demixing(plane_waves(delays, omega)))
    fit, limit = problem.fit(rng), _RANDOM_DELAY_SECONDS * rate
    if delays is None:
        delays = rng.uniform(-limit, limit, (mixture.mics, problem.sources))
    penalty = DelayPenalty(
        delays, omega, Schedule(settings.weight or 0.0, settings.schedule == "decay")
    )
    return log.run("tdoa-ilrma", fit, settings.iterations - warmup, penalty)


def tdoa_ilrma(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    fit = fit_tdoa_ilrma(blind_problem(segment, rng, log), segment.rate, rng, log)
    return Estimate.of_fit(segment, fit)


def starting_delays(mixing: np.ndarray) -> np.ndarray:
    """The paper's whole-sample peaks, unless they fail to tell two sources apart."""
    delays = impulse_response_peaks(mixing)
    directions = np.unique(delays - delays[0], axis=1)
    return delays if directions.shape == delays.shape else relative_delays(mixing)
