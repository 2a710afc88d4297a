"""Narrows the time of each jump from a second to a few hundredths."""

from dataclasses import replace

import numpy as np

from .clock import Clock, Jump
from .listening import Track, phasors
from .patterns import RATE

_FRAME, _HOP = 512, 64
_DOUBT_SECONDS = 1.5  # a segment with a jump in it may side with either neighbour
_WIDEST_SECONDS = 15  # in a longer pause, the moment does not matter
_AROUND_SECONDS = 3  # on each side, to learn how the microphones relate


def located(known: Track, other: Track, clock: Clock, shared: np.ndarray) -> Clock:
    """`shared` has the times of the segments, between two of which each jump lies."""
    jumps = []
    for n, (time, size) in enumerate(clock.jumps):
        half = time - shared[np.searchsorted(shared, time) - 1]
        doubt = min(half, _WIDEST_SECONDS) + _DOUBT_SECONDS
        lost = max(-size, 0)
        moment = time - lost / 2
        if lost < 2 * _WIDEST_SECONDS:
            sides = [other.on(replace(clock, jumps=_settled(clock, m))) for m in (n, n + 1)]
            moment = _change(known, sides, time, doubt, lost)
        jumps.append(Jump(moment, size))
    return replace(clock, jumps=tuple(sorted(jumps)))


def _settled(clock: Clock, count: int) -> tuple[Jump, ...]:
    """The first jumps, as if they were long past."""
    return (Jump(-1e7, sum(size for _, size in clock.jumps[:count])),)


def _change(known: Track, sides: list[Track], time: float, doubt: float, lost: float) -> float:
    """When the first of `sides` stops fitting; the second takes over `lost` seconds later."""
    reach = doubt + _AROUND_SECONDS
    start, count = round((time - reach) * RATE), round(2 * reach * RATE)
    own, *heard = (phasors(t.read(RATE, start, count), RATE, _FRAME, _HOP) for t in [known, *sides])
    before, after = (side * own.conj() for side in heard)
    times = (start + _FRAME / 2 + _HOP * np.arange(len(own))) / RATE
    skipped, change = round(lost * RATE / _HOP), len(times) // 2
    for _ in range(2):
        usual = before[:change].sum(axis=0) + after[change:].sum(axis=0)
        fits = [np.cumsum((side @ usual.conj()).real, dtype=float) for side in (before, after)]
        merit = fits[0][: len(times) - skipped] - fits[1][skipped:]
        change = int(
            np.argmax(np.where(np.abs(times[: len(merit)] - time) < doubt, merit, -np.inf))
        )
    return float(times[change])
