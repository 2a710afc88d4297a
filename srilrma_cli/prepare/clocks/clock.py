"""How one recorder's time runs against the common time. All times are seconds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

FASTEST = 250e-6  # crystals are sold to ±100 ppm, and two may err opposite ways
TRAVEL_SECONDS = 0.025  # eight metres of air: a smaller lag may be nothing but travel


class Jump(NamedTuple):
    """Negative where this recorder lost sound; positive where the common clock's own did."""

    time: float
    size: float


@dataclass(frozen=True)
class Clock:
    """The sound of common time t lies at t + lag(t) in the recorder's file."""

    times: tuple[float, ...] = (0.0, 1.0)
    lags: tuple[float, ...] = (0.0, 0.0)  # without the jumps; straight between and past the times
    jumps: tuple[Jump, ...] = ()  # in order of time

    @classmethod
    def constant(cls, lag: float) -> "Clock":
        return cls(lags=(lag, lag))

    @property
    def rate(self) -> float:
        """By what share the recorder is fast, on average."""
        return (self.lags[-1] - self.lags[0]) / (self.times[-1] - self.times[0])

    @property
    def steady(self) -> bool:
        return min(self.lags) == max(self.lags) and not self.jumps

    def smooth(self, at: np.ndarray | float) -> np.ndarray:
        times, lags = np.array(self.times), np.array(self.lags)
        n = np.clip(np.searchsorted(times, at) - 1, 0, len(times) - 2)
        return lags[n] + (at - times[n]) * (np.diff(lags) / np.diff(times))[n]

    def lag(self, at: np.ndarray | float) -> np.ndarray:
        return self.smooth(at) + sum(size * (at >= time) for time, size in self.jumps)

    def shifted(self, by: float) -> "Clock":
        return replace(self, lags=tuple(lag + by for lag in self.lags))

    def running(self, seconds: float) -> tuple[float, float]:
        """When a file of that length starts and ends."""
        own = np.array([0, seconds - sum(size for _, size in self.jumps)])
        at = own - self.smooth(own)
        for _ in range(2):  # each round gains four digits
            at = own - self.smooth(at)
        return float(at[0]), float(at[1])
