"""Reads result folders as a user's script would."""

import json
from pathlib import Path

import numpy as np
import soundfile as sf


def report(folder="out/mix"):
    return json.loads(Path(folder, "report.json").read_text())


def sources(folder="out/mix"):
    return np.stack([sf.read(path)[0] for path in sorted(Path(folder).glob("source_*"))])


def total(folder="out/mix"):
    """The sources without the residual, which would make up for whatever they had lost."""
    return sources(folder).sum(axis=0)


def contents(root):
    """Everything under `root` by relative name, without the timings that differ from run to run."""
    found = {}
    for path in Path(root).rglob("*"):
        content = path.read_bytes() if path.is_file() else None
        if path.name == "report.json":
            content = json.loads(content) | {"timings": None}
        found[str(path.relative_to(root))] = content
    return found


def findings(warnings):
    """Without those that only say that the confidence is low."""
    return [text for text in warnings if "may not be well separated" not in text]
