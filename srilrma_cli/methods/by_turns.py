"""What `auto` does where the sources take turns: a full-rank fit that knows who sounds when."""

import numpy as np

from ..dsp.spans import joined
from ..dsp.steering import spread_mics
from ..engine.mixture import Mixture
from ..engine.stages import StageLog
from .segment import Estimate, Segment
from .steps.blending import MASK_WINDOW
from .steps.refitting import imitating_filters
from .steps.turn_fitting import Turns, fit_turns

WINDOW = 1.5  # of --window-ms: long enough to hold the echo; a blend of two windows does no better
ITERATIONS = 0.075  # share of --iterations
MOST_MICS = 6  # more have too many unknowns for a turn's frames
_CONTEXT_SECONDS = 0.5  # on each side of a turn: covers its fades, and shows a filter the others


def by_turns(segment: Segment, turns: Turns, log: StageLog) -> Estimate:
    mics = spread_mics(segment.mics, segment.mics if segment.outputs != [0] else MOST_MICS)
    stft, iterations = segment.stft(WINDOW, len(mics)), segment.settings.share(ITERATIONS)
    signal, known = segment.signal[mics], turns.at_mics(mics)
    images = fit_turns(signal, segment.rate, known, stft, segment.outputs, log, iterations)
    if segment.settings.linear:
        _filter_each_turn(segment, turns, images)
    return Estimate.logged(images, None, log)


def _filter_each_turn(segment: Segment, turns: Turns, images: np.ndarray) -> None:
    """Replaces each turn by the output of the one fixed filter that comes nearest to it."""
    margin, stft = round(_CONTEXT_SECONDS * segment.rate), segment.stft(MASK_WINDOW)
    for image, spans in zip(images, turns.spans, strict=True):
        for start, stop in joined((max(a - margin, 0), b + margin) for a, b in spans):
            if start < min(stop, image.shape[1]):
                mixture = Mixture(segment.signal[:, start:stop], stft)
                filters = imitating_filters(mixture, image[:, start:stop])[0]
                image[:, start:stop] = mixture.filtered(filters)
