"""Separates what lies above the working band, by following the sources found below it."""

import numpy as np

from ..dsp.resampling import resampled
from ..dsp.steering import plane_waves, steered_demixing
from ..dsp.stft import Stft
from ..engine.fit import Fit
from ..engine.loop import iterate
from ..engine.mixture import Mixture
from ..engine.models import Enveloped
from ..methods.segment import Estimate, Segment
from ..methods.steps.refitting import imitating_filters

_WINDOW_MS = 128  # high frequencies ring only briefly
_OWN_WINDOW_MS = 32  # a gain can follow a consonant
_TINY = 1e-12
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
    if len(images) > len(treble) or estimate.delays is None:
        noise = envelope(band[0] - images[:, 0].sum(axis=0)) if segment.turns else 0
        heard, shares = stft.analyse(treble[outputs]), envelopes / (envelopes.sum(axis=0) + noise)
        return images + np.stack([stft.synthesise(heard * s[:, None], samples) for s in shares])

    mixture, delays = Mixture(treble, stft), estimate.delays * rate / working_rate
    start = steered_demixing(plane_waves(delays, stft.omega))
    fit = Fit(mixture, Enveloped(mixture, envelopes / envelopes.mean(axis=1, keepdims=True)), start)
    for _ in iterate(fit, _ITERATIONS):
        pass
    return images + fit.images(np.eye(len(treble))[outputs])


def with_own_treble(
    segment: Segment, images: np.ndarray, heard_at: np.ndarray, signal: np.ndarray, rate: int
) -> np.ndarray:
    """Close microphones' images, each with as much of its track's treble as of the octave below.

    So high up, the bleed is mostly echo, which no filter cancels.
    """
    working_rate, samples = round(segment.rate), signal.shape[1]
    below = Stft.from_ms(working_rate, _OWN_WINDOW_MS, _OWN_WINDOW_MS / 4)
    stft = Stft.from_ms(rate, _OWN_WINDOW_MS, _OWN_WINDOW_MS / 4)
    times = below.centres(images.shape[2]) / working_rate, stft.centres(samples) / rate
    whole = resampled(images, working_rate, rate, samples)
    for mic in np.unique(heard_at):
        band, here = segment.signal[[mic]], heard_at == mic
        heard, kept = (below.analyse(s)[..., below.bins // 2 :] for s in (band, images[here]))
        shares = (np.sum(kept * heard.conj(), axis=2).real + _TINY * here.sum() ** -1.0) / (
            np.sum(np.abs(heard) ** 2, axis=2) + _TINY
        )
        gains = np.array([np.interp(times[1], times[0], s.clip(0, 1)) for s in shares], np.float32)
        treble = stft.analyse(signal[[mic]] - resampled(band, working_rate, rate, samples))
        whole[here] += stft.synthesise(gains[..., None] * treble, samples)
    return whole


def treble_filters(
    fitted: np.ndarray, signal: np.ndarray, sources: np.ndarray, stft: Stft
) -> np.ndarray:
    """The `fitted` filters and, above their band, those that come nearest to `sources`."""
    if len(fitted) == stft.bins:
        return fitted
    filters = imitating_filters(Mixture(signal, stft), sources)[0]
    filters[: len(fitted) - 1] = fitted[:-1]
    return filters
