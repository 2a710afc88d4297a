"""A recording from start to end: `analyse` decides all that blocks share, `separate` does them."""

from collections.abc import Callable, Iterator
from functools import partial

from ..dsp.recording import Recording
from ..dsp.threads import in_turn
from ..engine.echo import late_echo
from ..engine.stages import StageLog
from ..options import Settings
from ..prepare.checks import Checks, check_channels
from ..prepare.dereverberated import Dereverberated
from ..prepare.extras import Folded, Subtracted, find_extras
from ..prepare.plan import make_plan
from ..prepare.rate_label import rate_notices
from ..prepare.repaired import RepairedRecording
from ..prepare.safety import Unclipped, find_safety_copies
from ..prepare.selection import Selection
from ..prepare.sync.recorders import synchronise
from ..scene.given_turns import names_by_turns
from ..scene.priors import check_priors, settle_directions
from .analysis import Analysis
from .block_sizes import block_edges, check_block_size
from .blocks import Block, Progress, block_job
from .filtering import check_filters_exist, render_by_filters
from .finishing import Finisher
from .render import Piece, Renderer
from .result import Findings, summarise
from .scenes import find_scene
from .survey import Survey
from .tracking import in_output_order


def prepare(
    recording: Recording,
    selection: Selection,
    settings: Settings,
    on_checked: Callable[[Checks], object] = lambda _: None,
) -> RepairedRecording:
    """`on_checked` sees the channels' checks even if the recording is then refused."""
    check_block_size(recording.frames, recording.rate, settings, len(selection.channels))
    recording, timing = synchronise(recording, selection.channels, settings.ref_channel)
    # Saved filters are applied to the channels as they were recorded.
    extras = [] if settings.save_filters else find_extras(recording, selection.channels)
    if extras:
        recording = Subtracted(recording, extras)
    if copies := find_safety_copies(recording, selection.channels):
        recording = Unclipped(recording, copies)
    checks = check_channels(recording, selection, settings, timing, copies)
    heard = [selection.channels[row] for row in checks.owners.rows] if checks.owners else []
    if unheard := [extra for extra in extras if extra.channel not in heard]:
        recording = Folded(recording, unheard, heard or selection.channels)
        checks = check_channels(recording, selection, settings, timing, copies)
    on_checked(checks)
    plan = make_plan(selection, settings, checks)
    patched = (
        Dereverberated(checks.patched, plan, late_echo) if settings.dereverb else checks.patched
    )
    return RepairedRecording(recording, patched, plan)


def analyse(
    recording: Recording,
    selection: Selection,
    settings: Settings,
    on_checked: Callable[[Checks], object] = lambda _: None,
) -> Analysis:
    settings = names_by_turns(settings, selection.turns)
    repaired = prepare(recording, selection, settings, on_checked)
    plan = repaired.plan
    notices = rate_notices(repaired)
    check_priors(settings, plan)
    directions = settle_directions(settings, repaired)
    scene, reasons = find_scene(repaired, settings, directions)
    edges = block_edges(
        plan.time_map.length, recording.rate, settings, repaired.mics, scene.separator
    )
    analysis = Analysis(repaired, settings, scene, reasons, directions, edges, notices)
    if settings.save_filters:
        check_filters_exist(analysis)
    return analysis


def separate(analysis: Analysis, write: Callable[[Piece], object], progress: Progress) -> Findings:
    """Hands `write` the outputs a piece at a time, in memory that does not grow with length."""
    finisher = Finisher(analysis, write)
    renderer, survey, bank = Renderer(analysis, finisher.add), Survey(analysis), None
    blocks = _blocks(analysis, survey, progress)
    if analysis.settings.save_filters:
        bank = render_by_filters(analysis, blocks, renderer)
    else:
        for block in blocks:
            renderer.add(block)
    return finisher.described(summarise(analysis, survey, renderer, bank))


def _blocks(analysis: Analysis, survey: Survey, progress: Progress) -> Iterator[Block]:
    """Each block in turn, with its sources in the order of the outputs."""
    count, last = len(analysis.edges), None
    # One long fit moves the bar by its iterations. Otherwise those only give a chance to stop.
    step = 0 if count > 1 else 1 / analysis.settings.iterations
    jobs = (
        block_job(analysis, edges, handover, StageLog(partial(progress, step)))
        for edges, handover in zip(analysis.edges, analysis.handovers, strict=True)
    )
    for block in in_turn(jobs, analysis.blocks_are_small):
        if analysis.scene.separator == "published":
            last = block = in_output_order(block, last, survey.tally, analysis.directions.steering)
        survey.add(block)
        progress(0 if step else 1 / count)
        yield block
