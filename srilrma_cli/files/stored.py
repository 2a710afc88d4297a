"""Reads a finished result folder back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import FileError
from .audio import read_audio
from .report import REPORT, Report, read_report


@dataclass(frozen=True)
class StoredResult:
    """Each source is as its reference microphone heard it."""

    report: Report
    sources: np.ndarray  # (source, frame)
    recorded: dict[int, np.ndarray]  # by reference channel: what the files add up to again

    @property
    def references(self) -> list[int]:
        return _references(self.report)


def read_result(folder: Path, seconds: float | None = None) -> StoredResult:
    """The result in `folder`, or only its first `seconds`."""
    report = read_report(folder / REPORT)
    entries = report["sources"] + ([report["residual"]] if report["residual"] else [])
    files = [read_audio(folder / entry["file"], seconds)[0].T for entry in entries]
    channels, references = report["output"]["channels"], _references(report)
    if len({file.shape[1] for file in files}) > 1 or {*map(len, files)} - {1, len(channels)}:
        raise FileError(f"{folder}: its files differ in length or channels; separate it again")

    def at(number: int, channel: int) -> np.ndarray:
        file = files[number] / report["output"]["gain"]
        if len(file) > 1:
            return file[channels.index(channel)]
        return file[0] * (number >= len(references) or references[number] == channel)

    sources = np.stack([at(number, channel) for number, channel in enumerate(references)])
    recorded = {c: np.sum([at(n, c) for n in range(len(files))], axis=0) for c in references}
    return StoredResult(report, sources, recorded)


def _references(report: Report) -> list[int]:
    return [s.get("reference_channel", report["reference_channel"]) for s in report["sources"]]
