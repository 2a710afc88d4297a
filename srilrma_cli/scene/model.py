"""The model of a scene: a cACGMM of an excerpt, with a class for each place and one for noise.

Direct paths and clusters of signatures propose more classes than there are places. The judge then
edits the model, and it is fitted again after each round of edits.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..dsp.smoothing import smoothed
from ..dsp.steering import spread_mics
from .cacgmm import class_covariances, cosines, fit_cacgmm
from .places import Places
from .signatures import clusters, piece_signatures
from .spectra import MICS, FrontEnd, Spectra
from .tdoa import DirectPaths

_PIECE_FRAMES = 4  # In a quarter of a second, one of several voices at once often rules.
_MOST_CLUSTERS = 9
_LOW_BINS, _AUDIBLE = 56, 3  # Pitch lies below 1 kHz, and is heard at this times the noise's power.
_SPILL = 0.1  # A path's class gets this much of a point's weight however far the point is from it.


@dataclass(frozen=True)
class SceneModel:
    """The last class is the noise."""

    front: FrontEnd
    spectra: Spectra
    paths: DirectPaths
    owned_paths: list[list[int]]  # For each class, the paths that it has.
    weights: np.ndarray  # (class, frame)
    covariances: np.ndarray  # (bin, class, mic, mic), of the whitened microphones
    masks: np.ndarray  # (bin, class, frame)

    @classmethod
    def proposed(cls, signal: np.ndarray, rate: float, paths: DirectPaths, fewest: int) -> Self:
        front, spectra = FrontEnd.measured(signal, rate)
        frames = spectra.power.shape[1]
        # A path's class starts from the frames whose onsets are that path's, and there from the
        # points that lie near it.
        onsets = smoothed(_in_frames(paths.owned / (paths.weights + 1), frames), axis=1)
        onsets[:, 1:] += onsets[:, :-1]
        steering = paths.places.at(spread_mics(len(signal), MICS)).steering(front.omega)
        by_path = (cosines(front.white @ steering) @ spectra.points) ** 2 + np.float32(_SPILL)
        by_path *= (onsets + np.float32(1e-6)) * spectra.trust[:, None]

        found = clusters(piece_signatures(spectra, _PIECE_FRAMES), max(_MOST_CLUSTERS, fewest))
        pieces = np.repeat(found**2, _PIECE_FRAMES, axis=1)[:, :frames] + np.float32(1e-9)
        noise = np.broadcast_to(np.float32(spectra.quiet), (len(by_path), 1, frames))
        starts = np.concatenate([by_path, pieces * spectra.trust[:, None], noise], axis=1)
        mixed = fit_cacgmm(
            spectra.points, class_covariances(spectra.points, starts), spectra.trust, rounds=2
        )
        owned = [[n] for n in range(paths.places.size)] + [[] for _ in range(len(found) + 1)]
        return cls(front, spectra, paths, owned, *mixed)

    def edited(self, merges: dict[int, int]) -> Self:
        """With each key's class merged into its value's, and fitted again.

        A class that is merged into the noise is dropped, and its points go to whichever fit them.
        """
        kept = [n for n in range(self.size + 1) if n not in merges]
        pooling = np.eye(self.size + 1, dtype=np.float32)
        owned = [list(paths) for paths in self.owned_paths]
        for gone, heir in merges.items():
            if heir < self.size:
                pooling[heir, gone], owned[heir] = 1, sorted(owned[heir] + owned[gone])
        masses = self.masses[:, None] * pooling[kept]
        pooled = np.einsum(
            "ikl,ilmn->ikmn", masses / masses.sum(2, keepdims=True), self.covariances
        )
        # The weights start half-way to even, so that a dropped class's frames can go to any other.
        weights = pooling[kept] @ self.weights + np.float32(0.5 / len(kept))
        mixed = fit_cacgmm(self.spectra.points, pooled, self.spectra.trust, weights, rounds=2)
        return replace(self, owned_paths=[owned[n] for n in kept], **mixed._asdict())

    @property
    def size(self) -> int:
        """The number of classes, without the noise."""
        return len(self.weights) - 1

    @cached_property
    def masses(self) -> np.ndarray:
        """(bin, class): how many frames' worth of trusted points each class has."""
        return np.einsum("ikj,ij->ik", self.masks, self.spectra.trust) + np.float32(1e-3)

    @cached_property
    def places(self) -> Places:
        """Each class's path with the most support in its frames. One that has none takes the place
        that it matches best, of the paths and of that in the frames which it rules."""
        ruled = self.paths.places_in(self.weights[:, : len(self.paths.weights)] ** 4)
        places = Places.joined([self.paths.places, ruled])
        best = self.match(places).argmax(axis=1)
        support = self.weights[:, : len(self.paths.weights)] @ self.paths.owned.T
        return places.take(
            [
                max(paths, key=support[n].__getitem__, default=best[n])
                for n, paths in enumerate(self.owned_paths)
            ]
        )

    def match(self, places: Places) -> np.ndarray:
        """(class, place): from 0 for chance to 1 where all of a class's points lie at a place."""
        mics = self.covariances.shape[-1]
        steering = places.at(spread_mics(len(places.gains), MICS)).steering(self.front.omega)
        cosine = cosines(self.front.white @ steering) @ self.sums.transpose(1, 2, 0)
        return (
            mics * cosine.sum(axis=0).T / self.sums[..., :mics].sum(axis=(1, 2))[:, None] - 1
        ) / (mics - 1)

    @cached_property
    def sums(self) -> np.ndarray:
        """(class, bin, mic²): of the audible points that are clearly each class's."""
        counts = self.masks * self.masks
        counts *= self.spectra.audible[:, None] + np.float32(1e-3)
        return (counts @ self.spectra.points.swapaxes(1, 2)).swapaxes(0, 1) + np.float32(1e-12)

    def of_paths(self, values: np.ndarray) -> np.ndarray:
        """(class, frame): the sum of `values` (path, patch) over each class's paths."""
        sums = [values[paths].sum(axis=0) for paths in self.owned_paths]
        return _in_frames(np.array(sums), self.weights.shape[1])

    @cached_property
    def low(self) -> np.ndarray:
        """(class, frame): the power that each class wins in the band that pitch is measured in."""
        return np.einsum("ikj,ij->kj", self.masks[:_LOW_BINS], self.spectra.power[:_LOW_BINS])

    @cached_property
    def pitched(self) -> np.ndarray:
        """Flags for the frames in which that band rises above the noise."""
        return self.low.sum(axis=0) > _AUDIBLE * self.front.floor[:_LOW_BINS].sum()

    @cached_property
    def speaking(self) -> np.ndarray:
        """(class, frame): near 1 where the frame's pitch is that class's own."""
        return (self.low / self.low.sum(axis=0)) ** 3 * self.pitched


def _in_frames(patches: np.ndarray, frames: int) -> np.ndarray:
    return np.pad(patches, ((0, 0), (0, frames - patches.shape[1]))).astype(np.float32)
