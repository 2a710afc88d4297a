"""Runs fits as named stages, and keeps their costs."""

from collections.abc import Callable, Iterator
from itertools import chain, count

import numpy as np

from .fit import Fit
from .loop import Step, iterate
from .penalties import Penalty

Stages = dict[str, list[Step]]


class StageLog:
    def __init__(self, on_iteration: Callable[[], object] = lambda: None) -> None:
        self.stages: Stages = {}
        self.delay_history: dict[int, np.ndarray] = {}  # by iterations done
        self._on_iteration = on_iteration

    def run(self, stage: str, fit: Fit, iterations: int, penalty: Penalty | None = None) -> Fit:
        self.record(stage, iterate(fit, iterations, penalty))
        return fit

    def record(self, stage: str, running: Iterator[Step]) -> None:
        """A stage that runs again, as for another group of microphones, gets .2, .3, ..."""
        names = chain([stage], (f"{stage}.{number}" for number in count(2)))
        steps: list[Step] = []
        self.stages[next(name for name in names if name not in self.stages)] = steps
        for step in running:
            steps.append(step)
            if step.delays is not None and step.weight:
                self.note_delays(step.delays)
            if step.iteration:
                self._on_iteration()

    def note_delays(self, delays: np.ndarray) -> None:
        self.delay_history[sum(steps[-1].iteration for steps in self.stages.values())] = delays
