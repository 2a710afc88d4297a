"""Plane-wave steering vectors (bin, mic, source), and the delays (mic, source) behind them."""

import numpy as np

_RIDGE = 1e-3  # keeps a beamformer's gain below 24 dB
_WORST_CONDITION = 1e4  # float32 kernels could not recover the lost dimension
_ROUNDING = 2e-6  # of a covariance that was summed in float32
_OVERSAMPLING = 8  # fine enough for a parabola to fit the peak


def plane_waves(delays: np.ndarray, omega: np.ndarray) -> np.ndarray:
    """Eq. (21). A positive delay means that the sound reaches that microphone later."""
    return np.exp(-1j * omega[:, None, None] * delays)


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


def log_abs_det(matrices: np.ndarray) -> np.ndarray:
    """On ARM, LAPACK raises floating-point flags for sound complex matrices, and NumPy warns."""
    with np.errstate(all="ignore"):
        return np.linalg.slogdet(matrices)[1]


def null_beamformers(steering: np.ndarray) -> np.ndarray:
    """Filters (bin, source, mic) that each pass one source and cancel the rest.

    Steering vectors coincide at DC and where space aliases. There the inverse is damped, and
    where it would still lose a dimension it gives way to the identity.
    """
    _, mics, sources = steering.shape
    gram = adjoint(steering) @ steering
    # Rounding would swallow a fixed ridge under very long vectors.
    ridge = np.maximum(_RIDGE, 1e-12 * np.abs(gram).max(axis=2).max(axis=1, keepdims=True))
    filters = np.linalg.solve(gram + ridge[:, None] * np.eye(sources), adjoint(steering))
    strengths = np.sqrt(np.maximum(np.linalg.eigvalsh(gram), 0))
    gains = strengths / (strengths**2 + ridge)
    filters[gains.max(axis=1) >= _WORST_CONDITION * gains.min(axis=1)] = np.eye(sources, mics)
    return filters


def completed(filters: np.ndarray) -> np.ndarray:
    """A square W: `filters`, then orthonormal rows for the directions that they leave out."""
    _, rows, mics = filters.shape
    if rows == mics:
        return filters
    return np.concatenate([filters, np.linalg.svd(filters)[2][:, rows:]], axis=1)


def steered_demixing(steering: np.ndarray) -> np.ndarray:
    """W = Â⁻¹."""
    return completed(null_beamformers(steering))


def unit_gain(steering: np.ndarray) -> np.ndarray:
    """Steering vectors as long as a plane wave's, so that one weight suits priors of any scale."""
    length = np.linalg.norm(steering, axis=1, keepdims=True) / np.sqrt(steering.shape[1])
    return steering / np.where(length > 0, length, 1)


def impulse_response_peaks(mixing: np.ndarray) -> np.ndarray:
    """The paper's start, eq. (52): whole-sample delays at the peaks of IDFT(W⁻¹)."""
    responses = np.fft.irfft(mixing, axis=0)
    return signed_lag(responses.argmax(axis=0), len(responses)).astype(np.float64)


def relative_delays(mixing: np.ndarray, reference: int = 0) -> np.ndarray:
    """Sub-sample delays behind the reference microphone, from the phases of a mixing matrix."""
    cross = mixing * mixing[:, reference : reference + 1].conj()
    cross /= np.maximum(np.abs(cross), 1e-300)
    delays = correlation_peaks(np.moveaxis(cross, 0, -1).astype(np.complex64))[0]
    delays[reference] = 0
    return delays


def correlation_peaks(cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lag and the height of the highest peak, for cross-spectra (..., bin)."""
    length = 2 * (cross.shape[-1] - 1) * _OVERSAMPLING
    correlation = np.fft.irfft(cross, length)
    peak = correlation.argmax(axis=-1)
    before, top, after = (
        np.take_along_axis(correlation, (peak[..., None] + step) % length, -1)[..., 0]
        for step in (-1, 0, 1)
    )
    vertex = 0.5 * (after - before) / np.maximum(2 * top - before - after, 1e-30)
    return (signed_lag(peak, length) + vertex) / _OVERSAMPLING, top * length / 2


def whitener(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matrices (bin, mic, mic) that make `spectra` (bin, mic, frame) white, and that undo it.

    Close microphones are so alike that float32 could not tell their covariances apart otherwise.
    """
    covariance = (spectra @ adjoint(spectra)).astype(complex) / spectra.shape[2]
    lift = _ROUNDING * np.einsum("imm->i", covariance).real + 1e-12
    colour = np.linalg.cholesky(covariance + lift[:, None, None] * np.eye(spectra.shape[1]))
    return np.linalg.inv(colour).astype(np.complex64), colour.astype(np.complex64)


def spread_mics(mics: int, most: int, offset: float = 0.99) -> list[int]:
    """The reference, and an even spread of the others. Each `offset` below 1 gives its own."""
    count = min(mics, most)
    return [0, *(1 + int((n + offset) * (mics - 1) / (count - 1)) for n in range(count - 1))]


def distances(known: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(known, found): how far apart two sets of delays (mic, source) are, in samples."""
    differences = known[:, :, None] - found[:, None]
    return np.abs(differences - differences.mean(axis=0)).mean(axis=0)


def signed_lag(index: np.ndarray, length: int) -> np.ndarray:
    """A peak past half the window is a negative delay."""
    return (index + length // 2) % length - length // 2
