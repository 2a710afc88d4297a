"""A clock from the slides of the pattern: a rate that wanders slowly, and jumps."""

import numpy as np

from .clock import FASTEST, Clock, Jump
from .patterns import Slides

_NEAR_SECONDS = 6  # slides this brief seldom span two jumps, or two turns
_SMALLEST_JUMP = 1e-3  # a buffer of 48 samples at 48 kHz; a head that moves gives less
_ALIKE = 2.5e-4  # slides that differ by less tell of the same jump
_DIRECT_ALONE = 0.015  # weight: the direct sounds of any two places are nearly so alike
_RATE_DOUBT = 20e-6  # of the first, rough rate: its error and all that it wanders
_MOST_VOTES = 2000  # for that rate; more would only take memory
_KNOT_SECONDS = 30
_WANDER = 0.3e-6  # of the rate from knot to knot, as in a recorder that is warming up
_SCATTER = 15e-6  # of a slide of weight 1, counting that its neighbours share its errors
_SCALE = 2e-5  # a slide that is off by much more is that of a head which has moved


def rough_rate(slides: Slides) -> float:
    """The one that most of the brief slides bear out."""
    gaps = slides.late - slides.early
    near = np.flatnonzero(gaps <= max(_NEAR_SECONDS, gaps.min()))
    near = near[:: 1 + len(near) // _MOST_VOTES]
    rates = np.linspace(-FASTEST, FASTEST, 251)
    trust = _trust(slides.shift[near] - rates[:, None] * gaps[near], 2 * _SCALE)
    return float(rates[np.argmax(trust @ slides.weight[near])])


def find_jumps(slides: Slides, rate: float) -> list[Jump]:
    """Each at the middle between two segments. It must be seen from both sides, by one pattern."""
    gaps = slides.late - slides.early
    left, near = slides.shift - rate * gaps, gaps < _NEAR_SECONDS
    times, (first, last) = _numbered(slides)
    # The patterns of two places have a few echoes in common; one place is as like itself as ever.
    convincing = max(0.3 * np.median(slides.weight[near]) if near.any() else 0.0, _DIRECT_ALONE)

    def across(kept: np.ndarray) -> np.ndarray:
        opened, closed = (np.bincount(n, slides.weight * kept, len(times)) for n in (first, last))
        return np.cumsum(opened - closed)[:-1]

    jumps: list[Jump] = []
    for used in (near, np.ones_like(near)):
        while True:
            odd = used & (np.abs(left) > _SMALLEST_JUMP + _RATE_DOUBT * gaps)
            against, best = 2 * across(~odd & used), (0.0, 0, 0.0)
            untried = odd & (slides.weight > convincing)
            while untried.any():
                alike = odd & (np.abs(left - left[(slides.weight * untried).argmax()]) < _ALIKE)
                untried &= ~alike
                merit = across(alike) - against
                merit[[np.searchsorted(times, jump.time) - 1 for jump in jumps]] = 0
                alike &= (first <= (n := int(merit.argmax()))) & (n < last)
                if merit[n] > best[0] and np.sum(slides.weight[alike] > convincing) >= 3:
                    best = merit[n], n, weighted_median(left[alike], slides.weight[alike])
            if not best[0]:
                break
            _, n, size = best
            jumps.append(Jump(float(times[n : n + 2].mean()), size))
            left = left - size * ((first <= n) & (n < last))
    return sorted(jumps)


def fit_clock(slides: Slides, start: Clock) -> Clock:
    """`start` with its rates and the sizes of its jumps fitted. Its first lag stays."""
    low, high = slides.early.min(), slides.late.max()
    knots = np.linspace(low, high, max(2, round((high - low) / _KNOT_SECONDS)))
    count, spacing = len(knots), knots[1] - knots[0]
    crossed = _crossed(slides, start)
    whole = slides.where(crossed == 0)
    places = (np.stack([whole.late, whole.early]) - low) / spacing
    below = np.minimum(places.astype(int), count - 2)
    columns = np.vstack([below, below + 1])
    shares = np.vstack([1 - places + below, places - below]) * [[1], [-1], [1], [-1]]
    cells = (columns[:, None] * count + columns).ravel()
    bend = np.diff(np.eye(count), 2, axis=0) * _SCATTER / (_WANDER * spacing)
    stiffness = bend.T @ bend + 1e-9 * np.eye(count)
    lags = first = start.smooth(knots)
    for doubt in _RATE_DOUBT * np.array([1, 0.3, 0.1, 0.03, 0, 0]):
        error = whole.shift - np.sum(shares * lags[columns], axis=0)
        weight = whole.weight * _trust(error, _SCALE + doubt * (whole.late - whole.early))
        normal = np.bincount(cells, (shares[:, None] * shares * weight).ravel(), count**2)
        pull = np.bincount(columns.ravel(), (shares * weight * error).ravel(), count)
        pull = pull - bend.T @ (bend @ lags)
        lags = lags + np.linalg.solve(normal.reshape(count, count) + stiffness, pull)
    clock = Clock(tuple(knots.tolist()), tuple((lags - lags[0] + first[0]).tolist()), start.jumps)
    return with_sizes_fitted(slides, clock)


def with_sizes_fitted(slides: Slides, clock: Clock) -> Clock:
    jumps, error, alone = [], slide_errors(slides, clock), _crossed(slides, clock) == 1
    for time, size in clock.jumps:
        kept = alone & (slides.early < time) & (time <= slides.late) & (np.abs(error) < 2 * _ALIKE)
        jumps.append(Jump(time, size + (weighted_median(error[kept], slides.weight[kept]))))
    return Clock(clock.times, clock.lags, tuple(jumps))


def _trust(error: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    return 1 / (1 + (error / scale) ** 2) ** 2


def slide_errors(slides: Slides, clock: Clock) -> np.ndarray:
    return slides.shift - clock.lag(slides.late) + clock.lag(slides.early)


def _crossed(slides: Slides, clock: Clock) -> np.ndarray:
    times = [jump.time for jump in clock.jumps]
    return np.searchsorted(times, slides.late) - np.searchsorted(times, slides.early)


def _numbered(slides: Slides) -> tuple[np.ndarray, np.ndarray]:
    times, numbers = np.unique([slides.early, slides.late], return_inverse=True)
    return times, numbers.reshape(2, -1)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    if not len(values):
        return 0.0
    order = np.argsort(values)
    sums = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(sums, sums[-1] / 2)]])
