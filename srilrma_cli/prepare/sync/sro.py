"""Estimates the sampling-rate offset (SRO) from the shifts of the lag, and tests that it is real.

An SRO is a ratio, so 1e-6 is 1 ppm. The drift is the seconds of lag that it builds up. The lag is
fitted as a linear spline with a penalty on its second differences (a P-spline; Eilers and Marx,
1996), by iteratively reweighted least squares.
"""

import numpy as np

from .gcc_phat import TRAVEL_SECONDS, Shifts
from .resampling import Clock, Jump

MAX_SRO = 250e-6  # Crystals are sold to ±100 ppm, and two may err in opposite directions.
MIN_SRO = 2e-6  # A smaller SRO is accepted only once its drift is large.
SRO_TOLERANCE = 20e-6  # The true SRO stays this near to the coarse estimate, even as it wanders.
NEAR_SECONDS = 6  # Two segments this near seldom have two jumps or two turns between them.
SAME_JUMP_SECONDS = 2.5e-4  # Shifts that differ by less than this measure the same jump.

_MOST_VOTES = 2000  # This many shifts vote on the coarse SRO. More would only take memory.
_KNOT_SECONDS = 30  # The spline has its knots about this far apart.
_WANDER = 0.3e-6  # The SRO of a recorder that is warming up changes by this from knot to knot.
_SCATTER_SECONDS = 15e-6  # A shift of weight 1 errs by this, given that neighbours share errors.
_OUTLIER_SECONDS = 2e-5  # A shift that is off by much more than this comes from a head that moved.

_SIGNIFICANCE = 5.0  # A drift must be this many standard errors from zero.
_MISMATCH_SECONDS = 1e-4  # A shift that is off by more compares two places, and is left out.
_HARMLESS_DRIFT_SECONDS = 5e-6  # So small a drift leaves an error of −24 dB at 2 kHz.
_MIN_DRIFT_SECONDS = 40e-6  # Sound crosses 14 mm in this time, and any talker moves that much.
_LARGE_DRIFT_SECONDS = 5e-4  # No swaying head changes the lag by this much.
_TURN_SECONDS = 3.5  # Most turns last at least this long.
_LATER_SECONDS = _TURN_SECONDS, 8  # After a time in this range, a walker is a hand's breadth away.
# A pattern lasts if its later matches have this weight, and this share of the weight of matches
# between neighbouring segments. A walker's pattern keeps less.
_LASTING_WEIGHT, _LASTING_SHARE = 0.12, 0.15
_ANECHOIC_WEIGHT = 3.0  # With no reflections, only a match of this weight shows the same place.


