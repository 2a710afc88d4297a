"""Chooses the scene of a recording for `auto`: its tracks, their outputs and their separator."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..options import MAX_SOURCES, Settings
from ..prepare.repaired import RepairedRecording
from ..scene.excerpt import choose_excerpt
from ..scene.movement import stays
from ..scene.places import Places
from ..scene.priors import sources_at_priors
from ..scene.seating import seat, unserved_warnings
from ..scene.tracks import Scene, Source, Track
from .classes import HELD
from .evidence import Evidence
from .instruments import next_source, placed_by_notes, with_treble
from .model import SURE, Features, log_odds
from .scenes import scene_features
from .search import OVERRULING, Found, Limits, search
from .turns import hear, throughout

_NOISY = 0.3  # Denoising needs these log odds, as it harms a clean source.
_ACCOMPANIED = 0.1  # People who take turns stay below this.
_RETURN_SECONDS = 3  # Nobody keeps coming back to a place sooner than this.
_MOST_BY_NOTES = 4  # Among more sources, the notes cannot show another.


@dataclass(frozen=True)
class Reasons:
    """What was proposed, and why one scene won. Odds are logarithms."""

    found: Found
    talkers: list[Source]  # as they were heard, before any was added or left out
    features: Features  # of the scene that they make
    in_turns: float  # that guided separation does better than the blind ensemble
    hidden: list[float]  # of each further source that the notes proposed; the last may be refused

    @property
    def added(self) -> list[float]:
        """The odds of the sources that the notes added."""
        return self.hidden[: self.features["added"]]

    @property
    def one_more(self) -> float:
        return max([self.features["next_odds"], *self.hidden[len(self.added) :]])

    @property
    def one_fewer(self) -> float:
        return -min([self.features["least_odds"], *self.added])


def choose_scene(
    recording: RepairedRecording,
    settings: Settings,
    steering: np.ndarray | None,
    familiar: Places | None = None,
) -> tuple[Scene, Reasons]:
    """`familiar` places are those of sources that a stream has had before, and may have again."""
    priors = None if steering is None else Places.of_steering(steering)
    asked = max(settings.sources or 0, 0 if priors is None else priors.size)
    # To pick out the talkers with priors, those who are not wanted have to be fitted too.
    open_count = not settings.sources or (priors is not None and asked < recording.mics)
    limits = Limits(asked, MAX_SOURCES if open_count else asked, priors or familiar, priors is None)
    excerpt = recording.working(choose_excerpt(recording))
    found = search(Evidence.proposed(excerpt, recording.plan.working_rate, max(asked, 1)), limits)
    evidence, (heard, strays, quiet) = found.evidence, hear(recording, found)
    features = scene_features(recording, found, heard, strays)
    in_turns = float(log_odds("in_turns", features)[0])

    talkers, hidden = list(heard), []
    while (in_turns < 0 or len(heard) == 1) and len(talkers) < MAX_SOURCES:
        place, hints = next_source(evidence, talkers, features)
        hidden.append(float(log_odds("hidden", hints)[0]))
        unmatched = _unmatched(priors, talkers, evidence)
        # One prior may point at nobody, but if there are several, the user knows the scene.
        told = bool(unmatched) and priors is not None and priors.size > 1
        needed = (
            -OVERRULING if told else 0 if open_count and len(talkers) < _MOST_BY_NOTES else SURE
        )
        if len(talkers) >= (settings.sources or 0) and hidden[-1] <= needed:
            break
        talkers.append(Source((Track([*unmatched, place][0], throughout(recording)),)))
    features = {**features, "added": len(talkers) - len(heard)}

    # A lone talker has no turns to go by, unless other sounds are to be kept out of the file.
    guided = in_turns > 0 and not features["added"] and len(talkers) + len(strays) > 1
    musical, unserved = bool(features["most_held"] > HELD), list[Source]()
    if not guided:
        talkers = [_without_flicker(talker, recording.original.rate) for talker in talkers]
        talkers = placed_by_notes(evidence, talkers) if musical else talkers
        if settings.linear:  # One fixed filter serves a source for each microphone.
            if asked > recording.mics:
                raise too_many_sources(settings, recording.mics, asked)
            talkers, unserved = talkers[: recording.mics], talkers[recording.mics :]
        talkers = with_treble(recording, evidence, talkers, open_count)
    scene = Scene(
        "gss" if guided else "ensemble",
        [],
        estimated=not settings.sources,
        strays=strays if guided else [],
        musical=musical,
        quiet=quiet,
        accompanied=bool(musical or features["accompanied"] > _ACCOMPANIED),
        noisy=bool(log_odds("noisy", features)[0] > _NOISY),
        warnings=unserved_warnings(recording, unserved),
    )
    scene = seat(recording, scene, talkers, settings.sources, priors, evidence.paths.apertures)
    return scene, Reasons(found, heard, features, in_turns, hidden)


def too_many_sources(settings: Settings, mics: int, wanted: int) -> InputError:
    culprit = "--linear" if settings.linear else f"--method {settings.method}"
    return InputError(
        f"{culprit} cannot find {wanted} sources with {mics} usable channels; "
        "use --method fastmnmf, or --method auto without --linear"
    )


def _without_flicker(source: Source, rate: int) -> Source:
    """A blind fit needs a row for each track. A source that seems to flicker between places gets
    only one, since such a track is the sum of two sources that sound at once."""
    visits = len(stays(source, rate)) / len(source.tracks)
    steady = visits * _RETURN_SECONDS * rate <= source.whole.duration
    return source if steady else Source((source.whole,))


def _unmatched(priors: Places | None, talkers: list[Source], evidence: Evidence) -> list[Places]:
    """The priors at which there is no track."""
    if priors is None:
        return []
    found = sources_at_priors(priors, talkers, evidence.paths.apertures)
    return [priors.take([n]) for n, track in enumerate(found) if track is None]
