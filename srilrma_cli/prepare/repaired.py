"""A recording as the fits see it: the channels in use, evened out, at the working rate."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..dsp.recording import Recording
from ..dsp.resampling import resampled
from .plan import Plan

_EXCERPT_SECONDS, _EXCERPT_PIECES = 30, 12  # one block's worth, in pieces that hold a phrase


@dataclass(frozen=True)
class RepairedRecording:
    original: Recording
    patched: Recording  # without its bursts
    plan: Plan

    def levelled(self, spans: Iterable[tuple[int, int]]) -> np.ndarray:
        """(mic, sample) over `spans`, end to end, without offsets or uneven gains."""
        channels, repairs = self.plan.channels, self.plan.repairs
        return np.hstack([repairs.levelled(self.patched.read(*s)[channels], s[0]) for s in spans])

    def at_working_rate(self, signal: np.ndarray) -> np.ndarray:
        return resampled(signal, self.original.rate, self.plan.working_rate)

    def excerpt(self) -> np.ndarray:
        """Pieces from all over the recording, so that those who take turns are all in it."""
        time_map, wanted = self.plan.time_map, _EXCERPT_SECONDS * self.original.rate
        pieces = 1 if time_map.length <= wanted else _EXCERPT_PIECES
        length = min(time_map.length, wanted // pieces)
        starts = np.linspace(0, time_map.length - length, pieces).astype(int).tolist()
        spans = [span for start in starts for span in time_map.locate(start, start + length)]
        return self.at_working_rate(self.plan.repairs.aligned(self.levelled(spans)))
