"""Fills in a channel's damaged moments from the other channels."""

from functools import lru_cache

import numpy as np

from ..dsp.recording import Recording
from ..dsp.spans import joined
from ..dsp.steering import adjoint
from ..dsp.stft import Stft
from .bursts import Burst

_CONTEXT_SECONDS, _WINDOW_MS = 4, 128  # enough frames on each side to learn the room from
_RIDGE = 1e-4  # keeps the prediction from amplifying what the channels do not share
_KEPT_PATCHES = 1024  # a block's worth: overlapping blocks and checks read the same ones again


class Patched:
    """A `Recording` whose bursts are replaced by what the other channels predict."""

    def __init__(self, original: Recording, channels: list[int], bursts: list[Burst]) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step = original.step
        self._original, self._selected, self._bursts = original, np.array(channels), bursts
        self._starts, self._stops = np.array([burst.span for burst in bursts]).T
        self._patch = lru_cache(_KEPT_PATCHES)(self._predict)

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._original.read(start, stop)
        for number in self._within(start, stop):
            (first, last), rows, _ = self._bursts[number]
            low, high = max(first, start), min(last, stop)
            patch = self._patch(number)[:, low - first : high - first]
            samples[self._selected[rows], low - start : high - start] = patch
        return samples

    def _within(self, start: int, stop: int) -> list[int]:
        return np.flatnonzero((self._starts < stop) & (self._stops > start)).tolist()

    def _predict(self, number: int) -> np.ndarray:
        (first, last), rows, good = self._bursts[number]
        reach = _CONTEXT_SECONDS * self.rate
        start, stop = max(0, first - reach), min(self.frames, last + reach)
        signal = self._original.read(start, stop)[self._selected]
        offsets, gap = np.median(signal, axis=1, keepdims=True), slice(first - start, last - start)
        if not good:
            return np.repeat(offsets[rows], last - first, axis=1)
        signal -= offsets
        # Every channel loses the other bursts' moments, so what is left still agrees.
        others = [self._bursts[n].span for n in self._within(start, stop) if n != number]
        for low, high in joined(others):
            signal[:, max(low - start, 0) : high - start] = 0
        return offsets[rows] + predicted(signal, rows, good, gap, self.rate)[:, gap]


def predicted(
    signal: np.ndarray, rows: list[int], donors: list[int], gap: slice, rate: int
) -> np.ndarray:
    """`rows` from the `donors`, by least squares in each bin, learnt outside the `gap`."""
    outside = signal.copy()
    outside[:, gap] = 0
    scale = outside.std(axis=1, keepdims=True)
    scale[scale == 0] = np.abs(signal).max() or 1
    stft = Stft.from_ms(rate, _WINDOW_MS, _WINDOW_MS / 4)
    spectra = stft.analyse(outside / scale).transpose(2, 0, 1).astype(complex)
    moments = spectra[:, donors] @ adjoint(spectra)
    covariance = moments[..., donors]
    lift = _RIDGE * np.trace(covariance, axis1=1, axis2=2).real / len(donors) + 1e-20
    covariance += lift[:, None, None] * np.eye(len(donors))
    filters = adjoint(np.linalg.solve(covariance, moments[..., rows]))
    found = np.einsum("irm,mji->rji", filters, stft.analyse(signal[donors] / scale[donors]))
    return scale[rows] * stft.synthesise(found, signal.shape[1])
