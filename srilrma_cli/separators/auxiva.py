"""AuxIVA (Ono 2011): each source has one variance a frame, shared by all bins."""

from numpy.random import Generator

from ..engine.fit import Fit
from ..engine.models import Spherical
from ..engine.stages import StageLog
from .problem import Problem
from .segment import Estimate, Segment
from .steps.starts import blind_problem


def fit_auxiva(problem: Problem, log: StageLog) -> Fit:
    fit = Fit(problem.mixture, Spherical(problem.mixture, problem.sources), problem.demixing)
    return log.run("auxiva", fit, problem.settings.iterations)


def auxiva(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    return Estimate.of_fit(segment, fit_auxiva(blind_problem(segment, rng, log), log))
