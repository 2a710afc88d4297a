"""Separates what lies above the working band, by following the sources found below it."""

import numpy as np

from ..dsp.steering import completed, null_beamformers, plane_waves
from ..dsp.stft import Stft
from ..engine.fit import Fit
from ..engine.loop import iterate
from ..engine.mixture import Mixture
from ..engine.models import Enveloped

_WINDOW_MS = 128  # high frequencies ring only briefly
_ITERATIONS = 6  # the variances are all but known, so W settles at once


def separate_treble(
    treble: np.ndarray,
    sources: np.ndarray,
    delays: np.ndarray,
    outputs: list[int],
    rate: int,
    top_hz: float,
) -> np.ndarray:
    """Images of `treble` (mic, sample), given the `sources` and `delays` at the same rate."""
    stft = Stft.from_ms(rate, _WINDOW_MS, _WINDOW_MS / 4)
    top = int(top_hz / rate * stft.length)
    envelopes = np.stack(
        [np.mean(np.abs(stft.analyse(s[None])[0, :, top // 2 : top]) ** 2, axis=1) for s in sources]
    )
    envelopes += 1e-4 * envelopes.mean() + np.float32(1e-20)
    if len(sources) > len(treble):  # no filter can part them, so share each frame out
        heard, shares = stft.analyse(treble[outputs]), envelopes / envelopes.sum(axis=0)
        return np.stack([stft.synthesise(heard * s[:, None], treble.shape[1]) for s in shares])

    mixture = Mixture(treble, stft)
    start = completed(null_beamformers(plane_waves(delays, stft.omega)))
    fit = Fit(mixture, Enveloped(mixture, envelopes / envelopes.mean(axis=1, keepdims=True)), start)
    for _ in iterate(fit, _ITERATIONS):
        pass
    return fit.images(np.eye(len(treble))[outputs])
