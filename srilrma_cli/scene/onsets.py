"""Picks out the direct path: short frames, in which onsets arrive before their echo."""

import numpy as np

from ..dsp.smoothing import smoothed
from ..dsp.spans import widened

WINDOW_MS, HOP_MS = 32, 8
_LOWEST_BIN = 6  # below 200 Hz, echo arrives within a period of the direct sound
_ONSET = 3  # rise over the recent power
_SUSTAINED = 0.01  # the weight of sound that is no onset
_MUTED, _OVERLAP = 1e-10, WINDOW_MS // HOP_MS
_DECAY = 0.75  # of the recent power, a frame


def onset_weights(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much each point (frame, bin) counts, and whether its sound is dying away.

    An onset counts for up to 1, any other sound for a little, and noise for nothing.
    """
    local, recent = smoothed(power, axis=1) / 2, np.zeros_like(power)
    for frame in range(2, len(power)):  # the frame just before overlaps this one too much
        recent[frame] = _DECAY * recent[frame - 1] + (1 - _DECAY) * local[frame - 2]
    noise = 2 * np.percentile(smoothed(smoothed(local, axis=0), axis=0)[::4] / 4, 10, axis=0)
    audible = np.clip(1 - 2 * noise / power, 0, 1) ** 2
    weights = audible * (np.clip(1 - _ONSET * recent / power, 0, 1) + _SUSTAINED)
    weights[:, :_LOWEST_BIN] = 0
    # The edge of a mute is a click that reaches every microphone at once.
    weights[widened(power.mean(axis=1) < _MUTED * power.mean(), _OVERLAP, _OVERLAP)] = 0
    return weights.astype(np.float32), power < recent
