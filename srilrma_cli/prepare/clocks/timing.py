"""What was learnt about the recorders, in the terms of the outputs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ...dsp.spans import Span, without


class Loss(NamedTuple):
    at_s: float
    seconds: float


@dataclass(frozen=True)
class Recorder:
    """Channels of one file that share a clock. They count from 1, through all the files."""

    file: str | None  # None unless files were merged
    channels: list[int]
    offset_s: float  # how long after the first recorder it started
    ppm: float  # how fast it ran against the first, on average
    lost: list[Loss]
    aligned: bool  # False if it shares no sound with another recorder, so that nothing was measured


@dataclass(frozen=True)
class Timing:
    """Samples are the outputs'. Lists by channel have every channel of the input."""

    frames: int
    covered: list[Span]  # by channel: when its recorder ran
    origin: int = 0  # where the first file's first sample lies
    recorders: list[Recorder] = field(default_factory=list)  # empty if all is on one clock
    holes: dict[int, list[Span]] = field(default_factory=dict)  # by channel: what it lost
    files: list[str] = field(default_factory=list)  # by channel, if files were merged

    def absent(self, channel: int) -> tuple[Span, ...]:
        """When it has no sound to give, and reads as zeros."""
        present = without([self.covered[channel]], self.holes.get(channel, []))
        return without([(0, self.frames)], present)

    def name(self, channel: int) -> str:
        return f"channel {channel + 1}" + (f" ({self.files[channel]})" if self.files else "")

    def unaligned(self, channel: int) -> bool:
        return any(channel + 1 in each.channels and not each.aligned for each in self.recorders)
