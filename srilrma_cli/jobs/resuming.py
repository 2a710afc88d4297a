"""Whether a result folder already holds the result that a task would make."""

import dataclasses
import hashlib
import json
from pathlib import Path

from ..errors import InputError
from ..files.clips import CLIP_TABLE
from ..files.filters import FILTERS
from ..files.ownership import own_files, refuse_to_replace, untouched_files
from ..files.pictures import PLOT
from ..files.report import COSTS, REPORT, Report, read_report
from ..files.rttm import TURNS
from ..naming import file_stem
from ..version import __version__
from .task import BatchOptions, Task


def digest_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def fingerprint_of(digests: list[str], batch: BatchOptions) -> str:
    """All that the result depends on. Of prior files, that is the contents, not the names."""
    settings = dataclasses.replace(batch.settings, steering=None, array=None, turns=None)
    outputs = vars(batch.encoding) | {"clips": batch.clips}
    return digest_of([__version__, digests, vars(settings), outputs, batch.knowledge.digest()])


def priors_digest(batch: BatchOptions) -> str | None:
    """Tells apart files of one name, such as a/turns.rttm and b/turns.rttm, in a sweep."""
    given = batch.settings.steering or batch.settings.array or batch.settings.turns
    return batch.knowledge.digest()[:8] if given else None


def input_facts(task: Task, digests: list[str], rate: int, channels: int, frames: int) -> Report:
    whole = digests[0] if len(digests) == 1 else digest_of(digests)
    files = [path.name for path in task.paths]
    return {"files": files, "sha256": whole, "rate": rate, "channels": channels, "frames": frames}


def earlier_result(
    folder: Path, names: set[str], overwrite: bool, fingerprint: str
) -> Report | None:
    """The report of this very result if it is already there. Refuses to lose any other."""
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
    refuse_to_replace(folder, names)
    if not overwrite:
        raise InputError(f"{folder} {why}; give --overwrite, or choose another -o")
    return None


def names_written(batch: BatchOptions, numbers: list[int]) -> set[str]:
    stems = ["residual", *(file_stem(batch.settings.names, number - 1) for number in numbers)]
    audio = {f"{stem}.{batch.encoding.format}" for stem in stems}
    optional = {PLOT: batch.plot, TURNS: batch.settings.method == "auto"}
    optional |= {FILTERS: bool(batch.settings.save_filters), CLIP_TABLE: batch.clips}
    return {REPORT, COSTS, *audio, *(name for name, written in optional.items() if written)}
