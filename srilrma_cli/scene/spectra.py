"""The one spectrogram and noise floor by which a scene is proposed, modelled and followed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..dsp.steering import spread_mics, whitener
from ..dsp.stft import Stft, by_bin
from .cacgmm import directions
from .tdoa import PATCH_MS

_WINDOW_MS = 2 * PATCH_MS  # This is long enough to hold the early echo, which tells seats apart.
_BAND = slice(16, 768, 2)  # Voices lie from 125 Hz to 6 kHz, and neighbouring bins say the same.
MICS = 4  # More have too many unknowns for a block's frames.
_QUIET = 10  # Under this percentile of the frames' loudness there is only noise.
_MUTED = 15  # A frame whose log power is this far under the median (65 dB) is not the noise.
_ABOVE_NOISE = 2  # A point must have this many times the noise's power to count as audible.
_LEAST_TRUST = 0.15  # Every point counts for this much, since the floor of music is music.


@dataclass(frozen=True)
class Spectra:
    """Frame j is centred on the start of patch j."""

    points: np.ndarray  # (bin, mic², frame): the `directions` of the whitened microphones
    power: np.ndarray  # (bin, frame): the microphones' mean
    floor: np.ndarray  # (bin, 1): the noise's power

    def between(self, first: int, last: int) -> "Spectra":
        return Spectra(self.points[..., first:last], self.power[:, first:last], self.floor)

    @cached_property
    def audible(self) -> np.ndarray:
        """(bin, frame): from 0 at the noise's floor to 1 far above it."""
        return _audible(self.power, self.floor)

    @cached_property
    def trust(self) -> np.ndarray:
        """(bin, frame): how much each point counts in a fit."""
        return _LEAST_TRUST + (1 - _LEAST_TRUST) * self.audible

    @cached_property
    def quiet(self) -> np.ndarray:
        return _quiet(self.power)


@dataclass(frozen=True)
class FrontEnd:
    """What is measured once for a recording, so that the spectra of all its parts compare."""

    stft: Stft
    white: np.ndarray  # (bin, mic, mic)
    floor: np.ndarray  # (bin, 1)

    @classmethod
    def measured(cls, signal: np.ndarray, rate: float) -> tuple[Self, Spectra]:
        """With that signal's spectra. Each audible point counts alike in the whitening, so that a
        loud talker does not rule it."""
        stft = Stft.from_ms(rate, _WINDOW_MS, PATCH_MS)
        spectra = _analysed(stft, signal)
        power = _power(spectra)
        floor = power[:, _quiet(power)].mean(axis=1, keepdims=True)
        scale = np.sqrt((_audible(power, floor) + _LEAST_TRUST) / power)
        white = whitener(spectra * scale[:, None])[0]
        return cls(stft, white, floor), Spectra(directions(white @ spectra), power, floor)

    @property
    def omega(self) -> np.ndarray:
        return self.stft.omega[_BAND]

    @property
    def hertz(self) -> np.ndarray:
        return np.arange(self.stft.bins)[_BAND] * 1000 / _WINDOW_MS

    def spectra(self, signal: np.ndarray) -> Spectra:
        spectra = _analysed(self.stft, signal)
        return Spectra(directions(self.white @ spectra), _power(spectra), self.floor)


def _analysed(stft: Stft, signal: np.ndarray) -> np.ndarray:
    """(bin, mic, frame)."""
    return by_bin(stft.analyse(signal[spread_mics(len(signal), MICS)])[..., _BAND])


def _power(spectra: np.ndarray) -> np.ndarray:
    """The microphones' mean, as a head or a capsule colours one of them by where the sound is."""
    return np.mean(spectra.real**2 + spectra.imag**2, axis=1) + np.float32(1e-20)


def _audible(power: np.ndarray, floor: np.ndarray) -> np.ndarray:
    return np.maximum(1 - _ABOVE_NOISE * floor / power, 0) ** 2


def _quiet(power: np.ndarray) -> np.ndarray:
    """Flags for the frames that hold only noise."""
    loudness = np.log(power).mean(axis=0)
    live = loudness > np.median(loudness) - _MUTED
    return live & (loudness <= np.percentile(loudness[live], _QUIET))
