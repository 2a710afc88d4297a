"""Sound from times when some recorder was not running, which no fit covers."""

import numpy as np

from ..dsp.spans import Span, overlapping, without
from ..dsp.stft import Stft
from ..engine.mixture import Mixture
from ..methods.steps.refitting import imitating_filters
from .analysis import Analysis
from .blocks import Block


def fill_from_running(
    analysis: Analysis, block: Block, stft: Stft, span: Span, images: np.ndarray
) -> None:
    """Where the reference ran without some others, `images` of `span` get what filters on the
    running microphones can tell of `block`'s sources. One microphone tells them by spectrum."""
    plan, timing = analysis.plan, analysis.timing
    absent = [timing.absent(channel) for channel in plan.channels]
    for broken in overlapping(plan.time_map.broken, *span):
        for start, stop in without([broken], absent[0]):
            running = [n for n, gaps in enumerate(absent) if not overlapping(gaps, start, stop)]
            if block.signal is None or len(running) == len(absent):
                continue
            wanted = block.images.reshape(-1, block.images.shape[2])
            filters = imitating_filters(Mixture(block.signal[running], stft), wanted)[0]
            signal = analysis.recording.levelled([(start, stop)])[running]
            outputs = Mixture(signal, stft).filtered(filters)
            images[..., start - span[0] : stop - span[0]] = outputs.reshape(*images.shape[:2], -1)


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
