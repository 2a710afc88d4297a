"""Reads a finished result folder back."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..dsp.recording import stretches
from ..dsp.turns import natural_order
from ..errors import FileError
from ..naming import in_rttm, source_name
from .audio import open_whole
from .report import COSTS, REPORT, CostRow, Report, names_of, numbers_of, output_frames, read_report
from .rttm import TURNS, read_turns

_MARKS = {COSTS: [",".join(CostRow._fields)], REPORT: ['"program_version"', '"fingerprint"']}
_MARKS_WITHIN = 2**20  # characters


class StoredPiece(NamedTuple):
    """Each source is as its reference microphone heard it."""

    sources: np.ndarray  # (source, frame)
    recorded: dict[int, np.ndarray]  # by reference channel: what the files add up to again


def is_result(folder: Path) -> bool:
    """By what its files hold, since other tools use their names too.

    One with a lost or damaged report counts, so that a sweep cannot pass over it unseen.
    """
    return any(_has_marks(folder / name, marks) for name, marks in _MARKS.items())


def _has_marks(path: Path, marks: list[str]) -> bool:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            start = file.read(_MARKS_WITHIN)
    except OSError:
        return os.path.lexists(path)  # fails in its turn
    return all(mark in start for mark in marks)


def find_results(folders: Iterable[Path]) -> list[Path]:
    """The results in `folders` at any depth, each once. One with none stands for itself."""
    found = [each for folder in folders for each in [*_results(folder, set())] or [folder]]
    return list({os.path.realpath(folder): folder for folder in found}.values())


def _results(folder: Path, ancestors: set[str]) -> Iterator[Path]:
    if (real := os.path.realpath(folder)) in ancestors:
        return
    try:
        inside = [e for e in folder.iterdir() if not e.name.startswith(".") and e.is_dir()]
    except OSError:
        yield folder  # fails in its turn
        return
    if is_result(folder):
        yield folder
    for entry in sorted(inside, key=lambda entry: natural_order(entry.name)):
        yield from _results(entry, ancestors | {real})


def stored_turns(folder: Path, report: Report) -> list[list[tuple[float, float]]]:
    """For each source, the start and end of its turns. A result without turns has none."""
    recordings = read_turns(folder / TURNS) if TURNS in report["files"] else {}
    turns = [turn for turns in recordings.values() for turn in turns]
    # Releases up to 0.3.0 wrote source_N even for a source that has a label.
    talkers = [
        {in_rttm(name), in_rttm(source.get("name") or source_name(None, n - 1))}
        for n, name, source in zip(
            numbers_of(report), names_of(report), report["sources"], strict=True
        )
    ]
    return [[turn[1:] for turn in turns if turn.talker in own] for own in talkers]


def result_pieces(folder: Path, frames: int) -> Iterator[StoredPiece]:
    """The result in `folder`, so many `frames` at a time."""
    report = read_report(folder / REPORT)
    entries = report["sources"] + ([report["residual"]] if report["residual"] else [])
    with ExitStack() as cleanup:
        files = [open_whole(folder / entry["file"], cleanup) for entry in entries]
        widths, length = {1, len(report["output"]["channels"])}, output_frames(report)
        if any(f.frames != length or f.channels not in widths for f in files):
            raise FileError(f"{folder}: its files differ in length or channels; separate it again")
        for span in stretches(0, length, frames):
            yield _piece(report, [file.read(*span) / report["output"]["gain"] for file in files])


def _piece(report: Report, files: list[np.ndarray]) -> StoredPiece:
    channels, references = report["output"]["channels"], reference_channels(report)

    def at(number: int, channel: int) -> np.ndarray:
        file = files[number]
        if len(file) > 1:
            return file[channels.index(channel)]
        return file[0] * (number >= len(references) or references[number] == channel)

    sources = np.stack([at(number, channel) for number, channel in enumerate(references)])
    recorded = {c: np.sum([at(n, c) for n in range(len(files))], axis=0) for c in references}
    return StoredPiece(sources, recorded)


def reference_channels(report: Report) -> list[int]:
    return [s.get("reference_channel", report["reference_channel"]) for s in report["sources"]]
