"""Puts scored results into flat rows: one a source, and the means."""

import json
from collections import defaultdict
from statistics import fmean
from typing import Any

from .diarisation import PARTS
from .sweep import Scored

Row = dict[str, Any]

# These follow the recording, so they only part results where one recording was run with several.
_PER_RECORDING = (
    *("sources", "names", "ref_channel", "turns"),
    *("steering", "array", "azimuths", "elevations"),
)


def result_rows(result: Scored) -> list[Row]:
    """One a source. A result that has only turns, or that failed, has a single row."""
    head = {"result": result["result"]} | _settings(result)
    if "error" in result:
        return [{"row": "failed"} | head | {"error": result["error"]}]
    head |= {"outputs": result["outputs"], "true_sources": _true_count(result)}
    turns: Row = {}
    if "diarisation" in result:
        turns = result["diarisation"] or dict.fromkeys(PARTS)
    if "sources" not in result:
        return [{"row": "result"} | head | turns]
    return [{"row": "source"} | head | source | turns for source in result["sources"]]


def mean_rows(results: list[Scored]) -> list[Row]:
    """For each group of equal settings, and last for all."""
    groups = _groups([result for result in results if "settings" in result])
    return [*(_mean("group", group) for group in groups), _mean("overall", results)]


def _true_count(result: Scored) -> int:
    return len(result["sources"]) if "sources" in result else result["talkers"]


def _settings(result: Scored) -> Row:
    if "settings" not in result:
        return {}
    counted = {"sources_estimated": result["sources_estimated"]}
    return dict.fromkeys(("method", "seed")) | result["settings"] | counted


def _chosen(result: Scored) -> dict[str, str]:
    """The settings as text. One that an older report lacks equals one that is unused or off."""
    ignored = {"seed", "sources"} if result["sources_estimated"] else {"seed"}
    return {
        name: json.dumps(value)
        for name, value in _settings(result).items()
        if name not in ignored and value is not None and value is not False
    }


def _groups(results: list[Scored]) -> list[list[Scored]]:
    def split(group: list[Scored], free: set[str]) -> list[list[Scored]]:
        parts = defaultdict(list)
        for result in group:
            key = frozenset((k, k in free or v) for k, v in _chosen(result).items())
            parts[key].append(result)
        return list(parts.values())

    def follows_the_recording(name: str, group: list[Scored]) -> bool:
        seen = {(result["input_sha256"], _chosen(result).get(name)) for result in group}
        return len(seen) == len(dict(seen))

    groups = split(results, {*_PER_RECORDING, "priors_digest"})
    # The files' contents part only what their names have not: one file may serve many recordings.
    for names in _PER_RECORDING, ("priors_digest",):
        free = {*_PER_RECORDING, "priors_digest"} - {*names}
        groups = [
            part
            for group in groups
            for part in split(group, free | {n for n in names if follows_the_recording(n, group)})
        ]
    return groups


def _mean(kind: str, results: list[Scored]) -> Row:
    first, *others = [_settings(result) for result in results if "settings" in result] or [{}]
    shared = {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}
    good = [result for result in results if "error" not in result]
    values = defaultdict(list)
    for result in good:
        for source in result.get("sources", ()):
            for name in result["mean"]:
                values[name].append(source[name])
        for name, value in (result.get("diarisation") or {}).items():
            values[name].append(value)
    known = {name: [v for v in column if v is not None] for name, column in values.items()}
    return {
        "row": kind,
        **shared,
        **{name: fmean(column) if column else None for name, column in known.items()},
        "results": len(good),
        "right_counts": sum(result["outputs"] == _true_count(result) for result in good),
        "failed": len(results) - len(good),
    }
