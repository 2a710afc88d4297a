"""Puts what was proposed for a recording, and what the judge made of it, into `inspect`'s words."""

from typing import Any

import numpy as np

from ..judge.choice import Reasons
from ..judge.model import probability
from ..pipeline.analysis import Analysis


def describe_proposals(analysis: Analysis, reasons: Reasons) -> dict[str, Any]:
    evidence, scene, plan = reasons.found.evidence, analysis.scene, analysis.plan
    model, leads = evidence.model, [source.classes[0] for source in scene.sources if source.classes]
    owned = [number for source in scene.sources for number in source.classes]
    delays = model.places.delays.T * analysis.rate / plan.working_rate + plan.repairs.lags
    places = [
        {
            "delays_samples": (np.round(delays[n, np.argsort(plan.channels)], 2) + 0.0).tolist(),
            "strength": round(float(np.exp(evidence.features["beside_most"][n])), 2),
            "distinct": _chance(-evidence.spare[n].max()),
            "talker_or_instrument": _chance(-evidence.same[n, -1]),
            "fate": "a source"
            if n in leads
            else "a source again"
            if n in owned
            else "to the residual",
        }
        for n in range(model.size)
    ]
    return {
        "places": places,
        "without_a_path": sum(track.number is None for s in scene.sources for track in s.tracks),
        "one_more_source": _chance(reasons.one_more),
        "overlap": round(float(reasons.features["overlap"]), 2),
        "turns_do_better": _chance(reasons.in_turns),
    }


def separator_name(analysis: Analysis) -> str:
    scene = analysis.scene
    if scene.separator == "ensemble" and scene.is_solo:
        return "denoising" if scene.noisy else "passing it through"
    names = {"gss": "guided separation", "ensemble": "the blind ensemble", "close": "bleed removal"}
    return names.get(analysis.recipe, analysis.recipe)


def _chance(odds: float) -> float:
    return round(float(probability(np.asarray(odds))), 2)
