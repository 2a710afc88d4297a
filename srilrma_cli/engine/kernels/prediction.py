"""Weighted prediction error (WPE): what earlier frames predict of each frame, in blocks of bins.

The earlier frames are taken from z, which is x whitened across microphones. That predicts the
same, but close microphones make the correlations of x too ill-conditioned for float32.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from .compiling import kernel, step
from .lanes import abs2, conj, maximum, real, zero_like
from .packed import Packed
from .rows import DIAGONAL_LIFT, factorise, solve_lower, solve_upper

TILE = 4  # sums kept in registers at once; arrays have room for a last tile that runs over
RIDGE = 1e-6  # of the mean diagonal: outweighs float32 rounding in the correlations
_CHUNK = 128  # frames whose products and weights stay in the first-level cache
_SILENCE = 1e-20  # a power far below any sound's, so that an empty bin divides safely


class Scratch(NamedTuple):
    """Row `tap * mics + mic` of the system stands for z[mic, j + tap], oldest tap first."""

    whitener: Any
    frame: Any
    past: Any  # z (mic, frame), after as many zeros as the oldest tap reaches back
    weights: Any  # (frame), with as many zeros as taps before it and after it
    products: Any
    correlations: Any
    targets: Any  # (mic, row): the right-hand sides
    column: Any
    filters: Any  # (mic, row)

    @classmethod
    def sized(cls, mics: int, frames: int, taps: int, delay: int) -> Self:
        return cls(
            Packed((mics, mics), np.complex128),
            Packed((mics,), np.complex128),
            Packed((mics, frames + delay + taps + TILE), np.complex64),
            Packed((frames + 2 * taps + TILE,), np.float32),
            Packed((_CHUNK,), np.complex64),
            Packed((taps * mics, taps * mics), np.complex128),
            Packed((mics, (taps + TILE) * mics), np.complex128),
            Packed((taps * mics,), np.complex128),
            Packed((mics, taps * mics), np.complex64),
        )


@step
def _whiten(x: Any, reach: int, work: Scratch) -> Any:
    """Fills `work.past`, and returns the mean power of x."""
    C, mics, frames = work.whitener, len(x), len(x[0])
    power = zero_like(real(C[0, 0])) + _SILENCE
    for a in range(mics):
        for b in range(a + 1):
            total = zero_like(C[0, 0])
            for j in range(frames):
                total += (zero_like(total) + x[a, j]) * conj(x[b, j])  # in float64
            C[a, b] = total * (1.0 / frames)
        power += real(C[a, a]) * (1.0 / mics)
    for a in range(mics):
        C[a, a] += DIAGONAL_LIFT * power
    factorise(C, DIAGONAL_LIFT)
    for j in range(frames):
        for a in range(mics):
            work.frame[a] = x[a, j]
        solve_lower(C, work.frame)
        for a in range(mics):
            work.past[a, reach + j] = work.frame[a]
    return power


@step
def _correlate_past(frames: int, taps: int, work: Scratch) -> None:
    """The lower triangle of Σⱼ w z̄ z̄ᴴ, where z̄ stacks the taps.

    Pairs of taps that are equally far apart sum the same products under shifted weights, so each
    product is made once, and then costs a real multiplication a pair instead of a complex one.
    """
    R, z, w, products = work.correlations, work.past, work.weights, work.products
    mics = len(z)
    for row in range(len(R)):
        for column in range(row + 1):
            R[row, column] = 0.0
    for start in range(0, frames + taps - 1, _CHUNK):
        for gap in range(taps):
            count = min(_CHUNK, frames + taps - 1 - gap - start)
            for a in range(mics):
                for b in range(mics if gap else a + 1):
                    for j in range(count):
                        products[j] = z[a, start + j + gap] * conj(z[b, start + j])
                    for tap in range(taps - gap - 1, -1, -TILE):
                        s0 = s1 = s2 = s3 = zero_like(products[0])
                        at = start + taps - tap
                        for j in range(count):
                            product = products[j]
                            s0 += product * w[at + j]
                            s1 += product * w[at + j + 1]
                            s2 += product * w[at + j + 2]
                            s3 += product * w[at + j + 3]
                        for k in range(tap, max(tap - TILE, -1), -1):
                            R[(k + gap) * mics + a, k * mics + b] += s0
                            s0, s1, s2 = s1, s2, s3


@step
def _correlate_present(x: Any, taps: int, work: Scratch) -> None:
    """Σⱼ w z̄ x*, for each microphone of x."""
    P, z, weighted, mics = work.targets, work.past, work.products, len(x)
    for a in range(mics):
        for row in range(len(P[0])):
            P[a, row] = 0.0
    for start in range(0, len(x[0]), _CHUNK):
        count = min(_CHUNK, len(x[0]) - start)
        for a in range(mics):
            for j in range(count):
                weighted[j] = conj(x[a, start + j]) * work.weights[taps + start + j]
            for b in range(mics):
                for tap in range(0, taps, TILE):
                    s0 = s1 = s2 = s3 = zero_like(weighted[0])
                    at = start + tap
                    for j in range(count):
                        value = weighted[j]
                        s0 += value * z[b, at + j]
                        s1 += value * z[b, at + j + 1]
                        s2 += value * z[b, at + j + 2]
                        s3 += value * z[b, at + j + 3]
                    for k in range(tap, tap + TILE):
                        P[a, k * mics + b] += s0
                        s0, s1, s2 = s1, s2, s3


@step
def _solve(work: Scratch) -> None:
    R = work.correlations
    mean = zero_like(real(R[0, 0])) + 1.0  # what one frame adds, so that silence has a solution
    for row in range(len(R)):
        mean += real(R[row, row]) * (1.0 / len(R))
    for row in range(len(R)):
        R[row, row] += RIDGE * mean
    factorise(R, DIAGONAL_LIFT)
    for a in range(len(work.filters)):
        for row in range(len(R)):
            work.column[row] = work.targets[a, row]
        solve_lower(R, work.column)
        solve_upper(R, work.column)
        for row in range(len(R)):
            work.filters[a, row] = conj(work.column[row])


@step
def _predict(taps: int, work: Scratch, echo: Any) -> None:
    z, mics, frames = work.past, len(echo), len(echo[0])
    for j in range(0, frames, TILE):
        for a in range(mics):
            s0 = s1 = s2 = s3 = zero_like(z[0, 0])
            for b in range(mics):
                for tap in range(taps):
                    g, at = work.filters[a, tap * mics + b], j + tap
                    s0 += g * z[b, at]
                    s1 += g * z[b, at + 1]
                    s2 += g * z[b, at + 2]
                    s3 += g * z[b, at + 3]
            for k in range(j, min(j + TILE, frames)):
                echo[a, k] = s0
                s0, s1, s2 = s1, s2, s3


@kernel
def predict_echo(
    first: int,
    last: int,
    delay: int,
    iterations: int,
    floor: float,
    mixture: Any,
    counted: Any,
    echoes: Any,
    work: Scratch,
) -> None:
    """`echoes` starts as zeros. `counted` is 1 for each frame to learn from, and otherwise 0."""
    mics, frames = len(work.past), len(counted)
    taps = len(work.correlations) // mics
    for block in range(first, last):
        x, echo = mixture[block], echoes[block]
        power = _whiten(x, delay + taps - 1, work)
        for _ in range(iterations):
            for j in range(frames):
                left = zero_like(work.weights[0])
                for a in range(mics):
                    left += abs2(x[a, j] - echo[a, j])
                variance = maximum(left * (1.0 / mics), floor * power)
                work.weights[taps + j] = counted[j] * power / variance
            _correlate_past(frames, taps, work)
            _correlate_present(x, taps, work)
            _solve(work)
            _predict(taps, work, echo)
