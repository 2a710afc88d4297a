"""All that is decided about a recording before its first block is fitted."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..dsp.spans import Span
from ..judge.choice import Reasons
from ..options import Settings
from ..prepare.plan import Plan
from ..prepare.repaired import RepairedRecording
from ..prepare.sync.recorders import Timing
from ..scene.priors import Directions
from ..scene.tracks import Scene, times_alone
from .numbering import name_warnings, output_numbers


@dataclass(frozen=True)
class Analysis:
    recording: RepairedRecording
    settings: Settings
    scene: Scene
    reasons: Reasons | None  # None unless the judge chose the scene
    directions: Directions
    edges: list[tuple[int, int]]  # of the blocks, in active time
    notices: list[str] = field(default_factory=list)

    @property
    def plan(self) -> Plan:
        return self.recording.plan

    @property
    def timing(self) -> Timing:
        return self.plan.timing

    @property
    def rate(self) -> int:
        return self.recording.original.rate

    @property
    def output_rate(self) -> int:
        return self.settings.output_rate or self.rate

    @property
    def output_frames(self) -> int:
        return round(self.timing.frames * self.output_rate / self.rate)

    def read(self, first: int, last: int) -> np.ndarray:
        """(mic, sample) of active time, levelled."""
        return self.recording.levelled(self.plan.time_map.locate(first, last))

    @property
    def recipe(self) -> str:
        return self.scene.separator if self.settings.method == "auto" else self.settings.method

    @cached_property
    def alone(self) -> list[tuple[Span, ...]]:
        """For each of the scene's tracks, when no other sounds."""
        return times_alone(self.scene.tracks)

    @cached_property
    def track_owners(self) -> np.ndarray:
        """(source, track): 1 where the track is that source's. A stray is nobody's."""
        counts = [len(source.tracks) for source in self.scene.sources]
        owned = np.repeat(np.eye(len(counts), dtype=np.float32), counts, axis=1)
        return np.pad(owned, ((0, 0), (0, len(self.scene.strays))))

    @property
    def blocks_are_small(self) -> bool:
        """Whether two at a time keep to about a gigabyte, as so many microphones do at 48 kHz."""
        most_mics = {"gss": 8, "close": 4, "ensemble": 2, "published": 0}[self.scene.separator]
        usual = self.settings.block_s is None and not self.settings.images
        return usual and len(self.plan.rows) * max(self.rate, 48000) <= most_mics * 48000

    @property
    def handovers(self) -> list[int]:
        """For each of the `edges`, where the next block starts."""
        return [*(first for first, _ in self.edges[1:]), self.edges[-1][1]]

    @property
    def references(self) -> list[int]:
        """For each output, the microphone whose sound it has."""
        return self.plan.owners or [0] * len(self.scene.sources)

    @property
    def output_mics(self) -> list[int]:
        """Of the microphones in use, those at which the sources are wanted, unless they own one."""
        return list(range(len(self.plan.rows) if self.settings.images else 1))

    @property
    def heard_at(self) -> np.ndarray:
        """(source, output): the microphones of the images that blocks hold."""
        if self.settings.images:
            return np.tile(self.output_mics, (len(self.scene.sources), 1))
        return np.c_[self.references]

    def at_references(self, images: np.ndarray) -> np.ndarray:
        """(source, sample): each of the images (source, output mic, sample) at its reference."""
        return images[range(len(images)), self.references if self.settings.images else 0]

    @property
    def output_channels(self) -> list[int]:
        """The input's channels that the files add up to. The residual has one for each."""
        if self.settings.images:
            return self.plan.selection.channels
        return [self.plan.channels[mic] for mic in dict.fromkeys(self.references)]

    @property
    def numbers(self) -> list[int]:
        return output_numbers(self.plan, self.settings, self.scene)

    @property
    def warnings(self) -> list[str]:
        return [
            *self.notices,
            *self.plan.warnings,
            *self.directions.warnings,
            *self.scene.warnings,
            *name_warnings(self.plan, self.settings, self.scene),
        ]
