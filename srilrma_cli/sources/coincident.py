"""Places at microphones that share one point, as in an XY pair or Ambisonics.

Every delay is zero there, and a source is known by its real gain at each microphone.
"""

import numpy as np

from ..dsp.stft import Stft
from ..engine.fit import Fit
from .onsets import HOP_MS, WINDOW_MS, onset_weights

_APART = np.cos(np.radians(10))  # any nearer, and the levels tell them apart no better than delays
_OUT_OF_PHASE = 0.07  # share of the onsets' cross-power; even a centimetre's spacing gives more
_FIRST_BIN, _BAND, _FRAMES = 48, 16, 4  # from 1.5 kHz, where spacing shows; 500 Hz by 32 ms
_ROUNDS = 15


def is_coincident(signal: np.ndarray, rate: float) -> bool:
    """Whether direct sound reaches every microphone in phase, or exactly against it."""
    spectra = Stft.from_ms(rate, WINDOW_MS, HOP_MS).analyse(signal)
    power = np.mean(np.abs(spectra) ** 2, axis=0) + np.float32(1e-20)
    cross = (spectra[1:] * spectra[0].conj() * (onset_weights(power, 0)[0] / power))[
        ..., _FIRST_BIN:
    ]
    for axis, size in (1, _FRAMES), (2, _BAND):
        cross = np.add.reduceat(cross, np.arange(0, cross.shape[axis], size), axis=axis)
    # One of four may differ: an Ambisonic height channel hears little but floor and ceiling.
    shares = np.sum(cross.imag**2, axis=(1, 2)) / (np.sum(np.abs(cross) ** 2, axis=(1, 2)) + 1e-20)
    return bool(np.sort(shares)[-2 if len(shares) == 3 else -1] < _OUT_OF_PHASE)


def _weighted_columns(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Every column of W⁻¹ at unit length (column, mic), and the size of the sound along it.

    Which row a column belongs to does not matter, so bins that the fit has swapped do no harm.
    """
    mixing, rows = fit.mixing, fit.mixture.spectra(fit.demixing)
    lengths = np.linalg.norm(mixing, axis=1)
    weights = lengths * np.sqrt(np.mean(np.abs(rows) ** 2, axis=1).T)
    return (mixing / lengths[:, None]).swapaxes(1, 2).reshape(weights.size, -1), weights.ravel()


def coincident_gains(fit: Fit, count: int) -> np.ndarray | None:
    """(mic, source), by k-means on lines; None if they are all but the same."""
    columns, weights = _weighted_columns(fit)
    real_share = (1 + np.abs(np.sum(columns**2, axis=1))) / 2

    def axis(chosen: np.ndarray) -> np.ndarray:
        return np.linalg.eigh(((columns.T * chosen) @ columns.conj()).real)[1][:, -1]

    trusted = weights * real_share**8  # echo is not real, and has no place
    gains = axis(trusted)[:, None]
    while gains.shape[1] < count:
        unexplained = 1 - np.max(np.abs(columns @ gains) ** 2, axis=1)
        gains = np.column_stack([gains, axis(trusted * unexplained**2)])
        for _ in range(_ROUNDS):
            match = np.abs(columns @ gains) ** 2
            owned = (match == match.max(axis=1, keepdims=True)) * match**4
            gains = np.column_stack([axis(trusted * own) for own in owned.T])
    if count < 2 or np.abs(np.triu(gains.T @ gains, 1)).max() > _APART:
        return None
    return gains * np.where(gains[0] < 0, -1, 1) * np.sqrt(len(gains))
