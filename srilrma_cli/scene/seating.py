"""Gives tracks to outputs, within --sources and the priors, and says what is left out."""

from dataclasses import replace

import numpy as np

from ..dsp.spans import Span, joined, sampled, total, without
from ..prepare.repaired import RepairedRecording
from .identity import describe_voice, has_two_voices, likeliest_move
from .places import Places
from .priors import at_priors
from .tdoa import PATCH_MS
from .tracks import Scene, Source, Track, places_of, times_alone
from .voices import measure_voicing

_WORD_SECONDS = 0.4  # shorter sounds are not worth a warning
_LISTENED_SECONDS, _SPEECH = 20, 0.35  # of such a sample, the share of loud frames that glide


def seat(
    recording: RepairedRecording,
    scene: Scene,
    talkers: list[Track],
    wanted: int | None,
    priors: Places | None,
    apertures: np.ndarray,
    unplaced: tuple[Span, ...],
) -> Scene:
    """The `scene` with its sources, which are the `talkers`, and with its warnings."""
    guided, alone = scene.separator == "gss", times_alone(talkers)
    moves_matter = bool(wanted and len(talkers) > wanted)
    voices = [
        describe_voice(recording, spans if guided or moves_matter or len(talkers) == 1 else ())
        for spans in alone
    ]
    matched = (
        [] if priors is None else at_priors(priors, places_of(talkers), apertures, np.zeros(1))
    )
    rest = sorted(set(range(len(talkers))) - set(matched), key=lambda n: -talkers[n].duration)
    groups = [[] if n is None else [n] for n in matched] + [[n] for n in rest]

    def source(group: list[int]) -> Source:
        return Source(tuple(talkers[n] for n in group))

    # One prior picks a talker out. Otherwise, more seats than --sources mean that someone moved.
    picking = len(matched) == wanted == 1
    while wanted and not picking and len(groups) > wanted:
        known = [voices[group[0]] if group else np.zeros(0) for group in groups]
        if not (pair := likeliest_move(list(map(source, groups)), len(matched), known)):
            break
        groups[pair[0]] += groups.pop(pair[1])
    count = wanted or len(groups)
    free, left = groups[len(matched) : count], [talkers[n] for g in groups[count:] for n in g]
    if free:
        free = [free[n] for n in places_of([talkers[group[0]] for group in free]).order()]
    groups = groups[: len(matched)] + free + [[]] * (count - len(matched) - len(free))

    warnings = []
    for number, group in enumerate(groups, start=1):
        if not group:
            where = "at its prior" if number <= len(matched) else "in any further place"
            warnings.append(
                f"source {number} is silent, as nobody was heard {where}; if two talkers are in "
                "one direction, they share a file"
            )
        if len(group) > 1:
            warnings.append(
                f"source {number} was heard in {len(group)} places; if they are different "
                "people, raise --sources"
            )
        if any(has_two_voices(voices[n]) for n in group):
            warnings.append(
                f"source {number} seems to hold two voices from one direction; to part them, "
                "give --turns, or seat them apart"
            )
    if left and not picking:
        spans = joined(span for track in left for span in track.active)
        warnings.append(
            f"{len(left)} more talker(s) than --sources asks for spoke {_when(recording, spans)}; "
            "that speech is in the residual, so raise or drop --sources to get it"
        )
    if guided:
        strays = joined([*unplaced, *(span for track in scene.strays for span in track.active)])
        spoken = (span for track in talkers for span in track.active)
        warnings += _lost_speech(recording, without(strays, spoken))
    sources = list(map(source, groups))
    return replace(scene, sources=sources, strays=left + scene.strays, warnings=tuple(warnings))


def _lost_speech(recording: RepairedRecording, spans: tuple[Span, ...]) -> list[str]:
    """A warning if any of the spans, which no output has, sounds like speech."""
    rate = recording.original.rate
    spans = tuple(span for span in spans if span[1] - span[0] >= _WORD_SECONDS * rate)

    def is_speech(span: Span) -> bool:
        voicing = measure_voicing(recording.working([span])[0], recording.plan.working_rate)
        gliding = voicing.gliding[voicing.size > voicing.size.mean()]
        return gliding.sum() * PATCH_MS / 1000 > _WORD_SECONDS / 2 and gliding.mean() > _SPEECH

    if not spans or not any(map(is_speech, sampled(spans, _LISTENED_SECONDS * rate))):
        return []
    return [
        f"speech or other sound could be given to no talker {_when(recording, spans)}; "
        "listen for it in the residual"
    ]


def _when(recording: RepairedRecording, spans: tuple[Span, ...]) -> str:
    rate, first = recording.original.rate, next(recording.plan.time_map.locate(*spans[0]))[0]
    return f"for {total(spans) / rate:.1f} s, first at {first / rate:.1f} s"
