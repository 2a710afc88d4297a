"""Measures how the lag between two tracks moves from second to second.

Each segment of about a second gives a generalised cross-correlation with the phase transform
(GCC-PHAT; Knapp and Carter, 1976). The peak of the direct sound moves when the talker changes. The
pattern of reflections around it belongs to one place in the room, so where a whole pattern comes
again shifted, a clock has moved and not a source.

The shift is found by correlating two such correlations, as in double-cross-correlation processing
(DXCP; Chinaev, Thüne and Enzner, 2021). Here, the direct peak is cut down first, each segment is
compared with many earlier ones, and only the pairs that match are kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...dsp.steering import signed_lag
from .resampling import Clock, Track

TRAVEL_SECONDS = 0.025  # Sound crosses eight metres in this time, so a smaller lag may be travel.
_REPAIRED_SECONDS = 0.02  # `prepare/repairs.py` finds lags up to this, even in long reverberation.

RATE = 8000  # The tracks are compared at this rate in Hz, and lengths below are samples at it.
_FRAME, HOP = 2048, 1024  # A frame holds the early reflections and any lag that the search leaves.
SEGMENT = 8 * HOP  # A segment lasts about a second, so it most often has one talker.
SEGMENT_READ = SEGMENT + HOP  # The frames of one segment cover this many samples.
SEGMENT_CENTRE_SECONDS = SEGMENT_READ / 2 / RATE
_MAX_LAG = 512  # This many lags are kept on each side. Past 64 ms there is little but noise.
_LEAKAGE = 1e-4  # A bin under this share of the frame's strongest holds only the window's leakage.
_LOWEST_HZ = 80  # Below this are rumble and hum, which any two recorders share.

_CLEAR_PEAK = 7.0  # A peak of this many standard deviations is more than chance gives.
# A direct sound is this many times as high as the third highest peak. Two talkers give only two
# high peaks, while walls give many of a like size.
_DIRECT_RATIO = 2.5
_PEAK_BLOCKS = 32  # One peak is counted in each of these blocks of lags, which are 4 ms long.
_MOUND_BLOCKS = 8  # The correlation's power is averaged over this many blocks of lags.
_MOUND_RATIO = 2.0  # A block with this many times the floor's power is no chance, which gives 1.2.

_RINGING = 16  # A direct sound and its ringing cover this many lags, which are levelled together.
_CEILING = 2.0  # Levelling cuts the correlation down to this many times its median level.
_SPIKE = 2.5  # One lag is clipped at this many ceilings, so two direct sounds alone do not match.
_RIPPLE_HZ = 160  # Below this, the band's edge rings around any direct sound like a reflection.
_CLEAR_MATCH = 6.0  # Two patterns match if their correlation peaks at so many standard deviations.

_LAG_BIN_SECONDS = 1e-3  # Lags are counted in bins of this width, to find the sources' own.
_RARE_SHARE = 0.04  # A lag that fewer of the segments have may be a reflection's.

# Each segment is compared with those so many before it: the near ones, and some of earlier turns.
_LOOK_BACK = np.array([*range(1, 13), 16, 21, 28, 37, 49, 64, 85, 113])
_BATCH = 16  # This many segments are transformed at once.
_FEWEST_SHIFTS = 3  # Three seconds of shared sound give this many shifts.


class Shifts(NamedTuple):
    """Pairs of segments with the same reflection pattern, and how far the lag moved between them.

    `early` and `late` are the two segments' times, and `shift` is the growth of the lag, all in
    seconds. `weight` is s² / (1 − s²) for patterns whose correlation coefficient is s.
    """

    early: np.ndarray
    late: np.ndarray
    shift: np.ndarray
    weight: np.ndarray

    def where(self, kept: np.ndarray) -> "Shifts":
        return Shifts(*(values[kept] for values in self))


class Survey(NamedTuple):
    """The GCC-PHAT measurements of two tracks, over the segments in which they share sound."""

    times: np.ndarray  # These are the segments' centres, in seconds.
    lags: np.ndarray  # Each is the lag of the segment's strongest sound, in seconds.
    direct: np.ndarray  # Each flag says whether that is a direct sound.
    shifts: Shifts
    echoes: bool  # Whether the shifts are those of reflections, which a new talker cannot mimic.


def survey_pair(
    known: Track, other: Track, span: tuple[float, float], clock_at: Callable[[float], Clock]
) -> Survey:
    """Compares the tracks throughout `span`, reading `other` on the clock `clock_at(time)`.

    Only the last two minutes' patterns are kept, so that memory hardly grows with length.
    """
    first, last = max(span[0], known.span[0]), min(span[1], known.span[1])
    starts = np.arange(round(first * RATE), round(last * RATE) - SEGMENT_READ + 1, SEGMENT)
    times, guides, arrivals, direct = np.zeros((4, 0))
    recent: dict[bool, np.ndarray] = {}
    found: dict[bool, list[Shifts]] = {True: [], False: []}
    for batch in np.array_split(starts, max(1, len(starts) // _BATCH)) if len(starts) else []:
        centres = batch / RATE + SEGMENT_CENTRE_SECONDS
        clocks = [clock_at(time) for time in centres]
        heard = [
            segment_phasors(np.stack([track.read(RATE, n, SEGMENT_READ) for track, n in reads]))
            for tracks in ([known] * len(batch), map(other.on, clocks))
            for reads in [zip(tracks, batch.tolist(), strict=True)]
        ]
        correlation = gcc_phat(*heard)
        shared, lags, clear = shared_sound(correlation)
        if not (new := int(shared.sum())):
            continue
        guide = np.array([clock.lag(time) for clock, time in zip(clocks, centres, strict=True)])
        times, guides = np.append(times, centres[shared]), np.append(guides, guide[shared])
        arrivals = np.append(arrivals, (guide + lags)[shared])
        direct = np.append(direct, clear[shared])
        for levelled in (True, False)[: 1 if _has_echoes(found[True], len(times)) else 2]:
            spectra = reflection_patterns(correlation[shared], levelled)
            if levelled in recent:
                spectra = np.vstack([recent[levelled][-_LOOK_BACK[-1] :], spectra])
            recent[levelled], count = spectra, len(spectra)
            late = np.repeat(np.arange(count - new, count), len(_LOOK_BACK))
            pairs = np.stack([late - np.tile(_LOOK_BACK, new), late])
            pairs = pairs[:, pairs[0] >= 0]
            found[levelled].append(pattern_shifts(spectra, times[-count:], guides[-count:], pairs))
        if _has_echoes(found[True], len(times)):
            recent.pop(False, None)
    echoes = _has_echoes(found[True], len(times))
    joined = np.hstack([np.zeros((4, 0)), *(np.array(part) for part in found[echoes])])
    return Survey(times, arrivals, direct, Shifts(*joined), echoes)


def is_chance(survey: Survey) -> bool:
    """Whether too few patterns match. Unrelated sounds give a peak at times, but none twice."""
    return len(survey.shifts.shift) < max(_FEWEST_SHIFTS, len(survey.times) / 2)


def _has_echoes(found: list[Shifts], segments: int) -> bool:
    return sum(len(part.shift) for part in found) >= segments


def stft(signal: np.ndarray, frame: int, hop: int) -> np.ndarray:
    """The spectra (..., frame, bin) under a Hann window, in single precision."""
    frames = sliding_window_view(signal.astype(np.float32), frame, axis=-1)[..., ::hop, :]
    return np.fft.rfft(frames * np.hanning(frame + 1)[:-1].astype(np.float32), norm="ortho")


def phasors(signal: np.ndarray, rate: int, frame: int, hop: int) -> np.ndarray:
    """The phase transform (PHAT), as (..., frame, bin).

    Every bin has a size of 1, so that faint bleed counts as much as a loud voice.
    """
    signal = np.nan_to_num(signal, posinf=0, neginf=0)
    signal = signal / (np.abs(signal).max(axis=-1, keepdims=True) + 1e-300)
    spectra = stft(signal, frame, hop)
    size = np.abs(spectra)
    spectra *= 1 / (size + _LEAKAGE * size.max(axis=-1, keepdims=True) + 1e-20)
    spectra[..., : _LOWEST_HZ * frame // rate + 1] = 0
    return spectra


def segment_phasors(signal: np.ndarray) -> np.ndarray:
    return phasors(signal, RATE, _FRAME, HOP)


def gcc_phat(known: np.ndarray, other: np.ndarray) -> np.ndarray:
    """GCC-PHAT as (..., lag), with lag 0 in the middle, from phasors (..., frame, bin)."""
    whole = np.fft.irfft((other * known.conj()).sum(axis=-2))
    return np.concatenate([whole[..., -_MAX_LAG:], whole[..., :_MAX_LAG]], axis=-1)


def shared_sound(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reads three arrays off GCC-PHAT (segment, lag), each with an entry for every segment.

    They say whether the tracks share sound, the strongest lag in seconds, and whether that lag is
    the direct sound's.
    """
    power = correlation**2
    height = np.sqrt(power.max(axis=1) / (np.median(power, axis=1) + 1e-18)) / 1.48
    # A microphone that faces away hears only echoes, which make a mound with no clear peak.
    blocks = np.sort(power.reshape(len(power), _MOUND_BLOCKS, -1).mean(axis=2), axis=1)
    floor = blocks[:, : _MOUND_BLOCKS // 2].mean(axis=1, keepdims=True)
    mound = np.maximum(blocks - _MOUND_RATIO * floor, 0).sum(axis=1) > floor[:, 0] + 1e-18
    lags = power.argmax(axis=1) - _MAX_LAG
    ringing = np.abs(np.arange(-_MAX_LAG, _MAX_LAG) - lags[:, None]) <= _RINGING
    others = np.sort((power * ~ringing).reshape(len(power), _PEAK_BLOCKS, -1).max(axis=2), axis=1)
    return (
        mound | (height > _CLEAR_PEAK),
        lags / RATE,
        power.max(axis=1) > _DIRECT_RATIO**2 * others[:, -2],
    )


def longest_travel(direct: np.ndarray) -> float:
    """The longest steady lag, in seconds, that is put down to travel and not to a clock.

    `direct` flags the segments that have direct sound. Sound that comes by a wall takes longer.
    """
    return _REPAIRED_SECONDS if direct.mean() > 0.5 else 2 * TRAVEL_SECONDS


def reflection_patterns(correlation: np.ndarray, levelled: bool = True) -> np.ndarray:
    """The spectrum of each segment's GCC-PHAT, scaled to unit energy.

    With `levelled`, strong peaks are first cut down, so that the reflections count. Without it,
    the direct sound dominates.
    """
    if levelled:
        power = np.mean(correlation.reshape(len(correlation), -1, _RINGING // 2) ** 2, axis=2)
        power = np.pad(power, ((0, 0), (1, 1)), "edge")
        power = (power[:, :-2] + 2 * power[:, 1:-1] + power[:, 2:]) / 4
        ceiling = _CEILING**2 * np.median(power, axis=1, keepdims=True) + 1e-20
        gain = np.sqrt(ceiling / np.maximum(power, ceiling))
        places = (np.arange(2 * _MAX_LAG) + 0.5) / (_RINGING // 2) - 0.5
        correlation = correlation * [np.interp(places, np.arange(len(g)), g) for g in gain]
        correlation = np.clip(correlation, -_SPIKE * np.sqrt(ceiling), _SPIKE * np.sqrt(ceiling))
    unit = correlation / (np.linalg.norm(correlation, axis=1, keepdims=True) + 1e-20)
    spectra = np.fft.rfft(unit.astype(np.float32), 3 * _MAX_LAG, norm="ortho")
    if levelled:
        spectra[:, : 3 * _MAX_LAG * _RIPPLE_HZ // RATE] = 0
    return spectra


def pattern_shifts(
    spectra: np.ndarray, times: np.ndarray, lags: np.ndarray, pairs: np.ndarray
) -> Shifts:
    """The shifts between those `pairs` (2, pair) of segments whose patterns match.

    `lags` has the lag, in seconds, at which the second track was read for each segment.
    """
    early, late = pairs
    cross = spectra[late] * spectra[early].conj()
    size = 3 * _MAX_LAG
    match = np.fft.irfft(cross, norm="forward")
    best = match.argmax(axis=1)
    kept = match.max(axis=1) > _CLEAR_MATCH * np.sqrt(np.mean(match**2, axis=1)) + 1e-9
    early, late, cross = early[kept], late[kept], cross[kept]
    shift = signed_lag(best[kept], size).astype(np.float32)
    omega = np.linspace(0, np.pi, cross.shape[1], dtype=np.float32)
    for _ in range(2):  # Newton's method finds the peak between the samples.
        angle = omega * shift[:, None]
        rotated = cross * (np.cos(angle) + 1j * np.sin(angle))
        shift -= np.clip(
            rotated.imag @ omega / np.maximum(rotated.real @ omega**2, 1e-6), -0.5, 0.5
        )
    similarity = np.clip(2 * rotated.real.sum(axis=1), 0, 0.9).astype(float)
    seconds = shift.astype(float) / RATE + lags[late] - lags[early]
    return Shifts(times[early], times[late], seconds, similarity**2 / (1 - similarity**2))


def middle_lag(lags: np.ndarray) -> float:
    """The lag halfway between the sources' lags, as sound goes both ways between microphones."""
    lags = lags[np.abs(lags - np.quantile(lags, 0.5, method="lower")) <= 2 * TRAVEL_SECONDS]
    _, places, counts = np.unique(
        np.round(lags / _LAG_BIN_SECONDS), return_inverse=True, return_counts=True
    )
    usual = lags[counts[places] >= min(counts.max(), max(2, _RARE_SHARE * len(lags)))]
    return float(usual.min() + usual.max()) / 2


def centred(clock: Clock, survey: Survey) -> Clock:
    """Shifts the clock so that its offset lies halfway between the sources' lags."""
    return clock.shifted(middle_lag(survey.lags - clock.lag(survey.times)))
