"""All that is decided about a recording before its first block is fitted."""

from dataclasses import dataclass

import numpy as np

from ..options import Settings
from ..prepare.clocks.timing import Timing
from ..prepare.plan import Plan
from ..prepare.repaired import RepairedRecording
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
