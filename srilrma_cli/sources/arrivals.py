"""Delays of more sources than microphones, from the moments at which one of them dominates."""

import numpy as np

from ..dsp.steering import signed_lag
from ..dsp.stft import Stft

_OVERSAMPLING = 8  # close microphones hear every direction within a few samples
_MOST_CANDIDATES = 1000  # each is scored against every frame


def dominant_delays(signal: np.ndarray, stft: Stft, count: int) -> np.ndarray:
    """Delays (mic, source). Each frame's GCC-PHAT peaks are a candidate; the chosen ones together
    explain the frames best, so a second look at the same source gains nothing."""
    spectra = stft.analyse(signal)
    frames, length = spectra.shape[1], stft.length * _OVERSAMPLING
    proposing = np.arange(0, frames, -(-frames // _MOST_CANDIDATES))
    lags = np.zeros((len(signal), len(proposing)), int)
    support = np.zeros((frames, len(proposing)), np.float32)
    for mic in range(1, len(signal)):
        cross = spectra[mic] * spectra[0].conj()
        correlation = np.fft.irfft(cross / (np.abs(cross) + np.float32(1e-30)), length)
        lags[mic] = correlation[proposing].argmax(axis=1)
        support += correlation[:, lags[mic]]
    support = np.maximum(support, 0) ** 2

    chosen, explained = [], np.zeros((frames, 1), np.float32)
    for _ in range(count):
        chosen.append(np.maximum(support - explained, 0).sum(axis=0).argmax())
        explained = np.maximum(explained, support[:, chosen[-1:]])
    return signed_lag(lags[:, chosen], length) / _OVERSAMPLING
