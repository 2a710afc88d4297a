"""Which microphones are someone's own, and whether a recording is clearly close-miked.

Gains are unknown, so one lead says nothing. The *contrast* of two microphones is the sum of their
leads over each other, in which the gains cancel: some 20 to 50 dB for lapels or desk microphones,
under 14 for a spaced pair, and under 8 for an array. Directional capsules and a dummy head reach
the contrast of lapels, so time differences of arrival (TDOA) tell those apart.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .leads import Leads
from .relations import AGREE

# The contrast that makes a microphone someone's own. One that stands in the room seldom has 11 dB.
OWNED_DB, PERHAPS_OWNED_DB = 13, 8
_CLOSE_DB = 16  # Two owners with this contrast show that the recording is close-miked.
_CLOSE_IN_ARRAY_DB = 28  # An XY or ORTF pair reaches 26 dB, and two arrays in one room 17 dB.
_TWINS_DB = 8  # Neighbours in an array have less contrast than this.
_DEVICE_SECONDS = 0.0008  # Sound crosses a device, or goes round a head, within this time.
_AHEAD_DB = 4  # The microphones of an array differ in level by less than this.
# A microphone in the room has at most 1% of its energy at points with a contrast of `_CLOSE_DB`.
_OWN_SHARE = 0.025
_OFTEN = 0.2  # Knocks and handling noise fill less than this share of the ordinary moments.
_MOST_LEAD_DB = 24  # A greater lead is over a closed gate or over noise, and says nothing of gains.


@dataclass(frozen=True)
class Owners:
    mics: list[int]  # the microphones that are someone's own
    others: list[int]  # the rest, with the likeliest owner first
    gains_db: np.ndarray  # for every microphone; with them, two owners lead each other equally


def find_owners(leads: Leads, least_db: float) -> Owners:
    """Drops the microphone with the least contrast, until all that are left have `least_db`.

    They go one at a time, because a room microphone also hides the lead of a talker beside it.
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


def with_soft_players(leads: Leads, owners: Owners) -> Owners:
    """Also makes an owner of each microphone that holds sound which the owners' tracks lack.

    A soft player in a band may never lead for a whole moment, and would otherwise get no file.
    """
    mics = list(owners.mics)
    for mic in owners.others if mics else []:
        if leads.share_ahead(mic, mics, _CLOSE_DB) > _OWN_SHARE:
            mics.append(mic)
    return Owners(sorted(mics), [mic for mic in owners.others if mic not in mics], owners.gains_db)


def owners_by_delay(leads: Leads) -> Owners:
    """The microphones that hear some sound before each other one does, however small the lead."""

    def apart(mic: int, other: int) -> bool:
        there, back = leads.delay(mic, other), leads.delay(other, mic)
        return there is not None and back is not None and there + back > 2 * _DEVICE_SECONDS

    everyone = list(range(len(leads.greatest)))
    mics = [mic for mic in everyone if all(apart(mic, other) for other in _but(mic, everyone))]
    if len(mics) < 2:
        return Owners([], everyone, np.zeros(len(everyone)))
    return Owners(mics, [m for m in everyone if m not in mics], _gains_db(leads.greatest, mics))


def clearly_close(leads: Leads, owners: Owners) -> bool:
    """Whether the leads come from people at microphones, and not from a fault or an array."""
    if not (mics := owners.mics):
        return False
    centres = (leads.greatest.T - leads.greatest) / 2
    leading = {
        mic: leads.over_all(mic, _but(mic, mics), centres[mic])[leads.ordinary] > _AHEAD_DB / 2
        for mic in mics
    }
    if np.any(list(leading.values()), axis=0).mean() < 0.5:
        return False  # No microphone leads in most moments, so the leads were gaps or knocks.
    shares = {mic: float(flags.mean()) for mic, flags in leading.items()}
    return any(_two_people(leads, pair, shares) for pair in combinations(mics, 2))


