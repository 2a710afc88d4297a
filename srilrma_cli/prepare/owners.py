"""Which microphones are someone's own, and whether a recording is clearly close-miked.

Gains are unknown, so one lead says nothing. The *contrast* of two microphones is the sum of their
leads over each other, in which the gains cancel: some 20 to 50 dB for lapels or desk microphones,
under 14 for a spaced pair, and under 8 for an array.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .leads import Leads
from .relations import AGREE

OWNED_DB, PERHAPS_OWNED_DB = 13, 8  # a microphone in the room seldom reaches 11
_CLOSE_DB = 16
_CLOSE_IN_ARRAY_DB = 28  # an XY or ORTF pair reaches 26, and two arrays in one room 17
_TWINS_DB = 8  # the most contrast that neighbours in an array have
_TOGETHER_SECONDS = 0.0012  # there and back between microphones 20 cm apart
_AHEAD_DB = 4  # more than an array's microphones differ by
_OFTEN = 0.2  # of the ordinary moments: more than knocks and handling take up
_MOST_LEAD_DB = 24  # a greater lead is over a closed gate or over noise, and says nothing of gains


@dataclass(frozen=True)
class Owners:
    mics: list[int]
    others: list[int]  # the likeliest first
    gains_db: np.ndarray  # for every mic: they make each owner as much ahead of the next as behind


def find_owners(leads: Leads, least_db: float) -> Owners:
    """Drops the microphone that is least ahead, until all that are left are.

    One at a time, because a room microphone also hides the lead of the talker beside it.
    """
    greatest = leads.greatest
    contrast, mics = greatest + greatest.T, list(range(len(greatest)))
    others: list[int] = []
    while len(mics) > 1:
        ahead = {mic: _contrast_with_all(leads, mic, mics) for mic in mics}
        if not (weak := [mic for mic in mics if ahead[mic] < least_db]):
            return Owners(mics, others, _gains_db(greatest, mics))
        others.insert(0, min(weak, key=lambda m: ahead[m] + contrast[m, _but(m, mics)].mean()))
        mics.remove(others[0])
    return Owners([], mics + others, _gains_db(greatest, mics))


def clearly_close(leads: Leads, owners: Owners) -> bool:
    """Whether the leads come from people at microphones, and not from a fault or an array."""
    if not owners.mics:
        return False
    greatest, mics = leads.greatest, owners.mics
    contrast, centres = greatest + greatest.T, (greatest.T - greatest) / 2
    lags = (leads.delay(*pair) for pair in np.argwhere(np.triu(contrast < _TWINS_DB, 1)))
    in_array = any(map(_neighbours, lags))
    leading = {
        mic: leads.over_all(mic, _but(mic, mics), centres[mic])[leads.ordinary] > _AHEAD_DB / 2
        for mic in mics
    }
    if np.any(list(leading.values()), axis=0).mean() < 0.5:
        return False  # mostly nobody leads: the rest were gaps or knocks

    def two_people(pair: tuple[int, int]) -> bool:
        ways = pair, pair[::-1]
        heard = [np.median(leads.agreement[leads.best_moments(*w), *w]) > AGREE for w in ways]
        there, back = (leads.delay(*way) for way in ways)
        apart = None if there is None or back is None else abs(there + back) > _TOGETHER_SECONDS
        beside = _neighbours(there) or _neighbours(back)
        doubtful = in_array or (beside and apart is False) or not any(heard)
        needed = _CLOSE_IN_ARRAY_DB if doubtful else _CLOSE_DB
        if min(_contrast_with_all(leads, mic, mics) for mic in pair) < needed:
            return False
        if (in_array or beside) and not all(heard):
            return False
        if min(greatest[way] for way in ways) > _AHEAD_DB or not any(heard):
            return True
        # One never leads: by an uneven gain or a soft remark, or because the other has a fault.
        seldom, often = sorted(ways, key=lambda way: leading[way[0]].mean())
        plausible = apart or greatest[often] > 2 * _AHEAD_DB or leading[seldom[0]].mean() > _OFTEN
        return bool(all(heard) and not beside and plausible)

    return any(map(two_people, combinations(mics, 2)))


def _neighbours(delay: float | None) -> bool:
    return delay is not None and abs(delay) < _TOGETHER_SECONDS / 2


def _contrast_with_all(leads: Leads, mic: int, mics: list[int]) -> float:
    """At its best moment. A room microphone is ahead of each owner at times, but never of all."""
    return float(leads.over_all(mic, _but(mic, mics), leads.greatest[:, mic]).max())


def _gains_db(greatest: np.ndarray, mics: list[int]) -> np.ndarray:
    """Against the owners' mean. Past `_MOST_LEAD_DB`, a lead is taken to be that much."""
    lesser = np.minimum(greatest, greatest.T)
    capped = np.minimum(greatest, np.maximum(2 * _MOST_LEAD_DB - lesser, lesser))
    return (capped.T - capped)[:, mics].mean(axis=1) / 2


def _but(mic: int, mics: list[int]) -> list[int]:
    return [other for other in mics if other != mic]
