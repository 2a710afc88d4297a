"""Linear filters for a recording, one set a block."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .fades import rising
from .recording import stretches
from .stft import Stft

_TILE_SAMPLES = 2**19  # bounds the memory


@dataclass(frozen=True)
class FilterBank:
    """Where two blocks' spans overlap, the outputs are cross-faded by a squared sine."""

    filters: np.ndarray  # (block, bin, source, mic), complex64
    spans: np.ndarray  # (block, 2): first sample and last + 1
    lags: np.ndarray  # (mic,): whole samples by which each is moved earlier first
    stft: Stft
    best_block: int  # the one in which the faintest source is loudest

    def for_length(self, samples: int) -> Self:
        """Another take has its own timing, so the block that heard everyone best serves it all."""
        if samples == self.spans[-1, 1]:
            return self
        best = self.filters[self.best_block][None]
        return replace(self, filters=best, spans=np.array([[0, samples]]), best_block=0)

    def outputs(self, read: Callable[[int, int], np.ndarray]) -> Iterator[np.ndarray]:
        """(source, sample), a piece at a time. `read` gives (mic, sample) from start to stop."""
        stft, samples = self.stft, int(self.spans[-1, 1])
        # In whole hops, so that every tile has the frames that the whole signal would.
        margin, tile = (-(-size // stft.hop) * stft.hop for size in (stft.length, _TILE_SAMPLES))
        for start, stop in stretches(0, samples, tile):
            first, last = max(start - margin, 0), min(stop + margin, samples)
            signal = self._aligned(read, first, last)
            peak = np.abs(signal).max() or 1.0  # the transform is in float32
            spectra = stft.analyse(signal / peak).transpose(2, 0, 1)
            total = np.zeros((self.filters.shape[2], stop - start))
            for block in np.flatnonzero((self.spans[:, 0] < stop) & (self.spans[:, 1] > start)):
                filtered = (self.filters[block] @ spectra).transpose(1, 2, 0)
                sound = stft.synthesise(filtered, last - first)[:, start - first : stop - first]
                total += self._weights(int(block), np.arange(start, stop)) * sound
            yield (peak * total).astype(np.float32)

    def _aligned(self, read: Callable[[int, int], np.ndarray], first: int, last: int) -> np.ndarray:
        reach = int(np.abs(self.lags).max())
        low, high = max(first - reach, 0), min(last + reach, int(self.spans[-1, 1]))
        wider = np.pad(read(low, high), ((0, 0), (low - first + reach, last + reach - high)))
        return np.stack(
            [row[reach + lag :][: last - first] for row, lag in zip(wider, self.lags, strict=True)]
        )

    def _weights(self, block: int, times: np.ndarray) -> np.ndarray:
        def arrived(number: int) -> np.ndarray:
            if not 0 < number < len(self.spans):
                return np.full(len(times), float(number == 0))
            start, stop = self.spans[number, 0], self.spans[number - 1, 1]
            return rising((times + 0.5 - start) / max(stop - start, 0.5))

        return arrived(block) - arrived(block + 1)
