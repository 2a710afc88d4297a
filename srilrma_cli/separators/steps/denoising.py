"""Takes background noise out of separated sources, with the mean of estimates that err apart.

Most are FastMNMF2 with one more source that loads every row alike, as diffuse noise does, and that
may change as babble does. Another turns down each output near its own noise floor.
"""

import numpy as np
from numpy.random import Generator

from ...dsp.smoothing import smoothed
from ...dsp.steering import spread_mics
from ...dsp.stft import Stft
from ...engine.fit import Fit
from ...engine.mixture import Mixture
from ...engine.models import FullRank, LowRank, random_factors
from ...engine.stages import StageLog
from ...scene.noise import FLOOR
from ..segment import Segment
from .blending import MASK_WINDOW
from .refitting import imitating_demixing, imitating_filters

ITERATIONS = 0.1  # share of --iterations, on top of the rest
_HALF_GAIN = 5  # times the floor, which lies well below the noise's mean and its swells
_WINDOWS, _LONE_WINDOWS = (1, 2), (0.5, 1, 2)  # multiples of --window-ms
_MICS = 8  # noise has a dimension for each, so more help here than in a fit of W alone
_SETTLING = 15
_SPILL = 0.005  # every source starts with some share of every row, or it could never gain one
_LEAST_SHARE = 0.01  # of a bin, for the same reason


def denoised(segment: Segment, images: np.ndarray, rng: Generator, log: StageLog) -> np.ndarray:
    """`images` (source, output mic, sample), less the noise in them."""
    windows = _WINDOWS if segment.sources <= segment.mics else ()  # a fit needs a row for each
    fits = [_fitted(segment, window, images, rng, log) for window in windows]
    return _mean(segment, [_above_floor(images, segment.stft(MASK_WINDOW)), *fits])


def denoised_alone(
    segment: Segment, image: np.ndarray, rng: Generator, log: StageLog
) -> np.ndarray:
    """A lone source's floor is partly its own echo, so there are more fits, and no gain."""
    starts = image, image, segment.signal[None, :1]
    fits = [_fitted(segment, *start, rng, log) for start in zip(_LONE_WINDOWS, starts, strict=True)]
    return _mean(segment, fits)


def _fitted(
    segment: Segment, window: float, images: np.ndarray, rng: Generator, log: StageLog
) -> np.ndarray:
    floored = _above_floor(images[:, :1], segment.stft(MASK_WINDOW))
    fit = _noise_start(segment, _mixture(segment, window), images[:, 0], floored[:, 0], rng)
    return segment.images(log.run("noise", fit, segment.settings.share(ITERATIONS)))[:-1]


def _mixture(segment: Segment, window: float) -> Mixture:
    return segment.mixture_at(window, spread_mics(segment.mics, max(_MICS, segment.sources)))


def _mean(segment: Segment, estimates: list[np.ndarray]) -> np.ndarray:
    clean = np.mean(estimates, axis=0)
    if segment.settings.linear:
        mixture, wanted = _mixture(segment, 1), clean.reshape(-1, clean.shape[2])
        return mixture.filtered(imitating_filters(mixture, wanted)[0]).reshape(clean.shape)
    return clean


def _above_floor(images: np.ndarray, stft: Stft) -> np.ndarray:
    """The gain follows smoothed power and has no threshold, so it leaves no musical noise."""
    cleaned = []
    for spectra in map(stft.analyse, images):
        power = smoothed(smoothed(np.abs(spectra[0]) ** 2, axis=0), axis=1) + np.float32(1e-20)
        floor = _HALF_GAIN * np.percentile(power, FLOOR, axis=0).astype(np.float32)
        gain = (power / np.hypot(power, floor)) ** 2
        cleaned.append(stft.synthesise(gain * spectra, images.shape[2]))
    return np.stack(cleaned)


def _noise_start(
    segment: Segment, mixture: Mixture, noisy: np.ndarray, floored: np.ndarray, rng: Generator
) -> Fit:
    """Rows start at unit power, of which each source is given the share that is not noise."""
    stft, sources = mixture.stft, len(noisy)
    rough = Mixture(np.vstack([floored, segment.signal[:1] - floored.sum(axis=0)]), stft)
    factors = LowRank(rough, *random_factors(rough, sources + 1, segment.settings.bases or 1, rng))
    Fit(rough, factors).settle(_SETTLING)
    kept, whole = (np.mean(np.abs(stft.analyse(s)) ** 2, axis=1).T for s in (floored, noisy))
    shares = np.clip(kept / (whole + 1e-20), _LEAST_SHARE, 1 - _LEAST_SHARE)
    shares = np.column_stack([shares, 1 - shares.mean(axis=1)])
    bases, activations = factors.bases, factors.activations
    bases *= (shares / np.einsum("ink,nk->in", bases, activations.mean(axis=2)))[..., None]
    loadings = np.vstack([np.eye(sources, mixture.mics) + _SPILL, np.ones(mixture.mics)])
    model = FullRank(mixture, bases, activations, loadings)
    return Fit(mixture, model, imitating_demixing(mixture, noisy))
