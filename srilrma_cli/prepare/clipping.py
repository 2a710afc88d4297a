"""Tells clipping from sound that is merely steady, and so spends its time near its peak."""

import numpy as np

_LEAST_SHARE = 2e-4  # of the samples; a few stray peaks do no audible harm
_CORNER = 0.01  # of the peak: the step onto a flat top. A smooth crest is reached by tiny ones
_CEILING = 0.8  # of the peak: resampling leaves up to this much ripple on a flat top
_CROWDED = 0.03  # share of the samples under the ripple; even steady noise has only about 1%
# How long a frame dwells at the ceiling. Under clipping that follows the level, which varies;
# a steady tone or a limited voice dwells briefly, or always for as long.
_LONG_DWELL, _VARIED_DWELL = 0.3, 5


class ClippingMeter:
    """Counts flat tops, and what is left of them after resampling."""

    def __init__(self, channels: int) -> None:
        self.peak = np.zeros(channels)
        self._flat, self._corners = np.zeros((2, channels))
        self._swings: list[np.ndarray] = []
        self._dwells: list[np.ndarray] = []

    def add(self, samples: np.ndarray, size: np.ndarray, pieces: np.ndarray) -> None:
        """`pieces` (channel, piece, sample) are the same samples in frames, less their means."""
        peak = np.maximum(self.peak, size.max(axis=1))
        steps = np.abs(np.diff(samples))
        flat = (steps[:, 1:-1] + steps[:, 2:] == 0) & (size[:, 3:] >= 0.999 * peak[:, None])
        corners = flat & (steps[:, :-2] > _CORNER * peak[:, None])
        still_peak = self.peak >= 0.999 * peak
        self._flat = self._flat * still_peak + flat.sum(axis=1)
        self._corners = self._corners * still_peak + corners.sum(axis=1)
        self.peak = peak

        height = np.abs(pieces)
        self._swings.append(height.max(axis=2))
        self._dwells.append(np.mean(height > _CEILING * self._swings[-1][..., None], axis=2))

    def shares(self, samples: int) -> np.ndarray:
        """Of each channel's samples; 0 unless it is clear and enough to matter."""
        flat = self._flat * (self._corners > 1) / samples
        swings, dwells = np.hstack(self._swings), np.hstack(self._dwells)
        at_ceiling = swings > _CEILING * swings.max(axis=1, keepdims=True)
        crowded = np.mean(dwells * at_ceiling, axis=1)
        for row in np.flatnonzero(crowded > _CROWDED):
            low, high = np.percentile(dwells[row, at_ceiling[row]], [10, 90])
            if high > max(_LONG_DWELL, _VARIED_DWELL * low):
                flat[row] = flat[row] or crowded[row]
        return np.where(flat > _LEAST_SHARE, flat, 0)
