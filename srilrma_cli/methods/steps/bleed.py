"""The first and last steps in cleaning close microphones' tracks (source, sample)."""

import numpy as np

from ...dsp.smoothing import locally
from ...dsp.stft import Stft

_SHARPNESS = 1.5  # of a track's share of a point; a harder mask misleads where a band overlaps
_CAUTION = 1.5  # what the estimates' disagreement counts for, against the bleed that they agree on
_TINY = np.float32(1e-12)


def loudest_parts(tracks: np.ndarray, stft: Stft) -> np.ndarray:
    """Each track where it is the loudest, and more so in frames of which it has the most."""
    spectra = stft.analyse(tracks)
    power = locally(np.abs(spectra) ** 2) + _TINY
    total = power.sum(axis=0)
    shares = _normalised((power / total) ** np.float32(_SHARPNESS))
    loudness = np.sqrt(total / total.mean(axis=0))
    presence = np.sum(np.square(shares**2) * loudness, axis=2, keepdims=True)
    shares = _normalised(shares * np.sqrt(presence / presence.max(axis=0)) + np.float32(1e-6))
    return stft.synthesise(shares * spectra, tracks.shape[1])


def without_bleed(tracks: np.ndarray, estimates: list[np.ndarray], stft: Stft) -> np.ndarray:
    """The tracks, less as much as the estimates agree to take out. None gets louder anywhere."""
    mean = np.mean(estimates, axis=0)
    heard, bleed = stft.analyse(tracks), stft.analyse(tracks - mean)
    doubt = np.mean([np.abs(stft.analyse(other - mean)) ** 2 for other in estimates[1:]], axis=0)
    agreed = locally(np.abs(bleed) ** 2) + _TINY
    kept = heard - bleed * (agreed / (agreed + _CAUTION * locally(doubt)))
    louder = (locally(np.abs(kept) ** 2) + _TINY) / (locally(np.abs(heard) ** 2) + _TINY)
    return stft.synthesise(kept / np.sqrt(np.maximum(louder, 1)), tracks.shape[1])


def _normalised(shares: np.ndarray) -> np.ndarray:
    return shares / shares.sum(axis=0)
