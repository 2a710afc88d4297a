"""A source's whole place: its delay and its gain at each microphone."""

from typing import NamedTuple, Self

import numpy as np

from ..dsp.steering import distances, plane_waves, relative_delays
from .source import Source, delays_of

_LEVEL_SLACK_DB = 0.75  # a fit's levels scatter by this much
_SAMPLES_A_DB = 0.15  # at an XY pair, talkers 20° apart then differ as much as at a 6 cm one
_SAME_SAMPLES, _SAME_SHARE = 0.04, 0.1  # echo blurs a delay by about this, and a tenth of itself
_NO_SPACING = 0.15  # samples between all the sources' mean delays: too little to order them by


class Places(NamedTuple):
    """Arrays are (mic, source). Gains are real; a figure-of-eight's may be negative."""

    delays: np.ndarray
    gains: np.ndarray

    @classmethod
    def of_delays(cls, delays: np.ndarray) -> Self:
        return cls(delays, np.ones_like(delays))

    @classmethod
    def of_sources(cls, sources: list[Source]) -> Self:
        return cls(delays_of(sources), np.stack([source.levels for source in sources], axis=1))

    @classmethod
    def of_steering(cls, steering: np.ndarray) -> Self:
        return cls(relative_delays(steering), np.linalg.norm(steering, axis=0))

    def at(self, mics: list[int]) -> Self:
        return type(self)(self.delays[mics], self.gains[mics])

    def steering(self, omega: np.ndarray) -> np.ndarray:
        return self.gains * plane_waves(self.delays, omega)

    def level_distances(self, others: "Places") -> np.ndarray:
        """(these, others), in the samples of `distances`."""
        decibels = (20 * np.log10(np.abs(p.gains) + 1e-15) for p in (self, others))
        return _SAMPLES_A_DB * np.maximum(distances(*decibels) - _LEVEL_SLACK_DB, 0)

    def distances(self, others: "Places") -> np.ndarray:
        return distances(self.delays, others.delays) + self.level_distances(others)

    def inseparable(self) -> list[tuple[int, int]]:
        """The pairs that are in one direction, as far as these microphones can tell."""
        size = np.abs(self.delays - self.delays.mean(axis=0)).mean(axis=0)
        near = self.distances(self) < _SAME_SAMPLES + _SAME_SHARE * size
        return [(first, second) for first, second in np.argwhere(np.triu(near, 1)).tolist()]

    def order(self) -> list[int]:
        """From the first microphone's side to the others', by delay or else by level."""
        key = self.delays.mean(axis=0)
        if key.size and np.ptp(key) < _NO_SPACING:
            share = np.abs(self.gains[0]) / np.linalg.norm(self.gains, axis=0)
            key = key - np.log(share + 1e-15)
        return np.argsort(key, kind="stable").tolist()
