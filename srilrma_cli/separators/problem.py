"""What a published method is given: a spectrogram, and whatever start the user has."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..distributions import Distribution
from ..engine.fit import Fit
from ..engine.mixture import Mixture
from ..engine.models import LowRank, SharedBases, SourceModel, random_factors
from ..options import Settings


@dataclass(frozen=True)
class Problem:
    """A start that is None is the method's own."""

    mixture: Mixture
    sources: int
    settings: Settings
    demixing: np.ndarray | None = None
    bases: np.ndarray | None = None  # for the mixture as scaled
    activations: np.ndarray | None = None
    partition: np.ndarray | None = None

    def fit(self, rng: Generator) -> Fit:
        """ILRMA's start: W the identity, and factors uniform on [0, 1]."""
        return Fit(self.mixture, self._model(rng), self.demixing)

    def _model(self, rng: Generator) -> SourceModel:
        settings, mixture = self.settings, self.mixture
        distribution, rank = Distribution.named(settings.distribution or "gauss"), self._rank()
        bases, activations = random_factors(
            mixture, 1 if settings.shared_bases else self.sources, rank, rng
        )
        if settings.shared_bases:
            bases, activations = bases[:, 0], activations[0]
        bases = bases if self.bases is None else self.bases
        activations = activations if self.activations is None else self.activations
        if not settings.shared_bases:
            return LowRank(mixture, bases, activations, distribution)
        partition = rng.random((self.sources, rank)) if self.partition is None else self.partition
        partition = partition / partition.sum(axis=0)
        return SharedBases(mixture, bases, activations, partition, distribution)

    def _rank(self) -> int:
        for given, axis in (self.bases, -1), (self.activations, -2), (self.partition, -1):
            if given is not None:
                return given.shape[axis]
        return (self.settings.bases or 1) * (self.sources if self.settings.shared_bases else 1)
