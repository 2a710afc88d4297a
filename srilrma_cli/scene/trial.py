"""A quick separation of an excerpt by a cACGMM, with a class for each direct path and for noise."""

from dataclasses import dataclass

import numpy as np

from ..dsp.smoothing import smoothed
from ..dsp.steering import spread_mics, whitener
from ..dsp.stft import Stft
from .cacgmm import class_covariances, cosines, directions, fit_cacgmm
from .tdoa import PATCH_MS, DirectPaths

_WINDOW_MS = 2 * PATCH_MS  # long enough to hold the early echo, which tells seats apart
_BAND = slice(16, 768, 2)  # 125 Hz to 6 kHz, where voices are; neighbouring bins say the same
_MICS = 4  # more have too many unknowns for a block's frames
_QUIET = 10  # percentile of the frames' loudness, under which there is only noise
_ABOVE_NOISE = 5  # times the noise's power: quieter points say little about a talker
_SPILL = 0.1  # of a point's weight, that a class gets however far the point is from its path


@dataclass(frozen=True)
class Classes:
    """What a cACGMM has learnt of a recording. The last class is the noise."""

    stft: Stft
    white: np.ndarray  # (bin, mic, mic)
    covariances: np.ndarray  # (bin, class, mic, mic), of the whitened microphones
    floor: np.ndarray  # (bin, 1): the noise's power at the first microphone

    def only(self, classes: list[int]) -> "Classes":
        return Classes(self.stft, self.white, self.covariances[:, [*classes, -1]], self.floor)

    def shares(self, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each place's share (class, frame) of the bins, and each frame's power over the noise."""
        spectra = _spectra(self.stft, signal)
        shares = fit_cacgmm(directions(self.white @ spectra), self.covariances).weights
        levels = np.sum(np.abs(spectra[:, 0]) ** 2, axis=0) / self.floor.sum()
        return shares[:-1] * (levels > 1e-3), levels  # digital silence has no direction


@dataclass(frozen=True)
class Trial:
    """Frame j is centred on the start of patch j."""

    classes: Classes
    shares: np.ndarray  # (class, frame)
    power: np.ndarray  # (bin, frame), at the first microphone
    masks: np.ndarray  # (bin, class, frame)


def separate_roughly(signal: np.ndarray, rate: float, paths: DirectPaths) -> Trial:
    stft = Stft.from_ms(rate, _WINDOW_MS, PATCH_MS)
    spectra = _spectra(stft, signal)
    white, power = whitener(spectra)[0], np.abs(spectra[:, 0]) ** 2 + np.float32(1e-20)
    points, loudness = directions(white @ spectra), np.log(power).mean(axis=0)
    live = loudness > np.median(loudness) - 15  # 65 dB: muted frames are not the noise
    quiet = live & (loudness <= np.percentile(loudness[live], _QUIET))
    floor = power[:, quiet].mean(axis=1, keepdims=True)

    # A class starts from the frames whose onsets are its path's, and there from the points that
    # lie near that path.
    owned = paths.owned / (paths.weights + 1)
    owned = smoothed(np.pad(owned, ((0, 0), (0, len(loudness) - owned.shape[1]))), axis=1)
    owned[:, 1:] += owned[:, :-1]
    steering = paths.places.at(spread_mics(len(signal), _MICS)).steering(stft.omega[_BAND])
    nearness = (cosines(white @ steering) @ points) ** 2 + np.float32(_SPILL)
    weights = nearness * (owned.astype(np.float32) + np.float32(1e-6))
    weights *= (power / (power + _ABOVE_NOISE * floor))[:, None]
    noise = np.broadcast_to(quiet.astype(np.float32), (len(power), 1, len(quiet)))
    start = class_covariances(points, np.concatenate([weights, noise], axis=1))
    shares, covariances, masks = fit_cacgmm(points, start)
    return Trial(Classes(stft, white, covariances, floor), shares, power, masks)


def _spectra(stft: Stft, signal: np.ndarray) -> np.ndarray:
    """(bin, mic, frame)."""
    spectra = stft.analyse(signal[spread_mics(len(signal), _MICS)])[..., _BAND]
    return np.ascontiguousarray(spectra.transpose(2, 0, 1))
