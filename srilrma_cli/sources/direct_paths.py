"""The plane waves that best explain the onsets of sources that sound at once.

Noise and echo come from everywhere, so no plane wave gains much from them. That makes this better
evidence of a source than a fit's spare row, which takes whatever is left.
"""

from typing import NamedTuple

import numpy as np

from ..dsp.steering import correlation_peaks, spread_mics
from ..dsp.stft import Stft
from .onsets import HOP_MS, WINDOW_MS, onset_weights

_FRAMES = 4  # a patch: short enough for one source to rule it
_SUSTAINED = 0.01
_MICS, _CANDIDATES, _MOST = 6, 120, 8  # more only cost time
_SHARPNESS = 4  # a patch that two sources share then supports no wave in between
_REAL = 0.067  # of what the first wave explains; a reflection or noise adds less
_SURE = 0.15  # needed for more sources than microphones, which costs every one of them quality
_NO_DELAY = 0.25  # samples: echo from all sides adds up there, so such a path needs twice as much
_EXPLAINED = 0.04  # of all the onsets, by the first wave: below this there is no direct path


class DirectPaths(NamedTuple):
    """Those that count as sources, the strongest first."""

    delays: np.ndarray  # (mic, path)
    weights: np.ndarray  # what each explains that the earlier ones do not, beside the first


def direct_paths(signal: np.ndarray, rate: float) -> DirectPaths:
    stft = Stft.from_ms(rate, WINDOW_MS, HOP_MS)
    spectra = stft.analyse(signal)
    spectra = spectra[:, : spectra.shape[1] // _FRAMES * _FRAMES]
    size = np.abs(spectra) + np.float32(1e-10)
    weights, phasors = onset_weights(np.mean(size**2, axis=0), _SUSTAINED)[0], spectra / size

    def by_patch(values: np.ndarray) -> np.ndarray:
        return values.reshape(-1, _FRAMES, stft.bins).sum(axis=1)

    def cross(a: int, b: int) -> np.ndarray:
        return by_patch(phasors[b] * phasors[a].conj() * weights)

    total = by_patch(weights).sum(axis=1, keepdims=True)
    # Each clear patch, with its neighbour, proposes its own delays.
    loudest = np.argsort(-total[1:, 0], kind="stable")[: max(_CANDIDATES, len(total) // 2)]
    proposing = loudest[:: max(1, len(loudest) // _CANDIDATES)]
    candidates = np.zeros((len(signal), len(proposing)))
    for mic in range(1, len(signal)):
        patches = cross(0, mic)
        candidates[mic] = correlation_peaks(patches[proposing] + patches[proposing + 1])[0]

    mics = spread_mics(len(signal), _MICS)
    pairs = [(a, b) for a in mics for b in mics if a < b]
    match = np.zeros((len(total), len(proposing)), np.float32)
    for a, b in pairs:
        waves = np.exp(1j * np.outer(stft.omega, candidates[b] - candidates[a])).astype("c8")
        match += (cross(a, b) @ waves).real / len(pairs)
    support = total * np.clip(match / (total + 1), 0, 1) ** _SHARPNESS

    chosen, gains, explained = [], [], np.zeros_like(total)
    for _ in range(_MOST):
        gain = np.maximum(support - explained, 0).sum(axis=0)
        chosen.append(gain.argmax())
        gains.append(gain.max())
        explained = np.maximum(explained, support[:, chosen[-1:]])
    shares = np.array(gains) / (gains[0] + 1e-20)
    sure = np.where(np.ptp(candidates[:, chosen], axis=0) < _NO_DELAY, 2 * _SURE, _SURE)
    real = shares > np.where(np.arange(_MOST) < len(signal), _REAL, sure)
    real &= gains[0] > _EXPLAINED * total.sum()
    return DirectPaths(candidates[:, chosen][:, real], shares[real])
