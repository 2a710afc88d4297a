"""The state of one optimisation: a demixing matrix and a source model on a mixture."""

from typing import Generic, TypeVar

import numpy as np

from ..dsp.steering import log_abs_det
from ..dsp.threads import share
from .kernels.factors import BASIS_STEP
from .kernels.lanes import WIDTH
from .kernels.packed import Packed
from .kernels.sweep import (
    ACTIVATIONS,
    GROUPS,
    LOADINGS,
    ROWS,
    Pull,
    Spatial,
    Totals,
    Workspace,
    sweep,
)
from .mixture import Mixture
from .models import SourceModel
from .penalties import Penalty

# The model adds white noise of this power to each microphone (−100 dB). It bounds the cost below,
# so silent frames, empty bins and dependent channels cannot drive W to infinity.
NOISE = 1e-10

_NO_PULL = Pull(Packed((0, 0, 0), np.complex128), Packed((0, 0, 0), np.complex128), 0.0)

Model = TypeVar("Model", bound=SourceModel, covariant=True)


class Fit(Generic[Model]):
    """`demixing` is (bin, row, mic), square, and the identity if not given."""

    def __init__(self, mixture: Mixture, model: Model, demixing: np.ndarray | None = None) -> None:
        self.mixture, self.model = mixture, model
        bins, mics, frames = mixture.bins, mixture.mics, mixture.padded_frames
        sources, rank = model.sources, model.spectral.rank
        if demixing is None:
            demixing = np.tile(np.eye(mics), (bins, 1, 1))
        self._spatial = Spatial(
            mixture.packed,
            Packed.of(demixing, np.complex128, fill=np.eye(mics)),
            Packed.of(2 * log_abs_det(demixing), np.float64),
            Packed.of(np.ones(bins), np.float32),
            mixture.frames,
            NOISE,
        )
        self._totals = Totals(
            Packed((GROUPS, 3), np.float64),
            Packed((GROUPS, sources, frames // WIDTH, rank + -rank % BASIS_STEP, 2), np.float32),
            Packed((GROUPS, sources, mics, 2), np.float64),
        )
        self._workspaces: dict[int, Workspace] = {}

    @property
    def demixing(self) -> np.ndarray:
        return self._spatial.demixing.get(self.mixture.bins)

    @property
    def mixing(self) -> np.ndarray:
        """Each source's transfer to each microphone (bin, mic, source), up to a scale."""
        return np.linalg.inv(self.demixing)[:, :, : self.model.sources]

    def sweep(
        self, penalty: Penalty | None = None, weight: float = 0.0, *, rows: bool = True
    ) -> tuple[float, float]:
        """Update the rows of W, if `rows`, and then the source model.

        Returns the likelihood and the penalty as they stood between the two.
        """
        model, frames = self.model, self.mixture.frames
        pull = penalty.pull(weight) if penalty else _NO_PULL
        self._run(model.steps | (ROWS if rows else 0), pull)
        misfit, log_det, deviation = self._totals.costs.floats.sum(axis=(0, 2, 3)).tolist()
        sums = self._activation_sums() if model.steps & ACTIVATIONS else np.empty(0)
        likelihood = model.misfit(misfit, sums) - frames * log_det
        if model.steps & ACTIVATIONS:
            model.update(sums, self._again)
        return likelihood, frames * pull.weight * deviation

    def settle(self, iterations: int) -> None:
        """Fit the source model alone to the present outputs, before it gets a say in W."""
        for _ in range(iterations):
            self.sweep(rows=False)

    def images(self, listeners: np.ndarray) -> np.ndarray:
        """Each source as each listener heard it (source, listener, sample), projected back by W⁻¹.

        A listener is a row of weights on the microphones, the same in every bin or not.
        """
        demixing = self.demixing
        return self.model.images(self.mixture, demixing, _gains(listeners, demixing)[:, None])

    def own_images(self, listeners: np.ndarray) -> np.ndarray:
        """Each source as only its own of the `listeners` heard it (source, sample)."""
        demixing = self.demixing
        return self.model.images(self.mixture, demixing, _gains(listeners, demixing)[None])[:, 0]

    def _again(self, steps: int) -> np.ndarray:
        self._totals.loadings.floats[:] = 0
        self._run(steps, _NO_PULL)
        if steps & LOADINGS:
            return self._totals.loadings.floats.sum(axis=(0, -2, -1))
        return self._activation_sums()

    def _activation_sums(self) -> np.ndarray:
        """(2, source, basis, frame)."""
        sums = self._totals.activations.floats.sum(axis=0)[:, :, : self.model.spectral.rank, :, 0]
        sums = sums.transpose(3, 0, 2, 1, 4)
        return sums.reshape(*sums.shape[:3], -1)[..., : self.mixture.frames]

    def _run(self, steps: int, pull: Pull) -> None:
        """One pass of the kernel over every bin, which leaves its sums in the totals."""
        mixture, spectral, totals = self.mixture, self.model.spectral, self._totals

        def task(first: int, last: int) -> None:
            if first not in self._workspaces:
                sizes = mixture.mics, spectral.sources, spectral.rank, mixture.padded_frames
                self._workspaces[first] = Workspace.sized(*sizes)
            work = self._workspaces[first]
            sweep(first, last, steps, self._spatial, spectral, pull, totals, work)

        totals.costs.floats[:] = 0
        share(task, GROUPS)


def _gains(listeners: np.ndarray, demixing: np.ndarray) -> np.ndarray:
    """(listener, bin, row): what projects each row back."""
    return (listeners @ np.linalg.inv(demixing)).swapaxes(0, 1)
