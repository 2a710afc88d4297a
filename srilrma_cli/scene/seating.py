"""Gives sources to outputs, within --sources and the priors, and says what is left out."""

from dataclasses import replace

import numpy as np

from ..dsp.spans import Span, joined, total
from ..prepare.repaired import RepairedRecording
from .identity import describe_voice, has_two_voices
from .places import Places
from .priors import sources_at_priors
from .tracks import Scene, Source, places_of, times_alone


def seat(
    recording: RepairedRecording,
    scene: Scene,
    talkers: list[Source],
    wanted: int | None,
    priors: Places | None,
    apertures: np.ndarray,
) -> Scene:
    """The `scene` with its sources, which are the `talkers`, and with its warnings."""
    guided, wholes = scene.separator == "gss", [talker.whole for talker in talkers]
    matched = [] if priors is None else sources_at_priors(priors, talkers, apertures)
    rest = sorted(set(range(len(talkers))) - set(matched), key=lambda n: -wholes[n].duration)
    spare = (wanted or len(matched) + len(rest)) - len(matched)
    free, left = rest[:spare], [talkers[n] for n in rest[spare:]]
    if free:
        free = [free[n] for n in places_of([wholes[n] for n in free]).order()]
    seats = matched + free + [None] * (spare - len(free))

    warnings, alone = list(scene.warnings), times_alone(wholes)
    for number, n in enumerate(seats, start=1):
        if n is None:
            where = "at its prior" if number <= len(matched) else "in any further place"
            warnings.append(
                f"source {number} is silent, as nobody was heard {where}; if two talkers are in "
                "one direction, they share a file"
            )
        elif (guided or len(talkers) == 1) and has_two_voices(describe_voice(recording, alone[n])):
            warnings.append(
                f"source {number} seems to hold two voices from one direction; to part them, "
                "give --turns, or seat them apart"
            )
    picking = len(matched) == wanted == 1  # one prior picks a talker out
    if left and not picking:
        spans = joined(span for talker in left for span in talker.active)
        warnings.append(
            f"{len(left)} more talker(s) than --sources asks for spoke {_when(recording, spans)}; "
            "that speech is in the residual, so raise or drop --sources to get it"
        )
    sources = [Source() if n is None else talkers[n] for n in seats]
    unseated = [track for talker in left for track in talker.tracks]
    return replace(scene, sources=sources, strays=unseated + scene.strays, warnings=tuple(warnings))


def unserved_warnings(recording: RepairedRecording, unserved: list[Source]) -> tuple[str, ...]:
    """Of the talkers for whom --linear has no filter left."""
    if not (spans := joined(span for talker in unserved for span in talker.active)):
        return ()
    return (
        f"--linear gives at most one source a microphone, so {len(unserved)} more talker(s), heard "
        f"{_when(recording, spans)}, are left in the others' files or the residual; drop --linear "
        "to give them files",
    )


def _when(recording: RepairedRecording, spans: tuple[Span, ...]) -> str:
    rate, first = recording.original.rate, next(recording.plan.time_map.locate(*spans[0]))[0]
    return f"for {total(spans) / rate:.1f} s, first at {first / rate:.1f} s"
