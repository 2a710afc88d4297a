"""Separates what lies above the working band, by following the sources found below it."""

import numpy as np

from ..dsp.resampling import resampled
from ..dsp.smoothing import blurred
from ..dsp.steering import plane_waves, spread_mics, steered_demixing
from ..dsp.stft import Stft
from ..engine.fit import Fit
from ..engine.loop import iterate
from ..engine.mixture import Mixture
from ..engine.models import Enveloped
from ..scene.cacgmm import directions, fit_cacgmm
from ..scene.places import Places
from ..separators.segment import Estimate, Segment
from ..separators.steps.refitting import guided_fit, imitating_filters

_FILTER_WINDOW_MS = 128  # high frequencies ring only briefly
_GAIN_WINDOW_MS, _GAIN_SPREAD = 32, 0.6  # a gain can follow a consonant; in quarters of that
_PLACE_WINDOW_MS, _PLACE_MICS, _PLACE_ROUNDS = 64, 4, 4
_OVERLAP = 0.9  # of the working band, from where the resampler lets the high band begin
_ECHO = 0.3  # its power beside the direct sound's, to start from
_TINY = 1e-12
_FLOOR = 1e-4  # of the mean: a pause below says little about the sound above
_ITERATIONS = 6  # the variances are all but known, so W settles at once


def with_high_band(
    segment: Segment, estimate: Estimate, signal: np.ndarray, rate: int
) -> np.ndarray:
    """The estimate's images at the `rate` of `signal`, from which the segment was made.

    The high band follows each image's top octave: as the variance for a fit, where one set of
    filters serves the block, and otherwise as a gain.
    """
    working_rate, samples = round(segment.rate), signal.shape[1]
    if working_rate == rate:
        return estimate.images
    images = resampled(estimate.images, working_rate, rate, samples)
    if estimate.delays is not None and len(images) <= segment.mics:
        high = signal - resampled(segment.signal, working_rate, rate, samples)
        return images + _filtered(segment, estimate.images[:, 0], estimate.delays, high, rate)
    heard_at = np.tile(segment.outputs, (len(images), 1))
    if images.shape[1] < len(segment.outputs):
        heard_at = np.c_[segment.owners]
    step = round(rate * _GAIN_WINDOW_MS / 4000)
    times, ramp = np.arange(0, samples + step, step) / rate, np.arange(step, dtype="f4") / step
    for mic in np.unique(heard_at):
        band, here = segment.signal[[mic]], heard_at == mic
        shares = _shares(band, estimate.images[here], working_rate, times)
        high = signal[mic] - resampled(band[0], working_rate, rate, samples)
        for index, gains in zip(np.argwhere(here), shares, strict=True):
            gains = blurred(gains, _GAIN_SPREAD, axis=0)[:, None]
            images[*index] += (gains[:-1] + np.diff(gains, axis=0) * ramp).ravel()[:samples] * high
    return images


def with_high_band_by_place(
    segment: Segment, images: np.ndarray, places: Places, signal: np.ndarray, rate: int
) -> np.ndarray:
    """As `with_high_band`, for instruments, whose top may have nothing like the octave below it.

    A cACGMM shares the high band out among the `places`. Those past the `images` have nothing else.
    """
    working_rate, samples = round(segment.rate), signal.shape[1]
    if working_rate == rate:
        return images
    high = signal - resampled(segment.signal, working_rate, rate, samples)
    stft = Stft.from_ms(rate, _PLACE_WINDOW_MS, _PLACE_WINDOW_MS / 2)
    mics, first = (
        spread_mics(len(high), _PLACE_MICS),
        int(_OVERLAP * stft.bins * working_rate / rate),
    )
    points = directions(stft.analyse(high[mics])[..., first:].transpose(2, 0, 1))
    waves = (
        places.modelled.at(mics).steering(stft.omega[first:] * rate / working_rate).swapaxes(1, 2)
    )
    usual = (waves[..., None] * waves[..., None, :].conj() + _ECHO * np.eye(len(mics))) / (
        1 + _ECHO
    )
    masks = np.pad(
        fit_cacgmm(points, usual, rounds=_PLACE_ROUNDS).masks.transpose(1, 2, 0),
        ((0, 0), (0, 0), (first, 0)),
        "edge",
    )
    heard = stft.analyse(high[segment.outputs])
    whole = np.stack([stft.synthesise(mask * heard, samples) for mask in masks])
    if places.size <= len(high):  # filters then part what a mask cannot: two sources at one point
        fit = guided_fit(
            Mixture(high, Stft.from_ms(rate, _FILTER_WINDOW_MS, _FILTER_WINDOW_MS / 4)), whole[:, 0]
        )
        for _ in iterate(fit, _ITERATIONS // 2):
            pass
        filtered = fit.images(np.eye(len(high))[segment.outputs])
        whole = filtered if segment.settings.linear else (whole + filtered) / 2
    whole[: len(images)] += resampled(images, working_rate, rate, samples)
    return whole


def _top_octave(signals: np.ndarray, rate: float, ms: float) -> tuple[np.ndarray, np.ndarray]:
    """Its spectrogram, and each frame's time in seconds."""
    stft = Stft.from_ms(rate, ms, ms / 2)
    return stft.analyse(signals)[..., stft.bins // 2 :], stft.centres(signals.shape[1]) / rate


def _at(times: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.array([np.interp(times, known, row) for row in rows], np.float32)


def _shares(heard: np.ndarray, images: np.ndarray, rate: float, times: np.ndarray) -> np.ndarray:
    """(image, time): how much of one microphone's top octave each image has."""
    spectra, known = _top_octave(np.vstack([heard, images]), rate, _GAIN_WINDOW_MS)
    products = np.sum(spectra * spectra[0].conj(), axis=2).real
    shares = np.maximum((products[1:] + _TINY / len(images)) / (products[0] + _TINY), 0)
    return _at(times, known, shares / np.maximum(shares.sum(axis=0), 1))


def _filtered(
    segment: Segment, sources: np.ndarray, delays: np.ndarray, high: np.ndarray, rate: int
) -> np.ndarray:
    stft = Stft.from_ms(rate, _FILTER_WINDOW_MS, _FILTER_WINDOW_MS / 4)
    spectra, known = _top_octave(sources, segment.rate, _FILTER_WINDOW_MS)
    powers = np.mean(np.abs(spectra) ** 2, axis=2)
    envelopes = _at(stft.centres(high.shape[1]) / rate, known, powers)
    envelopes += _FLOOR * envelopes.mean() + np.float32(1e-20)
    mixture = Mixture(high, stft)
    start = steered_demixing(plane_waves(delays * rate / segment.rate, stft.omega))
    fit = Fit(mixture, Enveloped(mixture, envelopes / envelopes.mean(axis=1, keepdims=True)), start)
    for _ in iterate(fit, _ITERATIONS):
        pass
    return fit.images(np.eye(len(high))[segment.outputs])


def high_band_filters(
    fitted: np.ndarray, signal: np.ndarray, sources: np.ndarray, stft: Stft
) -> np.ndarray:
    """The `fitted` filters and, above their band, those that come nearest to `sources`."""
    if len(fitted) == stft.bins:
        return fitted
    filters = imitating_filters(Mixture(signal, stft), sources)[0]
    filters[: len(fitted) - 1] = fitted[:-1]
    return filters
