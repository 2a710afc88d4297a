"""What is in an input, and what `separate` would do with it."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from ..dsp.priors import PriorKnowledge
from ..dsp.threads import using_threads
from ..errors import InputError
from ..options import Settings
from ..pipeline.run import analyse
from ..prepare.checks import Checks
from .describing import describe_clocks
from .opening import open_input
from .proposals import describe_proposals, separator_name
from .task import Task


def inspect(task: Task, settings: Settings, knowledge: PriorKnowledge) -> dict[str, Any]:
    """As much as could be learnt before any refusal, which is under "error"."""
    facts: dict[str, Any] = {
        "input": task.name,
        "channels": [],
        "clocks": [],
        "warnings": [],
        "error": None,
    }
    try:
        with ExitStack() as cleanup, using_threads(None):
            _learn(task, settings, knowledge, cleanup, facts)
    except InputError as error:
        facts["error"] = task.explain(error)
    return facts


def _learn(
    task: Task,
    settings: Settings,
    knowledge: PriorKnowledge,
    cleanup: ExitStack,
    facts: dict[str, Any],
) -> None:
    recording, selection = open_input(
        task.paths, settings, replace(knowledge, turns=task.turns), cleanup
    )
    recording.prepare()
    rate = recording.rate
    kinds = " + ".join(dict.fromkeys(file.kind for file in recording.files))
    facts |= {"format": kinds, "rate": rate, "seconds": recording.frames / rate}
    facts["joined"] = recording.joined

    def note(checks: Checks) -> None:
        facts["seconds"] = checks.timing.frames / rate
        facts["clocks"] = describe_clocks(checks.timing.recorders)
        facts["channels"] = [
            _channel(checks, row, channel) | {"track": recording.track_names[channel]}
            for row, channel in enumerate(selection.channels)
        ]

    analysis = analyse(recording, selection, settings, note)
    plan = analysis.plan
    facts["warnings"] = recording.warnings + analysis.warnings
    if analysis.reasons:
        facts["proposals"] = describe_proposals(analysis, analysis.reasons)
    facts["plan"] = {
        "method": settings.method,
        "separator": separator_name(analysis),
        "sources": len(analysis.scene.sources),
        "channels_used": sorted(channel + 1 for channel in plan.channels),
        "reference_channel": plan.channels[0] + 1,
        "own_channels": [plan.channels[mic] + 1 for mic in plan.owners],
        "fitted_band_hz": plan.working_rate / 2,
        "fitted_seconds": plan.time_map.length / rate,
        "blocks": len(analysis.edges),
    }


def _channel(checks: Checks, row: int, channel: int) -> dict[str, Any]:
    stats = checks.stats
    return {
        "channel": channel + 1,
        "level_db": _decibels(stats.power[row].mean()),
        "peak_db": _decibels(max(-stats.low[row], stats.high[row]) ** 2),
        "offset": float(np.nan_to_num(stats.means[row]).mean()),
        "clipped": float(stats.clipped[row]),
        "fault": checks.faults[row].cause if row in checks.faults else None,
    }


def _decibels(power: float) -> float | None:
    return round(float(10 * np.log10(power)), 1) if power > 0 else None
