"""Stretches of time, as flags or as (start, stop)."""

from collections.abc import Iterable

import numpy as np

Span = tuple[int, int]


def runs(flags: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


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
