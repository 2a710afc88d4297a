"""The NMF factors that several models are built on."""

import numpy as np

from ...distributions import GAUSSIAN, Distribution
from ..kernels.distributions import GAUSS, GENERALISED, STUDENT
from ..kernels.factors import FACTOR_FLOOR
from ..kernels.packed import Packed, Plain
from ..kernels.sweep import Spectral
from ..mixture import Mixture
from .protocol import SourceModel

_LAWS = {"gauss": GAUSS, "t": STUDENT, "ggd": GENERALISED}


class Factors:
    """Bases t (bin, source, basis), which the kernel updates, and v (source, basis, frame)."""

    def __init__(self, mixture: Mixture, bases: np.ndarray, activations: np.ndarray) -> None:
        self._bins, self._frames = mixture.bins, mixture.frames
        self._bases = Packed.of(np.maximum(bases, FACTOR_FLOOR), np.float32, fill=1)
        self._activations = Plain(np.ones((*activations.shape[:2], mixture.padded_frames)))
        self.activations[:] = np.maximum(activations, FACTOR_FLOOR)

    @property
    def bases(self) -> np.ndarray:
        """A copy."""
        return self._bases.get(self._bins)

    @property
    def activations(self) -> np.ndarray:
        """A view: the kernel sees what is written to it."""
        return self._activations.floats[:, :, : self._frames]

    def spectral(self, kind: int, distribution: Distribution = GAUSSIAN) -> Spectral:
        name, shape = distribution
        pace = 2 / (shape + 2) if name == "ggd" else 0.5
        factors = self._bases, self._activations
        return Spectral(
            kind, len(self.activations), *factors, law=_LAWS[name], shape=shape, pace=pace
        )

    def update_activations(self, sums: np.ndarray, pace: float = 0.5) -> None:
        """Eq. (13), from its numerator and denominator."""
        v = self.activations
        v *= (sums[0] / sums[1]) ** pace
        np.maximum(v, FACTOR_FLOOR, out=v)


class Factorised(SourceModel):
    """A model in which each source has factors of its own."""

    _factors: Factors

    @property
    def bases(self) -> np.ndarray:
        return self._factors.bases

    @property
    def activations(self) -> np.ndarray:
        return self._factors.activations


def random_factors(
    mixture: Mixture, sources: int, rank: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Bases and activations uniform on [0, 1], as both papers start them."""
    return rng.random((mixture.bins, sources, rank)), rng.random((sources, rank, mixture.frames))
