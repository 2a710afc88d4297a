"""The one iteration loop that every stage of every method runs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .fit import Fit
from .penalties import Penalty


class Step(NamedTuple):
    """The state after one iteration's row update; iteration 0 is the start."""

    iteration: int
    likelihood: float
    penalty: float
    weight: float
    delays: np.ndarray | None  # (mic, source) in samples, where the penalty fits them


def iterate(fit: Fit, iterations: int, penalty: Penalty | None = None) -> Iterator[Step]:
    """Update the source model, the rows of W and the penalty's parameters in turn.

    A sweep ends one iteration with the row update and begins the next with the source model,
    which saves a pass over the spectrogram.
    """
    for iteration in range(iterations + 1):
        weight = penalty.schedule.at(iteration, iterations) if penalty else 0.0
        costs = fit.sweep(penalty, weight, rows=iteration > 0)
        if penalty and penalty.delays is not None and iteration and weight:
            penalty.adapt(fit.demixing)
        yield Step(iteration, *costs, weight, penalty.delays if penalty else None)
