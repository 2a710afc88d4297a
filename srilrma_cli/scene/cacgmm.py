"""The complex angular central Gaussian mixture model (cACGMM; Ito et al. 2016), with class weights
that vary in time.

It looks only at the direction of each point of a spectrogram (bin, mic, frame). A class has a
spatial covariance in each bin, and its weight in a frame is the share of the bins that it rules.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..dsp.steering import adjoint, log_abs_det

_DIFFUSE = 1e-3  # This is added to each covariance, as a few frames cannot show every direction.
_ROUNDS, _WEIGHT_STEPS = 3, 4  # The weights need more steps to settle than the covariances do.
_USUAL_FRAMES = 30  # A class's starting covariance counts for this many frames of new sound.
_PRESENT = 0.2  # A class with less weight than this learns less from the frame.
_SHARPENING = 1.1  # Without this power, two microphones leave each silent talker a tenth.
_REVIVAL = 1e-4  # This is added to the weights, since one of zero could never grow again.


def directions(spectra: np.ndarray) -> np.ndarray:
    """x xᴴ / ‖x‖² as real numbers (bin, mic², frame), so that the steps are matrix products."""
    bins, mics, frames = spectra.shape
    points, pairs = (
        np.empty((bins, mics**2, frames), np.float32),
        list(combinations(range(mics), 2)),
    )
    points[:, :mics] = spectra.real**2 + spectra.imag**2
    for row, (a, b) in enumerate(pairs, start=mics):
        cross = spectra[:, a] * spectra[:, b].conj()
        points[:, row], points[:, row + len(pairs)] = cross.real, cross.imag
    points *= 1 / (points[:, :mics].sum(axis=1, keepdims=True) + np.float32(1e-30))
    return points


def class_covariances(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(bin, class, mic, mic) of `directions` with weights (bin, class, frame), by two steps of
    Tyler's iteration."""
    rough = matrices(weights @ points.swapaxes(1, 2))
    return matrices((weights * _nearness(rough, points)) @ points.swapaxes(1, 2))


class Mixed(NamedTuple):
    weights: np.ndarray  # (class, frame)
    covariances: np.ndarray  # (bin, class, mic, mic)
    masks: np.ndarray  # (bin, class, frame): the posterior of each class


def fit_cacgmm(
    points: np.ndarray,
    usual: np.ndarray,
    trust: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    rounds: int = _ROUNDS,
) -> Mixed:
    """The covariances start at `usual`, and adapt to these `directions`.

    `trust` (bin, frame) says how much each point counts, and `weights` are those to start from.
    """
    bins, classes, mics, _ = usual.shape
    covariances, frames = usual, points.shape[2]
    trust = np.ones((bins, frames), np.float32) if trust is None else trust
    weights = np.full((classes, frames), 1 / classes, np.float32) if weights is None else weights
    for remaining in reversed(range(rounds)):
        nearness = _nearness(covariances, points)
        masks = nearness * nearness  # The density is the nearness to the power of the mics.
        for _ in range(mics - 2):
            masks *= nearness
        masks *= np.exp(-log_abs_det(covariances))[..., None].astype(np.float32)
        for _ in range(_WEIGHT_STEPS):
            inverse = trust / np.einsum("ikj,kj->ij", masks, weights)
            weights = weights * np.einsum("ikj,ij->kj", masks, inverse) / trust.sum(axis=0)
            weights = weights**_SHARPENING + np.float32(_REVIVAL)
            weights /= weights.sum(axis=0)
        masks *= weights
        masks *= 1 / masks.sum(axis=1, keepdims=True)
        if remaining:
            nearness *= masks
            nearness *= mics * np.minimum(weights / _PRESENT, 1)
            nearness *= trust[:, None]
            sums = nearness @ points.swapaxes(1, 2)
            covariances = matrices(sums + _USUAL_FRAMES * trust.mean() * _numbers(usual))
    return Mixed(weights, covariances, masks)


def cosines(waves: np.ndarray) -> np.ndarray:
    """Steering vectors (bin, mic, place) as rows (bin, place, mic²), whose product with
    `directions` is the squared cosine between the two."""
    rows = directions(waves.astype(np.complex64))
    rows[:, waves.shape[1] :] *= 2  # each of these stands for two entries of the matrix
    return rows.swapaxes(1, 2)


def divergences(covariances: np.ndarray) -> np.ndarray:
    """(bin, class, other): the Kullback-Leibler divergence of the other class's covariance from
    the first's, a microphone, at the scale that suits it best."""
    mics, sizes = covariances.shape[-1], log_abs_det(covariances)
    traces = 1 / _nearness(covariances, _numbers(covariances).swapaxes(1, 2)).swapaxes(1, 2)
    return np.maximum(np.log(traces / mics) + (sizes[:, None] - sizes[..., None]) / mics, 0)


def _nearness(covariances: np.ndarray, points: np.ndarray) -> np.ndarray:
    """‖x‖² / xᴴ R⁻¹ x as (bin, class, frame)."""
    numbers = _numbers(np.linalg.inv(covariances))
    numbers[..., covariances.shape[-1] :] *= 2  # each stands for two entries
    spread = numbers @ points
    # Only digital silence, which has no direction, falls below one over the microphones.
    return np.reciprocal(np.maximum(spread, np.float32(0.01), out=spread), out=spread)


def _numbers(covariances: np.ndarray) -> np.ndarray:
    cross = covariances[..., *np.triu_indices(covariances.shape[-1], 1)]
    diagonal = np.einsum("...mm->...m", covariances).real
    return np.concatenate([diagonal, cross.real, cross.imag], axis=-1, dtype=np.float32)


def matrices(numbers: np.ndarray) -> np.ndarray:
    """Sums of `directions` (..., mic²) as covariances, scaled to a trace of one a microphone."""
    mics = round(numbers.shape[-1] ** 0.5)
    numbers = numbers / (numbers[..., :mics].mean(axis=-1, keepdims=True, dtype=float) + 1e-20)
    real, imaginary = np.split(numbers[..., mics:], 2, axis=-1)
    upper = np.zeros((*numbers.shape[:-1], mics, mics), complex)
    upper[..., *np.triu_indices(mics, 1)] = real + 1j * imaginary
    return upper + adjoint(upper) + (numbers[..., :mics, None] + _DIFFUSE) * np.eye(mics)
