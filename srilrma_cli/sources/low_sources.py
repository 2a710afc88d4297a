"""The delays of a source that has no treble, such as a bass.

Delays are usually read from all bins alike. In most of them such a source's row holds only
another's echo, so it gets that one's delays, and then the fit cannot keep the two apart.
"""

import numpy as np

from ..dsp.steering import correlation_peaks, distances, plane_waves
from ..engine.fit import Fit

_TWINS = 0.2  # samples of `distances`
_LOUDNESS = 0.5  # power of a row's size by which a bin counts; its few loudest would mislead


def has_twins(delays: np.ndarray) -> bool:
    return len(_twins(delays)) > 0


def _twins(delays: np.ndarray) -> np.ndarray:
    """The sources that are in the same place as an earlier one."""
    return np.flatnonzero(np.tril(distances(delays, delays) < _TWINS, -1).any(axis=1))


def parted(fit: Fit, delays: np.ndarray) -> np.ndarray:
    """`delays` (mic, source), with any twin moved to where the sound unlike the others' is."""
    if not has_twins(delays):
        return delays
    mixing, rows = fit.mixing, fit.mixture.spectra(fit.demixing[:, : fit.model.sources])
    size = np.abs(mixing[:, 0]) * np.sqrt(np.mean(np.abs(rows) ** 2, axis=1)).T
    phases, bins = np.exp(1j * np.angle(mixing * mixing[:, :1].conj())), np.arange(len(mixing))
    delays = delays.copy()
    for twin in _twins(delays):
        others = plane_waves(np.delete(delays, twin, axis=1), fit.mixture.stft.omega)
        odd = np.abs(phases.swapaxes(1, 2).conj() @ others).max(axis=2).argmin(axis=1)
        own = size[bins, odd]
        weights = own**_LOUDNESS * (own / (np.linalg.norm(size, axis=1) + 1e-30)) ** 2
        delays[1:, twin] = correlation_peaks(weights * phases[bins, 1:, odd].T)[0]
    return delays
