"""Voice activity detection (VAD): what shows, frame by frame, that a source sounds.

The same question is asked of all that is nobody's, and there finds a door, dishes or typing. Such a
sound fills the spectrum and fits no source's place, whereas a talker's cough fits their own.
"""

import numpy as np

from ..dsp.smoothing import blurred
from ..dsp.spans import widened
from ..scene.frames import Frames
from .model import Features

_REACHES = 1, 3, 6, 14  # frames of 64 ms
_SPREADS = 1.5, 6  # frames
_SOFTEST = 1e-4  # Sound with less of a source's usual power is all alike.


def activity_features(frames: Frames, groups: list[list[int]], number: int, mics: int) -> Features:
    """Of the source with that `number` among `groups` of classes, or of the rest if it is -1."""
    owned = [n for group in groups for n in group]
    rest = [n for n in range(len(frames.shares)) if n not in owned]
    classes = rest if number < 0 else groups[number]
    share, power = (each[classes].sum(axis=0) for each in frames[:2])
    whole = frames.powers.sum(axis=0) + 1e-9
    ruled = share**4 * frames.breadth + 1e-9
    usual = np.exp(np.average(np.log(power + 1e-3), weights=ruled))
    others = frames.shares[[n for n in owned if n not in classes]].sum(axis=0)
    features: dict[str, np.ndarray | float] = {
        "rest": number < 0,
        "pair": mics == 2,
        "sources": np.log(len(groups)),
        "usual": np.log(usual),
        "usual_share": np.average(share, weights=ruled),
        "mean_share": share.mean(),
        "median_share": np.median(share),
        "mean_breadth": frames.breadth.mean(),
    }
    own = {
        "share": np.sqrt(share),
        "bins": np.sqrt(share * frames.breadth),
        "level": np.log(power / usual + _SOFTEST),
    }
    around = {
        "power_share": np.sqrt(power / whole),
        "others": others,
        "unowned": frames.shares[rest].sum(axis=0) * np.sqrt(frames.breadth),
        "strays": frames.shares[rest[:-1]].sum(axis=0),
        "loudness": np.log1p(whole),
        "breadth": np.sqrt(frames.breadth),
        "flatness": frames.flatness,
    }
    for name, values in (own | around).items():
        features[name] = values
        features |= {f"{name}_near_{n}": blurred(values, n, 0) for n in _SPREADS}
        for reach in _REACHES if name in own else _REACHES[1:2]:
            features[f"{name}_before_{reach}"] = widened(values, 0, reach)
            features[f"{name}_after_{reach}"] = widened(values, reach, 0)
    return features
