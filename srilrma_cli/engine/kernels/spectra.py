"""Moves spectrograms, as plain floats (channel, frame, 2 · bin), into and out of packed form."""

from typing import Any

import numpy as np

from .compiling import kernel
from .lanes import WIDTH
from .packed import by_lane
from .rows import CHUNK, demix

_NEGLIGIBLE = 1e-12  # far below the model's noise; the squares of such values could be denormal
_TILE = 8  # frames transposed together, so that reads and writes both stay in the cache


@kernel
def pack(first: int, last: int, spectrogram: Any, scale: float, packed: Any) -> None:
    """Store scale · spectrogram in blocks first to last − 1."""
    channels, frames, floats = len(spectrogram), len(spectrogram[0]), len(spectrogram[0, 0])
    lanes = by_lane(packed)
    for m in range(channels):
        for start in range(0, frames, _TILE):
            for block in range(first, last):
                at = 2 * block * WIDTH
                for j in range(start, min(start + _TILE, frames)):
                    for i in range(min(WIDTH, (floats - at) // 2)):
                        re = spectrogram[m, j, at + 2 * i] * np.float32(scale)
                        im = spectrogram[m, j, at + 2 * i + 1] * np.float32(scale)
                        lanes[block, m, j, i] = re if abs(re) > _NEGLIGIBLE else np.float32(0)
                        lanes[block, m, j, WIDTH + i] = (
                            im if abs(im) > _NEGLIGIBLE else np.float32(0)
                        )


@kernel
def apply_filters(
    first: int, last: int, packed: Any, filters: Any, scratch: Any, spectrogram: Any
) -> None:
    """Write filters · packed, for blocks first to last − 1, to the spectrogram."""
    outputs, frames, floats = len(spectrogram), len(spectrogram[0]), len(spectrogram[0, 0])
    lanes = by_lane(scratch)
    for start in range(0, frames, CHUNK):
        count = min(CHUNK, frames - start)
        for block in range(first, last):
            demix(packed[block], filters[block], start, count, scratch)
            at = 2 * block * WIDTH
            for n in range(outputs):
                for j in range(count):
                    for i in range(min(WIDTH, (floats - at) // 2)):
                        spectrogram[n, start + j, at + 2 * i] = lanes[n, j, i]
                        spectrogram[n, start + j, at + 2 * i + 1] = lanes[n, j, WIDTH + i]
