"""How far one source goes on under what was taken for another's lone turns.

A singer who is never heard without the piano has the piano learnt as part of their place. It then
wins every moment in which they sing, and the two seem to take turns.
"""

import numpy as np

from ..dsp.steering import adjoint
from ..dsp.stft import Stft

_WINDOW_MS, _TOP_HZ = 512, 4000  # the window holds the echo, which tells near places apart
_FLOOR, _ABOVE = 10, 30  # percentile of a bin's power, and times that, which steady noise is under
_TINY = 1e-30


def accompanied_share(lone: list[np.ndarray], rate: float) -> float:
    """`lone` has (mic, sample) from when each of two sources seemed to be alone.

    People who take turns stay below a third, and accompanied ones are mostly above a half.
    """
    stft, top = Stft.from_ms(rate, _WINDOW_MS, _WINDOW_MS / 4), _TOP_HZ * _WINDOW_MS // 1000
    spectra = [stft.analyse(each)[..., :top].transpose(2, 0, 1).astype(complex) for each in lone]
    floor = _ABOVE * np.percentile(np.hstack([_power(s) for s in spectra]), _FLOOR, axis=1)
    first, second = (s * (_power(s) > floor[:, None])[:, None] for s in spectra)
    return max(_share_like(first, second), _share_like(second, first))


def _share_like(heard: np.ndarray, example: np.ndarray) -> float:
    """Of the energy in (bin, mic, frame), the share that lies as near to the main direction of
    `example` as that does itself. A bin counts for as much as both have in it."""
    values, vectors = np.linalg.eigh(example @ adjoint(example))
    usual, power = values[:, -1:] / (values.sum(axis=1, keepdims=True) + _TINY), _power(heard)
    alike = np.abs(adjoint(vectors[..., -1:]) @ heard)[:, 0] ** 2 > usual * power
    shares = np.sum(alike * power, axis=1) / (power.sum(axis=1) + _TINY)
    both = np.minimum(power.mean(axis=1), _power(example).mean(axis=1))
    return float(shares @ both / (both.sum() + _TINY))


def _power(spectra: np.ndarray) -> np.ndarray:
    return np.sum(spectra.real**2 + spectra.imag**2, axis=1)
