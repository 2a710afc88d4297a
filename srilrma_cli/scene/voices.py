"""Pitch and voicing, frame by frame: the clues to who speaks that are not their place."""

from typing import NamedTuple

import numpy as np

from ..dsp.stft import Stft
from .tdoa import PATCH_MS

_LOWEST_HZ, _HIGHEST_HZ, _HARMONICS_HZ = 70, 350, 1500
_WINDOW_MS = 48  # three periods of a low voice; a high one glides too far in more
_FLOOR = 25  # percentile of a bin's size
_VOICED = 0.3  # periodicity
_GLIDES = 0.005, 0.15
_FRAMES = 2  # for each patch
_BAND_EDGES_HZ = np.geomspace(850, 7700, 21) - 700  # twenty bands on the mel scale


class Voicing(NamedTuple):
    """Arrays have a row for each frame of a trial."""

    pitch: np.ndarray  # the logarithm of Hz
    periodicity: np.ndarray  # the height of the autocorrelation's peak
    glide: np.ndarray  # how far the pitch's logarithm moves in 32 ms
    size: np.ndarray  # of the harmonics, above the noise
    timbre: np.ndarray  # (frame, band): the log spectrum about its mean

    @property
    def voiced(self) -> np.ndarray:
        return self.periodicity > _VOICED

    @property
    def gliding(self) -> np.ndarray:
        """Flags for frames like speech's. A held note's pitch moves less, and noise's jumps."""
        return self.voiced & (self.glide > _GLIDES[0]) & (self.glide < _GLIDES[1])


def measure_voicing(signal: np.ndarray, rate: float) -> Voicing:
    """Of one channel."""
    stft = Stft.from_ms(rate, _WINDOW_MS, PATCH_MS / _FRAMES)
    hertz, lags = (
        stft.omega * rate / (2 * np.pi),
        np.arange(rate // _HIGHEST_HZ, rate // _LOWEST_HZ),
    )
    size = np.abs(stft.analyse(np.pad(signal, (0, _FRAMES * stft.length))[None])[0])
    # Of the size, not the power, so that formants rule it less; and without the noise's floor.
    above = np.maximum(size - np.percentile(size[::4], _FLOOR, axis=0).astype(np.float32), 0)
    correlation = np.fft.irfft(above * ((hertz > _LOWEST_HZ) & (hertz < _HARMONICS_HZ)))
    heights = correlation[:, lags.astype(int)] / (correlation[:, :1] + 1e-20)
    pitch = np.log(rate / lags[heights.argmax(axis=1)])
    glide = np.abs(np.diff(pitch, append=pitch[-1]))
    edges = np.searchsorted(hertz, _BAND_EDGES_HZ[hertz[-1] > _BAND_EDGES_HZ])
    timbre = np.log(np.add.reduceat(size[::_FRAMES] ** 2, edges, axis=1)[:, :-1] + 1e-20)
    timbre -= timbre.mean(axis=1, keepdims=True)
    columns = pitch, heights.max(axis=1), glide, correlation[:, 0]
    return Voicing._make([*(column[::_FRAMES] for column in columns), timbre])
