"""Voice activity detection (VAD) for close microphones, from delays instead of levels.

Each talker reaches a pair of microphones with their own time difference of arrival (TDOA), which
shows as a peak in each frame's GCC-PHAT. The peak does not depend on the gains, so it tells the
talkers apart when levels do not: when they sit very near each other, or when an automatic gain
control turns up the microphone of whoever is silent.
"""

from itertools import combinations

import numpy as np

from .smoothing import locally, smoothed
from .spans import widened
from .stft import Stft

_HIGHEST_HZ, _STEP_HZ = 5000, 16  # The spectrum is used up to this frequency, in about such steps.
_SWAY_SECONDS = 0.00025  # A talker who leans or turns changes the delay by up to this much.
_CHANCE = 2.5  # A peak counts as far as it exceeds this many standard deviations.
_BACKGROUND = 25  # This percentile of a bin's power is taken for the background.
_ABOVE_BACKGROUND = 4  # A point with this many times the background's power has half its weight.
_SMOOTHINGS = 3  # Smoothing this often averages over about four frames.
_FAINTEST = 0.15  # A talker sounds while their peak has this share of its usual height.
_CLEAR = 0.05  # A peak that is usually lower than this may be chance, or only an echo.
_LEAD_SECONDS, _TAIL_SECONDS = 0.06, 0.4  # A sound starts and ends more softly than a peak shows.
_MOSTLY = 0.4  # Someone who takes turns is alone for more than this share of their activity.
DOMINANT = 4  # A track dominates a point if it has this many times the power of any other.
_TINY = np.float32(1e-20)


def turns_by_delay(spectra: np.ndarray, stft: Stft, rate: float) -> dict[int, np.ndarray]:
    """Flags (frame,) for when each talker sounds, if delays show that better than levels do.

    `spectra` (source, frame, bin) are those of each source's own microphone, with even gains.
    The result is empty if levels suffice. It also leaves out every source that is seldom alone,
    as in a band, because a soft player's peak is lost under the others'.
    """
    step = max(1, round(_STEP_HZ * stft.length / rate))
    spectra = spectra[..., : round(_HIGHEST_HZ * stft.length / rate) : step]
    power = spectra.real**2 + spectra.imag**2 + _TINY
    heights = _peak_heights(spectra, power, step * rate / stft.length)
    totals = heights.sum(axis=1) + _TINY
    usual = np.sum(heights**2, axis=1) / totals
    sounding = heights > _FAINTEST * usual[:, None]

    held = widened(sounding, *(round(s * rate / stft.hop) for s in (_LEAD_SECONDS, _TAIL_SECONDS)))
    alone = held & (held.sum(axis=0) == 1)
    take_turns = np.sum(heights * alone, axis=1) > _MOSTLY * totals
    talkers = np.flatnonzero(take_turns & (usual > _CLEAR)).tolist()
    if len(talkers) < 2 or _dominated_shares(locally(power), alone)[talkers].mean() > 0.5:
        return {}
    return {talker: sounding[talker] for talker in talkers}


def _dominated_shares(power: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """For each source, the share of the loud points that its track dominates while it is alone."""
    total = power.sum(axis=0)
    loudness = np.sqrt(total / total.mean(axis=0))
    dominant = power > DOMINANT * np.partition(power, -2, axis=0)[-2]
    dominated = np.sum(alone * np.einsum("ntf,tf->nt", dominant, loudness), axis=1)
    return dominated / (alone @ loudness.sum(axis=1) + _TINY)


def _peak_heights(spectra: np.ndarray, power: np.ndarray, bin_hz: float) -> np.ndarray:
    """(source, frame): how far the GCC-PHAT at each source's delay exceeds chance, from 0 to 1."""
    total = power.sum(axis=0)
    background = np.percentile(total, _BACKGROUND, axis=0).astype(np.float32)
    weights = total / (total + _ABOVE_BACKGROUND * background)
    phasors, leading = spectra * np.sqrt(weights / power), _leading(power / total, weights)

    lags = 2 ** int(np.ceil(np.log2(2 * spectra.shape[2])))
    sway = round(_SWAY_SECONDS * lags * bin_hz)
    heights = np.zeros(leading.shape, np.float32)
    for pair in combinations(range(len(spectra)), 2):
        correlation = np.fft.irfft(phasors[pair[0]] * phasors[pair[1]].conj(), lags)
        for _ in range(_SMOOTHINGS):
            correlation = smoothed(correlation, axis=0) / 2
        chance = _CHANCE * np.sqrt(np.mean(correlation**2, axis=1))
        for source, other in pair, pair[::-1]:
            # The difference removes any peak that is always there, such as that of a fan.
            lag = np.argmax((leading[source] - leading[other]) @ correlation)
            near = np.take(correlation, lag + np.arange(-sway, sway + 1), axis=1, mode="wrap")
            heights[source] += near.max(axis=1) - chance
    return np.maximum(heights, 0) * lags / (2 * spectra.shape[2] * (len(spectra) - 1))


def _leading(shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(source, frame): weights that add up to 1, for where a track has more than its usual share.

    Levels may be wrong about many single frames, but they are right on average, and that is
    enough to find each source's delay.
    """
    held = np.einsum("ntf,tf->nt", shares, weights)
    loudness = weights.sum(axis=1)
    excess = np.maximum(held - held.sum(axis=1, keepdims=True) * loudness / loudness.sum(), 0)
    return excess / (excess.sum(axis=1, keepdims=True) + _TINY)
