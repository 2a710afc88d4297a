"""The blocks of a recording in which each source has its own microphone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from ..dsp.spans import overlapping, padding
from ..dsp.threads import in_turn
from ..engine.stages import StageLog
from ..methods import RECIPES
from ..methods.segment import Segment
from ..prepare.absences import lasting_absences
from ..sources.owned import OwnedSources, owners_order
from .analysis import Analysis
from .blocks import Block, Progress, refuse_divergence
from .treble import with_own_treble

_SHORTEST_SECONDS = 0.5  # four windows: less is left as it is


def own_blocks(analysis: Analysis, heard: OwnedSources, progress: Progress) -> Iterator[Block]:
    """`heard` is shown each, to learn where and when the sources sound."""
    jobs = (
        partial(_own_block, analysis, first, handover, analysis.read(first, last), progress)
        for (first, last), handover in zip(analysis.edges, analysis.handovers, strict=True)
    )
    at_own = np.argmax(analysis.heard_at == np.c_[analysis.plan.owners], axis=1)
    for block in in_turn(jobs, analysis.blocks_are_small(most_mics=4)):
        assert block.signal is not None
        new = slice(block.handover - block.first)
        heard.add(block.signal[:, new], block.images[range(len(at_own)), at_own, new])
        progress(1 / len(analysis.edges))
        yield block


def _own_block(
    analysis: Analysis, first: int, handover: int, levelled: np.ndarray, progress: Progress
) -> Block:
    plan, heard_at = analysis.plan, analysis.heard_at
    signal, log = plan.repairs.aligned(levelled), StageLog(partial(progress, 0))
    # A track is left as it is unless it shares sound with another's that is running.
    images = signal[heard_at] * (heard_at == np.c_[plan.owners])[..., None]
    for during, running in _lineups(analysis, first, signal):
        for group in plan.groups:
            mics = [mic for mic in group if mic in running]
            sources = [n for n, mic in enumerate(plan.owners) if mic in mics]
            if len(sources) > 1:
                owners = [mics.index(plan.owners[n]) for n in sources]
                found = _cleaned(analysis, signal[mics, during], owners, first, log)
                images[*np.ix_(sources, mics if analysis.settings.images else [0]), during] = found
    images = plan.repairs.unaligned(refuse_divergence(images), heard_at)
    images *= ~padding(levelled, analysis.rate)[heard_at]
    return Block(first, handover, levelled, images, [], log.stages, {})


def _lineups(
    analysis: Analysis, first: int, signal: np.ndarray
) -> Iterator[tuple[slice, list[int]]]:
    """The parts of a block between recorders' starts and stops, with the microphones that ran."""
    rate, length = analysis.rate, signal.shape[1]
    gaps = [
        [(a - first, b - first) for a, b in lasting_absences(analysis.timing, channel, rate)]
        for channel in analysis.plan.channels
    ]
    edges = {edge for own in gaps for gap in overlapping(own, 0, length) for edge in gap}
    for start, stop in pairwise(sorted({0, length, *edges})):
        if stop - start >= min(_SHORTEST_SECONDS * rate, length):
            running = [mic for mic, own in enumerate(gaps) if not overlapping(own, start, stop)]
            yield slice(start, stop), [mic for mic in running if signal[mic, start:stop].any()]


def _cleaned(
    analysis: Analysis, signal: np.ndarray, owners: list[int], first: int, log: StageLog
) -> np.ndarray:
    """Images at the `owners` of `signal`'s microphones or, with --images, at all of them."""
    settings, mics, sources = analysis.settings, list(range(len(signal))), range(len(owners))
    segment = Segment(
        signal=analysis.recording.at_working_rate(signal),
        rate=analysis.plan.working_rate,
        settings=settings,
        sources=len(owners),
        outputs=mics,
        directions=replace(analysis.directions, positions=None),
        owners=owners,
    )
    rng = np.random.default_rng([settings.seed, first])
    images = RECIPES[settings.method](segment, rng, log).images
    if settings.method != "auto":  # the published methods know nothing of owners
        images = images[owners_order(images[:, owners])]
        images = images if settings.images else images[sources, owners][:, None]
    heard_at = np.tile(mics, (len(owners), 1)) if settings.images else np.c_[owners]
    if segment.rate == analysis.rate:
        return images
    return with_own_treble(segment, images, heard_at, signal, analysis.rate)
