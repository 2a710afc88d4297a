"""A slammed door or a dropped recorder: a moment that outweighs all the rest of the sound."""

import numpy as np

from ..dsp.spans import runs

_BRIEF_FRAMES, _BRIEF_SHARE = 48, 0.01  # three seconds hold a bang and its echo; an hour has more
_BANG = 10 ** (20 / 10)  # over the loudest lasting sound; speech and drums peak below this


def without_bangs(power: np.ndarray) -> np.ndarray:
    """Powers (channel, frame) with the loudest few seconds cut down to the rest."""
    sounding = int(np.count_nonzero(power, axis=-1).min())
    loudest = min(max(_BRIEF_FRAMES, int(_BRIEF_SHARE * sounding)), sounding // 4)
    return np.minimum(power, np.sort(power)[:, -1 - loudest, None])


def bang_frames(power: np.ndarray) -> np.ndarray:
    """Flags for each bang that every channel hears, until it has sunk into the lasting sound."""
    ceiling = without_bangs(power).max(axis=1, keepdims=True)
    excess, flags = (power / ceiling).min(axis=0), np.zeros(power.shape[1], bool)
    for start, stop in runs(excess > 1):
        flags[start:stop] = excess[start:stop].max() > _BANG
    return flags
