"""Sound from times when some microphone was out, which no fit covers."""

from itertools import pairwise

import numpy as np

from ..dsp.spans import Span, overlapping, without
from ..dsp.stft import Stft
from ..engine.mixture import Mixture
from ..separators.steps.refitting import imitating_filters
from .analysis import Analysis
from .blocks import Block

_LIKENESS = 100  # of a cosine: the few most alike frames decide
_HEDGE = 0.5  # the share of a mask that goes by average spectra, for a sound that is new


def fill_from_running(
    analysis: Analysis, block: Block, stft: Stft, span: Span, images: np.ndarray
) -> None:
    """Where some microphones were out, writes into `images` of `span` what the others can tell of
    `block`'s sources. Time that the reference's recorder missed is left to the residual."""
    plan = analysis.plan
    broken = overlapping(plan.time_map.broken, *span)
    edges = {edge for gaps in plan.out for gap in overlapping(gaps, *span) for edge in gap}
    pieces = [
        piece
        for first, last in without(broken, analysis.timing.absent(plan.channels[0]))
        for piece in pairwise(sorted({first, last, *(e for e in edges if first < e < last)}))
    ]
    for start, stop in pieces:
        running = [n for n, gaps in enumerate(plan.out) if not overlapping(gaps, start, stop)]
        if len(running) in (0, len(plan.out)):
            continue
        signal = analysis.recording.levelled([(start, stop)])[running]
        where = images[..., start - span[0] : stop - span[0]]
        if len(running) == 1:
            where[:, 0] = _by_example(signal, block.images[:, 0], stft)
        else:
            wanted = block.images.reshape(-1, block.images.shape[2])
            filters = imitating_filters(Mixture(block.signal[running], stft), wanted)[0]
            where[:] = Mixture(signal, stft).filtered(filters).reshape(where.shape)


def _by_example(signal: np.ndarray, sources: np.ndarray, stft: Stft) -> np.ndarray:
    """One microphone: each frame is shared out as the separated frames most like it were."""
    known, heard = stft.analyse(sources), stft.analyse(signal)
    shapes = [np.sqrt(np.abs(spectra.sum(axis=0))) for spectra in (known, heard)]
    old, new = (shape / (np.linalg.norm(shape, axis=1, keepdims=True) + 1e-20) for shape in shapes)
    likeness, power = new @ old.T, np.abs(known) ** 2 + np.float32(1e-12)
    weights = np.exp(_LIKENESS * (likeness - likeness.max(axis=1, keepdims=True)).clip(-0.2))
    alike, usual = weights / power.sum(axis=(0, 2)) @ power, power.sum(axis=1, keepdims=True)
    masks = (1 - _HEDGE) * alike / alike.sum(axis=0) + _HEDGE * usual / usual.sum(axis=0)
    return stft.synthesise(masks * heard, signal.shape[1])


def with_stand_in(analysis: Analysis, recorded: np.ndarray, start: int) -> np.ndarray:
    """`recorded` (channel, sample), in which the next running microphone stands in for the
    reference before and after its own recording. The residual then keeps that sound."""
    plan, covered = analysis.plan, analysis.timing.covered
    reference, gains = plan.channels[0], plan.repairs.gains
    missing = without([(start, start + recorded.shape[1])], [covered[reference]])
    for channel, gain in zip(plan.channels, gains / gains[0], strict=True):
        for low, high in overlapping(missing, *covered[channel]):
            where = slice(low - start, high - start)
            recorded[reference, where] = recorded[channel, where] * min(abs(gain), 1)
        missing = without(missing, [covered[channel]])
    return recorded
