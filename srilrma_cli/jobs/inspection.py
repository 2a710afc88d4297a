"""What is in an input, and what `separate` would do with it."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from ..dsp.priors import Setup
from ..dsp.threads import using_threads
from ..errors import InputError
from ..methods.plan import examine, make_plan
from ..methods.separation import Separator
from ..options import Settings
from .opening import open_input
from .task import Task


def inspect(task: Task, settings: Settings, setup: Setup) -> dict[str, Any]:
    """As much as could be learnt before any refusal, which is under "error"."""
    facts: dict[str, Any] = {"input": task.name, "channels": [], "warnings": [], "error": None}
    try:
        with ExitStack() as cleanup, using_threads(None):
            _learn(task, settings, setup, cleanup, facts)
    except InputError as error:
        facts["error"] = task.explain(error)
    return facts


def _learn(
    task: Task, settings: Settings, setup: Setup, cleanup: ExitStack, facts: dict[str, Any]
) -> None:
    recording, layout = open_input(task.paths, settings, setup, cleanup)
    recording.prepare()
    rate = recording.rate
    facts |= {"format": recording.files[0].kind, "rate": rate, "seconds": recording.frames / rate}
    survey, faults = examine(recording, layout)
    facts["channels"] = [
        {
            "channel": channel + 1,
            "level_db": _decibels(survey.power[row].mean()),
            "peak_db": _decibels(max(-survey.low[row], survey.high[row]) ** 2),
            "offset": float(np.nan_to_num(survey.means[row]).mean()),
            "clipped": float(survey.clipped[row]),
            "fault": faults[row].cause if row in faults else None,
        }
        for row, channel in enumerate(layout.selected)
    ]
    plan = make_plan(recording, layout, settings, survey, faults)
    for row, fault in plan.faults.items():
        facts["channels"][row]["fault"] = fault.cause
    separator = Separator(recording, plan, settings)
    facts["warnings"] = recording.warnings + plan.warnings + separator.blocks.warnings
    facts["plan"] = {
        "method": settings.method,
        "sources": separator.blocks.sources,
        "channels_used": sorted(channel + 1 for channel in plan.channels),
        "reference_channel": plan.channels[0] + 1,
        "fitted_band_hz": plan.working_rate / 2,
        "fitted_seconds": plan.activity.length / rate,
        "blocks": len(separator.edges),
    }


def _decibels(power: float) -> float | None:
    return round(float(10 * np.log10(power)), 1) if power > 0 else None
