"""The original ILRMA's partitioning function: one pool of bases, shared out among the sources."""

import numpy as np

from ...distributions import Distribution
from ..kernels.factors import FACTOR_FLOOR
from ..kernels.sweep import ACTIVATIONS, BASES, LOW_RANK
from ..mixture import Mixture
from .factors import Factors
from .protocol import Again, SourceModel


class SharedBases(SourceModel):
    """r = Σₖ z t v, with t (bin, basis), v (basis, frame), and z (source, basis) summing to one.

    The kernel sees each source with the same t, and with z v for its activations.
    """

    steps = ACTIVATIONS

    def __init__(
        self,
        mixture: Mixture,
        bases: np.ndarray,
        activations: np.ndarray,
        partition: np.ndarray,
        distribution: Distribution,
    ) -> None:
        self.partition, self.activations = partition.astype(float), activations.astype(float)
        each = np.repeat(bases[:, None], len(partition), axis=1)
        self._factors = Factors(mixture, each, self._shared_out())
        self.spectral = self._factors.spectral(LOW_RANK, distribution)._replace(pooled=1)

    @property
    def bases(self) -> np.ndarray:
        return self._factors.bases[:, 0]

    def update(self, sums: np.ndarray, again: Again) -> None:
        """z, t and v in turn, each by the multiplicative step. z's sum goes into v."""
        z, v, pace = self.partition, self.activations, self.spectral.pace
        up, down = np.einsum("snkj,kj->snk", sums, v)
        z[:] = np.maximum(z * (up / down) ** pace, FACTOR_FLOOR)
        v *= z.sum(axis=0)[:, None]
        z /= z.sum(axis=0)
        self._factors.activations[:] = self._shared_out()

        up, down = np.einsum("snkj,nk->skj", again(BASES | ACTIVATIONS), z)
        v[:] = np.maximum(v * (up / down) ** pace, FACTOR_FLOOR)
        self._factors.activations[:] = self._shared_out()

    def _shared_out(self) -> np.ndarray:
        return np.maximum(self.partition[:, :, None] * self.activations, FACTOR_FLOOR)
