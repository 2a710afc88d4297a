"""Carries a channel across a moment that its recorder lost, from what the others heard."""

import numpy as np

from ..dsp.fades import rising
from ..dsp.recording import Recording
from ..dsp.spans import Span, overlapping
from .absences import BRIEF_SECONDS
from .patching import predicted
from .sync.recorders import Timing

_DOUBT_SECONDS = 0.02  # how far off the time of a loss may be
_FADE_SECONDS = 0.01
_AROUND_SECONDS = 2  # enough frames, with the same sources as the gap


def bridged_absences(recording: Recording, timing: Timing, channels: list[int]) -> Recording:
    longest = BRIEF_SECONDS * recording.rate
    absent = {channel: timing.absent(channel) for channel in channels}
    gaps = [
        (channel, gap, others)
        for channel in channels
        for gap in absent[channel]
        if gap[1] - gap[0] <= longest
        and (others := [other for other in channels if not overlapping(absent[other], *gap)])
    ]
    return _Bridged(recording, gaps) if gaps else recording


class _Bridged:
    """Zeros would look like a huge difference between microphones, which would sway the fit, and
    which its filters would turn into a click."""

    def __init__(self, original: Recording, gaps: list[tuple[int, Span, list[int]]]) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step, self._original = original.step, original
        self._fills = [(gap[0], *self._fill(*gap)) for gap in gaps]

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._original.read(start, stop)
        for channel, first, fill in self._fills:
            for low, high in overlapping([(first, first + len(fill))], start, stop):
                samples[channel, low - start : high - start] = fill[low - first : high - first]
        return samples

    def _fill(self, channel: int, gap: Span, others: list[int]) -> tuple[int, np.ndarray]:
        """Where it starts, and its samples."""
        around = round(_AROUND_SECONDS * self.rate)
        first, last = max(gap[0] - around, 0), min(gap[1] + around, self.frames)
        samples = self._original.read(first, last)[[channel, *others]]
        samples = np.nan_to_num(samples, posinf=0, neginf=0)  # the checks will refuse those
        doubt = round(_DOUBT_SECONDS * self.rate) if gap[0] > 0 and gap[1] < self.frames else 0
        start, stop = max(gap[0] - doubt - first, 0), gap[1] + doubt - first
        donors = list(range(1, len(samples)))
        (guess,) = predicted(samples, [0], donors, slice(start, stop), self.rate)
        times = np.arange(last - first)
        away = np.maximum(start - times, times - stop) / self.rate
        share = rising(1 - away / _FADE_SECONDS)
        low, high = np.flatnonzero(share > 1e-9)[[0, -1]].tolist()
        return first + low, (samples[0] + share * (guess - samples[0]))[low : high + 1].copy()
