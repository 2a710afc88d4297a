"""One input, from its files to its result folder."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..dsp.threads import using_threads
from ..errors import SrilrmaError
from ..files.clips import plan_clips
from ..files.filters import write_filters
from ..files.folders import claimed
from ..files.inputs import Input
from ..files.ownership import digests_of, refuse_to_replace
from ..files.pictures import PLOT
from ..files.report import (
    Report,
    append_costs,
    read_report,
    write_report,
)
from ..files.rttm import write_turns
from ..files.tracks import Tracks, check_channels, check_rate
from ..judge.verdict import DOUBTFUL
from ..pipeline.blocks import Progress
from ..pipeline.render import Piece
from ..pipeline.run import analyse, separate
from ..prepare.selection import Selection
from ..version import __version__
from .describing import cost_rows, describe
from .opening import open_input
from .resuming import earlier_result, fingerprint_of, input_facts, names_written, priors_digest
from .task import BatchOptions, Outcome, Task


def run_task(task: Task, batch: BatchOptions, progress: Progress) -> Outcome:
    return guarded(task, partial(_run, task, batch, progress))


def guarded(task: Task, run: Callable[[], Outcome]) -> Outcome:
    """Never raises for a fault of this input, so that the rest of a batch goes on."""
    try:
        return run()
    except SrilrmaError as error:
        message = task.explain(error)
    except OSError as error:
        message = (
            f"{task.name}: cannot write {task.folder}: {error.strerror or error}; "
            "check the space and permissions there, or choose another -o"
        )
    except MemoryError:
        message = f"{task.name}: out of memory; use fewer --jobs or --channels"
    except Exception as error:
        return Outcome.crashed(task, f"srilrma itself failed ({error!r}); please report this")
    return Outcome(task, "failed", error=message)


def _run(task: Task, batch: BatchOptions, progress: Progress) -> Outcome:
    batch = replace(batch, knowledge=replace(batch.knowledge, turns=task.turns))
    with ExitStack() as cleanup:
        recording, selection = open_input(task.paths, batch.settings, batch.knowledge, cleanup)
        digests = [file.sha256() for file in recording.given]
        fingerprint = fingerprint_of(digests, batch)
        claim = cleanup.enter_context(claimed(task.folder))
        if report := earlier_result(
            task.folder, names_written(batch, [1]), batch.overwrite, fingerprint
        ):
            if batch.plot and not os.path.lexists(task.folder / PLOT):
                draft = claim.draft()
                _plot(task.folder.name, task.folder, draft)
                (draft / PLOT).rename(task.folder / PLOT)
            return Outcome(task, "skipped", report)

        draft = claim.draft()
        with using_threads(batch.threads):
            found, frames = _separate(recording, selection, batch, task.folder, draft, progress)
            found["files"] = digests_of(draft)
        report = {
            "program_version": __version__,
            "fingerprint": fingerprint,
            "input": input_facts(task, digests, recording.rate, recording.channels, frames),
            "priors_digest": priors_digest(batch),
            **found,
        }
        write_report(draft, report, [*task.paths, task.folder])
        if batch.plot:
            _plot(task.folder.name, draft, draft)
        progress(0)  # a run that has been stopped raises here
        claim.publish()
        return Outcome(task, "done", read_report(task.folder), warnings=report["warnings"])


def _separate(
    recording: Input,
    selection: Selection,
    batch: BatchOptions,
    folder: Path,
    draft: Path,
    progress: Progress,
) -> tuple[Report, int]:
    """The findings, and the frames of the outputs: merged files may cover more than the first."""
    settings, encoding, started = batch.settings, batch.encoding, time.perf_counter()
    if settings.images:
        check_channels(encoding, len(selection.channels))
    check_rate(encoding, settings.output_rate or recording.rate)
    recording.prepare()
    analysis = analyse(recording, selection, settings)
    checked = time.perf_counter()
    count, channels = len(analysis.scene.sources), analysis.output_channels
    check_channels(encoding, len(channels))
    refuse_to_replace(folder, names_written(batch, analysis.numbers))
    with ExitStack() as cleanup:
        widths = [len(channels) if settings.images else 1] * count + [len(channels)]
        rate = analysis.output_rate
        timestamp = recording.timestamp(analysis.timing, rate)
        tracks = Tracks(draft, widths, rate, analysis.output_frames, timestamp, cleanup)

        def write(piece: Piece) -> None:
            tracks.append([*piece.sources, piece.residual])
            append_costs(draft, cost_rows(piece.stages))

        found = separate(analysis, write, progress)
        if found.turns is not None:
            write_turns(draft, folder.name, found.turns)
        if found.filter_bank:
            write_filters(draft, found.filter_bank, found.channels, recording.rate)
        report = describe(found, encoding, recording.track_names)
        names = {track: s["file"] for track, s in zip(found.order, report["sources"], strict=True)}
        if report["residual"]:
            names[count] = report["residual"]["file"]
        clips = []
        if batch.clips and found.turns is not None:
            numbers = dict(zip(found.names, found.order, strict=True))
            clips = plan_clips(found.turns, numbers, tracks, encoding.format)
        gain = tracks.finish(names, encoding, clips)

    report["joined"] = recording.joined
    report["warnings"] = recording.warnings + report["warnings"]
    if found.confidence.min() < DOUBTFUL:
        report["warnings"] += recording.coding_warnings
    report["output"] = {
        "channels": [channel + 1 for channel in channels],
        "gain": gain,
        "rate": rate,
    }
    seconds = {"checking_s": checked - started, "separating_s": time.perf_counter() - checked}
    report["timings"] = {name: round(value, 3) for name, value in seconds.items()}
    return report, analysis.timing.frames


def _plot(title: str, result: Path, destination: Path) -> None:
    from .plotting import draw_result

    draw_result({title: result}, destination / PLOT)
