"""Spatial signatures: the direction of a stretch of sound in every bin, its echo included.

A direct path gives only a direction. The echo of a place also tells apart two people in one
direction, and a reflection has no signature of its own. As in Laufer-Goldshtein et al. (2018),
stretches are compared in the space of the leading eigenvectors of their correlations.
"""

import numpy as np

from .spectra import Spectra
from .tdoa import pursue

_MOST_AXES = 16
_SHARPNESS = 4  # With this power of the cosine, a stretch that two sources share supports neither.
_LEAST_SHARE = 0.02  # A cluster with less of the first one's support is not worth a class.


def signatures(spectra: Spectra, weights: np.ndarray) -> np.ndarray:
    """(stretch, bin, mic²): the sums of the audible points' outer products, less their traces.

    `weights` (stretch, frame) say which frames make up each stretch.
    """
    return _without_trace((spectra.points * spectra.audible[:, None]) @ weights.T)


def piece_signatures(spectra: Spectra, size: int) -> np.ndarray:
    """(piece, number): as unit vectors, for consecutive pieces of `size` frames."""
    sums = np.zeros((*spectra.points.shape[:2], -(-spectra.points.shape[2] // size)), np.float32)
    for frame in range(size):
        part = spectra.points[..., frame::size] * spectra.audible[:, None, frame::size]
        sums[..., : part.shape[2]] += part
    vectors = _without_trace(sums).reshape(sums.shape[2], -1)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + np.float32(1e-20))


def _without_trace(sums: np.ndarray) -> np.ndarray:
    mics = round(sums.shape[1] ** 0.5)
    sums[:, :mics] -= sums[:, :mics].mean(axis=1, keepdims=True)
    sums[:, mics:] *= np.float32(2**0.5)  # Each of these stands for two entries of the matrix.
    return np.ascontiguousarray(sums.transpose(2, 0, 1))


def clusters(vectors: np.ndarray, most: int) -> np.ndarray:
    """(cluster, piece): how clearly each piece belongs to the cluster that it is nearest to."""
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, 0)
    values, axes = np.linalg.eigh(likeness)
    # Chance spreads the eigenvalues about zero, so the lowest shows how much of each is chance.
    places = (axes * np.sqrt(np.maximum(values + values[0], 0)))[:, -_MOST_AXES:]
    sizes = np.linalg.norm(places, axis=1) + 1e-9
    support = sizes * np.maximum(places @ places.T / sizes / sizes[:, None], 0) ** _SHARPNESS
    support = support[pursue(support, _LEAST_SHARE, 1, most)]
    return support * (support == support.max(axis=0))
