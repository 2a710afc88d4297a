"""The judge's questions, each answered by a small network on named features.

A network is a logistic regression with, for the harder questions, one hidden layer beside it.
`benchmarks/fit_judge.py` fits the weights on drawn scenes and writes them to `weights.npz`.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

Features = Mapping[str, Any]  # Each has a value for every item that is judged, or one for them all.

SURE = 9.0  # These log odds stand for certainty.
MAY_BE = -1.5  # These log odds are worth a try, or a word to the user.


class Network(NamedTuple):
    names: np.ndarray  # (feature,)
    ranges: np.ndarray  # (3, feature): the lowest, the highest and the mean value that the fit saw
    first: np.ndarray  # (feature and then bias, hidden unit and then answer)
    second: np.ndarray  # (hidden unit, answer)

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        """Of (..., feature). Values are kept within their ranges, so that one odd value cannot
        decide. One that is not known, and so NaN, counts as the mean."""
        lowest, highest, mean = self.ranges
        table = np.where(np.isnan(table), mean, table.clip(lowest, highest))
        sums, hidden = table @ self.first[:-1] + self.first[-1], len(self.second)
        return sums[..., hidden:] + np.maximum(sums[..., :hidden], 0) @ self.second


@cache
def _network(question: str) -> Network:
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as weights:
        return Network._make(weights[f"{question}.{field}"] for field in Network._fields)


def log_odds(question: str, features: Features) -> np.ndarray:
    """That the answer is yes, for each item. Several answers lie along a last axis."""
    network = _network(question)
    odds = network.log_odds(table_of(features, network.names.tolist()))
    return odds[..., 0] if odds.shape[-1] == 1 else odds


def table_of(features: Features, names: list[str]) -> np.ndarray:
    """(item, ..., feature)."""
    shape = np.broadcast_shapes((1,), *map(np.shape, features.values()))
    columns = [np.broadcast_to(features.get(name, np.nan), shape) for name in names]
    return np.stack(columns, axis=-1, dtype=float)


def probability(odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-odds))
