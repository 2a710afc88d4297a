"""Spatial regularisers. Each is J · μ · Σᵢ ‖W probes − goals‖² for its own probes and goals."""

from dataclasses import dataclass

import numpy as np

from ..dsp.steering import null_beamformers, plane_waves
from .delays import improved_delays
from .kernels.packed import Packed
from .kernels.sweep import Pull


@dataclass(frozen=True)
class Schedule:
    weight: float
    decays: bool = True

    def at(self, iteration: int, iterations: int) -> float:
        """Eq. (53): from half the weight down to zero half-way through."""
        if not self.decays:
            return float(self.weight)
        return self.weight * max(0.5 - iteration / max(iterations, 1), 0.0)


class Penalty:
    """Probes are (bin, mic, column) and goals (bin, source, column)."""

    delays: np.ndarray | None = None

    def __init__(self, probes: np.ndarray, goals: np.ndarray, schedule: Schedule) -> None:
        self._probes = Packed.of(_inner_bins(probes), np.complex128)
        self._goals = Packed.of(_inner_bins(goals), np.complex128)
        self.schedule = schedule

    def pull(self, weight: float) -> Pull:
        """The penalty as the kernel sees it."""
        return Pull(self._probes, self._goals, float(weight))

    def adapt(self, demixing: np.ndarray) -> None:
        """Lower the penalty by moving its own parameters, if it has any."""


class SteeringPenalty(Penalty):
    """Eq. (10): each filter passes its own source's steering vector and cancels the others."""

    def __init__(self, steering: np.ndarray, schedule: Schedule) -> None:
        bins, _, sources = steering.shape
        super().__init__(steering, np.tile(np.eye(sources), (bins, 1, 1)), schedule)


class FilterPenalty(Penalty):
    """Eq. (8) and the poster: each filter stays near that of a null beamformer."""

    def __init__(self, steering: np.ndarray, schedule: Schedule) -> None:
        bins, mics, _ = steering.shape
        super().__init__(np.tile(np.eye(mics), (bins, 1, 1)), null_beamformers(steering), schedule)


class TargetPenalty(Penalty):
    """Eq. (9): the first filter passes the first steering vector, and every other cancels it."""

    def __init__(self, steering: np.ndarray, schedule: Schedule) -> None:
        bins, mics, _ = steering.shape
        super().__init__(steering[:, :, :1], np.tile(np.eye(mics, 1), (bins, 1, 1)), schedule)


class DelayPenalty(SteeringPenalty):
    """Eq. (22): steering vectors are plane waves whose delays (mic, source) are fitted too."""

    delays: np.ndarray

    def __init__(self, delays: np.ndarray, omega: np.ndarray, schedule: Schedule) -> None:
        super().__init__(plane_waves(delays, omega), schedule)
        self.delays, self.omega = delays, omega

    def adapt(self, demixing: np.ndarray) -> None:
        self.delays = improved_delays(demixing, self.delays, _inner_bins(self.omega))
        self._probes.put(_inner_bins(plane_waves(self.delays, self.omega)))


def _inner_bins(values: np.ndarray) -> np.ndarray:
    """μ is zero in the first and last bin, which are real and so cannot hold a delay."""
    inner = values.copy()
    inner[[0, -1]] = 0
    return inner
