"""Who speaks when, found over the whole recording before anything is separated."""

from dataclasses import dataclass

import numpy as np

from ..dsp.spans import Span
from ..dsp.turns import Turn
from ..options import MAX_SOURCES, Settings
from ..prepare.repaired import RepairedRecording
from .bearings import take_bearings
from .given_turns import given_talkers
from .hearing import hear, quiet_spans, without_blurs
from .places import delay_scales
from .placing import Places
from .seating import Seating, assign_outputs
from .source import Source, times_alone
from .turn_taking import TrialFit, take_turns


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
    trial_fit: TrialFit,
) -> Conversation | None:
    """None if the sources all sound throughout, so that only a fit can tell them apart."""
    bearings = take_bearings(recording)
    wanted = settings.sources or (0 if steering is None else steering.shape[2])
    heard = hear(recording, bearings, wanted)
    if heard is None or not take_turns(recording, bearings, heard, wanted, trial_fit):
        return None
    heard = without_blurs(recording, bearings, heard, wanted)
    talkers_first = np.argsort(np.logical_not(heard.talking), kind="stable")
    seats, activity = [heard.seats[n] for n in talkers_first], heard.activity
    seating = assign_outputs(
        recording,
        seats,
        talkers=min(sum(heard.talking), MAX_SOURCES),
        wanted=settings.sources,
        priors=None if steering is None else Places.of_steering(steering),
        scales=delay_scales(bearings),
        unplaced=activity.unplaced,
    )
    return Conversation(seats, times_alone(seats), activity.quiet, seating)


def given_conversation(recording: RepairedRecording, turns: tuple[Turn, ...]) -> Conversation:
    bearings = take_bearings(recording)
    seats, seating = given_talkers(recording, bearings, turns)
    return Conversation(seats, times_alone(seats), quiet_spans(bearings, seats), seating)
