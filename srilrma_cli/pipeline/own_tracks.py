"""The blocks of a recording in which each source has its own microphone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..dsp.spans import padding
from ..engine.stages import StageLog
from ..methods import RECIPES
from ..methods.segment import Segment
from ..sources.owned import OwnedSources, owners_order
from .analysis import Analysis
from .blocks import Block, Progress, refuse_divergence
from .treble import with_own_treble


def own_blocks(analysis: Analysis, heard: OwnedSources, progress: Progress) -> Iterator[Block]:
    """`heard` is shown each, to learn where and when the sources sound."""
    plan, edges, heard_at = analysis.plan, analysis.edges, analysis.heard_at
    for number, (first, last) in enumerate(edges):
        handover = edges[number + 1][0] if number + 1 < len(edges) else last
        levelled = analysis.recording.levelled([(first, last)])
        signal, log = plan.repairs.aligned(levelled), StageLog(partial(progress, 0))
        # A track is left as it is unless it shares sound with another's that is running.
        images = signal[heard_at] * (heard_at == np.c_[plan.owners])[..., None]
        for group in plan.groups:
            mics = [mic for mic in group if levelled[mic].any()]
            sources = [n for n, mic in enumerate(plan.owners) if mic in mics]
            if len(sources) > 1:
                owners = [mics.index(plan.owners[n]) for n in sources]
                where = np.ix_(sources, mics if analysis.settings.images else [0])
                images[where] = _cleaned(analysis, signal[mics], owners, first, log)
        images = plan.repairs.unaligned(refuse_divergence(images), heard_at)
        images *= ~padding(levelled, analysis.rate)[heard_at]
        own = images[range(len(images)), np.argmax(heard_at == np.c_[plan.owners], axis=1)]
        heard.add(levelled[:, : handover - first], own[:, : handover - first])
        progress(1 / len(edges))
        yield Block(first, handover, None, images, [], log.stages, {})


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
