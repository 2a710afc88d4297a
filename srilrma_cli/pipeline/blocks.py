"""Cuts a recording into blocks, fits each, and puts its sources in their outputs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..dsp.stft import Stft
from ..engine.stages import StageLog, Stages
from ..errors import InputError
from ..methods import RECIPES
from ..methods.segment import Segment
from ..methods.steps.blending import MASK_WINDOW
from ..methods.steps.turn_fitting import Turns
from ..sources.echoes import describe_sources
from ..sources.matching import output_order
from ..sources.placing import Places
from ..sources.sounding import sounding_spans
from ..sources.source import Source, relative_levels, transfers
from ..sources.tracking import Tracker, overlap_correlation
from .analysis import Analysis
from .block_sizes import OVERLAP_SECONDS
from .treble import treble_filters, with_treble

Progress = Callable[[float], object]  # called with the share of the work just done


@dataclass(frozen=True)
class Block:
    """Signals are levelled and at the recording's rate."""

    first: int  # where it starts in active time
    handover: int  # where the next block starts; from there on the two are cross-faded
    signal: np.ndarray | None  # (mic, sample); None if the sources are silent in the pauses
    images: np.ndarray  # (source, output mic, sample)
    sources: list[Source]
    stages: Stages
    delay_history: dict[int, np.ndarray]
    filters: np.ndarray | None = None  # (bin, source, mic), with --save-filters


def tracked_blocks(analysis: Analysis, tracker: Tracker, progress: Progress) -> Iterator[Block]:
    """Each block in turn, with its sources in the order of the outputs."""
    waiting = [(*edge, True) for edge in reversed(analysis.edges)]
    half_overlap, tail = OVERLAP_SECONDS * analysis.rate // 2, None
    while waiting:
        first, last, whole = waiting.pop()
        step = whole / len(analysis.edges) / analysis.settings.iterations
        log = StageLog(partial(progress, step))
        block = fit_block(analysis, first, analysis.read(first, last), log)
        if whole and analysis.settings.block_s is None and tracker.someone_moved(block.sources):
            # Both of the mover's seats are in this block, and may have crowded someone out.
            middle = (first + last) // 2
            waiting += [(middle - half_overlap, last, False), (first, middle + half_overlap, False)]
            continue
        block = _in_output_order(block, tracker, tail, fold_echoes=len(analysis.edges) > 1)
        block = replace(block, handover=waiting[-1][0] if waiting else last)
        tail = block.images[:, 0, block.handover - first :]
        yield block


def fit_block(
    analysis: Analysis,
    first: int,
    levelled: np.ndarray,
    log: StageLog,
    turns: Turns | None = None,
) -> Block:
    """With `turns`, the block has their sources, in their order."""
    plan, settings, count = analysis.plan, analysis.settings, analysis.count
    signal, last = plan.repairs.aligned(levelled), first + levelled.shape[1]
    segment = Segment(
        signal=analysis.recording.at_working_rate(signal),
        rate=plan.working_rate,
        settings=settings,
        sources=len(turns.spans) if turns else count.fitted,
        outputs=analysis.output_mics,
        directions=analysis.directions,
        turns=turns,
    )
    estimate = RECIPES[settings.method](segment, np.random.default_rng([settings.seed, first]), log)
    images, delays = estimate.images, estimate.delays
    kept, sources = list(range(len(images))), []
    if delays is not None:
        stft = segment.stft(MASK_WINDOW)
        if count.fitted > count.written:
            levels = relative_levels(transfers(segment.signal, images[:, 0], stft))
            order = output_order(Places(delays, levels), analysis.directions.steering)
            kept = order[: count.written]
        separated = images[kept, 0]
        active = sounding_spans(separated, segment.rate, first, last)
        sources = describe_sources(segment.signal, separated, delays[:, kept], active, stft)

    if plan.working_rate != analysis.rate:
        images = with_treble(segment, estimate, signal, analysis.rate)
    history = {done: heard[:, kept] for done, heard in estimate.delay_history.items()}
    aligned = refuse_divergence(images[kept])
    images = plan.repairs.unaligned(aligned, analysis.heard_at[[0] * len(kept)])
    block = Block(first, last, levelled, images, sources, estimate.stages, history)
    if settings.save_filters and estimate.filters is not None:
        stft = Stft.from_ms(analysis.rate, *settings.analysis)
        return replace(
            block, filters=treble_filters(estimate.filters[:, kept], signal, aligned[:, 0], stft)
        )
    return block


def refuse_divergence(images: np.ndarray) -> np.ndarray:
    if not np.isfinite(images).all():
        raise InputError("the optimisation diverged; try another --seed or --method")
    return images


def _in_output_order(
    block: Block, tracker: Tracker, tail: np.ndarray | None, fold_echoes: bool
) -> Block:
    overlap = None if tail is None else overlap_correlation(tail, block.images[:, 0])
    order, real = tracker.assign(block.sources, overlap)
    by_source = [] if block.filters is None else [block.filters.swapaxes(0, 1)]
    if fold_echoes:  # a silent talker's output must not carry another's echo
        for source, is_real in zip(order, real, strict=True):
            owner = block.sources[source].echo_of
            if owner is not None and not is_real:
                for parts in block.images, *by_source:
                    parts[owner] += parts[source]
                    parts[source] = 0
    return replace(
        block,
        images=block.images[order],
        filters=None if block.filters is None else block.filters[:, order],
        sources=[block.sources[source] for source in order],
        delay_history={done: delays[:, order] for done, delays in block.delay_history.items()},
    )
