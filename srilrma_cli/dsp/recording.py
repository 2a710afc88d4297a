"""A recording of any length, read a stretch at a time."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

import numpy as np


class Recording(Protocol):
    rate: int
    channels: int
    step: float  # between neighbouring sample values; 0 for floats

    @property
    def frames(self) -> int: ...

    def read(self, start: int, stop: int) -> np.ndarray:
        """Float64 samples (channel, frame)."""
        ...


class Take(Recording, Protocol):
    """One recorder's file."""

    name: str
    time_reference: int | None  # samples since midnight


@runtime_checkable
class Merged(Protocol):
    """A recording whose channels are those of its files, which need agree in nothing."""

    @property
    def files(self) -> Sequence[Take]: ...


class InMemory:
    def __init__(self, samples: np.ndarray, rate: int) -> None:
        self.samples, self.rate = samples, rate
        self.frames, self.channels = samples.shape
        self.step = float(np.issubdtype(samples.dtype, np.integer))

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[start:stop].T.astype(np.float64)


def stretches(start: int, stop: int, length: int) -> Iterator[tuple[int, int]]:
    for first in range(start, stop, length):
        yield first, min(first + length, stop)
