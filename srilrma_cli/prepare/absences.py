"""Times when a recorder was not running, or lost its sound. They are no fault of the channel."""

import numpy as np

from ..dsp.spans import Span
from .sync.recorders import Timing

BRIEF_SECONDS = 0.1  # setting a moment aside costs about this much on top, in whole frames


def lasting_absences(timing: Timing, channel: int, rate: int) -> list[Span]:
    """Those that are too long to bridge."""
    return [(a, b) for a, b in timing.absent(channel) if b - a > BRIEF_SECONDS * rate]


def absent_frames(timing: Timing, channels: list[int], rate: int, frame: int) -> np.ndarray:
    """(row, frame of the statistics): where a channel has a lasting absence."""
    flags = np.zeros((len(channels), -(-timing.frames // frame)), bool)
    for row, channel in enumerate(channels):
        for start, stop in lasting_absences(timing, channel, rate):
            flags[row, start // frame : -(-stop // frame)] = True
    return flags
