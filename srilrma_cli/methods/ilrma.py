"""ILRMA (Kitamura et al. 2016): a low-rank variance for each source, and no spatial prior."""

from numpy.random import Generator

from ..engine.stages import StageLog
from .segment import Estimate, Segment
from .steps.starts import blind_demixing, random_start


def ilrma(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    fit = random_start(segment, segment.mixture, rng, blind_demixing(segment, rng, log))
    log.run("ilrma", fit, segment.settings.iterations)
    return Estimate.of_fit(segment, fit, log)
