"""Describes a recorder's clock, and resamples its sound onto the common time."""

import tempfile
import weakref
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import soxr

from ...dsp.recording import Recording
from ...errors import InputError

_MARGIN = 256  # The filter of soxr rings for fewer samples than this, at the lower of its rates.
_ON_SAMPLE = 1e-4  # Ignoring this fraction of a sample costs −70 dB at the top of the band.
_TILE_SECONDS = 2  # A clock's SRO is as good as constant for this long.
_SAMPLE = np.dtype(np.float32)


class Jump(NamedTuple):
    """A step in the lag, in seconds.

    The size is negative where this recorder lost sound, and positive where the recorder that
    keeps the common time did.
    """

    time: float
    size: float


@dataclass(frozen=True)
class Clock:
    """The sound of common time t lies at t + lag(t) in the recorder's file. All are seconds.

    `times` and `lags` are the knots of a piecewise linear curve, which goes on straight past its
    ends. The `jumps`, in order of time, are added to that curve.
    """

    times: tuple[float, ...] = (0.0, 1.0)
    lags: tuple[float, ...] = (0.0, 0.0)
    jumps: tuple[Jump, ...] = ()

    @classmethod
    def constant(cls, lag: float) -> "Clock":
        return cls(lags=(lag, lag))

    @property
    def sro(self) -> float:
        """The mean sampling-rate offset: 1e-6 means that the recorder runs 1 ppm fast."""
        return (self.lags[-1] - self.lags[0]) / (self.times[-1] - self.times[0])

    @property
    def steady(self) -> bool:
        return min(self.lags) == max(self.lags) and not self.jumps

    def smooth_lag(self, at: np.ndarray | float) -> np.ndarray:
        """The lag at the common times `at`, without the jumps."""
        times, lags = np.array(self.times), np.array(self.lags)
        n = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
        return lags[n] + (at - times[n]) * (np.diff(lags) / np.diff(times))[n]

    def lag(self, at: np.ndarray | float) -> np.ndarray:
        return self.smooth_lag(at) + sum(size * (at >= time) for time, size in self.jumps)

    def shifted(self, by: float) -> "Clock":
        return replace(self, lags=tuple(lag + by for lag in self.lags))

    def span(self, seconds: float) -> tuple[float, float]:
        """The common times at which a file of that length starts and ends."""
        own = np.array([0, seconds - sum(size for _, size in self.jumps)])
        at = own - self.smooth_lag(own)
        for _ in range(2):  # Each round of this fixed-point iteration gains four digits.
            at = own - self.smooth_lag(at)
        return float(at[0]), float(at[1])


@dataclass(frozen=True)
class Track:
    """One channel of a recording, read through a clock."""

    recording: Recording
    channel: int
    clock: Clock = field(default_factory=Clock)

    @property
    def span(self) -> tuple[float, float]:
        """The common times, in seconds, at which the track starts and ends."""
        return self.clock.span(self.recording.frames / self.recording.rate)

    def on(self, clock: Clock) -> "Track":
        return replace(self, clock=clock)

    def read(self, rate: int, start: int, count: int) -> np.ndarray:
        return resampled(self.recording, [self.channel], self.clock, rate, start, start + count)[0]


class Part(NamedTuple):
    """Channels of one file that share a clock."""

    recording: Recording
    channels: list[int]  # These count within that file.
    rows: list[int]  # These are the same channels, counted through all the files.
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
        self._kept: dict[tuple[int, int], int] = {}  # This has byte offsets by part and tile.

    def read(self, start: int, stop: int) -> np.ndarray:
        stop = max(start, min(stop, self.frames))
        samples = np.empty((self.channels, stop - start))
        start, stop = start + self._first, stop + self._first
        for number, (file, channels, rows, clock) in enumerate(self._parts):
            if clock.steady and file.rate == self.rate:
                samples[rows] = resampled(file, channels, clock, self.rate, start, stop)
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
            with np.errstate(over="ignore"):  # The checks refuse values that are too large.
                tile[:] = resampled(file, channels, clock, self.rate, at, at + self._tile)
            self._kept[number, at] = self._file.seek(0, 2)
            self._file.write(tile.data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"its resampled sound cannot be kept in the temporary folder ({error.strerror}); "
                "free some space there, or set TMPDIR to another folder"
            ) from error
        return tile


def resampled(
    recording: Recording, channels: list[int], clock: Clock, rate: int, start: int, stop: int
) -> np.ndarray:
    """(channel, sample) from `start` to `stop` of common time, with zeros for what was lost.

    The clock is taken as straight between jumps, so ask for seconds at a time, not minutes.
    """
    jumps = [(round(time * rate), size) for time, size in clock.jumps]
    samples = np.empty((len(channels), stop - start))
    for first, last in pairwise(sorted({start, stop, *(n for n, _ in jumps if start < n < stop)})):
        ends = np.array([first, last]) / rate
        own = ends + clock.smooth_lag(ends) + sum(size for n, size in jumps if n <= first)
        low, high = own * recording.rate
        piece = _interpolated(recording, channels, low, high, last - first)
        samples[:, first - start : last - start] = piece
    for n, size in jumps:
        samples[:, max(n - start, 0) : max(n - round(size * rate) - start, 0)] = 0
    return samples


def _interpolated(
    recording: Recording, channels: list[int], first: float, last: float, count: int
) -> np.ndarray:
    """Reads `count` evenly spaced samples, from the fractional position `first` up to `last`."""
    if abs(first - round(first)) + abs(last - first - count) < _ON_SAMPLE:
        return _padded(recording, round(first), round(first) + count)[channels]
    step = (last - first) / count
    margin = _MARGIN * max(step, 1)
    start = int(first - margin)
    given = _padded(recording, start, int(last + margin))[channels]
    # The samples are scaled because soxr's float32 cannot hold a very faint or loud recording.
    scale = np.abs(given).max(axis=1, keepdims=True) + 1e-300
    scale[np.isinf(scale)] = np.nan  # NaN passes without a warning to the checks, which refuse it.
    samples = soxr.resample((given / scale).T.astype(np.float32), step, 1.0).T
    # The first output of soxr falls on its first input, so a phase ramp adds the fractional delay.
    skip = round(position := (first - start) / step)
    if abs(position - skip) > _ON_SAMPLE:
        size = _fast_size(samples.shape[1])
        phase_ramp = np.exp(2j * np.pi * (position - skip) * np.fft.rfftfreq(size)).astype(
            np.complex64
        )
        samples = np.fft.irfft(np.fft.rfft(samples, size) * phase_ramp, size)
    return samples[:, skip : skip + count] * scale


def _padded(recording: Recording, start: int, stop: int) -> np.ndarray:
    """Reads as `Recording.read` does, with zeros before and after the recording."""
    first, last = max(start, 0), min(stop, recording.frames)
    if (first, last) == (start, stop):
        return recording.read(start, stop)
    samples = np.zeros((recording.channels, stop - start))
    if first < last:
        samples[:, first - start : last - start] = recording.read(first, last)
    return samples


def _fast_size(least: int) -> int:
    """A length of at least `least` samples for which the FFT is fast."""
    return min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15, 25))
