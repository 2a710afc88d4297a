"""Reads a recorder's samples on the common clock, at any rate."""

from itertools import pairwise

import numpy as np
import soxr

from ...dsp.recording import Recording
from .clock import Clock

_MARGIN = 256  # samples at the lower rate: longer than soxr's filter rings
_ON_SAMPLE = 1e-4  # of a sample: −70 dB at the top of the band


def padded(recording: Recording, start: int, stop: int) -> np.ndarray:
    """As `read`, with zeros before and after the recording."""
    first, last = max(start, 0), min(stop, recording.frames)
    if (first, last) == (start, stop):
        return recording.read(start, stop)
    samples = np.zeros((recording.channels, stop - start))
    if first < last:
        samples[:, first - start : last - start] = recording.read(first, last)
    return samples


def retimed(
    recording: Recording, channels: list[int], clock: Clock, rate: int, start: int, stop: int
) -> np.ndarray:
    """(channel, sample) from `start` to `stop` of common time, with zeros for what was lost.

    The clock is taken as straight between jumps, so ask for seconds at a time, not minutes.
    """
    jumps = [(round(time * rate), size) for time, size in clock.jumps]
    samples = np.empty((len(channels), stop - start))
    for first, last in pairwise(sorted({start, stop, *(n for n, _ in jumps if start < n < stop)})):
        ends = np.array([first, last]) / rate
        own = ends + clock.smooth(ends) + sum(size for n, size in jumps if n <= first)
        low, high = own * recording.rate
        piece = _between(recording, channels, low, high, last - first)
        samples[:, first - start : last - start] = piece
    for n, size in jumps:
        samples[:, max(n - start, 0) : max(n - round(size * rate) - start, 0)] = 0
    return samples


def _between(
    recording: Recording, channels: list[int], first: float, last: float, count: int
) -> np.ndarray:
    """`count` samples, evenly from position `first` up to `last`."""
    if abs(first - round(first)) + abs(last - first - count) < _ON_SAMPLE:
        return padded(recording, round(first), round(first) + count)[channels]
    step = (last - first) / count
    margin = _MARGIN * max(step, 1)
    start = int(first - margin)
    given = padded(recording, start, int(last + margin))[channels]
    # soxr computes in float32, which a faint or huge recording would leave.
    scale = np.abs(given).max(axis=1, keepdims=True) + 1e-300
    scale[np.isinf(scale)] = np.nan  # which passes quietly on to the checks, to be refused
    samples = soxr.resample((given / scale).T.astype(np.float32), step, 1.0).T
    # Its first output falls on its first input. What is left of a sample is a turn of phase.
    skip = round(position := (first - start) / step)
    if abs(position - skip) > _ON_SAMPLE:
        size = _fast_size(samples.shape[1])
        turn = np.exp(2j * np.pi * (position - skip) * np.fft.rfftfreq(size)).astype(np.complex64)
        samples = np.fft.irfft(np.fft.rfft(samples, size) * turn, size)
    return samples[:, skip : skip + count] * scale


def _fast_size(least: int) -> int:
    return min(odd << (-(-least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15, 25))
