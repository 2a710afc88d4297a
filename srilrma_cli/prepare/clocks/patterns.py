"""The pattern of echoes between two microphones, and how it slides from second to second.

The delay of the direct sound changes with the talker. The echoes around it belong to one place in
the room, so where a whole pattern comes again shifted, a clock has moved and not a source.
"""

from typing import NamedTuple

import numpy as np

from ...dsp.steering import signed_lag
from .clock import TRAVEL_SECONDS
from .listening import phasors

RATE = 8000
FRAME, HOP = 2048, 1024  # long enough to hold early echoes, and any lag that the search leaves
SEGMENT = 8 * HOP  # a second, which most often has one talker
READ = SEGMENT + HOP
CENTRE = READ / 2 / RATE

_REACH = 512  # lags kept on each side: past 64 ms, little but noise
_PEAK = 7.0  # standard deviations: more than chance gives
# Times the third peak, of those 4 ms apart: two talkers give two, and walls many of a like size.
_DIRECT, _PEAKS = 2.5, 32
_BLOCKS, _MOUND = 8, 2.0  # times the floor; the power of a block of chance wavers by a fifth
_LEVEL = 16  # lags that are levelled together: a direct sound and its ringing
_CEILING = 2.0  # times the usual level; the direct sound then counts as one echo among many
_SPIKE = 2.5  # times that ceiling, for one lag: two direct sounds alone must not match
_RIPPLE_HZ = 160  # the band's lower edge rings around any direct sound, and is no echo
_MATCH = 6.0  # standard deviations
_REPAIRED_SECONDS = 0.02  # `prepare/repairs.py` finds lags up to this, even in long echo
_PLACE, _RARE = 1e-3, 0.04  # seconds, and of the time: a lag that is rarer may be an echo's


class Slides(NamedTuple):
    """Pairs of moments with the same pattern, and by how much the lag grew between them."""

    early: np.ndarray
    late: np.ndarray
    shift: np.ndarray
    weight: np.ndarray

    def where(self, kept: np.ndarray) -> "Slides":
        return Slides(*(values[kept] for values in self))


def segment_phasors(signal: np.ndarray) -> np.ndarray:
    return phasors(signal, RATE, FRAME, HOP)


def correlations(known: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(..., lag) from phasors (..., frame, bin): GCC-PHAT, with lag 0 in the middle."""
    whole = np.fft.irfft((other * known.conj()).sum(axis=-2))
    return np.concatenate([whole[..., -_REACH:], whole[..., :_REACH]], axis=-1)


def shared_sound(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Whether each of (segment, lag) has any, its strongest lag, and whether that is direct."""
    power = correlation**2
    height = np.sqrt(power.max(axis=1) / (np.median(power, axis=1) + 1e-18)) / 1.48
    # A microphone that faces away hears only echoes, which make a mound with no clear peak.
    blocks = np.sort(power.reshape(len(power), _BLOCKS, -1).mean(axis=2), axis=1)
    floor = blocks[:, : _BLOCKS // 2].mean(axis=1, keepdims=True)
    mound = np.maximum(blocks - _MOUND * floor, 0).sum(axis=1) > floor[:, 0] + 1e-18
    lags = power.argmax(axis=1) - _REACH
    ringing = np.abs(np.arange(-_REACH, _REACH) - lags[:, None]) <= _LEVEL
    others = np.sort((power * ~ringing).reshape(len(power), _PEAKS, -1).max(axis=2), axis=1)
    return mound | (height > _PEAK), lags / RATE, power.max(axis=1) > _DIRECT**2 * others[:, -2]


def longest_travel(direct: np.ndarray) -> float:
    """The steady lag that is left alone, given which segments have direct sound."""
    return _REPAIRED_SECONDS if direct.mean() > 0.5 else 2 * TRAVEL_SECONDS  # by way of a wall


def patterns(correlation: np.ndarray, levelled: bool = True) -> np.ndarray:
    """Spectra of unit energy. Unless `levelled`, they are mostly the direct sound."""
    if levelled:
        power = np.mean(correlation.reshape(len(correlation), -1, _LEVEL // 2) ** 2, axis=2)
        power = np.pad(power, ((0, 0), (1, 1)), "edge")
        power = (power[:, :-2] + 2 * power[:, 1:-1] + power[:, 2:]) / 4
        ceiling = _CEILING**2 * np.median(power, axis=1, keepdims=True) + 1e-20
        gain = np.sqrt(ceiling / np.maximum(power, ceiling))
        places = (np.arange(2 * _REACH) + 0.5) / (_LEVEL // 2) - 0.5
        correlation = correlation * [np.interp(places, np.arange(len(g)), g) for g in gain]
        correlation = np.clip(correlation, -_SPIKE * np.sqrt(ceiling), _SPIKE * np.sqrt(ceiling))
    unit = correlation / (np.linalg.norm(correlation, axis=1, keepdims=True) + 1e-20)
    spectra = np.fft.rfft(unit.astype(np.float32), 3 * _REACH, norm="ortho")
    if levelled:
        spectra[:, : 3 * _REACH * _RIPPLE_HZ // RATE] = 0
    return spectra


def slides(spectra: np.ndarray, times: np.ndarray, lags: np.ndarray, pairs: np.ndarray) -> Slides:
    """Those of `pairs` (2, pair) that match. Each segment was read at its one of `lags`."""
    early, late = pairs
    cross = spectra[late] * spectra[early].conj()
    size = 3 * _REACH
    match = np.fft.irfft(cross, norm="forward")
    best = match.argmax(axis=1)
    kept = match.max(axis=1) > _MATCH * np.sqrt(np.mean(match**2, axis=1)) + 1e-9
    early, late, cross = early[kept], late[kept], cross[kept]
    shift = signed_lag(best[kept], size).astype(np.float32)
    omega = np.linspace(0, np.pi, cross.shape[1], dtype=np.float32)
    for _ in range(2):  # Newton's method finds the peak between the samples
        angle = omega * shift[:, None]
        turned = cross * (np.cos(angle) + 1j * np.sin(angle))
        shift -= np.clip(turned.imag @ omega / np.maximum(turned.real @ omega**2, 1e-6), -0.5, 0.5)
    likeness = np.clip(2 * turned.real.sum(axis=1), 0, 0.9).astype(float)
    seconds = shift.astype(float) / RATE + lags[late] - lags[early]
    return Slides(times[early], times[late], seconds, likeness**2 / (1 - likeness**2))


def middle_lag(lags: np.ndarray) -> float:
    """Halfway between the sources' lags: sound goes both ways between close microphones."""
    lags = lags[np.abs(lags - np.quantile(lags, 0.5, method="lower")) <= 2 * TRAVEL_SECONDS]
    _, places, counts = np.unique(np.round(lags / _PLACE), return_inverse=True, return_counts=True)
    usual = lags[counts[places] >= min(counts.max(), max(2, _RARE * len(lags)))]
    return float(usual.min() + usual.max()) / 2
