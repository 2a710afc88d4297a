"""Separates what lies above the working band, by following the sources found below it."""

import numpy as np

from ..dsp.resampling import resampled
from ..dsp.steering import completed, null_beamformers, plane_waves
from ..dsp.stft import Stft
from ..engine.fit import Fit
from ..engine.loop import iterate
from ..engine.mixture import Mixture
from ..engine.models import Enveloped
from ..methods.segment import Estimate, Segment

_WINDOW_MS = 128  # high frequencies ring only briefly
_FLOOR = 1e-4  # of the mean: a pause below says little about the sound above
_ITERATIONS = 6  # the variances are all but known, so W settles at once


def with_treble(segment: Segment, estimate: Estimate, signal: np.ndarray, rate: int) -> np.ndarray:
    """The estimate's images at the `rate` of `signal`, from which the segment was made."""
    working_rate, outputs, samples = round(segment.rate), segment.outputs, signal.shape[1]
    images = resampled(estimate.images, working_rate, rate, samples)
    band = resampled(segment.signal, working_rate, rate, samples)
    treble, stft = signal - band, Stft.from_ms(rate, _WINDOW_MS, _WINDOW_MS / 4)
    top = int(working_rate / 2 / rate * stft.length)

    def envelope(sound: np.ndarray) -> np.ndarray:
        return np.mean(np.abs(stft.analyse(sound[None])[0, :, top // 2 : top]) ** 2, axis=1)

    envelopes = np.stack([envelope(image[0]) for image in images])
    envelopes += _FLOOR * envelopes.mean() + np.float32(1e-20)
    # No one filter serves more sources than microphones, or turns, so each frame is shared out.
    if len(images) > len(treble) or segment.turns:
        noise = envelope(band[0] - images[:, 0].sum(axis=0)) if segment.turns else 0
        heard, shares = stft.analyse(treble[outputs]), envelopes / (envelopes.sum(axis=0) + noise)
        return images + np.stack([stft.synthesise(heard * s[:, None], samples) for s in shares])

    mixture, delays = Mixture(treble, stft), estimate.delays * rate / working_rate
    start = completed(null_beamformers(plane_waves(delays, stft.omega)))
    fit = Fit(mixture, Enveloped(mixture, envelopes / envelopes.mean(axis=1, keepdims=True)), start)
    for _ in iterate(fit, _ITERATIONS):
        pass
    return images + fit.images(np.eye(len(treble))[outputs])
