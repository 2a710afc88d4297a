"""A recording from start to end: `analyse` decides all that blocks share, `separate` does them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..dsp.recording import Recording
from ..dsp.stft import Stft
from ..engine.echo import late_echo
from ..engine.mixture import Mixture
from ..engine.stages import StageLog
from ..options import Settings
from ..prepare.checks import Checks, check_channels
from ..prepare.dereverberated import Dereverberated
from ..prepare.plan import make_plan
from ..prepare.repaired import RepairedRecording
from ..prepare.safety import Unclipped, find_safety_copies
from ..prepare.selection import Selection
from ..prepare.sync.recorders import synchronise
from ..sources.conversation import find_conversation, given_conversation
from ..sources.counting import Count, check_priors, count_sources
from ..sources.directions import settle_directions
from ..sources.given_turns import check_turns
from ..sources.owned import OwnedSources, with_given_turns
from ..sources.ranking import RankedRows, rank_rows
from ..sources.tracking import Tracker
from .analysis import Analysis
from .block_sizes import block_edges, check_block_size
from .blocks import Progress, tracked_blocks
from .conversing import conversation_blocks
from .filtering import check_filters_exist, render_by_filters
from .findings import Findings, summarise
from .own_tracks import own_blocks
from .rendering import Piece, Renderer


def analyse(
    recording: Recording,
    selection: Selection,
    settings: Settings,
    on_checked: Callable[[Checks], object] = lambda _: None,
) -> Analysis:
    """`on_checked` sees the channels' checks even if the recording is then refused."""
    check_block_size(recording.frames, recording.rate, settings, len(selection.channels))
    recording, timing = synchronise(recording, selection.channels, settings.ref_channel)
    if copies := find_safety_copies(recording, selection.channels):
        recording = Unclipped(recording, copies)
    checks = check_channels(recording, selection, settings, timing, copies)
    on_checked(checks)
    plan = make_plan(selection, settings, checks)
    patched = (
        Dereverberated(checks.patched, plan, late_echo) if settings.dereverb else checks.patched
    )
    repaired = RepairedRecording(recording, patched, plan)

    def trial_fit(signal: np.ndarray) -> RankedRows:
        mixture = Mixture(signal, Stft.from_ms(plan.working_rate, *settings.analysis))
        return rank_rows(mixture, np.random.default_rng([settings.seed, 0]), StageLog())

    check_priors(settings, plan)
    overall_trial = cache(lambda: trial_fit(repaired.excerpt))
    directions, conversation = settle_directions(settings, plan, overall_trial), None
    if selection.turns:
        check_turns(selection.turns, recording.frames / recording.rate)
    if selection.turns and not plan.owners:
        conversation = given_conversation(repaired, selection.turns)
    elif settings.method == "auto" and not plan.owners:
        conversation = find_conversation(repaired, settings, directions.steering, trial_fit)
    if conversation:
        estimated = not (settings.sources or selection.turns)
        count = Count(len(conversation.seating.sources), len(conversation.seats), estimated)
    else:
        count = count_sources(settings, repaired, overall_trial)
    edges = block_edges(plan.time_map.length, recording.rate, settings, len(plan.rows))
    analysis = Analysis(repaired, settings, count, conversation, directions, edges)
    if settings.save_filters:
        check_filters_exist(analysis)
    return analysis


def separate(analysis: Analysis, write: Callable[[Piece], object], progress: Progress) -> Findings:
    """Hands `write` the outputs a piece at a time, in memory that does not grow with length."""
    renderer = Renderer(analysis, write)
    if analysis.plan.owners:
        heard = OwnedSources(analysis.plan, analysis.rate)
        for block in own_blocks(analysis, heard, progress):
            renderer.add(block)
        sources = heard.sources()
        if turns := analysis.plan.selection.turns:
            sources = with_given_turns(sources, turns, analysis.rate)
        return summarise(analysis, sources, renderer)
    if conversation := analysis.conversation:
        for block in conversation_blocks(analysis, conversation, progress):
            renderer.add(block)
        return summarise(analysis, conversation.seating.sources, renderer)
    tracker = Tracker(analysis.count.written, analysis.directions.steering)
    blocks, bank = tracked_blocks(analysis, tracker, progress), None
    if analysis.settings.save_filters:
        bank = render_by_filters(analysis, blocks, renderer)
    else:
        for block in blocks:
            renderer.add(block)
    return summarise(analysis, tracker.sources(), renderer, bank)
