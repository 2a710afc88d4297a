"""The delays of a source that has no treble, such as a bass.

Delays are usually read from all bins alike. In most of them such a source's row holds only
another's echo, so it gets that one's delays, and then the fit cannot keep the two apart.
"""

import numpy as np

from ..dsp.steering import distances, plane_waves
from ..engine.fit import Fit

_TWINS = 0.2  # samples of `distances`
# In samples. At a wider array, low notes tell the places apart anyway.
_STEPS = np.linspace(-8, 8, 161)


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
    delays, omega = delays.copy(), fit.mixture.stft.omega
    for twin in _twins(delays):
        others = np.delete(delays, twin, axis=1)
        match = (phases.swapaxes(1, 2).conj() @ plane_waves(others, omega)).real
        odd = match.max(axis=2).argmin(axis=1)
        own = size[bins, odd]
        weights = own * (own / (np.linalg.norm(size, axis=1) + 1e-30)) ** 2
        for mic in range(1, len(delays)):
            heard, tried = phases[bins, mic, odd, None], delays[mic, twin] + _STEPS
            fits, known = (
                (heard * np.exp(1j * np.outer(omega, d))).real for d in (tried, others[mic])
            )
            # Only what the others leave unexplained, or their sharp peak would win again.
            gain = weights @ np.maximum(fits - known.max(axis=1, keepdims=True), 0)
            delays[mic, twin] = tried[gain.argmax()]
    return delays
