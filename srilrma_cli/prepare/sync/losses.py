"""Finds where a recorder lost samples, which shows as a jump in the lag between two tracks."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .gcc_phat import RATE, TRAVEL_SECONDS, Shifts, Survey, phasors
from .resampling import Clock, Jump, Track
from .sro import NEAR_SECONDS, SAME_JUMP_SECONDS, SRO_TOLERANCE, weighted_median

_MIN_JUMP_SECONDS = 1e-3  # This is a buffer of 48 samples at 48 kHz. A moving head gives less.
_MIN_JUMP_WEIGHT = 0.015  # The direct sounds of any two places match with nearly this weight.
_LARGE_JUMP_SECONDS = 3 * TRAVEL_SECONDS  # No change of talker moves the lag by this much.

_FRAME, _HOP = 512, 64  # A jump is located with frames of 64 ms, one every 8 ms.
_MARGIN_SECONDS = 1.5  # A segment with a jump in it may match either side, so the search is wider.
_WIDEST_SECONDS = 15  # In a longer pause, the moment of the jump does not matter.
_AROUND_SECONDS = 3  # This much on each side of a jump shows how the two microphones relate.


def find_jumps(shifts: Shifts, sro: float) -> list[Jump]:
    """Finds the steps in the lag that `sro` does not explain, one at a time and best first.

    A jump counts only if one pattern is seen on both sides of it. Its time is the middle between
    two segments, until `with_jumps_located` narrows it.
    """
    gaps = shifts.late - shifts.early
    residual, near = shifts.shift - sro * gaps, gaps < NEAR_SECONDS
    times, (first, last) = _segment_numbers(shifts)
    # Two places have a few reflections in common, so a match across a jump must be nearly as good
    # as the usual match between nearby segments.
    min_weight = max(0.3 * np.median(shifts.weight[near]) if near.any() else 0.0, _MIN_JUMP_WEIGHT)

    def across(kept: np.ndarray) -> np.ndarray:
        opened, closed = (np.bincount(n, shifts.weight * kept, len(times)) for n in (first, last))
        return np.cumsum(opened - closed)[:-1]

    jumps: list[Jump] = []
    for used in (near, np.ones_like(near)):
        while True:
            outlier = used & (np.abs(residual) > _MIN_JUMP_SECONDS + SRO_TOLERANCE * gaps)
            against, best = 2 * across(~outlier & used), (0.0, 0, 0.0)
            untried = outlier & (shifts.weight > min_weight)
            while untried.any():
                proposed = residual[(shifts.weight * untried).argmax()]
                alike = outlier & (np.abs(residual - proposed) < SAME_JUMP_SECONDS)
                untried &= ~alike
                score = across(alike) - against
                score[[np.searchsorted(times, jump.time) - 1 for jump in jumps]] = 0
                alike &= (first <= (n := int(score.argmax()))) & (n < last)
                if score[n] > best[0] and np.sum(shifts.weight[alike] > min_weight) >= 3:
                    best = score[n], n, weighted_median(residual[alike], shifts.weight[alike])
            if not best[0]:
                break
            _, n, size = best
            jumps.append(Jump(float(times[n : n + 2].mean()), size))
            residual = residual - size * ((first <= n) & (n < last))
    return sorted(jumps)


def _segment_numbers(shifts: Shifts) -> tuple[np.ndarray, np.ndarray]:
    """The times of all the segments, and the numbers (early or late, pair) of each pair's two."""
    times, numbers = np.unique([shifts.early, shifts.late], return_inverse=True)
    return times, numbers.reshape(2, -1)


def with_large_jumps(clock: Clock, survey: Survey) -> Clock:
    """Adds the jumps that no pair of patterns spans, if they are too large to be anything else."""
    steps = np.diff(running_median(survey.lags - clock.lag(survey.times), 5))
    evident = [
        Jump(float(survey.times[n : n + 2].mean()), float(steps[n]))
        for n in np.flatnonzero(np.abs(steps) > _LARGE_JUMP_SECONDS)
    ]
    return replace(clock, jumps=tuple(sorted([*clock.jumps, *evident])))


def running_median(values: np.ndarray, count: int) -> np.ndarray:
    return np.median(sliding_window_view(np.pad(values, count // 2, "reflect"), count), axis=1)


def with_jumps_located(known: Track, other: Track, clock: Clock, shared: np.ndarray) -> Clock:
    """Narrows the time of each jump from a second to a few hundredths.

    `shared` has the times of the segments that share sound. Each jump lies between two of them.
    """
    jumps = []
    for n, (time, size) in enumerate(clock.jumps):
        half = time - shared[np.searchsorted(shared, time) - 1]
        margin = min(half, _WIDEST_SECONDS) + _MARGIN_SECONDS
        lost = max(-size, 0)
        moment = time - lost / 2
        if lost < 2 * _WIDEST_SECONDS:
            sides = [other.on(replace(clock, jumps=_past_jumps(clock, m))) for m in (n, n + 1)]
            moment = _change_point(known, sides, time, margin, lost)
        jumps.append(Jump(moment, size))
    return replace(clock, jumps=tuple(sorted(jumps)))


def _past_jumps(clock: Clock, count: int) -> tuple[Jump, ...]:
    """The clock's first `count` jumps, as a single jump that is long past."""
    return (Jump(-1e7, sum(size for _, size in clock.jumps[:count])),)


def _change_point(
    known: Track, sides: list[Track], time: float, margin: float, lost: float
) -> float:
    """The time, within `margin` seconds of `time`, when the first of `sides` stops fitting.

    The second of `sides` takes over `lost` seconds later.
    """
    reach = margin + _AROUND_SECONDS
    start, count = round((time - reach) * RATE), round(2 * reach * RATE)
    own, *others = (
        phasors(t.read(RATE, start, count), RATE, _FRAME, _HOP) for t in [known, *sides]
    )
    before, after = (side * own.conj() for side in others)
    times = (start + _FRAME / 2 + _HOP * np.arange(len(own))) / RATE
    skipped, change = round(lost * RATE / _HOP), len(times) // 2
    for _ in range(2):
        usual = before[:change].sum(axis=0) + after[change:].sum(axis=0)
        fits = [np.cumsum((side @ usual.conj()).real, dtype=float) for side in (before, after)]
        score = fits[0][: len(times) - skipped] - fits[1][skipped:]
        change = int(
            np.argmax(np.where(np.abs(times[: len(score)] - time) < margin, score, -np.inf))
        )
    return float(times[change])
