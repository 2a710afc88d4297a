"""What a `Fit` asks of a source model."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..kernels.sweep import Spectral
from ..mixture import Mixture

# Makes another pass over the bins with the given steps. Returns the sums for v or, after LOADINGS,
# those for g (source, row, 2).
Again = Callable[[int], np.ndarray]


class SourceModel(Protocol):
    """A model that lists this as its base gets the defaults: Gaussian sources, one to a row.

    Keep no view of a kernel's array in an attribute: in a copy it would be a separate array.
    """

    spectral: Spectral  # the kind of variance, and the arrays from which the kernel computes it
    steps: int  # which of BASES and ACTIVATIONS each sweep runs

    @property
    def sources(self) -> int:
        return self.spectral.sources

    def misfit(self, pointwise: float, sums: np.ndarray) -> float:
        """The model's part of the cost, given the sum over points, as of |y|² / r + log r.

        With ACTIVATIONS, `sums` (2, source, basis, frame) are eq. (13)'s numerator and denominator.
        """
        return pointwise

    def update(self, sums: np.ndarray, again: Again) -> None:
        """Move the parameters that all bins share, after a sweep with ACTIVATIONS."""
        return

    def images(self, mixture: Mixture, demixing: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Signals (source, listener, sample), given the rows' gains (listener, source, bin, row).

        If the gains are the same for every source, that axis has one entry.
        """
        own = np.arange(self.sources)
        scales = gains[:, own % gains.shape[1], :, own].transpose(1, 2, 0)[..., None]
        return np.stack([mixture.filtered(s * demixing[:, own]) for s in scales], axis=1)
