"""Which seat of a conversation goes to which output, and what is left in doubt."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ..dsp.spans import Span, bridged, joined, total, without
from ..prepare.repaired import RepairedRecording
from .matching import best_matching
from .places import delay_distances
from .placing import Places
from .source import PAUSE_SECONDS, Source, times_alone
from .voices import describe_turns, has_two_voices, pitch_ratio

_NEAR_PRIOR = 0.35  # in the distances of `places`: some 20°, as a prior is seldom exact
_MOST_MOVES = 3  # two seats that speak in turn more often than this are two people
_AT_ONCE_SECONDS = 1.0  # and so are two that sound together for longer than a move blurs them
_OTHER_VOICE = 1.4  # ratio of pitches, as between a woman and a man
_NOTABLE_SECONDS = 0.4  # a word; shorter sounds are not worth a warning


@dataclass(frozen=True)
class Seating:
    sources: list[Source]  # one for each output, in their final order
    outputs: list[list[int]]  # the seats that each holds
    warnings: list[str]


def assign_outputs(
    recording: RepairedRecording,
    seats: list[Source],
    talkers: int,
    wanted: int | None,
    priors: Places | None,
    scales: np.ndarray,
    unplaced: tuple[Span, ...],
) -> Seating:
    """The first `talkers` of `seats` are people."""
    rate = recording.original.rate
    voices = [describe_turns(recording, spans) for spans in times_alone(seats)[:talkers]]
    groups = [[seat] for seat in range(talkers) if seats[seat].active]
    groups.sort(key=lambda group: -seats[group[0]].duration)
    known = [] if priors is None else _matched(seats, groups, priors, scales)
    others = [group for group in groups if group not in known]
    # One prior picks a talker out. Otherwise, more seats than --sources mean that someone moved.
    picking = len(known) == wanted == 1
    while wanted and not picking and len(known + others) > wanted:
        if not (pair := _likeliest_move(seats, known + others, len(known), voices, rate)):
            break
        (known + others)[pair[0]].extend(others.pop(pair[1] - len(known)))
    room = len(others) if wanted is None else wanted - len(known)
    kept = others[:room]
    if kept:
        kept = [kept[n] for n in Places.of_sources([seats[group[0]] for group in kept]).order()]
    outputs = known + kept + [[] for _ in range(room - len(kept))]

    sources, warnings, pause = [], [], round(PAUSE_SECONDS * rate)
    for n, group in enumerate(outputs):
        if not group:
            delays = (
                priors.delays[:, n]
                if priors is not None and n < len(known)
                else 0 * seats[0].delays
            )
            sources.append(Source(delays, np.ones(len(delays)), ()))
            warnings.append(
                f"source {n + 1} is silent, as nobody was heard "
                + ("at its prior" if n < len(known) else "in any further place")
                + "; if two talkers are in one direction, they share a file"
            )
            continue
        turns = bridged((s for seat in group for s in seats[seat].active), pause)
        sources.append(replace(seats[group[0]], active=turns))
        if len(group) > 1:
            warnings.append(
                f"source {n + 1} was heard in {len(group)} places; if they are different people, "
                "raise --sources"
            )
        if any(has_two_voices(voices[seat]) for seat in group):
            warnings.append(
                f"source {n + 1} seems to hold two voices from one direction; "
                "to part them, give --turns, or seat them apart"
            )
    if not picking and (left := others[room:]):
        spans = joined(span for group in left for seat in group for span in seats[seat].active)
        warnings.append(
            f"{len(left)} more talker(s) than --sources asks for spoke {_when(recording, spans)}; "
            "that speech is in the residual, so raise or drop --sources to get it"
        )
    strays = joined([*unplaced, *(span for seat in seats[talkers:] for span in seat.active)])
    return Seating(sources, outputs, warnings + unplaced_warning(recording, strays))


def unplaced_warning(recording: RepairedRecording, spans: tuple[Span, ...]) -> list[str]:
    notable = tuple(s for s in spans if s[1] - s[0] >= _NOTABLE_SECONDS * recording.original.rate)
    if not notable:
        return []
    return [
        f"speech or other sound could be given to no talker {_when(recording, notable)}; "
        "listen for it in the residual"
    ]


def _when(recording: RepairedRecording, spans: tuple[Span, ...]) -> str:
    rate, first = recording.original.rate, next(recording.plan.time_map.locate(*spans[0]))[0]
    return f"for {total(spans) / rate:.1f} s, first at {first / rate:.1f} s"


def _matched(
    seats: list[Source], groups: list[list[int]], priors: Places, scales: np.ndarray
) -> list[list[int]]:
    """For each prior, the seat at it; none if its talker never speaks."""
    heard = Places.of_sources([seats[group[0]] for group in groups])
    apart = delay_distances(priors.delays, heard.delays, scales)
    if np.ptp(priors.gains) > 1e-6 * priors.gains.max():  # geometry knows nothing of levels
        apart += priors.level_distances(heard)
    absent = np.full((len(apart), len(apart)), _NEAR_PRIOR)
    chosen = best_matching(-np.hstack([apart, absent]))
    return [groups[n] if n < len(groups) else [] for n in chosen]


def _likeliest_move(
    seats: list[Source], groups: list[list[int]], fixed: int, voices: list[np.ndarray], rate: int
) -> tuple[int, int] | None:
    """Two groups of seats that one person could have used, one after the other.

    The first `fixed` groups are known to be different people.
    """
    candidates = []
    for pair in combinations(range(len(groups)), 2):
        if pair[1] < fixed or not groups[pair[0]]:
            continue
        first, second = ([s for seat in groups[n] for s in seats[seat].active] for n in pair)
        unlike = pitch_ratio(*(np.vstack([voices[seat] for seat in groups[n]]) for n in pair))
        order = sorted([(span, 0) for span in first] + [(span, 1) for span in second])
        moves = np.count_nonzero(np.diff([which for _, which in order]))
        at_once = total(first) - total(without(first, second))
        if moves <= _MOST_MOVES and at_once < _AT_ONCE_SECONDS * rate and unlike < _OTHER_VOICE:
            candidates.append((moves, unlike, pair))
    return min(candidates)[2] if candidates else None
