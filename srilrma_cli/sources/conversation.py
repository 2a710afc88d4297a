"""Who speaks when, found over the whole recording before anything is separated."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..dsp.spans import Span, flags_at, joined, runs, sampled, total
from ..dsp.steering import spread_mics
from ..dsp.turns import Turn
from ..options import MAX_SOURCES, Settings
from ..prepare.repaired import RepairedRecording
from .activity import Activity, find_activity
from .bearings import Bearings, take_bearings
from .counting import hides_a_source
from .direct_paths import direct_paths
from .given_turns import given_talkers
from .noise import is_noisy
from .places import SAME_SEAT, delay_scales, find_places
from .placing import Places
from .ranking import RankedRows
from .seating import Seating, assign_outputs
from .source import Source, times_alone

# Percentiles of loudness that stand for the noise: where no place is heard, and in any case.
_QUIET, _QUIETEST = 20, 2
_TALKER_SECONDS = 1.5  # of steady bearings; less may be a cough or a chair, and gets no file
_SOLID_SECONDS = 3  # alone; two who talk at once leave each other less in their pauses
_SHORT_SECONDS = 30  # beyond this, lone speech adds up to enough to learn each talker from
_SOME_OVERLAP, _MOSTLY_OVERLAP = (
    0.3,
    0.5,
)  # of the time in which anyone sounds; then a blind fit wins
_BRIEF_SECONDS = 1
# A sound that is clear for this share of the time, within this range of `Bearings.loudness`
# (12 dB), has no pauses in which the noise could be told from it.
_CEASELESS, _NO_PAUSES = 0.85, 2.8
# A blur is a small share of all that is clearly heard, and is seldom alone. Either it is seldom
# clear in its own turns, or it is two talkers at once, each beside their own microphone.
_BLUR_SHARE, _BLUR_ALONE, _BLUR_CLEAR, _NEAR = 0.15, 0.2, 1 / 3, 3.0
_TRIAL_SECONDS, _TRIAL_MICS = 15, 4  # it may be only a second, too few frames for more
_FINER = 0.6  # of `SAME_SEAT`, when the user knows of more talkers than it finds


@dataclass(frozen=True)
class Conversation:
    """Spans are in active time. A talker who moves has several seats; a stray sound, no output."""

    seats: list[Source]
    alone: list[tuple[Span, ...]]  # for each seat
    quiet: tuple[Span, ...]
    seating: Seating


def find_conversation(
    recording: RepairedRecording,
    settings: Settings,
    steering: np.ndarray | None,
    trial_fit: Callable[[np.ndarray], RankedRows],
) -> Conversation | None:
    """None if the sources all sound throughout, so that only a fit can tell them apart."""
    bearings, rate = take_bearings(recording), recording.original.rate
    places, talkers = _places(bearings, rate, SAME_SEAT)
    wanted = settings.sources or (0 if steering is None else steering.shape[2])
    if 1 < talkers < wanted and (finer := _places(bearings, rate, _FINER * SAME_SEAT))[1] <= wanted:
        places, talkers = finer
    if not talkers:
        return None
    quiet = _quietest(bearings, places)
    seats, activity = _with_turns(recording, places, talkers, quiet)
    alone = times_alone(seats)

    # A user who knows of more talkers vouches for a brief one.
    enough = (_BRIEF_SECONDS if wanted > talkers else _SOLID_SECONDS) * rate
    heard = [n < talkers or total(alone[n]) > enough for n in range(len(seats))]
    length, placed = recording.plan.time_map.length, sum(place.duration for place in places)
    overlap = 1 - sum(map(total, alone)) / max(1, total(joined(sum(activity.turns, ()))))
    solid = sum(total(spans) > _SOLID_SECONDS * rate for spans in alone[:talkers]) > 1
    if solid:
        limit = _SOME_OVERLAP if wanted > talkers else _MOSTLY_OVERLAP
        if overlap > limit and length <= _SHORT_SECONDS * rate:
            return None
    elif overlap > _SOME_OVERLAP or wanted > sum(heard):
        return None
    if (sum(heard) == 1 or length <= _SHORT_SECONDS * rate) and _ceaseless(
        bearings, placed / length
    ):
        return None
    if not any(seat.active for seat in seats[:talkers]):
        return None
    if not solid:
        excerpt, working_rate = recording.excerpt(), recording.plan.working_rate
        # Some who talk at once are never the loudest for long, and a lone talker in loud noise has
        # no turns that could be told from it.
        if len(direct_paths(excerpt, working_rate).weights) > (apart := sum(map(bool, alone))):
            return None
        if apart == 1 and is_noisy(excerpt, working_rate):
            return None
    # A bass, or a band behind a singer, is never the loudest where bearings are taken.
    if talkers <= 2 and total(alone[0]) > _BRIEF_SECONDS * rate:
        mics = spread_mics(recording.mics, _TRIAL_MICS)
        sample = recording.working(sampled(alone[0], _TRIAL_SECONDS * rate))[mics]
        scales = np.r_[1, delay_scales(bearings)][mics[1:]]
        if hides_a_source(trial_fit(sample), scales, lone=not solid):
            return None

    # A blur of other places, as from a voice's dull moments, wins no time of its own.
    real = [n for n in range(len(seats)) if not _is_blur(places[n], seats[n], alone[n], placed)]
    if 0 in real and len(real) < len(seats):
        talkers = sum(n < talkers for n in real)
        seats, activity = _with_turns(recording, [places[n] for n in real], talkers, quiet)
        alone = times_alone(seats)
    heard = [n < talkers or total(alone[n]) > enough for n in range(len(seats))]
    order = sorted(range(len(seats)), key=lambda n: not heard[n])
    seats, alone = [seats[n] for n in order], [alone[n] for n in order]
    talkers = min(sum(heard), MAX_SOURCES)

    priors = None if steering is None else Places.of_steering(steering)
    seating = assign_outputs(
        recording,
        seats,
        talkers,
        settings.sources,
        priors,
        delay_scales(bearings),
        activity.unplaced,
    )
    return Conversation(seats, alone, activity.quiet, seating)


def given_conversation(recording: RepairedRecording, turns: tuple[Turn, ...]) -> Conversation:
    bearings = take_bearings(recording)
    seats, seating = given_talkers(recording, bearings, turns)
    return Conversation(seats, times_alone(seats), _quietest(bearings, seats), seating)


def _places(bearings: Bearings, rate: int, apart: float) -> tuple[list[Source], int]:
    """The places, and how many of the first are talkers."""
    places = find_places(bearings, apart)
    return places, min(MAX_SOURCES, sum(p.duration >= _TALKER_SECONDS * rate for p in places))


def _with_turns(
    recording: RepairedRecording, places: list[Source], talkers: int, quiet: tuple[Span, ...]
) -> tuple[list[Source], Activity]:
    activity = find_activity(recording, places, talkers, quiet)
    return [replace(p, active=t) for p, t in zip(places, activity.turns, strict=True)], activity


def _ceaseless(bearings: Bearings, clear_share: float) -> bool:
    low, high = np.percentile(bearings.loudness, [_QUIETEST, 90])
    return bool(clear_share > _CEASELESS and high - low < _NO_PAUSES)


def _is_blur(place: Source, seat: Source, alone: tuple[Span, ...], placed: int) -> bool:
    if place.duration > _BLUR_SHARE * placed or total(alone) > _BLUR_ALONE * seat.duration:
        return False  # else it may still be someone who only ever cuts in
    near_microphones = place.levels.max() > _NEAR * place.levels.min()
    return bool(near_microphones or place.duration < _BLUR_CLEAR * seat.duration)


def _quietest(bearings: Bearings, heard: list[Source]) -> tuple[Span, ...]:
    loudness, step = bearings.loudness, bearings.step
    spans, times = [s for source in heard for s in source.active], np.arange(len(loudness)) + 0.5
    flags = ~flags_at(spans, times * step, 0, round(step))
    flags &= loudness <= np.percentile(loudness, _QUIET)
    flags |= loudness <= np.percentile(loudness, _QUIETEST)
    return tuple((round(a * step), round(b * step)) for a, b in runs(flags))
