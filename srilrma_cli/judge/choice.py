"""Chooses the scene of a recording for `auto`: its tracks, their outputs and their separator.

Flags only narrow the choice. --sources and priors make the judge accept paths that it doubts.
"""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..options import MAX_SOURCES, Settings
from ..prepare.repaired import RepairedRecording
from ..scene.movement import stays
from ..scene.places import Places
from ..scene.priors import sources_at_priors
from ..scene.seating import seat, unserved_warnings
from ..scene.tracks import Scene, Source, Track
from .count import BELIEVED, PLAUSIBLE, count_sources, paths_at
from .evidence import SURE, Evidence, gather_evidence
from .instruments import next_source, placed_by_notes, with_treble
from .model import Features, log_odds
from .paths import HELD
from .turns import hear, throughout

_NOISY = 0.3  # log odds that are enough for denoising, which harms a clean source
_ACCOMPANIED = 0.1  # people who take turns stay below this
# Log odds that guided separation needs. They are above zero, since wrong turns lose more than a
# blind fit does. They are higher with little lone speech to learn from: in a clip of plain sources,
# or where only one source is alone for a second.
_GUIDED, _GUIDED_BY_LITTLE, _CLIP_SECONDS = 0.5, 2.0, 30
_FEW_STRAYS = 1.0  # as a feature: about 2% of the sources' energy
_PERHAPS = -0.7  # log odds that a stray is a talker, which are worth a warning
_RETURN_SECONDS = 3  # nobody keeps coming back to a place sooner than this
_MOST_BY_NOTES = 4  # among more sources, the notes cannot show another
_CLEAR = 2.5  # log odds for taking turns, past which no search of the notes is worth its time


@dataclass(frozen=True)
class Reasons:
    """What was proposed, and why one scene won. Odds are logarithms."""

    evidence: Evidence
    features: Features  # of the scene that the believed paths make
    in_turns: float  # that guided separation does better than the blind ensemble
    hidden: float  # that there is yet another source, without a clear direct path
    hidden_features: Features | None  # None if that was not asked
    least_added: float  # the lowest such odds of a source that was then added


def choose_scene(
    recording: RepairedRecording,
    settings: Settings,
    steering: np.ndarray | None,
    familiar: Places | None = None,
) -> tuple[Scene, Reasons]:
    """`familiar` places are those of sources that a stream has had before, and may have again."""
    priors = None if steering is None else Places.of_steering(steering)
    asked = max(settings.sources or 0, 0 if priors is None else priors.size)
    evidence = gather_evidence(recording, asked)
    # To pick out the talkers with priors, those who are not wanted have to be fitted too.
    open_count = not settings.sources or (priors is not None and asked < recording.mics)
    expected = familiar if priors is None else priors
    pinned = [] if expected is None else paths_at(evidence, expected, loose=priors is not None)
    believed = count_sources(evidence, asked, pinned, open_count)
    talkers, strays, activity, features = hear(recording, evidence, believed)
    in_turns = float(log_odds("in_turns", features)[0])

    plain = features["strays"] < _FEW_STRAYS and not features["crowded"]
    clip = plain and features["length"] < np.log1p(_CLIP_SECONDS)
    little = clip or (len(talkers) > 1 and features["second_alone"] < np.log1p(1))
    by_turns = in_turns > (_GUIDED_BY_LITTLE if little else _GUIDED)

    hidden, hints, found, least_added = -SURE, None, len(talkers), SURE
    while (in_turns < _CLEAR or found == 1) and len(talkers) < MAX_SOURCES:
        place, hints = next_source(evidence, talkers, features)
        hidden, unmatched = (
            float(log_odds("hidden", hints)[0]),
            _unmatched(priors, talkers, evidence),
        )
        short = len(talkers) < (settings.sources or 0)
        # A lone prior may well point at nobody, but beside a prior that holds, another seldom does.
        told = short or (bool(unmatched) and priors is not None and priors.size > 1)
        insisted = short and (not by_turns or found == 1)
        # To split a lone source does harm, whereas a missed part spoils an ensemble anyway.
        likely = hidden > (BELIEVED if len(talkers) == 1 else 0)
        unasked = open_count and likely and len(talkers) < _MOST_BY_NOTES
        if not (insisted or unasked or (told and hidden > PLAUSIBLE)):
            break
        least_added = min(least_added, hidden)
        talkers.append(
            Source((Track(unmatched[0] if unmatched else place, throughout(recording)),))
        )
    features = {**features, "added": len(talkers) - found}

    # A lone talker has no turns to go by, unless other sounds are to be kept out of the file.
    guided = by_turns and len(talkers) == found and len(talkers) + len(strays) > 1
    if not guided:
        talkers = [_surest_tracks(evidence, talker, recording.original.rate) for talker in talkers]
    if (musical := bool(features["most_held"] > HELD)) and not guided:
        talkers = placed_by_notes(evidence, talkers)
    unserved: list[Source] = []
    if settings.linear and not guided:  # one fixed filter serves a source for each microphone
        if asked > recording.mics:
            raise too_many_sources(settings, recording.mics, asked)
        talkers, unserved = talkers[: recording.mics], talkers[recording.mics :]
    if not guided and (open_count or len(talkers) > found):
        talkers = with_treble(recording, evidence, talkers, found, open_count)
    scene = Scene(
        "gss" if guided else "ensemble",
        [],
        estimated=not settings.sources,
        strays=strays if guided else [],
        musical=musical,
        quiet=activity.quiet,
        accompanied=bool(musical or features["accompanied"] > _ACCOMPANIED),
        noisy=bool(log_odds("noisy", features)[0] > _NOISY),
        warnings=unserved_warnings(recording, unserved),
    )
    scene = seat(
        recording,
        scene,
        talkers,
        settings.sources,
        priors,
        evidence.paths.apertures,
        activity.unplaced,
        [
            track
            for track in strays
            if track.path is not None and evidence.odds[track.path] > _PERHAPS
        ],
    )
    return scene, Reasons(evidence, features, in_turns, hidden, hints, least_added)


def too_many_sources(settings: Settings, mics: int, wanted: int) -> InputError:
    culprit = "--linear" if settings.linear else f"--method {settings.method}"
    return InputError(
        f"{culprit} cannot find {wanted} sources with {mics} usable channels; "
        "use --method fastmnmf, or --method auto without --linear"
    )


def _surest_tracks(evidence: Evidence, source: Source, rate: int) -> Source:
    """A blind fit needs a row for each track, so it gets none for a faint one. Nor does a source
    flicker between places: such a track is the sum of two sources that sound at once."""
    first, *others = source.tracks
    sure = Source((first, *(t for t in others if evidence.odds[t.path] > BELIEVED)))
    visits = len(stays(sure, rate)) / len(sure.tracks)
    return sure if visits * _RETURN_SECONDS * rate <= sure.whole.duration else Source((first,))


def _unmatched(priors: Places | None, talkers: list[Source], evidence: Evidence) -> list[Places]:
    """The priors at which there is no track."""
    if priors is None:
        return []
    found = sources_at_priors(priors, talkers, evidence.paths.apertures)
    return [priors.take([n]) for n, track in enumerate(found) if track is None]
