"""What the scene model and the turns show about a whole scene."""

import numpy as np

from ..dsp.spans import Span, joined, sampled, total
from ..dsp.steering import spread_mics
from ..prepare.repaired import RepairedRecording
from ..scene.accompaniment import accompanied_share
from ..scene.tracks import Source, Track, places_of, times_alone
from .classes import excerpt_features
from .evidence import LEAST_SHARE
from .model import Features
from .search import Found

_AMPLE_SECONDS = 5  # alone: more teaches a separator little more about a talker
_TURN_SECONDS = 0.7  # A source that is alone for less may only be the loudest for a moment.
_CLIP_SECONDS = 20  # Beyond this length, more sound helps the separators alike.
_CHANCE_SECONDS = 40  # a longer track's time alone is scaled down to this length
_SPILL = 0.05  # the trial gives a frame to its loudest source, so less says nothing of the others
_FAINT_STRAYS = 0.01  # of the sources' energy
_SAMPLE_SECONDS, _MICS = 10, 4
_ACCOMPANIED_SHARES = 0.2, 0.35  # as between people who take turns, and as between none of them


def scene_features(
    recording: RepairedRecording, found: Found, sources: list[Source], strays: list[Track]
) -> Features:
    """Of the scene that these sources make. Each has a class."""
    evidence, rate, tracks = found.evidence, recording.original.rate, [s.whole for s in sources]
    classes, mains = [n for s in sources for n in s.classes], [s.classes[0] for s in sources]
    lone_spans = times_alone(tracks)
    alone = np.array(list(map(total, lone_spans))) / rate
    anyone = total(joined(span for track in tracks for span in track.active)) / rate + 1e-3
    places, owned = (
        places_of(tracks),
        [path for n in classes for path in evidence.model.owned_paths[n]],
    )
    angles = places.angles(places, evidence.paths.apertures) + np.eye(len(tracks))
    # Over minutes, sources that sound at once are alone for some seconds by chance.
    lengths = np.array([track.duration for track in tracks]) / rate
    lasting = (
        np.array(
            [total(s for s in own if s[1] - s[0] > _TURN_SECONDS * rate) for own in lone_spans]
        )
        / rate
    )
    ample = np.log1p((lasting / np.maximum(lengths / _CHANCE_SECONDS, 1)).clip(max=_AMPLE_SECONDS))
    # Sources that sound at once leave frames that fit no place, so among several of them only
    # strays with a class of their own count.
    strays = [track for track in strays if track.number is not None or len(tracks) == 1]
    energies = evidence.of_classes("energy", classes)
    least = "gliding", "match", "peak", "loudness", "low_share", "share", "decisiveness"
    return {
        **excerpt_features(evidence.model),
        "tracks": np.log(len(tracks)),
        "lone": len(tracks) == 1,
        "moves": np.log(len(classes) - len(sources) + 1),
        "strays": np.log1p(_energy(strays) / (_energy(tracks) + 1e-20) / _FAINT_STRAYS),
        "next_link": found.links.max(),
        "mics": np.log(recording.mics),
        "crowded": len(tracks) > recording.mics,
        "length": np.log(anyone + 1),
        "clip_length": np.log(min(anyone, _CLIP_SECONDS) + 1),
        "sounding": anyone * rate / recording.plan.time_map.length,
        "overlap": 1 - alone.sum() / anyone,
        "contested": np.log(max(_contested(tracks), _SPILL) + 0.02),
        "accompanied": _accompanied(recording, lone_spans),
        "least_alone": ample.min(),
        "second_alone": np.sort(np.r_[0, ample])[-2],
        "least_angle": np.log(angles.min() + 0.02),
        "least_odds": found.odds.min(),
        "next_odds": -found.closest,
        "left_over": np.log(np.delete(evidence.paths.shares, owned).sum() + LEAST_SHARE),
        **{f"least_{name}": evidence.of_classes(name, mains).min() for name in least},
        "most_held": evidence.of_classes("held", mains).max(),
        "unowned": np.log(max(1 - np.exp(energies).sum(), 0) + 0.01),
        "floor": evidence.floor.level_db,
        "unsettled": evidence.floor.unsettled_db,
        "ripple": np.log(evidence.floor.ripple_db + 0.1),
    }


def _energy(tracks: list[Track]) -> float:
    return sum(float(t.strength @ t.strength) for t in tracks if t.strength is not None)


def _contested(tracks: list[Track]) -> float:
    """The share of the sound that is not the strongest track's in its frame."""
    strengths = np.array([track.strength for track in tracks if track.strength is not None])
    return 1 - strengths.max(axis=0).sum() / strengths.sum() if strengths.any() else 0.0


def _accompanied(recording: RepairedRecording, alone: list[tuple[Span, ...]]) -> float:
    """Asked only of two sources that are each alone for a second. Otherwise it is zero."""
    rate = recording.original.rate
    if len(alone) != 2 or min(map(total, alone)) < rate:
        return 0.0
    mics = spread_mics(recording.mics, _MICS)
    lone = [recording.working(sampled(spans, _SAMPLE_SECONDS * rate))[mics] for spans in alone]
    share = accompanied_share(lone, recording.plan.working_rate)
    return float(np.clip(share, *_ACCOMPANIED_SHARES) - _ACCOMPANIED_SHARES[0])
