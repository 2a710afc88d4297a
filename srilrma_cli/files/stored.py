"""Reads a finished result folder back."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import FileError
from .audio import read_audio
from .report import REPORT, Report, read_report


@dataclass(frozen=True)
class StoredResult:
    """Signals are as the reference microphone heard them."""

    report: Report
    sources: np.ndarray  # (source, frame)
    mixture: np.ndarray  # the sources and the residual added up again


def read_result(folder: Path, seconds: float | None = None) -> StoredResult:
    """The result in `folder`, or only its first `seconds`."""
    report = read_report(folder / REPORT)
    entries = report["sources"] + ([report["residual"]] if report["residual"] else [])
    signals = []
    for entry in entries:
        samples, _ = read_audio(folder / entry["file"], seconds)
        channel = entry.get("reference_channel", report["reference_channel"])
        column = report["output"]["channels"].index(channel) if samples.shape[1] > 1 else 0
        signals.append(samples[:, column] / report["output"]["gain"])
        if len(signals[-1]) != len(signals[0]):
            raise FileError(f"{folder}: its files differ in length; separate the input again")
    return StoredResult(
        report, np.stack(signals[: len(report["sources"])]), np.sum(signals, axis=0)
    )
