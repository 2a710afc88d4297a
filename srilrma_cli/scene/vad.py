"""What levels alone show: when a separated source sounds, and where a recording is quietest."""

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span, bridged, runs, sampled
from ..prepare.repaired import RepairedRecording
from .tracks import PAUSE_SECONDS

TICK_SECONDS = 0.032  # of the outputs' power
_SEARCHED_SECONDS, _PIECE_SECONDS = 30, 0.128  # So much is searched for a pause, in such pieces.
# The thresholds below are ratios of an output's power in one tick.
_SOFTEST = 10 ** (-25 / 10)  # sound this far below its loud ticks is only reverberation
_ABOVE_FLOOR = 10 ** (8 / 10)  # it must also be this far above the noise floor
# A band has no pause in which to measure that floor, so sound this near the mean power of the
# loudest source always counts.
_ALWAYS_HEARD = 10 ** (-10 / 10)
_SHORTEST_TICKS = 3


def quietest(
    recording: RepairedRecording, among: tuple[Span, ...], share: float
) -> tuple[Span, ...]:
    """About that share of a sample of the spans."""
    rate = recording.original.rate
    spans, size = sampled(among, _SEARCHED_SECONDS * rate), round(_PIECE_SECONDS * rate)
    pieces = [piece for span in spans for piece in stretches(*span, size)]
    powers = [np.mean(recording.working([piece])[0] ** 2) or np.inf for piece in pieces]
    return bridged((pieces[n] for n in np.argsort(powers)[: 1 + int(share * len(pieces))]), 0)


def output_turns(
    power: np.ndarray, floor: float, loudest: np.ndarray, clear: np.ndarray
) -> tuple[Span, ...]:
    """The ticks in which a separated source sounds, from its `power` in each.

    `floor` is the power of the noise that it holds, and `loudest` that of the loudest source.
    Each turn must have some ticks that are `clear`: more than what leaks from the others.
    """
    if not power.any():
        return ()
    loud = np.sum(power**2) / np.sum(power)
    least = max(_SOFTEST * loud, min(_ABOVE_FLOOR * floor, _ALWAYS_HEARD * loudest.mean()))
    ticks = [(a, b) for a, b in runs(power > least) if clear[a:b].sum() >= _SHORTEST_TICKS]
    return bridged(ticks, round(PAUSE_SECONDS / TICK_SECONDS))
