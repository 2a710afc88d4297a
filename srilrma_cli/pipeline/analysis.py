"""All that is decided about a recording before its first block is fitted."""

from dataclasses import dataclass

import numpy as np

from ..options import Settings
from ..prepare.plan import Plan
from ..prepare.repaired import RepairedRecording
from ..prepare.sync.recorders import Timing
from ..sources.conversation import Conversation
from ..sources.counting import Count
from ..sources.directions import Directions


@dataclass(frozen=True)
class Analysis:
    recording: RepairedRecording
    settings: Settings
    count: Count
    conversation: Conversation | None  # None if the sources all sound throughout
    directions: Directions
    edges: list[tuple[int, int]]  # of the blocks, in active time

    @property
    def plan(self) -> Plan:
        return self.recording.plan

    @property
    def timing(self) -> Timing:
        return self.plan.timing

    @property
    def rate(self) -> int:
        return self.recording.original.rate

    def read(self, first: int, last: int) -> np.ndarray:
        """(mic, sample) of active time, levelled."""
        return self.recording.levelled(self.plan.time_map.locate(first, last))

    def blocks_are_small(self, most_mics: int) -> bool:
        """Whether two at a time keep to about a gigabyte, as that many microphones do at 48 kHz."""
        usual = self.settings.block_s is None and not self.settings.images
        return usual and len(self.plan.rows) * max(self.rate, 48000) <= most_mics * 48000

    @property
    def handovers(self) -> list[int]:
        """For each of the `edges`, where the next block starts."""
        return [*(first for first, _ in self.edges[1:]), self.edges[-1][1]]

    @property
    def references(self) -> list[int]:
        """For each output, the microphone whose sound it has."""
        return self.plan.owners or [0] * self.count.written

    @property
    def output_mics(self) -> list[int]:
        """Of the microphones in use, those at which the sources are wanted, unless they own one."""
        return list(range(len(self.plan.rows) if self.settings.images else 1))

    @property
    def heard_at(self) -> np.ndarray:
        """(source, output): the microphones of the images that blocks hold."""
        if self.settings.images:
            return np.tile(self.output_mics, (self.count.written, 1))
        return np.c_[self.references]

    @property
    def output_channels(self) -> list[int]:
        """The input's channels that the files add up to. The residual has one for each."""
        if self.settings.images:
            return self.plan.selection.channels
        return [self.plan.channels[mic] for mic in dict.fromkeys(self.references)]

    @property
    def warnings(self) -> list[str]:
        doubts = self.conversation.seating.warnings if self.conversation else []
        return [*self.plan.warnings, *self.directions.warnings, *doubts]
