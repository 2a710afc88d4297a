"""Sources whose variances are products of NMF factors."""

import numpy as np

from ...distributions import GAUSSIAN, Distribution
from ..kernels.sweep import ACTIVATIONS, BASES, LOW_RANK
from ..mixture import Mixture
from .factors import Factorised, Factors
from .protocol import Again, SourceModel


class LowRank(Factorised):
    """ILRMA's r = Σₖ t v, with t (bin, source, basis) and v (source, basis, frame)."""

    steps = BASES | ACTIVATIONS

    def __init__(
        self,
        mixture: Mixture,
        bases: np.ndarray,
        activations: np.ndarray,
        distribution: Distribution = GAUSSIAN,
    ) -> None:
        self._factors = Factors(mixture, bases, activations)
        self.spectral = self._factors.spectral(LOW_RANK, distribution)

    def update(self, sums: np.ndarray, again: Again) -> None:
        self._factors.update_activations(sums, self.spectral.pace)


class Enveloped(SourceModel):
    """One basis a source, whose activations (source, frame) are known."""

    steps = BASES

    def __init__(self, mixture: Mixture, envelopes: np.ndarray) -> None:
        flat = np.ones((mixture.bins, len(envelopes), 1))
        self.spectral = Factors(mixture, flat, envelopes[:, None]).spectral(LOW_RANK)
