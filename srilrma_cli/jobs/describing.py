"""Puts what a separation found into the words of `report.json` and `cost.csv`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..engine.stages import Stages
from ..files.report import CostRow, Report
from ..naming import file_stem, given_name
from ..options import Encoding
from ..pipeline.result import Findings
from ..prepare.sync.recorders import Recorder


def describe(found: Findings, encoding: Encoding, tracks: list[str]) -> Report:
    """`tracks` name the input's channels."""
    speaking = found.speaking_s
    sources = [
        {
            "file": f"{file_stem(found.settings.names, number - 1)}.{encoding.format}",
            "number": number,
            "name": given_name(found.settings.names, number - 1),
            "reference_channel": found.reference_channels[n],
            "track": tracks[found.reference_channels[n] - 1],
            "delays_samples": _numbers(found.delays[n]),
            "channel_levels_db": _numbers(found.channel_levels_db[n], 1),
            "level_db": round(float(found.levels_db[n]), 2),
            "confidence": _numbers(found.confidence, 2)[n],
            "speaking_s": None if speaking is None else round(speaking[n], 2),
            "label": found.labels[n],
            "shadow_of": found.shadows.get(number),
            "may_be_same_as": found.may_be_same_as[n],
            **_azimuths(found.azimuths[n]),
            "places": [
                {"start_s": start, "end_s": end, "delays_samples": _numbers(delays, 2)}
                | _azimuths(azimuths)
                for start, end, delays, azimuths in found.places[n]
            ],
        }
        for n, number in enumerate(found.numbers)
    ]
    history = [
        {"iteration": iteration, "delays_samples": [_numbers(row) for row in delays]}
        for iteration, delays in found.delay_history.items()
    ]
    residual = None
    if found.residual_db is not None:
        residual = {"file": f"residual.{encoding.format}", "level_db": round(found.residual_db, 2)}
    return {
        "settings": vars(found.settings) | vars(encoding),
        "kind": found.kind,
        "channels_used": found.channels,
        "reference_channel": found.reference_channel,
        "zero_degrees": found.zero_degrees,
        "sources": sources,
        "sources_estimated": found.sources_estimated,
        "residual": residual,
        "blocks": {"count": found.blocks, "longest_s": round(found.block_s, 2)},
        "clocks": describe_clocks(found.clocks),
        "warnings": found.warnings,
        "delay_history": history,
    }


def describe_clocks(recorders: list[Recorder]) -> list[dict[str, Any]]:
    return [vars(each) | {"lost": [loss._asdict() for loss in each.lost]} for each in recorders]


def cost_rows(stages: Stages) -> Iterator[CostRow]:
    for name, steps in stages.items():
        for iteration, likelihood, penalty, weight, _ in steps:
            yield CostRow(name, iteration, likelihood + penalty, likelihood, penalty, weight)


def _azimuths(found: list[float]) -> dict[str, float | None]:
    azimuth, mirror, *_ = *_numbers(found, 1), None, None
    return {"azimuth_deg": azimuth, "mirror_azimuth_deg": mirror}


def _numbers(values: Any, digits: int = 4) -> list[float | None]:
    return [None if np.isnan(value) else round(float(value), digits) + 0.0 for value in values]
