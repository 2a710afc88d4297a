"""Times when a recorder was not running, or lost its sound. They are no fault of the channel."""

import numpy as np

from .clocks.timing import Timing

BRIEF_SECONDS = 0.1  # setting a moment aside costs about this much on top, in whole frames


def absent_frames(timing: Timing, channels: list[int], rate: int, frame: int) -> np.ndarray:
    """(row, frame of the statistics): where a channel is missing for too long to bridge."""
    flags = np.zeros((len(channels), -(-timing.frames // frame)), bool)
    for row, channel in enumerate(channels):
        for start, stop in timing.absent(channel):
            if stop - start > BRIEF_SECONDS * rate:
                flags[row, start // frame : -(-stop // frame)] = True
    return flags
