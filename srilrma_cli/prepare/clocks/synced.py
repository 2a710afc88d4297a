"""A recording whose channels are read through their clocks."""

import tempfile
import weakref
from typing import NamedTuple

import numpy as np

from ...dsp.recording import Recording
from ...errors import InputError
from .clock import Clock
from .retiming import retimed

_TILE_SECONDS = 2  # over which a clock is as good as straight
_SAMPLE = np.dtype(np.float32)


class Part(NamedTuple):
    """Channels of one file that share a clock."""

    recording: Recording
    channels: list[int]  # of that file
    rows: list[int]  # of the whole
    clock: Clock


class Synced:
    """A `Recording` that starts at sample `first` of common time.

    What needs resampling is made in tiles on a fixed grid, so that the samples do not depend on
    the stretches asked for. Tiles are kept in a nameless file, since later steps read them again.
    """

    def __init__(self, parts: list[Part], rate: int, first: int, frames: int) -> None:
        self.rate, self.frames = rate, frames
        self.channels = sum(len(part.rows) for part in parts)
        self.step = max(part.recording.step for part in parts)
        self._parts, self._first, self._tile = parts, first, _TILE_SECONDS * rate
        self._kept: dict[tuple[int, int], int] = {}  # places in the file, by part and tile

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = max(start, min(stop, self.frames))
        samples = np.empty((self.channels, stop - start))
        start, stop = start + self._first, stop + self._first
        for number, (file, channels, rows, clock) in enumerate(self._parts):
            if clock.steady and file.rate == self.rate:
                samples[rows] = retimed(file, channels, clock, self.rate, start, stop)
                continue
            for at in range(start - start % self._tile, stop, self._tile):
                low, high = max(start, at), min(stop, at + self._tile)
                tile = self._resampled(number, at)
                samples[rows, low - start : high - start] = tile[:, low - at : high - at]
        return samples

    def _resampled(self, number: int, at: int) -> np.ndarray:
        file, channels, _, clock = self._parts[number]
        tile = np.empty((len(channels), self._tile), _SAMPLE)
        try:
            if not self._kept:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with self)
                weakref.finalize(self, self._file.close)
            if (number, at) in self._kept:
                self._file.seek(self._kept[number, at])
                self._file.readinto(tile.data)
                return tile
            with np.errstate(over="ignore"):  # the checks refuse what is too large
                tile[:] = retimed(file, channels, clock, self.rate, at, at + self._tile)
            self._kept[number, at] = self._file.seek(0, 2)
            self._file.write(tile.data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"its resampled sound cannot be kept in the temporary folder ({error.strerror}); "
                "free some space there, or set TMPDIR to another folder"
            ) from error
        return tile
