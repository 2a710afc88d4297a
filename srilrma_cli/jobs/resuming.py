"""Whether a result folder already holds the result that a task would make."""

import dataclasses
import hashlib
import json
from pathlib import Path

from ..errors import InputError
from ..files.folders import own_files, refuse_to_replace
from ..files.report import COSTS, REPORT, Report, read_report, sha256_of
from ..version import __version__
from .task import BatchOptions, Task


def digest_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def fingerprint_of(digests: list[str], batch: BatchOptions) -> str:
    """All that the result depends on. Of prior files, that is the contents, not the names."""
    settings = dataclasses.replace(batch.settings, steering=None, array=None)
    return digest_of(
        [__version__, digests, vars(settings), vars(batch.encoding), batch.knowledge.digest()]
    )


def earlier_result(task: Task, batch: BatchOptions, fingerprint: str) -> Report | None:
    """The report of this very result if it is already there. Refuses to lose any other."""
    folder = task.folder
    if not folder.exists() or not any(folder.iterdir()):
        return None
    ours = own_files(folder)
    if not ours:
        refuse_to_replace(folder, {REPORT, COSTS, f"source_1.{batch.encoding.format}"})
        why = "holds no result of srilrma's"
    elif (report := read_report(folder / REPORT))["fingerprint"] != fingerprint:
        why = "holds a result of another input, other settings or another version"
    elif not all(_intact(folder / name, digest) for name, digest in report["files"].items()):
        why = "holds a result with missing or changed files"
    else:
        return report
    if not batch.overwrite:
        raise InputError(f"{folder} {why}; give --overwrite, or choose another -o")
    return None


def _intact(path: Path, digest: str) -> bool:
    return path.is_file() and sha256_of(path) == digest
