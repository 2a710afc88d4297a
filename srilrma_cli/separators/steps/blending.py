"""Combines several estimates (estimate, source, sample) of the same sources."""

import numpy as np

from ...dsp.smoothing import locally
from ...dsp.stft import Stft

MASK_WINDOW = 0.5  # of --window-ms: masks need detail in time more than filters do
_TINY = np.float32(1e-20)


def masked(sources: np.ndarray, stft: Stft) -> np.ndarray:
    """The sources' sum, shared out again by a Wiener mask: less cross-talk, more artefacts."""
    spectra = stft.analyse(sources)
    power = np.abs(spectra) ** 2 + _TINY
    return stft.synthesise(power / power.sum(axis=0) * spectra.sum(axis=0), sources.shape[1])


def blended(estimates: list[np.ndarray], heard: np.ndarray, stft: Stft) -> np.ndarray:
    """One set of images (source, mic, sample) from several, at the microphones `heard`."""
    at_each = zip(np.stack(estimates).transpose(2, 0, 1, 3), heard, strict=True)
    return np.stack([blend(these, signal, stft) for these, signal in at_each], axis=1)


def disagreement(estimates: list[np.ndarray]) -> np.ndarray:
    """(source,): the energy of their variance at the first microphone."""
    return np.var([each[:, 0] for each in estimates], axis=0).sum(axis=1, dtype=float)


def blend(estimates: np.ndarray, heard: np.ndarray, stft: Stft) -> np.ndarray:
    """The mean of the estimates, moved towards a Wiener mask as far as they disagree.

    Where the linear filters agree they are right, and a mask could only do harm. `heard` is the
    microphone's signal; of what the sources leave, each takes the part that follows it (its echo).
    """
    average = estimates.mean(axis=0)
    mean = stft.analyse(average)
    doubt = np.zeros(mean.shape, np.float32)
    for estimate in estimates:
        doubt += np.abs(stft.analyse(estimate - average)) ** 2
    doubt = _locally(doubt / len(estimates))
    power = _locally(np.abs(mean) ** 2)
    total, together = power.sum(axis=0), mean.sum(axis=0)
    mask_doubt = power * (1 - power / total)
    blended = mean + doubt / (doubt + mask_doubt) * (power / total * together - mean)
    blended += doubt / doubt.sum(axis=0) * (together - blended.sum(axis=0))

    rest = stft.analyse(heard[None]) - together
    blended += power / (total + _locally(np.abs(rest) ** 2)) * rest
    return stft.synthesise(blended, len(heard))


def _locally(power: np.ndarray) -> np.ndarray:
    return locally(power) + _TINY
