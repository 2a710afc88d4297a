"""Whether a fitted rate is a clock's, rather than error, a swaying head or a walking talker."""

import numpy as np

from .clock import FASTEST, TRAVEL_SECONDS, Clock
from .fitting import slide_errors, weighted_median
from .patterns import Slides

_SURE = 5.0  # standard errors
_STRAY = 1e-4  # a slide that is off by more tells of another place, not of the fit's error
_HARMLESS_SLIP = 5e-6  # over the whole recording: −24 dB at 2 kHz, and less below
_LEAST_SLIP = 40e-6  # 14 mm of air, which any talker moves
LEAST_RATE, _PLAIN_SLIP = 2e-6, 5e-4  # a slower drift is believed once it outgrows any sway
_TURN_SECONDS = 3.5  # most turns last so long
_LATER_SECONDS = _TURN_SECONDS, 8  # a walker is then a hand's breadth away
_ALIKE, _FADED = 0.12, 0.15  # weight, and share of the next second's; walkers keep less
_SAME_WITHOUT_ECHO = 3.0  # weight: the direct sound alone is proof only if there is nothing else


def drifts(slides: Slides, clock: Clock) -> bool:
    """Whether the slides show a drift that cannot be put down to chance or sway."""
    slip = np.ptp(clock.lags)
    plain = abs(clock.rate) > LEAST_RATE or slip > _PLAIN_SLIP
    if not (plain and slip > _LEAST_SLIP and _standard_errors(slides, clock) > _SURE):
        return False
    # A head sways from turn to turn, but a clock drifts within a turn as well.
    gaps = slides.late - slides.early
    brief = (gaps < _TURN_SECONDS) & (np.abs(slide_errors(slides, clock)) < _STRAY)
    within = weighted_median((slides.shift / gaps)[brief], slides.weight[brief])
    return bool(slip > _PLAIN_SLIP or within / clock.rate > 0.5)


def believed(slides: Slides, clock: Clock, echoes: bool, apart: bool) -> bool:
    """Recorders that are known to be `apart` are expected to drift, so less proof will do."""
    slip = np.ptp(clock.lags)
    if abs(clock.rate) > 1.2 * FASTEST:
        return False
    if apart:
        return bool(slip > _HARMLESS_SLIP and _standard_errors(slides, clock) > _SURE / 2)
    no_walk = bool(clock.jumps) or np.abs(clock.lags).max() > TRAVEL_SECONDS
    return drifts(slides, clock) and (no_walk or _lasts(slides, clock, echoes))


def _standard_errors(slides: Slides, clock: Clock) -> float:
    errors = np.abs(slide_errors(slides, clock))
    if slides.weight[kept := errors < _STRAY].sum() < slides.weight.sum() / 4:
        return 0.0
    scatter = 1.05 * weighted_median(errors[kept], slides.weight[kept])  # of one segment
    times = np.unique([slides.early, slides.late])
    pieces = np.split(times, np.searchsorted(times, [jump.time for jump in clock.jumps]))
    leverage = np.sqrt(sum(len(piece) * piece.var() for piece in pieces if len(piece)))
    return float(np.ptp(clock.lags) / np.ptp(clock.times) * leverage / (scatter + 1e-9))


def _lasts(slides: Slides, clock: Clock, echoes: bool) -> bool:
    """A walker's pattern slides too, but it turns into another as it goes."""
    slides = slides.where(np.abs(slide_errors(slides, clock)) < _STRAY)
    gaps, (soonest, latest) = slides.late - slides.early, _LATER_SECONDS
    later = slides.weight[(gaps > min(soonest, np.ptp(clock.times) / 2)) & (gaps < latest)]
    if not len(later):
        return False
    at_once = np.quantile(slides.weight[gaps < 1.5 * gaps.min()], 0.9)
    least = max(_ALIKE, _FADED * at_once) if echoes else _SAME_WITHOUT_ECHO
    return bool(np.quantile(later, 0.9) > least)
