"""Where a recording has sound worth fitting, as opposed to digital silence or room tone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .statistics import Statistics

_SHORTEST_PAUSE_SECONDS = 1.5  # shorter ones are part of speech, and cost the fit nothing
_MARGIN_SECONDS = 0.25  # keeps onsets and echo with their sound
_SILENT, _ROOM_TONE = 1e-7, 0.03  # power beside that of the loud parts
_ABOVE_FLOOR = 3.0  # steady noise wavers less than this from frame to frame


@dataclass(frozen=True)
class TimeMap:
    """Spans (start, stop) of the recording. End to end they make *active time*."""

    spans: list[tuple[int, int]]
    broken: list[tuple[int, int]]  # where a channel drops out; these are not among the spans

    @property
    def length(self) -> int:
        return sum(stop - start for start, stop in self.spans)

    def locate(self, first: int, last: int) -> Iterator[tuple[int, int]]:
        """The spans of the recording that make up active samples first to last − 1."""
        passed = 0
        for start, stop in self.spans:
            low, high = max(start, start + first - passed), min(stop, start + last - passed)
            if low < high:
                yield low, high
            passed += stop - start


def find_time_map(
    stats: Statistics, rows: list[int], dropped: np.ndarray, rate: int, samples: int
) -> TimeMap:
    """`dropped` (row, frame) marks where a channel drops out."""
    idle = np.ones(stats.power.shape[1], bool)
    for measure, tolerance in (stats.treble, 1), (stats.power, 4):  # rumble wavers more than hiss
        power = np.mean(measure[rows] / measure[rows].mean(axis=1, keepdims=True), axis=0)
        loud, floor = np.sum(power**2) / np.sum(power), np.percentile(power[power > 0], 10)
        idle &= power <= max(
            _SILENT * loud, min(tolerance * _ABOVE_FLOOR * floor, _ROOM_TONE * loud)
        )

    margin, fitted = round(_MARGIN_SECONDS * rate / stats.frame), np.ones(len(idle), bool)
    for start, stop in _runs(idle):
        if (stop - start) * stats.frame >= _SHORTEST_PAUSE_SECONDS * rate:
            fitted[start and start + margin : stop - margin if stop < len(idle) else stop] = False
    broken = (
        np.convolve(dropped.sum(axis=0), np.ones(3), "full")[1:-1] > 0
    )  # its edges lie in the next frames

    def in_samples(frames: np.ndarray) -> list[tuple[int, int]]:
        return [(a * stats.frame, min(b * stats.frame, samples)) for a, b in _runs(frames)]

    return TimeMap(in_samples(fitted & ~broken), in_samples(broken))


def _runs(flags: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()
