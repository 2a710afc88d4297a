"""Microphones that share no sound each hold a source already: W = I, and nothing is fitted."""

from collections.abc import Iterator

import numpy as np

from ..dsp.recording import stretches
from ..sources.source import Source
from .analysis import Analysis
from .blocks import Block

_PIECE_SECONDS = 10


def isolated_sources(analysis: Analysis) -> list[Source]:
    own, whole = np.eye(len(analysis.plan.rows)), tuple(analysis.plan.time_map.spans)
    return [Source(0 * own[mic], own[mic], whole, mic) for mic in analysis.references]


def copied_blocks(analysis: Analysis) -> Iterator[Block]:
    time_map, own = analysis.plan.time_map, np.eye(len(analysis.plan.rows), dtype=np.float32)
    for first, last in stretches(0, time_map.length, _PIECE_SECONDS * analysis.rate):
        signal = analysis.recording.levelled(time_map.locate(first, last))
        yield Block(first, last, signal, own[..., None] * signal, [], {}, {})
