"""AuxIVA (Ono 2011): each source has one variance a frame, shared by all bins."""

from numpy.random import Generator

from ..engine.fit import Fit
from ..engine.models import Spherical
from ..engine.stages import StageLog
from .segment import Estimate, Segment
from .steps.starts import blind_demixing


def auxiva(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    mixture = segment.mixture
    fit = Fit(mixture, Spherical(mixture, segment.sources), blind_demixing(segment, rng, log))
    log.run("auxiva", fit, segment.settings.iterations)
    return Estimate.of_fit(segment, fit, log)