def coarse_sro(shifts: Shifts) -> float:
    """The constant SRO that most of the shifts between nearby segments agree with."""
    gaps = shifts.late - shifts.early
    near = np.flatnonzero(gaps <= max(NEAR_SECONDS, gaps.min()))
    near = near[:: 1 + len(near) // _MOST_VOTES]
    candidates = np.linspace(-MAX_SRO, MAX_SRO, 251)
    errors = shifts.shift[near] - candidates[:, None] * gaps[near]
    inlier = _robust_weights(errors, 2 * _OUTLIER_SECONDS)
    return float(candidates[np.argmax(inlier @ shifts.weight[near])])


def fit_clock(shifts: Shifts, start: Clock) -> Clock:
    """Fits the drift and the sizes of the jumps, from the clock `start`, whose first lag stays."""
    low, high = shifts.early.min(), shifts.late.max()
    knots = np.linspace(low, high, max(2, round((high - low) / _KNOT_SECONDS)))
    count, spacing = len(knots), knots[1] - knots[0]
    crossed = _jumps_crossed(shifts, start)
    whole = shifts.where(crossed == 0)
    places = (np.stack([whole.late, whole.early]) - low) / spacing
    below = np.minimum(places.astype(int), count - 2)
    columns = np.vstack([below, below + 1])
    shares = np.vstack([1 - places + below, places - below]) * [[1], [-1], [1], [-1]]
    cells = (columns[:, None] * count + columns).ravel()
    bend = np.diff(np.eye(count), 2, axis=0) * _SCATTER_SECONDS / (_WANDER * spacing)
    stiffness = bend.T @ bend + 1e-9 * np.eye(count)
    lags = first = start.smooth_lag(knots)
    for tolerance in SRO_TOLERANCE * np.array([1, 0.3, 0.1, 0.03, 0, 0]):
        error = whole.shift - np.sum(shares * lags[columns], axis=0)
        scale = _OUTLIER_SECONDS + tolerance * (whole.late - whole.early)
        weight = whole.weight * _robust_weights(error, scale)
        normal = np.bincount(cells, (shares[:, None] * shares * weight).ravel(), count**2)
        gradient = np.bincount(columns.ravel(), (shares * weight * error).ravel(), count)
        gradient = gradient - bend.T @ (bend @ lags)
        lags = lags + np.linalg.solve(normal.reshape(count, count) + stiffness, gradient)
    clock = Clock(tuple(knots.tolist()), tuple((lags - lags[0] + first[0]).tolist()), start.jumps)
    return with_sizes_fitted(shifts, clock)


def with_sizes_fitted(shifts: Shifts, clock: Clock) -> Clock:
    """Corrects each jump's size by the median error of the shifts that cross only that jump."""
    jumps, error, alone = [], shift_errors(shifts, clock), _jumps_crossed(shifts, clock) == 1
    for time, size in clock.jumps:
        across = (shifts.early < time) & (time <= shifts.late)
        kept = alone & across & (np.abs(error) < 2 * SAME_JUMP_SECONDS)
        jumps.append(Jump(time, size + (weighted_median(error[kept], shifts.weight[kept]))))
    return Clock(clock.times, clock.lags, tuple(jumps))


def accepts_sro(shifts: Shifts, clock: Clock, echoes: bool, apart: bool) -> bool:
    """Whether the fitted SRO is a clock's, and not an error, a swaying head or a walking talker.

    `echoes` says that the shifts are those of reflections. Recorders that are known to have
    started `apart` are expected to drift, so they need less evidence.
    """
    drift = np.ptp(clock.lags)
    if abs(clock.sro) > 1.2 * MAX_SRO:
        return False
    if apart:
        return bool(
            drift > _HARMLESS_DRIFT_SECONDS and _standard_errors(shifts, clock) > _SIGNIFICANCE / 2
        )
    no_walk = bool(clock.jumps) or np.abs(clock.lags).max() > TRAVEL_SECONDS
    return has_significant_sro(shifts, clock) and (no_walk or _pattern_lasts(shifts, clock, echoes))


def has_significant_sro(shifts: Shifts, clock: Clock) -> bool:
    """Whether the shifts show a drift that cannot be put down to chance or to a swaying head."""
    drift = np.ptp(clock.lags)
    evident = abs(clock.sro) > MIN_SRO or drift > _LARGE_DRIFT_SECONDS
    if not (
        evident and drift > _MIN_DRIFT_SECONDS and _standard_errors(shifts, clock) > _SIGNIFICANCE
    ):
        return False
    # A head sways from turn to turn, but a clock drifts within a turn as well.
    gaps = shifts.late - shifts.early
    brief = (gaps < _TURN_SECONDS) & (np.abs(shift_errors(shifts, clock)) < _MISMATCH_SECONDS)
    within = weighted_median((shifts.shift / gaps)[brief], shifts.weight[brief])
    return bool(drift > _LARGE_DRIFT_SECONDS or within / clock.sro > 0.5)


def _standard_errors(shifts: Shifts, clock: Clock) -> float:
    """How many standard errors the clock's drift is from zero."""
    errors = np.abs(shift_errors(shifts, clock))
    if shifts.weight[kept := errors < _MISMATCH_SECONDS].sum() < shifts.weight.sum() / 4:
        return 0.0
    scatter = 1.05 * weighted_median(errors[kept], shifts.weight[kept])  # This is per segment.
    times = np.unique([shifts.early, shifts.late])
    pieces = np.split(times, np.searchsorted(times, [jump.time for jump in clock.jumps]))
    leverage = np.sqrt(sum(len(piece) * piece.var() for piece in pieces if len(piece)))
    return float(np.ptp(clock.lags) / np.ptp(clock.times) * leverage / (scatter + 1e-9))


def _pattern_lasts(shifts: Shifts, clock: Clock, echoes: bool) -> bool:
    """Whether the pattern is the same seconds later. A walker's shifts too, but it changes."""
    shifts = shifts.where(np.abs(shift_errors(shifts, clock)) < _MISMATCH_SECONDS)
    gaps, (soonest, latest) = shifts.late - shifts.early, _LATER_SECONDS
    later = shifts.weight[(gaps > min(soonest, np.ptp(clock.times) / 2)) & (gaps < latest)]
    if not len(later):
        return False
    at_once = np.quantile(shifts.weight[gaps < 1.5 * gaps.min()], 0.9)
    least = max(_LASTING_WEIGHT, _LASTING_SHARE * at_once) if echoes else _ANECHOIC_WEIGHT
    return bool(np.quantile(later, 0.9) > least)


def _robust_weights(error: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """The Geman-McClure weights, which fall quickly for errors larger than `scale`."""
    return 1 / (1 + (error / scale) ** 2) ** 2


def shift_errors(shifts: Shifts, clock: Clock) -> np.ndarray:
    """The seconds by which each shift differs from what `clock` predicts."""
    return shifts.shift - clock.lag(shifts.late) + clock.lag(shifts.early)


def _jumps_crossed(shifts: Shifts, clock: Clock) -> np.ndarray:
    times = [jump.time for jump in clock.jumps]
    return np.searchsorted(times, shifts.late) - np.searchsorted(times, shifts.early)


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    if not len(values):
        return 0.0
    order = np.argsort(values)
    sums = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(sums, sums[-1] / 2)]])
