"""Stretches of time, as flags or as (start, stop)."""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

Span = tuple[int, int]

_PADDING_SECONDS = 0.005


def runs(flags: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def padding(signal: np.ndarray, rate: int) -> np.ndarray:
    """Flags (channel, sample) for runs of zeros too long to be any sound's, which stay zero."""
    flags = np.zeros(signal.shape, bool)
    for row, channel in zip(flags, signal, strict=True):
        for start, stop in runs(channel == 0):
            row[start:stop] = stop - start >= _PADDING_SECONDS * rate
    return flags


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """In order, with those that touch or overlap made one."""
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return tuple(merged)


def widened(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """Along the last axis, each value also holds for so many steps before and after it."""
    result = values.copy()
    for step in range(1, after + 1):
        np.maximum(result[..., step:], values[..., :-step], out=result[..., step:])
    for step in range(1, before + 1):
        np.maximum(result[..., :-step], values[..., step:], out=result[..., :-step])
    return result


def bridged(spans: Iterable[Span], gap: int) -> tuple[Span, ...]:
    """Joined, across gaps of up to `gap` too."""
    return tuple((start, stop - gap) for start, stop in joined((a, b + gap) for a, b in spans))


def total(spans: Iterable[Span]) -> int:
    return sum(stop - start for start, stop in spans)


def overlapping(spans: Iterable[Span], first: int, last: int) -> tuple[Span, ...]:
    """Their parts between `first` and `last`."""
    return tuple((max(a, first), min(b, last)) for a, b in spans if a < last and b > first)


def without(spans: Iterable[Span], others: Iterable[Span]) -> tuple[Span, ...]:
    """What `others` leave of `spans`."""
    left, holes = [], joined(others)
    for start, stop in spans:
        for low, high in holes[bisect_right(holes, start, key=lambda hole: hole[1]) :]:
            if low >= stop:
                break
            left.append((start, low))
            start = high
        left.append((start, stop))
    return tuple((start, stop) for start, stop in left if start < stop)


def flags_at(spans: Iterable[Span], times: np.ndarray, before: int, after: int) -> np.ndarray:
    """Whether each time lies in a span, or within those margins of one."""
    edges = np.ravel(joined((start - before, stop + after) for start, stop in spans))
    return np.searchsorted(edges, times, side="right") % 2 == 1


def sampled(spans: tuple[Span, ...], amount: int) -> list[Span]:
    """About `amount` of them, from all over, in eight pieces or more."""
    size = -(-amount // 8)
    pieces = [
        (at, min(at + size, stop)) for start, stop in spans for at in range(start, stop, size)
    ]
    return pieces[:: max(1, round(total(pieces) / amount))]


def nearest(spans: tuple[Span, ...], first: int, last: int, amount: int) -> list[Span]:
    """Up to `amount` of them, from outside `first` to `last` and as near to it as can be."""
    chosen = []
    for start, stop in sorted(
        without(spans, [(first, last)]), key=lambda span: max(first - span[1], span[0] - last)
    ):
        if amount <= 0:
            break
        size = min(stop - start, amount)
        chosen.append((stop - size, stop) if stop <= first else (start, start + size))
        amount -= size
    return chosen