def _two_people(leads: Leads, pair: tuple[int, int], shares: dict[int, float]) -> bool:
    """`shares` holds, for each owner, the share of the ordinary moments in which it leads."""
    ways, greatest = (pair, pair[::-1]), leads.greatest
    contrast = min(_contrast_with_all(leads, mic, list(shares)) for mic in pair)
    if contrast < _CLOSE_DB:
        return False
    heard = [np.median(leads.agreement[leads.best_moments(*w), *w]) > AGREE for w in ways]
    there, back = (leads.delay(*way) for way in ways)
    round_trip = None if there is None or back is None else abs(there + back)
    apart = round_trip is not None and round_trip > 2 * _DEVICE_SECONDS
    neighboured = [_neighbours(leads, mic) for mic in pair]
    if set.intersection(*neighboured):
        return False  # They are one device, such as an Ambisonic microphone's figures-of-eight.
    twinned = np.sum((greatest + greatest.T)[list(pair)] < _TWINS_DB) > len(pair)
    if all(neighboured) or twinned or (round_trip is not None and not apart):
        # A head or a case shadows only the treble, whereas nearness raises the bass as well.
        in_bass = sum(leads.in_bass(*way) for way in ways)
        if contrast < _CLOSE_IN_ARRAY_DB or in_bass < _CLOSE_DB:
            return False
    if not all(heard) and _holds_an_array(leads):
        return False  # A channel that the others do not hear is a fault of that array.
    if not any(heard):
        return contrast >= _CLOSE_IN_ARRAY_DB and not any(neighboured)
    beside, lesser = _within_device(there) or _within_device(back), min(greatest[w] for w in ways)
    if beside and not all(heard):
        # Either one track leaks into the other, or one microphone of a pair drops out. While both
        # microphones of a pair work, neither is far ahead.
        return bool(lesser > 2 * _AHEAD_DB)
    if lesser > _AHEAD_DB:
        return True
    # One microphone never leads as recorded. Its gain may be low or its owner's remark soft, but
    # the other microphone may also have a fault.
    seldom, often = sorted(ways, key=lambda way: shares[way[0]])
    plausible = apart or greatest[often] > 2 * _AHEAD_DB or shares[seldom[0]] > _OFTEN
    # A lead that comes from a knock or a dropout is not heard by the other microphone.
    greater = np.argmax([greatest[way] for way in ways])
    return bool(heard[greater] and not beside and plausible)


def _neighbours(leads: Leads, mic: int) -> set[int]:
    """The microphones that the sound which `mic` leads with reaches at about the same time.

    Every capsule of an array has some, whereas a close microphone hears its owner first.
    """
    others = _but(mic, list(range(len(leads.greatest))))
    return {other for other in others if _within_device(leads.delay(mic, other))}


def _holds_an_array(leads: Leads) -> bool:
    """Whether some two microphones hear everything at about the same level and time."""
    twins = np.argwhere(np.triu(leads.greatest + leads.greatest.T < _TWINS_DB, 1))
    return any(_within_device(leads.delay(*pair)) for pair in twins)


def _within_device(delay: float | None) -> bool:
    return delay is not None and abs(delay) < _DEVICE_SECONDS


def _contrast_with_all(leads: Leads, mic: int, mics: list[int]) -> float:
    """The contrast in dB with all other `mics` at once, at the best moment of `mic`.

    A room microphone is ahead of each owner at times, but never of all of them together.
    """
    return float(leads.over_all(mic, _but(mic, mics), leads.greatest[:, mic]).max())


def _gains_db(greatest: np.ndarray, mics: list[int]) -> np.ndarray:
    """Each microphone's gain relative to the owners' mean. Very large leads are capped first."""
    lesser = np.minimum(greatest, greatest.T)
    capped = np.minimum(greatest, np.maximum(2 * _MOST_LEAD_DB - lesser, lesser))
    return (capped.T - capped)[:, mics].mean(axis=1) / 2


def _but(mic: int, mics: list[int]) -> list[int]:
    return [other for other in mics if other != mic]
