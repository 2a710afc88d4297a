"""Turns from the user's own diarisation, as sources."""

from dataclasses import replace

import numpy as np

from ..dsp.spans import flags_at, joined, runs, total
from ..dsp.turns import Turn, talker_names
from ..errors import InputError
from ..prepare.repaired import RepairedRecording
from .bearings import Bearings
from .places import place_at
from .seating import Seating
from .source import Source, times_alone

_SLACK_SECONDS = 1.0  # by which a diariser's last turn may run past the end
_ALONE_SECONDS = 0.5  # the least from which a talker's covariance can be learnt


def check_turns(turns: tuple[Turn, ...], seconds: float) -> None:
    last = max(turn.end for turn in turns)
    if last > seconds + _SLACK_SECONDS:
        raise InputError(
            f"it lasts {seconds:.1f} s, but --turns go on to {last:.1f} s; give this recording's "
            "turns, in seconds"
        )


def given_talkers(
    recording: RepairedRecording, bearings: Bearings, turns: tuple[Turn, ...]
) -> tuple[list[Source], Seating]:
    rate, time_map = recording.original.rate, recording.plan.time_map
    seats, names = [], talker_names(turns)
    for name in names:
        spans = [(t.start * rate, t.end * rate) for t in turns if t.talker == name]
        active = time_map.active(np.array(spans)).tolist()
        spoken = joined((start, stop) for start, stop in active if start < stop)
        seats.append(Source(np.zeros(recording.mics), np.ones(recording.mics), spoken, label=name))

    warnings = []
    for n, alone in enumerate(times_alone(seats)):
        if moments := runs(flags_at(alone or seats[n].active, bearings.times, 0, 0)):
            seats[n] = replace(place_at(bearings, moments), active=seats[n].active, label=names[n])
        if total(alone) < _ALONE_SECONDS * rate:
            warnings.append(
                f"source {n + 1} ({names[n]}) is never heard alone in --turns, so it may hold "
                "others' speech too; if all talk at once throughout, leave --turns out"
            )
    return seats, Seating(seats, [[n] for n in range(len(seats))], warnings)
