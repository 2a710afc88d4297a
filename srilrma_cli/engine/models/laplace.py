"""Laplace sources, whose variances follow from the separated signals alone."""

import numpy as np

from ..kernels.sweep import ACTIVATIONS, LOW_RANK, PER_BIN, Spectral
from ..mixture import Mixture
from .factors import Factors
from .protocol import Again, SourceModel


class Spherical(SourceModel):
    """AuxIVA's model, cost Σⱼ ‖yⱼ‖ over all bins: one flat basis, and r = 2‖yⱼ‖."""

    steps = ACTIVATIONS

    def __init__(self, mixture: Mixture, sources: int) -> None:
        flat = np.ones((mixture.bins, sources, 1))
        self._factors = Factors(mixture, flat, np.ones((sources, 1, mixture.frames)))
        self.spectral = self._factors.spectral(LOW_RANK)

    def _norms(self, sums: np.ndarray) -> np.ndarray:
        """With a flat basis, the numerator of eq. (13) is ‖yⱼ‖² / v²."""
        return np.sqrt(sums[0], dtype=np.float64) * self._factors.activations

    def misfit(self, pointwise: float, sums: np.ndarray) -> float:
        return float(self._norms(sums).sum())

    def update(self, sums: np.ndarray, again: Again) -> None:
        self._factors.activations[:] = 2 * self._norms(sums)


class PerBin(SourceModel):
    """AuxICA's model, r = 2|y|, which ties no bin to another. The kernel computes it in place."""

    steps = 0

    def __init__(self, mixture: Mixture, sources: int) -> None:
        self.spectral = Spectral(PER_BIN, sources)
