"""A source's place, as the microphones hear it: its delay (TDOA) and its gain at each of them."""

from typing import NamedTuple, Self

import numpy as np

from ..dsp.steering import distances, plane_waves, relative_delays

_WIDE_SAMPLES = 3  # past this aperture, levels differ more by echo and by pitch than by place
_LEVEL_SLACK_DB = 0.75  # a fit's levels scatter by this much
_SAMPLES_A_DB = 0.15  # at an XY pair, talkers 20° apart then differ as much as at a 6 cm one
_NO_SPACING = 0.15  # samples between all the sources' mean delays: too little to order them by


class Places(NamedTuple):
    """Arrays are (mic, place). Gains are real, and a figure-of-eight's may be negative."""

    delays: np.ndarray  # working samples behind the first microphone
    gains: np.ndarray

    @classmethod
    def of_delays(cls, delays: np.ndarray) -> Self:
        return cls(delays, np.ones_like(delays))

    @classmethod
    def of_steering(cls, steering: np.ndarray) -> Self:
        return cls(relative_delays(steering), np.linalg.norm(steering, axis=0))

    @classmethod
    def joined(cls, places: list[Self]) -> Self:
        return cls(*(np.hstack(arrays) for arrays in zip(*places, strict=True)))

    @property
    def size(self) -> int:
        return self.delays.shape[1]

    def at(self, mics: list[int]) -> Self:
        return type(self)(self.delays[mics], self.gains[mics])

    def take(self, numbers: list[int] | np.ndarray | slice) -> Self:
        return type(self)(self.delays[:, numbers], self.gains[:, numbers])

    @property
    def unsigned(self) -> Self:
        return type(self)(self.delays, np.abs(self.gains))

    @property
    def modelled(self) -> Self:
        """As a fit should start. Spaced microphones' levels are mostly echo, so they are evened."""
        return self.of_delays(self.delays) if self.delays.any() else self

    def steering(self, omega: np.ndarray) -> np.ndarray:
        """(bin, mic, place), as long as a plane wave's."""
        return self._directions * len(self.gains) ** 0.5 * plane_waves(self.delays, omega)

    def angles(self, others: "Places", apertures: np.ndarray) -> np.ndarray:
        """(these, others): roughly the angle in radians between two places, seen from any rig.

        `apertures` (mic - 1,) are the longest delays behind the first microphone.
        """
        trust = _WIDE_SAMPLES / np.hypot(_WIDE_SAMPLES, apertures.mean())
        return np.hypot(self.delay_angles(others, apertures), trust * self.gain_angles(others))

    def delay_angles(self, others: "Places", apertures: np.ndarray) -> np.ndarray:
        apart = np.abs(self.delays[1:, :, None] - others.delays[1:, None])
        return np.mean(apart / apertures[:, None, None], axis=0)

    def gain_angles(self, others: "Places") -> np.ndarray:
        return np.arccos(np.abs(self._directions.T @ others._directions).clip(max=1))

    def distances(self, others: "Places") -> np.ndarray:
        """(these, others) in samples, for fitted places, where no apertures are known."""
        decibels = (20 * np.log10(np.abs(each.gains) + 1e-15) for each in (self, others))
        by_level = _SAMPLES_A_DB * np.maximum(distances(*decibels) - _LEVEL_SLACK_DB, 0)
        return distances(self.delays, others.delays) + by_level

    def order(self) -> list[int]:
        """From the first microphone's side to the others', by delay or else by level."""
        key = self.delays.mean(axis=0)
        if key.size and np.ptp(key) < _NO_SPACING:
            key = key - np.log(np.abs(self._directions[0]) + 1e-15)
        return np.argsort(key, kind="stable").tolist()

    @property
    def _directions(self) -> np.ndarray:
        return self.gains / (np.linalg.norm(self.gains, axis=0) + 1e-30)


def best_matching(scores: np.ndarray) -> np.ndarray:
    """For each row of `scores`, its own column, so that the chosen scores add up to the most."""
    favourites = scores.argmax(axis=1)
    if len(set(favourites)) == len(favourites):
        return favourites
    from scipy.optimize import linear_sum_assignment  # slow to import, and rarely needed

    return linear_sum_assignment(scores, maximize=True)[1]
