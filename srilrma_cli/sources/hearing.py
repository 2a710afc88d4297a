"""The places of a recording, each with the times at which it sounds."""

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.spans import Span, flags_at, runs, total
from ..options import MAX_SOURCES
from ..prepare.repaired import RepairedRecording
from .activity import Activity, find_activity
from .bearings import Bearings
from .places import SAME_SEAT, find_places
from .source import Source, times_alone

SOLID_SECONDS = 3  # alone; two who talk at once leave each other less in their pauses
BRIEF_SECONDS = 1  # alone, and enough if the user knows of more talkers than were found
_TALKER_SECONDS = 1.5  # of steady bearings; less may be a cough or a chair
_FINER = 0.6  # of `SAME_SEAT`, tried when the user knows of more talkers than it finds
# Percentiles of loudness that stand for the noise: where no place is heard, and in any case.
_QUIET, QUIETEST = 20, 2
# A blur is a small share of all that is clearly heard, and is seldom alone. Either it is seldom
# clear in its own turns, or it is two talkers at once, each beside their own microphone.
_BLUR_SHARE, _BLUR_ALONE, _BLUR_CLEAR, _NEAR = 0.15, 0.2, 1 / 3, 3.0


@dataclass(frozen=True)
class Hearing:
    """Lists have an entry for each place, the most heard first."""

    places: list[Source]  # active where they were clearly the loudest
    seats: list[Source]  # the same, active in all their turns
    alone: list[tuple[Span, ...]]
    regular: int  # how many of the first were clear for long enough to be talkers
    talking: list[bool]  # those, and any other that was alone for long enough
    activity: Activity

    @property
    def clearly_heard(self) -> int:
        return sum(place.duration for place in self.places)


def hear(recording: RepairedRecording, bearings: Bearings, wanted: int) -> Hearing | None:
    """None if no place is a talker's. `wanted` is how many the user knows of, or 0."""

    def found(apart: float) -> tuple[list[Source], int]:
        places, least = find_places(bearings, apart), _TALKER_SECONDS * recording.original.rate
        return places, min(MAX_SOURCES, sum(place.duration >= least for place in places))

    places, regular = found(SAME_SEAT)
    if 1 < regular < wanted and (finer := found(_FINER * SAME_SEAT))[1] <= wanted:
        places, regular = finer
    return _with_turns(recording, bearings, places, regular, wanted) if regular else None


def without_blurs(
    recording: RepairedRecording, bearings: Bearings, heard: Hearing, wanted: int
) -> Hearing:
    """A blur of other places, as from a voice's dull moments, wins no time of its own."""
    real = [n for n in range(len(heard.places)) if not _is_blur(heard, n)]
    if 0 not in real or len(real) == len(heard.places):
        return heard
    places, regular = [heard.places[n] for n in real], sum(n < heard.regular for n in real)
    return _with_turns(recording, bearings, places, regular, wanted)


def quiet_spans(bearings: Bearings, sources: list[Source]) -> tuple[Span, ...]:
    loudness, step = bearings.loudness, bearings.step
    spans = [s for each in sources for s in each.active]
    flags = ~flags_at(spans, bearings.times, 0, round(step))
    flags &= loudness <= np.percentile(loudness, _QUIET)
    flags |= loudness <= np.percentile(loudness, QUIETEST)
    return tuple((round(a * step), round(b * step)) for a, b in runs(flags))


def _with_turns(
    recording: RepairedRecording,
    bearings: Bearings,
    places: list[Source],
    regular: int,
    wanted: int,
) -> Hearing:
    activity = find_activity(recording, places, regular, quiet_spans(bearings, places))
    seats = [replace(p, active=turns) for p, turns in zip(places, activity.turns, strict=True)]
    alone = times_alone(seats)
    enough = (BRIEF_SECONDS if wanted > regular else SOLID_SECONDS) * recording.original.rate
    talking = [n < regular or total(spans) > enough for n, spans in enumerate(alone)]
    return Hearing(places, seats, alone, regular, talking, activity)


def _is_blur(heard: Hearing, n: int) -> bool:
    place, turns = heard.places[n], heard.seats[n].duration
    if place.duration > _BLUR_SHARE * heard.clearly_heard:
        return False
    if total(heard.alone[n]) > _BLUR_ALONE * turns:
        return False
    # Otherwise it is someone who only ever cuts in.
    near_microphones = place.levels.max() > _NEAR * place.levels.min()
    return bool(near_microphones or place.duration < _BLUR_CLEAR * turns)
