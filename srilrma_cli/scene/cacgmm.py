"""The complex angular central Gaussian mixture (Ito et al. 2016), with weights that vary in time.

It looks only at the direction of each point of a spectrogram (bin, mic, frame). A class has a
covariance in each bin; its weight in a frame is the share of the bins that it dominates.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..dsp.steering import adjoint, log_abs_det

_DIFFUSE = 1e-3  # added to each covariance, as a few frames cannot show every direction
_ROUNDS, _WEIGHT_STEPS = 3, 5  # the weights settle in fifteen steps; covariances need fewer
_USUAL_FRAMES = 30  # what a class's covariance from the whole recording counts for in one block
_PRESENT = 0.2  # a class with less weight than this learns less from the frame
_SHARPENING = 1.1  # else two microphones leave every silent talker a tenth of the weight
_REVIVAL = 1e-4  # a weight of zero could never grow again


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
    rough = _matrices(weights @ points.swapaxes(1, 2))
    return _matrices((weights / _spread(rough, points)) @ points.swapaxes(1, 2))


class Mixed(NamedTuple):
    weights: np.ndarray  # (class, frame)
    covariances: np.ndarray  # (bin, class, mic, mic)
    masks: np.ndarray  # (bin, class, frame): the posterior of each class


def fit_cacgmm(points: np.ndarray, usual: np.ndarray) -> Mixed:
    """The covariances start at `usual`, and adapt to these `directions`."""
    bins, classes, mics, _ = usual.shape
    covariances, weights = usual, np.full((classes, points.shape[2]), 1 / classes, np.float32)
    for remaining in reversed(range(_ROUNDS)):
        spread = _spread(covariances, points)
        fit = -mics * np.log(spread) - log_abs_det(covariances)[..., None].astype("f4")
        likelihood = np.exp(np.maximum(fit - fit.max(axis=1, keepdims=True), -30))
        for _ in range(_WEIGHT_STEPS):
            inverse = 1 / np.einsum("ikj,kj->ij", likelihood, weights)
            weights = (weights * np.einsum("ikj,ij->kj", likelihood, inverse) / bins) ** _SHARPENING
            weights = (weights + _REVIVAL) / (weights + _REVIVAL).sum(axis=0)
        masks = likelihood * weights
        masks /= masks.sum(axis=1, keepdims=True)
        if remaining:
            learning = masks * (mics * np.minimum(weights / _PRESENT, 1)) / spread
            sums = learning @ points.swapaxes(1, 2)
            covariances = _matrices(sums + _USUAL_FRAMES * _numbers(usual))
    return Mixed(weights, covariances, masks)


def cosines(waves: np.ndarray) -> np.ndarray:
    """Steering vectors (bin, mic, place) as rows (bin, place, mic²), whose product with
    `directions` is the squared cosine between the two."""
    rows = directions(waves.astype(np.complex64))
    rows[:, waves.shape[1] :] *= 2  # each of these stands for two entries of the matrix
    return rows.swapaxes(1, 2)


def _spread(covariances: np.ndarray, points: np.ndarray) -> np.ndarray:
    """xᴴ R⁻¹ x / ‖x‖² as (bin, class, frame)."""
    numbers = _numbers(np.linalg.inv(covariances))
    numbers[..., covariances.shape[-1] :] *= 2  # each stands for two entries
    return np.maximum(numbers @ points, np.float32(1e-6))


def _numbers(matrices: np.ndarray) -> np.ndarray:
    cross = matrices[..., *np.triu_indices(matrices.shape[-1], 1)]
    diagonal = np.einsum("...mm->...m", matrices).real
    return np.concatenate([diagonal, cross.real, cross.imag], axis=-1, dtype=np.float32)


def _matrices(numbers: np.ndarray) -> np.ndarray:
    """The inverse of `_numbers`, scaled to a trace of one a microphone."""
    mics = round(numbers.shape[-1] ** 0.5)
    numbers = numbers / (numbers[..., :mics].mean(axis=-1, keepdims=True, dtype=float) + 1e-20)
    real, imaginary = np.split(numbers[..., mics:], 2, axis=-1)
    upper = np.zeros((*numbers.shape[:-1], mics, mics), complex)
    upper[..., *np.triu_indices(mics, 1)] = real + 1j * imaginary
    return upper + adjoint(upper) + (numbers[..., :mics, None] + _DIFFUSE) * np.eye(mics)
