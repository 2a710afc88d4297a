"""Carries a separation over to another window, through its outputs."""

import numpy as np

from ...dsp.smoothing import smoothed
from ...dsp.steering import adjoint, completed
from ...dsp.threads import share
from ...engine.fit import Fit
from ...engine.mixture import Mixture
from ...engine.models import Given

_BAND = 64  # bins whose double-precision copies fit in the cache
_QUIETEST = 1e-3  # of a bin's mean power: how far a guide's pauses are believed


def imitating_filters(mixture: Mixture, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares filters from the mixture to `outputs`, and the mixture's covariance."""
    mics = mixture.mics
    x = mixture.spectra(np.tile(np.eye(mics) / mixture.level, (mixture.bins, 1, 1)))
    y = mixture.stft.analyse(outputs / mixture.level)
    moments = np.empty((mixture.bins, mics + len(y), mics), np.complex128)

    def measure(first: int, last: int) -> None:
        for start in range(first * _BAND, last * _BAND, _BAND):
            band = slice(start, start + _BAND)
            both = np.concatenate([x[..., band], y[..., band]]).transpose(2, 0, 1)
            both = np.ascontiguousarray(both, np.complex128)
            moments[band] = both @ adjoint(both[:, :mics]) / mixture.frames

    share(measure, -(-mixture.bins // _BAND))
    covariance = moments[:, :mics] + 1e-10 * np.eye(mics)
    return adjoint(np.linalg.solve(covariance, adjoint(moments[:, mics:]))), covariance


def imitating_demixing(mixture: Mixture, outputs: np.ndarray) -> np.ndarray:
    """A square W whose first rows give `outputs` as nearly as this window can, at unit power."""
    rows, covariance = imitating_filters(mixture, outputs)
    # A trace of the identity keeps W invertible where an output is silent.
    rows += (1e-6 * np.abs(rows).max(axis=(1, 2), keepdims=True) + 1e-12) * np.eye(*rows.shape[1:])
    demixing = completed(rows @ covariance)  # the spare rows are then uncorrelated with the sources
    demixing[:, : len(outputs)] = rows
    power = np.einsum("inm,inm->in", demixing @ covariance, demixing.conj()).real
    return demixing / np.sqrt(power)[:, :, None]


def guided_fit(mixture: Mixture, guide: np.ndarray) -> Fit:
    """A fit that takes the power of `guide` (source, sample) as the sources' variances."""
    power = smoothed(np.abs(mixture.stft.analyse(guide / mixture.level)) ** 2, axis=2)
    variances = power / (power.mean(axis=1, keepdims=True) + np.float32(1e-30)) + _QUIETEST
    return Fit(mixture, Given(mixture, variances), imitating_demixing(mixture, guide))
