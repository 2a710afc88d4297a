"""A take that its recorder split into several files, read as one."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from ..dsp.spans import overlapping
from .audio import AudioFile


class Parts:
    """Prepared files of one rate and channel count, in turn. It reads like an `AudioFile`."""

    def __init__(self, files: list[AudioFile], gaps: list[int], notices: list[str]) -> None:
        """`gaps` are the frames of silence between files. A negative one trims the earlier."""
        first = files[0]
        self.files, self.name, self.kind = files, first.name, first.kind
        self.rate, self.channels, self.step = first.rate, first.channels, max(f.step for f in files)
        self.timestamp, self.time_reference = first.timestamp, first.time_reference
        self.track_names = first.track_names
        self.order_known = all(file.order_known for file in files)
        self.warnings = named_warnings(files) + notices
        steps = (file.frames + gap for file, gap in zip(files, [*gaps, 0], strict=True))
        *self._starts, self.frames = accumulate(steps, initial=0)

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = np.zeros((self.channels, max(min(stop, self.frames) - start, 0)))
        for file, at in zip(self.files, self._starts, strict=True):
            for low, high in overlapping([(at, at + file.frames)], start, stop):
                samples[:, low - start : high - start] = file.read(low - at, high - at)
        return samples


def named_warnings(files: Sequence[AudioFile | Parts]) -> list[str]:
    """Each names its file, unless it is true of them all."""
    shared = [text for text in files[0].warnings if all(text in f.warnings for f in files)]
    own = [f"{f.name}: {text}" for f in files for text in f.warnings if text not in shared]
    return shared + own
