"""Whether all of the sound is one source and its echo.

One source is a single direction in each bin, but for the echo that outlasts the window. So what
lies off that direction shrinks as the window grows. A second source, or noise, does not shrink.
"""

import numpy as np

from ..dsp.steering import adjoint
from ..dsp.stft import Stft

_SHORT_MS, _LONG_MS = 256, 1024
_SHRINKS_DB = 4.7  # in every octave, as a bass may meet the other source in only one
_OCTAVES_HZ = np.r_[0, 62.5 * 2 ** np.arange(7)]
_FILLED = 0.01  # of the energy: an emptier octave may hold only noise
_LEAST_SECONDS = 10  # with fewer long frames, one source may rule each bin by chance


def is_lone(signal: np.ndarray, rate: float) -> bool:
    if signal.shape[1] < _LEAST_SECONDS * rate:
        return False
    short, energy = _off_direction(signal[[0, -1]], rate, _SHORT_MS)
    long, _ = _off_direction(signal[[0, -1]], rate, _LONG_MS)
    return bool(np.all((short - long > _SHRINKS_DB)[energy > _FILLED * energy.sum()]))


def _off_direction(pair: np.ndarray, rate: float, ms: float) -> tuple[np.ndarray, np.ndarray]:
    """For each octave: the lesser eigenvalue of its bins over the greater in dB, and its energy."""
    stft = Stft.from_ms(rate, ms, ms / 4)
    spectra = np.ascontiguousarray(stft.analyse(pair).transpose(2, 0, 1), complex)
    lesser, greater = np.linalg.eigvalsh(spectra @ adjoint(spectra)).T.clip(min=1e-30)
    size, decibels = np.sqrt(greater), 10 * np.log10(lesser / greater + 1e-9)
    edges = (_OCTAVES_HZ[rate / 2 > _OCTAVES_HZ] * stft.length / rate).astype(int)
    total, weight, energy = np.add.reduceat([size * decibels, size, greater], edges, axis=1)
    return total / weight, energy
