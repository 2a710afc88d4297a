"""Finds and places the sources that direct paths show poorly: a bass, a held part, a shaker."""

from dataclasses import replace

import numpy as np

from ..prepare.repaired import RepairedRecording
from ..scene.places import Places
from ..scene.tracks import Source, Track, places_of
from ..scene.treble import treble_places
from .evidence import Evidence
from .hidden import hidden_features
from .model import Features
from .turns import throughout

_SAME_PATH = 0.1  # Places that are fewer radians apart are one source's.
_CLEAR_SHARE = 0.03  # A weaker path is likelier to be an echo than a source that was missed.
_ROUGHLY = 0.4  # radians by which the notes may misplace a bass


def next_source(
    evidence: Evidence, talkers: list[Source], features: Features
) -> tuple[Places, Features]:
    """Where one more source would be, and the features that say whether it is there."""
    paths, notes = evidence.paths, evidence.notes
    known = places_of([track for talker in talkers for track in talker.tracks])
    proposal = notes.next_place(known.modelled, paths.apertures)
    hints = hidden_features(notes, known.modelled, proposal, paths.apertures)
    unused = known.angles(paths.places, paths.apertures).min(axis=0) > _SAME_PATH
    place, candidates = proposal.place, np.flatnonzero(unused & (paths.shares > _CLEAR_SHARE))
    if len(candidates):
        place = notes.better_of(paths.places.take(candidates[:1]), proposal)
    return place, {**features, **hints, "least_shrink": evidence.least_shrink}


def placed_by_notes(evidence: Evidence, talkers: list[Source]) -> list[Source]:
    """A faint direct path may be another player's echo, where the notes show the true place."""
    talkers, notes = list(talkers), evidence.notes
    still = [n for n, talker in enumerate(talkers) if len(talker.classes) == 1]
    for n in sorted(still, key=lambda n: talkers[n].classes)[:0:-1]:
        [track], others = (
            talkers[n].tracks,
            places_of([t.whole for t in talkers if t is not talkers[n]]),
        )
        rival = notes.next_place(others.modelled, evidence.paths.apertures)
        talkers[n] = Source((replace(track, place=notes.better_of(track.place, rival)),))
    return talkers


def with_treble(
    recording: RepairedRecording, evidence: Evidence, talkers: list[Source], more: bool
) -> list[Source]:
    """With the sources above the working band.

    The place of a talker with no clear path is a guess. Such a talker takes a path up there that is
    near, as a bass drum does its cymbals'. Otherwise that path is one `more` source or, if the
    count is given, replaces the guess.
    """
    talkers, apertures = list(talkers), evidence.paths.apertures
    shares = [np.exp(evidence.features["share"][talker.classes]).sum() for talker in talkers]
    guessed = [n for n, share in enumerate(shares) if share < min(_CLEAR_SHARE, max(shares))]
    if not guessed and not more:
        return talkers
    known = places_of(
        [t for n, talker in enumerate(talkers) if n not in guessed for t in talker.tracks]
    )
    for place in treble_places(recording, known, apertures):
        apart = {n: place.angles(talkers[n].whole.place, apertures).item() for n in guessed}
        track = Track(place, throughout(recording), treble=True)
        if near := [n for n in guessed if apart[n] < _ROUGHLY]:
            guessed.remove(nearest := min(near, key=apart.__getitem__))
            talkers[nearest] = Source((replace(track, treble=False),))
        elif more:
            talkers.append(Source((track,)))
        elif guessed:
            talkers[guessed.pop()] = Source((track,))
    return talkers
