"""The judge's questions, each a logistic regression on named features.

`benchmarks/fit_judge.py` fits the weights on drawn scenes and writes them to `weights.json`.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

Features = Mapping[str, Any]  # each has a value for every item that is judged, or one for them all


@cache
def _weights() -> dict[str, dict[str, Any]]:
    return json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))


def log_odds(question: str, features: Features) -> np.ndarray:
    """That the answer is yes, for each item.

    A feature is clipped to the range that the fit saw, so that one odd value cannot decide.
    """
    fitted = _weights()[question]
    terms = (
        weight * np.clip(np.asarray(features[name], float), low, high)
        for name, (weight, low, high) in fitted["features"].items()
    )
    shape = np.broadcast_shapes((1,), *map(np.shape, features.values()))
    return sum(terms, np.full(shape, float(fitted["bias"])))


def probability(odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-odds))
