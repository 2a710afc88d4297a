"""Gives the sources that were found their turns, and sets aside the sounds that are nobody's."""

from typing import NamedTuple

import numpy as np

from ..dsp.smoothing import blurred
from ..dsp.spans import Span, bridged, flags_at, runs, widened
from ..prepare.repaired import RepairedRecording
from ..scene.excerpt import place_of
from ..scene.frames import FRAME_RATE, Frames, follow, in_samples
from ..scene.identity import is_speech
from ..scene.tracks import PAUSE_SECONDS, Source, Track
from ..scene.vad import quietest
from .activity import activity_features
from .model import log_odds, probability
from .search import Found, Group

# A sound lasts while its chance is over the first of these, and must reach even odds. To miss a
# soft word costs a separator more than to allow for one that is not there.
_GOES_ON, _BEGINS = 0.3, 0.5
_PAUSE_FRAMES, _WORD_FRAMES = round(PAUSE_SECONDS * FRAME_RATE), 6
_LOUD = 30  # This is 15 dB over the noise's power.
_ECHO_FRAMES = 2, 4  # A turn's sound reaches this far before and after it.
_THERE = 0.15  # A mover is at each place that has this share of their sound for the moment.
_QUIETEST = 0.05  # Where no pause is known, this share of the recording stands in for one.


class Hearing(NamedTuple):
    talkers: list[Source]  # the surest first
    strays: list[Track]  # knocks and clatter, which go to the residual
    quiet: tuple[Span, ...]  # where only noise sounds


def hear(recording: RepairedRecording, found: Found) -> Hearing:
    model, groups = found.evidence.model, found.groups
    frames = follow(recording, model)
    chances = np.array(
        [
            probability(log_odds("active", activity_features(frames, groups, n, recording.mics)))
            for n in [*range(len(groups)), -1]
        ]
    )
    active = np.array(list(map(_turns, chances)))
    # The sum of two sources fits neither's place, and would pass for clatter.
    chances[-1] *= active[:-1].sum(axis=0) < 2
    active[-1] = _turns(chances[-1])
    loud = frames.powers.sum(axis=0) > _LOUD
    # Speech is never nobody's. Whatever loud sound has no turn goes to the likeliest talker if it
    # sounds like speech.
    for span in runs((loud | active[-1]) & ~widened(active[:-1].max(axis=0), *_ECHO_FRAMES)):
        if span[1] - span[0] >= _WORD_FRAMES and is_speech(
            recording, in_samples(recording, [span])
        ):
            likeliest = np.argmax([frames.powers[group, slice(*span)].sum() for group in groups])
            active[likeliest, slice(*span)], active[-1, slice(*span)] = True, False

    strengths = frames.shares * np.sqrt(frames.powers.sum(axis=0))

    def tracks(group: Group, turns: np.ndarray) -> tuple[Track, ...]:
        visits = (in_samples(recording, each) for each in _visits(frames, group, turns))
        return tuple(
            Track(model.places.take([n]), spans, strengths[n], n)
            for n, spans in zip(group, visits, strict=True)
            if spans
        )

    # Sound that never pauses can pass for the noise, and then has no turns.
    talkers = [
        Source(tracks(group, turns) or tracks(group[:1], np.ones_like(turns)))
        for group, turns in zip(groups, active[:-1], strict=True)
    ]
    strays = []
    if knocks := in_samples(recording, runs(active[-1])):
        rest = np.delete(np.arange(model.size + 1), np.hstack(groups))
        number = int(rest[0]) if rest[0] < model.size else None
        strength = chances[-1] * strengths[rest].sum(axis=0)
        strays.append(Track(place_of(recording, knocks), knocks, strength, number))
    pauses = runs(~loud & (chances.max(axis=0) < _GOES_ON))
    quiet = in_samples(recording, [(a + 2, b - 1) for a, b in pauses if b - a > 4])
    return Hearing(talkers, strays, quiet or quietest(recording, throughout(recording), _QUIETEST))


def _turns(chances: np.ndarray) -> np.ndarray:
    sounds = [(a, b) for a, b in runs(chances > _GOES_ON) if chances[a:b].max() > _BEGINS]
    return flags_at(bridged(sounds, _PAUSE_FRAMES), np.arange(len(chances)), 0, 0)


def _visits(frames: Frames, group: Group, turns: np.ndarray) -> list[tuple[Span, ...]]:
    """For each of a source's classes, the parts of its turns that come from there."""
    nearby = blurred(frames.shares[group] * frames.breadth, 3, axis=1)
    there = nearby >= np.minimum(_THERE * nearby.sum(axis=0), nearby.max(axis=0))
    return [bridged(runs(turns & flags), _PAUSE_FRAMES) for flags in there]


def throughout(recording: RepairedRecording) -> tuple[Span, ...]:
    return ((0, recording.plan.time_map.length),)
