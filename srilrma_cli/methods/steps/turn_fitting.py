"""Separates talkers whose turns are known, each turn with a spatial covariance of its own.

A head sways, so a turn's covariance comes mostly from that turn, above all from where it is
heard alone. The talker's other lone speech stands in where it never is.
"""

from dataclasses import dataclass

import numpy as np

from ...dsp.spans import Span, flags_at, runs
from ...dsp.steering import adjoint, whitener
from ...dsp.stft import Stft
from ...engine.covariance_fit import Component, CovarianceFit
from ...engine.stages import StageLog

LEAD_SECONDS, TAIL_SECONDS = 0.05, 0.25  # a turn's soft start, and its echo
_REACH = 0.3  # of the window: how far from its centre a frame still holds much of a sound
_USUAL_FRAMES = 0.6  # for each unknown of a covariance: what a talker's other turns count for
_OVERLAPPED = 0.02  # what a frame that others share counts for in a starting covariance
_NOISE_FRAMES, _NOISE_STEADINESS = 50, 3.0  # babble wavers, but far less than a talker
_ABOVE_NOISE = 3  # times the noise's power: quieter points say little about a talker
_DIFFUSE = 1e-3  # added to each covariance, as a few frames cannot show every direction


@dataclass(frozen=True)
class Turns:
    """Who sounds when in a segment, and how each sounds alone (mic, sample)."""

    spans: list[tuple[Span, ...]]  # for each source, in the segment's samples
    examples: list[np.ndarray]
    noise: np.ndarray

    def at_mics(self, mics: list[int]) -> "Turns":
        examples = [example[mics] for example in self.examples]
        return Turns(self.spans, examples, self.noise[mics])


def fit_turns(
    signal: np.ndarray,
    rate: float,
    turns: Turns,
    stft: Stft,
    outputs: list[int],
    log: StageLog,
    iterations: int,
) -> np.ndarray:
    """Images (source, output mic, sample)."""
    spectra = stft.analyse(signal).transpose(2, 0, 1)
    white, colour = whitener(spectra)
    spectra = white @ spectra

    def whitened(example: np.ndarray) -> np.ndarray:
        return white @ stft.analyse(example).transpose(2, 0, 1)

    noise = _noise(whitened(turns.noise), turns.noise.shape[1] / stft.hop, spectra.shape[2])
    floor = _ABOVE_NOISE * noise.variances[:, :1]
    reach = _REACH * stft.length
    margins = round(reach + LEAD_SECONDS * rate), round(reach + TAIL_SECONDS * rate)
    centres = stft.centres(signal.shape[1])
    active = np.stack([flags_at(spans, centres, *margins) for spans in turns.spans])
    crowd, power = active.sum(axis=0), _power(spectra)
    weights = np.where(crowd == 1, 1, _OVERLAPPED).astype(np.float32) / (power + floor)

    components, owners, trust = [noise], [], _USUAL_FRAMES * len(signal) ** 2
    for source, example in enumerate(map(whitened, turns.examples)):
        spans = [slice(*span) for span in runs(active[source])]
        sums = [_weighted_sum(spectra[..., span], weights[:, span]) for span in spans]
        usual = _normalised(sum(sums, _weighted_sum(example, 1 / (_power(example) + floor))))
        for span, own in zip(spans, sums, strict=True):
            start = _normalised(own + trust * usual)
            variances = power[:, span] / crowd[span].astype(np.float32)
            components.append(Component(span.start, variances, start, usual, trust))
            owners.append(source)

    fit = CovarianceFit(spectra, components)
    log.record("turns", fit.iterate(iterations))
    found = np.zeros((len(active), len(outputs), *spectra.shape[2::-2]), np.complex64)
    _, *images = fit.images(colour[:, outputs])
    for source, part, image in zip(owners, components[1:], images, strict=True):
        found[source, :, part.frames] = image.transpose(1, 2, 0)
    return np.stack([stft.synthesise(spectrum, signal.shape[1]) for spectrum in found])


def _noise(example: np.ndarray, heard_frames: float, frames: int) -> Component:
    total = _weighted_sum(example, np.ones(1, np.float32))
    level = np.einsum("imm->i", total).real / np.float32(total.shape[1] * max(heard_frames, 1))
    variances, covariance = np.repeat(level[:, None] + 1e-6, frames, axis=1), _normalised(total)
    return Component(0, variances, covariance, covariance, _NOISE_FRAMES, _NOISE_STEADINESS)


def _power(spectra: np.ndarray) -> np.ndarray:
    return np.mean(spectra.real**2 + spectra.imag**2, axis=1)


def _weighted_sum(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (spectra * weights[..., None, :]) @ adjoint(spectra)


def _normalised(covariance: np.ndarray) -> np.ndarray:
    mics = covariance.shape[1]
    size = np.einsum("imm->i", covariance).real[:, None, None] / mics + np.float32(1e-20)
    return covariance / size + _DIFFUSE * np.eye(mics, dtype=np.float32)
