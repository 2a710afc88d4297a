"""The terms that describe a recording: tracks, the sources that they make up, and scenes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..dsp.spans import Span, joined, total, without
from .places import Places

PAUSE_SECONDS = 0.7  # a turn goes on across a shorter pause

# The separators of `auto`. A published method is its own separator.
Separator = Literal["gss", "ensemble", "close", "published"]


@dataclass(frozen=True)
class Track:
    """One place, and when sound comes from it. Spans are in samples of active time."""

    place: Places
    active: tuple[Span, ...]
    strength: np.ndarray | None = None  # for each 64 ms, its part of the sound's amplitude
    number: int | None = None  # of its class in the scene model
    treble: bool = False  # whether it lies wholly above the working band

    @property
    def duration(self) -> int:
        return total(self.active)


@dataclass(frozen=True)
class Source:
    """One output. It has several tracks if it changes place, and none if it is not located."""

    tracks: tuple[Track, ...] = ()
    label: str | None = None  # its name in the user's turns

    @property
    def main(self) -> Track | None:
        return max(self.tracks, key=lambda track: track.duration, default=None)

    @property
    def active(self) -> tuple[Span, ...]:
        return joined(span for track in self.tracks for span in track.active)

    @cached_property
    def whole(self) -> Track:
        """As if it had stayed at its first track's place, which is its surest."""
        strengths = [track.strength for track in self.tracks if track.strength is not None]
        strength = np.sum(strengths, axis=0) if strengths else None
        return replace(self.tracks[0], active=self.active, strength=strength)

    @property
    def is_placed(self) -> bool:
        """Whether the scene model or a direct path shows where it is."""
        return any(track.number is not None or track.treble for track in self.tracks)

    @property
    def classes(self) -> list[int]:
        return [track.number for track in self.tracks if track.number is not None]


@dataclass(frozen=True)
class Scene:
    separator: Separator
    sources: list[Source]
    estimated: bool = False  # whether the count was chosen rather than given
    strays: list[Track] = field(default_factory=list)  # fitted, and then sent to the residual
    spare: int = 0  # how many a published method fits beyond the sources
    quiet: tuple[Span, ...] = ()  # where only noise sounds
    accompanied: bool = False  # whether a track may go on under another, outside its turns
    musical: bool = False  # whether some source holds notes, by which it can be separated
    noisy: bool = False  # whether a track that sounds by itself is denoised or passed through
    warnings: tuple[str, ...] = ()

    @property
    def tracks(self) -> list[Track]:
        return [track for source in self.sources for track in source.tracks] + self.strays

    @property
    def is_solo(self) -> bool:
        return sum(bool(source.tracks) for source in self.sources) + len(self.strays) == 1


class Stay(NamedTuple):
    """From a source's first sound at one place to its last, before it is heard at another."""

    span: Span
    place: Places


@dataclass(frozen=True)
class Heard:
    """Where and when an output's sound was heard. Arrays have an entry for each microphone."""

    delays: np.ndarray  # working samples behind the first microphone
    levels: np.ndarray  # amplitudes, to any one scale
    active: tuple[Span, ...]
    reference: int = 0  # the microphone whose sound the output has
    label: str | None = None


def times_alone(tracks: list[Track]) -> list[tuple[Span, ...]]:
    """For each track, when no other sounds."""
    everyone = [(span, n) for n, track in enumerate(tracks) for span in track.active]
    return [
        without(track.active, (span for span, owner in everyone if owner != n))
        for n, track in enumerate(tracks)
    ]


def places_of(tracks: list[Track]) -> Places:
    return Places.joined([track.place for track in tracks])
