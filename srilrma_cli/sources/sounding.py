"""When separated sources sound, judged by their outputs alone."""

import numpy as np

from ..dsp.spans import Span, bridged, runs
from .source import PAUSE_SECONDS

_TICK_SECONDS = 0.032
_SOFTEST = 10 ** (-22 / 10)  # beside its own loud moments: below this is echo
_LEAK = 10 ** (-12 / 10)  # beside the loudest other: a turn must somewhere rise above this
_SHORTEST_TICKS = 3


def sounding_spans(
    separated: np.ndarray, rate: float, first: int, last: int
) -> list[tuple[Span, ...]]:
    """For each of `separated` (source, sample), which cover active time `first` to `last`."""
    size = round(_TICK_SECONDS * rate)
    power = np.add.reduceat(separated**2, np.arange(0, separated.shape[1], size), axis=1)
    step, found = (last - first) / power.shape[1], []
    for own in power:
        clear = own > _LEAK * power.max(axis=0)
        ticks = [
            (start, stop)
            for start, stop in runs(own > _SOFTEST * np.percentile(own, 95))
            if clear[start:stop].sum() >= _SHORTEST_TICKS
        ]
        turns = bridged(ticks, round(PAUSE_SECONDS / _TICK_SECONDS))
        found.append(tuple((first + round(a * step), first + round(b * step)) for a, b in turns))
    return found
