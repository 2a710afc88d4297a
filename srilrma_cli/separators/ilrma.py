"""ILRMA (Kitamura et al. 2016): a low-rank variance for each source, and no spatial prior."""

from numpy.random import Generator

from ..engine.fit import Fit
from ..engine.stages import StageLog
from .problem import Problem
from .segment import Estimate, Segment
from .steps.starts import blind_problem


def fit_ilrma(problem: Problem, rng: Generator, log: StageLog) -> Fit:
    return log.run("ilrma", problem.fit(rng), problem.settings.iterations)


def ilrma(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    return Estimate.of_fit(segment, fit_ilrma(blind_problem(segment, rng, log), rng, log))
