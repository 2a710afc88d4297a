"""The full-rank model of Duong et al. (2010), for sources that each sound only part of the time.

A demixing matrix serves as many sources as microphones. Here any number may take turns: each has
a spatial covariance R and a variance v at every point, and x ~ N(0, Σ v R) over those that sound.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..dsp.threads import share
from .kernels.covariances import (
    COVARIANCES,
    NOTHING,
    VARIANCES,
    WHITE,
    Components,
    Scratch,
    covariance_pass,
)
from .kernels.packed import Packed, Plain
from .loop import Step


class Component(NamedTuple):
    """One source over one run of frames, with its start and its priors."""

    first: int  # frame
    variances: np.ndarray  # (bin, frame of the run)
    covariance: np.ndarray  # (bin, mic, mic)
    usual_covariance: np.ndarray
    covariance_weight: float  # how many frames the usual covariance counts for
    steadiness: float = 0.0  # how hard each variance is drawn to the mean that it starts with

    @property
    def frames(self) -> slice:
        return slice(self.first, self.first + self.variances.shape[1])


class CovarianceFit:
    """`spectrogram` (bin, mic, frame) is whitened, and some component covers every frame."""

    def __init__(self, spectrogram: np.ndarray, components: list[Component]) -> None:
        self._bins, mics, _ = spectrogram.shape
        self._frames = [part.frames for part in components]
        self._starts = np.cumsum([0, *(part.variances.shape[1] for part in components)])
        self._mixture = Packed.of(spectrogram, np.complex64)
        self._solved = Packed(self._mixture.floats.shape[:3], np.complex64)

        def packed(matrices: list[np.ndarray]) -> Packed:
            return Packed.of(np.stack(matrices, axis=1), np.complex128, np.eye(mics))

        variances = np.maximum(np.hstack([part.variances for part in components]), WHITE)
        means = np.stack([part.variances.mean(axis=1) for part in components], axis=1)
        runs = [(f.start, f.stop, at) for f, at in zip(self._frames, self._starts, strict=False)]
        self._parts = Components(
            Plain(np.array(runs)),
            Packed.of(variances, np.float32, fill=1),
            packed([part.covariance for part in components]),
            packed([part.usual_covariance for part in components]),
            Packed.of(means, np.float32, fill=1),
            Plain(np.array([(part.covariance_weight, part.steadiness) for part in components])),
        )

    @property
    def covariances(self) -> np.ndarray:
        """(bin, component, mic, mic)."""
        return self._parts.covariances.get(self._bins)

    @property
    def variances(self) -> list[np.ndarray]:
        return np.split(self._parts.variances.get(self._bins), self._starts[1:-1], axis=1)

    def iterate(self, iterations: int) -> Iterator[Step]:
        """Odd iterations update the variances, and even ones the covariances."""
        for iteration in range(iterations + 1):
            update = COVARIANCES if iteration % 2 else VARIANCES
            costs = self._pass(update if iteration < iterations else NOTHING)
            yield Step(iteration, *costs, 0.0, None)

    def images(self, listeners: np.ndarray) -> Iterator[np.ndarray]:
        """After `iterate`, each component's Wiener estimate v R Σ⁻¹ x as (bin, listener, frame).

        `listeners` (bin, listener, mic) weigh the whitened microphones.
        """
        solved, filters = (
            self._solved.get(self._bins),
            (listeners[:, None] @ self.covariances).astype(np.complex64),
        )
        for n, (frames, variances) in enumerate(zip(self._frames, self.variances, strict=True)):
            yield variances[:, None] * (filters[:, n] @ solved[..., frames])

    def _pass(self, update: int) -> tuple[float, float]:
        blocks, mics = self._mixture.floats.shape[:2]
        costs = Packed((blocks, 2), np.float64)

        def task(first: int, last: int) -> None:
            work = Scratch.sized(mics, len(self._frames))
            covariance_pass(
                first, last, update, self._mixture, self._parts, self._solved, costs, work
            )

        share(task, blocks)
        likelihood, priors = costs.get(self._bins).sum(axis=0).tolist()
        return likelihood, priors
