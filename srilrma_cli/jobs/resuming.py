"""Whether a result folder already holds the result that a task would make."""

import dataclasses
import hashlib
import json

from ..errors import InputError
from ..files.ownership import own_files, refuse_to_replace, untouched_files
from ..files.pictures import PLOT
from ..files.report import COSTS, REPORT, Report, read_report
from ..files.rttm import TURNS
from ..version import __version__
from .task import BatchOptions, Task


def digest_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def fingerprint_of(digests: list[str], batch: BatchOptions) -> str:
    """All that the result depends on. Of prior files, that is the contents, not the names."""
    settings = dataclasses.replace(batch.settings, steering=None, array=None, turns=None)
    return digest_of(
        [__version__, digests, vars(settings), vars(batch.encoding), batch.knowledge.digest()]
    )


def earlier_result(task: Task, batch: BatchOptions, fingerprint: str) -> Report | None:
    """The report of this very result if it is already there. Refuses to lose any other."""
    folder = task.folder
    if not folder.exists() or not any(folder.iterdir()):
        return None
    if not own_files(folder):
        why = "holds no result of srilrma's"
    elif (report := read_report(folder / REPORT))["fingerprint"] != fingerprint:
        why = "holds a result of another input, other settings or another version"
    elif not report["files"].keys() <= untouched_files(folder):
        why = "holds a result with missing files"
    else:
        return report
    refuse_to_replace(folder, names_written(batch, 1))
    if not batch.overwrite:
        raise InputError(f"{folder} {why}; give --overwrite, or choose another -o")
    return None


def names_written(batch: BatchOptions, sources: int) -> set[str]:
    stems = ["residual", *(f"source_{n + 1}" for n in range(sources))]
    audio = {f"{stem}.{batch.encoding.format}" for stem in stems}
    optional = {PLOT: batch.plot, TURNS: batch.settings.method == "auto"}
    return {REPORT, COSTS, *audio, *(name for name, written in optional.items() if written)}
