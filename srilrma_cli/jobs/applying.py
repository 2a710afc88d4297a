"""Runs one input through the saved filters of an earlier result."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..dsp.filter_bank import FilterBank
from ..errors import InputError
from ..files.filters import FILTERS, read_filters
from ..files.folders import claimed
from ..files.inputs import Input
from ..files.ownership import digests_of, refuse_to_replace
from ..files.report import REPORT, Report, read_report, write_report
from ..files.tracks import Tracks
from ..options import Encoding
from ..pipeline.blocks import Progress
from ..prepare.statistics import refuse_non_numbers
from ..prepare.sync.recorders import Timing
from ..version import __version__
from .resuming import digest_of, earlier_result, input_facts
from .task import Outcome, Task

_TAIL = 0.1  # of the length: an image that a convolution has lengthened differs by less


@dataclass(frozen=True)
class SavedFilters:
    report: Report
    bank: FilterBank

    @property
    def audio_names(self) -> list[str]:
        stems = [Path(source["file"]).stem for source in self.report["sources"]]
        return [f"{stem}.wav" for stem in (*stems, "residual")]


def load_filters(folder: Path) -> SavedFilters:
    report = read_report(folder / REPORT)
    return SavedFilters(report, read_filters(folder, report))


def apply_filters(
    task: Task, saved: SavedFilters, raw: str | None, overwrite: bool, progress: Progress
) -> Outcome:
    with ExitStack() as cleanup:
        recording = Input(task.paths, cleanup, raw)
        channels = _channels(recording, saved.report)
        digests, filters = (
            [file.sha256() for file in recording.given],
            saved.report["files"][FILTERS],
        )
        fingerprint, names = (
            digest_of([__version__, digests, filters, raw, saved.audio_names]),
            {REPORT, *saved.audio_names},
        )
        claim = cleanup.enter_context(claimed(task.folder))
        if report := earlier_result(task.folder, names, overwrite, fingerprint):
            return Outcome(task, "skipped", report)
        refuse_to_replace(task.folder, names)

        started, draft = time.perf_counter(), claim.draft()
        found = _write(recording, channels, saved, draft, progress)
        found["settings"]["raw"] = raw
        report = saved.report | {
            "program_version": __version__,
            "fingerprint": fingerprint,
            "input": input_facts(
                task, digests, recording.rate, saved.report["input"]["channels"], recording.frames
            ),
            "applied_filters": filters,
            **found,
            "timings": {"checking_s": 0, "separating_s": round(time.perf_counter() - started, 3)},
            "files": digests_of(draft),
        }
        write_report(draft, report, [*task.paths, task.folder])
        progress(0)  # a run that has been stopped raises here
        claim.publish()
        return Outcome(task, "done", read_report(task.folder), warnings=report["warnings"])


def _channels(recording: Input, report: Report) -> list[int]:
    """Those that the filters take: as in the fitted input, or else just the ones that it used."""
    rate, count, used = (
        report["input"]["rate"],
        report["input"]["channels"],
        report["channels_used"],
    )
    for file in recording.files:
        if file.rate != rate:
            raise InputError(f"it is at {file.rate} Hz and the filters at {rate} Hz; resample it")
        if not file.order_known:
            raise InputError("the order of its channels depends on the encoder; give it as WAV")
    if recording.channels == count:
        return [channel - 1 for channel in used]
    if recording.channels == len(used):
        return list(range(len(used)))
    raise InputError(
        f"it has {recording.channels} channel(s), and the filters are for {count}; give the sound "
        "at every microphone, with --merge if each has its own file"
    )


def _write(
    recording: Input, channels: list[int], saved: SavedFilters, draft: Path, progress: Progress
) -> Report:
    """Returns the parts of the report that differ from the fitted input's."""
    recording.prepare()
    frames, report, names = recording.frames, saved.report, saved.audio_names
    if not frames or any(file.frames != frames for file in recording.files):
        raise InputError("it is empty, or its files differ in length; give one take on one clock")
    reference = channels[report["channels_used"].index(report["reference_channel"])]

    def read(start: int, stop: int) -> np.ndarray:
        samples = recording.read(start, stop)[channels]
        refuse_non_numbers(np.abs(samples), channels, start, recording.rate)
        return samples

    energies, done = np.zeros(len(names)), 0
    with ExitStack() as cleanup:
        timing = Timing(frames, [(0, frames)] * recording.channels)
        timestamp = recording.timestamp(timing, recording.rate)
        tracks = Tracks(draft, [1] * len(names), recording.rate, frames, timestamp, cleanup)
        for sources in saved.bank.for_length(frames).outputs(read):
            heard = recording.read(done, done := done + sources.shape[1])[reference]
            signals = np.vstack([sources, heard - sources.sum(axis=0, dtype=float)])
            tracks.append(list(signals[:, None]))
            energies += np.sum(signals**2, axis=1)
            progress(sources.shape[1] / frames)
        tracks.finish(dict(enumerate(names)), Encoding())

    levels = np.round(10 * np.log10(energies / frames + 1e-99), 2).tolist()
    *entries, residual = ({"file": n, "level_db": db} for n, db in zip(names, levels, strict=True))
    return {
        "settings": report["settings"] | vars(Encoding()) | {"output_rate": None},
        "sources": [
            old | new | {"track": recording.track_names[reference], "confidence": None}
            for old, new in zip(report["sources"], entries, strict=True)
        ],
        "residual": residual,
        "output": report["output"] | {"gain": 1.0, "rate": recording.rate},
        "joined": recording.joined,
        "blocks": None,
        "delay_history": [],
        "warnings": recording.warnings + _length_warning(saved.bank, frames),
    }


def _length_warning(bank: FilterBank, frames: int) -> list[str]:
    fitted = int(bank.spans[-1, 1])
    if len(bank.spans) == 1 or frames == fitted or abs(frames / fitted - 1) > _TAIL:
        return []
    return [
        f"it has {frames} frames and the fitted input {fitted}, so it is taken for a new take and "
        "gets one block's filters; if it is a source's image, cut it to that length"
    ]
