"""Times when a recorder was not running, or lost its sound. They are no fault of the channel."""

import numpy as np

from ..dsp.recording import Recording
from ..dsp.spans import Span, overlapping
from .clocks.timing import Timing

_BRIEF_SECONDS = 0.1  # setting a moment aside costs about this much on top, in whole frames


def absent_frames(timing: Timing, channels: list[int], rate: int, frame: int) -> np.ndarray:
    """(row, frame of the statistics): where a channel is missing for too long to bridge."""
    flags = np.zeros((len(channels), -(-timing.frames // frame)), bool)
    for row, channel in enumerate(channels):
        for start, stop in timing.absent(channel):
            if stop - start > _BRIEF_SECONDS * rate:
                flags[row, start // frame : -(-stop // frame)] = True
    return flags


def bridged_absences(recording: Recording, timing: Timing, channels: list[int]) -> Recording:
    brief = {
        channel: [
            (a, b) for a, b in timing.absent(channel) if b - a <= _BRIEF_SECONDS * recording.rate
        ]
        for channel in channels
    }
    return _Bridged(recording, brief) if any(brief.values()) else recording


class _Bridged:
    """For a moment, a channel borrows what the others say of it. Zeros would look like a huge
    difference between microphones, which the filters would turn into a click."""

    def __init__(self, original: Recording, gaps: dict[int, list[Span]]) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step, self._original = original.step, original
        self._fills = [
            (channel, gap, self._fill(channel, gap, others))
            for channel, spans in gaps.items()
            for gap in spans
            if (others := [other for other in gaps if not overlapping(gaps[other], *gap)])
        ]

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._original.read(start, stop)
        for channel, gap, fill in self._fills:
            for low, high in overlapping([gap], start, stop):
                samples[channel, low - start : high - start] = fill[low - gap[0] : high - gap[0]]
        return samples

    def _fill(self, channel: int, gap: Span, others: list[int]) -> np.ndarray:
        """By least squares on the second around it. Unlike microphones give next to nothing."""
        first = max(gap[0] - self.rate // 2, 0)
        samples = self._original.read(first, min(gap[1] + self.rate // 2, self.frames))
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        inside = slice(gap[0] - first, gap[1] - first)
        around = np.delete(samples, inside, axis=1)
        return np.linalg.lstsq(around[others].T, around[channel])[0] @ samples[others, inside]
