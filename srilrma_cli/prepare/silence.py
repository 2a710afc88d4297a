"""Where a recording has sound worth fitting, as opposed to digital silence or room tone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..dsp.spans import Span, runs, widened
from .statistics import Statistics

_SHORTEST_PAUSE_SECONDS = 1.5  # shorter ones are part of speech, and cost the fit nothing
_MARGIN_SECONDS = 0.25  # keeps onsets and echo with their sound
_SILENT, _ROOM_TONE = 1e-7, 0.03  # power beside that of the loud parts
_ABOVE_FLOOR = 3.0  # steady noise wavers less than this from frame to frame
_RUMBLE = 4  # times more that its lowest frequencies waver
_OCTAVE_WAVER_DB = 10  # and an octave of it, above its quiet moments


@dataclass(frozen=True)
class TimeMap:
    """Spans (start, stop) of the recording. End to end they make *active time*."""

    spans: list[Span]
    broken: list[Span]  # outages and bangs, which go to the residual; they are not among the spans

    @property
    def length(self) -> int:
        return sum(stop - start for start, stop in self.spans)

    def active(self, times: np.ndarray) -> np.ndarray:
        """Samples of the recording as samples of active time."""
        lengths = np.cumsum([0, *(stop - start for start, stop in self.spans)])
        return np.interp(times, np.ravel(self.spans), np.repeat(lengths, 2)[1:-1]).astype(int)

    def locate(self, first: int, last: int) -> Iterator[Span]:
        """The spans of the recording that make up active samples first to last − 1."""
        passed = 0
        for start, stop in self.spans:
            low, high = max(start, start + first - passed), min(stop, start + last - passed)
            if low < high:
                yield low, high
            passed += stop - start


def find_time_map(
    stats: Statistics, rows: list[int], out: np.ndarray, unfit: np.ndarray, rate: int, samples: int
) -> TimeMap:
    """`out` marks the broken frames, and `unfit` any others that are best not fitted."""
    idle, silent = np.ones((2, stats.power.shape[1]), bool)
    for measure, tolerance in (stats.treble, 1), (stats.power, _RUMBLE):
        power = measure[rows] * ~out
        power = np.mean(power / (power.mean(axis=1, keepdims=True) + 1e-300), axis=0)
        if not power.any():
            continue
        loud, floor = np.sum(power**2) / np.sum(power), np.percentile(power[power > 0], 10)
        silent &= power <= _SILENT * loud
        idle &= power <= min(tolerance * _ABOVE_FLOOR * floor, _ROOM_TONE * loud)
    if not silent.all():
        idle &= steady_frames(stats, rows, ~silent)
    idle |= silent

    margin, fitted = round(_MARGIN_SECONDS * rate / stats.frame), np.ones(len(idle), bool)
    for start, stop in runs(idle):
        if (stop - start) * stats.frame >= _SHORTEST_PAUSE_SECONDS * rate:
            fitted[start and start + margin : stop - margin if stop < len(idle) else stop] = False
    broken = widened(out, 1, 1)  # its edges lie in the next frames

    def in_samples(frames: np.ndarray) -> list[Span]:
        return [(a * stats.frame, min(b * stats.frame, samples)) for a, b in runs(frames)]

    return TimeMap(in_samples(fitted & ~broken & ~unfit), in_samples(broken))


def steady_frames(stats: Statistics, rows: list[int], sounding: np.ndarray) -> np.ndarray:
    """Frames near the floor in every octave. Quiet music may have a steady level, but not so."""
    levels = stats.octaves_db[:, rows].max(axis=1)
    floors = np.percentile(levels[:, sounding], 10, axis=1, method="lower", keepdims=True)
    return np.max(levels > floors + _OCTAVE_WAVER_DB, axis=0) == 0
