"""Microphones that share no sound each hold a source already: W = I, and nothing is fitted."""

from collections.abc import Iterator

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import bridged
from ..sources.sounding import sounding_spans
from ..sources.source import PAUSE_SECONDS, Source
from .analysis import Analysis
from .blocks import Block

_PIECE_SECONDS = 30  # long enough to hold some speech, beside which the rest is quiet


def isolated_sources(analysis: Analysis) -> list[Source]:
    own, gap = np.eye(len(analysis.plan.rows)), round(PAUSE_SECONDS * analysis.rate)
    heard = [
        sounding_spans(block.images.sum(axis=1), analysis.rate, block.first, block.handover)
        for block in copied_blocks(analysis)
    ]
    return [
        Source(0 * own[mic], own[mic], bridged((s for each in heard for s in each[mic]), gap), mic)
        for mic in analysis.references
    ]


def copied_blocks(analysis: Analysis) -> Iterator[Block]:
    time_map, own = analysis.plan.time_map, np.eye(len(analysis.plan.rows), dtype=np.float32)
    for first, last in stretches(0, time_map.length, _PIECE_SECONDS * analysis.rate):
        signal = analysis.recording.levelled(time_map.locate(first, last))
        yield Block(first, last, signal, own[..., None] * signal, [], {}, {})
