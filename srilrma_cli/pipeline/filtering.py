"""With --save-filters, the outputs are what the saved filters give, so that the two agree."""

from collections.abc import Iterable

import numpy as np

from ..dsp.filter_bank import FilterBank
from ..dsp.spans import overlapping
from ..dsp.stft import Stft
from ..engine.stages import Stages
from ..errors import InputError
from .analysis import Analysis
from .blocks import Block
from .render import Renderer

_OFFSET_BINS = 3  # over which a window spreads a DC offset, which is no source's


def check_filters_exist(analysis: Analysis) -> None:
    if analysis.plan.owners:
        raise InputError("its channels share no sound, so it has no filters; drop --save-filters")
    if any(recorder.aligned for recorder in analysis.timing.recorders):
        raise InputError(
            "its channels drift, or lag by over 20 ms, which saved filters do not cover; "
            "drop --save-filters"
        )


def render_by_filters(
    analysis: Analysis, blocks: Iterable[Block], renderer: Renderer
) -> FilterBank:
    """The filters are for the microphones as recorded. A pause goes with the block before it."""
    plan, frames = analysis.plan, analysis.timing.frames
    filters, spans, faintest = [], [], []
    stages: Stages = {}
    for block in blocks:
        assert block.filters is not None
        filters.append((block.filters * plan.repairs.gains).astype(np.complex64))
        first, *_, last = np.ravel(
            list(plan.time_map.locate(block.first, block.first + block.images.shape[2]))
        )
        spans.append([first, last])
        faintest.append(np.mean(block.images[:, 0] ** 2, axis=1).min())
        stages |= renderer.note(block)
    spans[0][0], spans[-1][1] = 0, frames
    stft = Stft.from_ms(analysis.rate, *analysis.settings.analysis)
    best = int(np.argmax(faintest))
    bank = FilterBank(np.stack(filters), np.array(spans), plan.repairs.lags, stft, best)
    if plan.repairs.offsets.any():
        bank.filters[:, :_OFFSET_BINS] = 0

    def read(start: int, stop: int) -> np.ndarray:
        signal = analysis.recording.levelled([(start, stop)]) / plan.repairs.gains[:, None]
        for low, high in overlapping(plan.time_map.broken, start, stop):
            signal[:, low - start : high - start] = 0
        return signal

    for piece in bank.outputs(read):
        renderer.emit(piece[:, None], stages)
        stages = {}
    return bank
