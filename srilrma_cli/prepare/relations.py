"""Which channels hear the same sound, and when."""

import numpy as np

from ..dsp.spans import runs, widened
from .statistics import WINDOW_FRAMES, Statistics

# These bound the spread of short-time power, which is its standard deviation over its mean.
STEADY = 0.3  # Steady noise has less.
LIVELY = 0.8  # Speech and most music have more.
# This is twice the 95th percentile of (frames × phase coherence) for unrelated channels.
_CHANCE = 6.0
_LOUDLY = 0.5  # A few loud shared frames give this coherence, however quiet the rest are.
# `Statistics.agreement` is 1 ± 0.07 for unrelated channels, and far more within an array.
AGREE, _AGREE_CLOSELY = 1.3, 4.0
_JUMP_DB = 10.0  # No octave of a room's noise floor changes by this much unless there is a fault.
# A fault must last this many one-second windows if the noise floor jumps, and if it does not. A
# single window may be a pause.
_FEWEST_WINDOWS, _LASTING_WINDOWS = 2, 3


def spread(treble: np.ndarray) -> float:
    sounding = treble[treble > 0]
    return float(sounding.std() / sounding.mean()) if len(sounding) else 0.0


def coherence(stats: Statistics, bins: int) -> np.ndarray:
    size = np.sqrt(stats.spectra[1:bins]) + 1e-150
    return np.abs(stats.cross[1:bins] / size[:, :, None] / size[:, None]) ** 2


def related_groups(stats: Statistics, rows: list[int], bins: int) -> list[list[int]]:
    """`rows`, grouped by pairs that are coherent in most frames, or else in the loud ones."""
    counts = np.maximum(np.count_nonzero(stats.treble, axis=1), 1)
    often = np.abs(stats.phase_cross[1:bins]) ** 2 / np.minimum(counts[:, None], counts)
    related = np.percentile(often, 95, axis=0) > _CHANCE
    related |= np.percentile(coherence(stats, bins), 95, axis=0) > _LOUDLY
    groups, waiting = [], list(rows)
    while waiting:
        group = [waiting.pop(0)]
        for row in group:  # grows as it goes
            group += [other for other in waiting if related[row, other]]
            waiting = [other for other in waiting if other not in group]
        groups.append(group)
    return groups


def stereo_pairs(stats: Statistics, groups: list[list[int]], bins: int) -> list[list[int]]:
    """The groups that are a stereo signal, such as music, beside other groups.

    Its two channels have no delay between them: their GCC-PHAT is highest at a lag of zero.
    """
    pairs = [group for group in groups if len(group) == 2 and len(groups) > 1]
    return [p for p in pairs if np.fft.irfft(stats.phase_cross[:bins, p[0], p[1]]).argmax() == 0]


def drowned(stats: Statistics, rows: list[int]) -> list[int]:
    """Channels that hear the sources, but under steady noise that two others are free of."""
    spreads = {row: spread(stats.treble[row]) for row in rows}
    if sum(value > LIVELY for value in spreads.values()) < 2:
        return []
    return [row for row in rows if spreads[row] < STEADY]


def deaf_frames(stats: Statistics, rows: list[int]) -> np.ndarray:
    """(row, frame): where a channel that heard the room at other times gives only noise."""
    agreement = stats.agreement[:, rows][:, :, rows] * (1 - np.eye(len(rows)))
    best, windows = agreement.max(axis=2).T, len(agreement)
    frames = stats.treble.shape[1]

    def by_window(values: np.ndarray) -> np.ndarray:
        padded = values[..., np.minimum(np.arange(windows * WINDOW_FRAMES), frames - 1)]
        return padded.reshape(*values.shape[:-1], windows, WINDOW_FRAMES)

    treble, octaves = by_window(stats.treble[rows]), by_window(stats.octaves_db[:, rows].clip(-999))
    hearing, live = best > AGREE, treble.max(axis=2) > 0
    steady = treble.std(axis=2) < STEADY * treble.mean(axis=2)
    jump = np.zeros(best.shape)
    for n in np.flatnonzero(hearing.any(axis=1)):
        lowest, low = np.percentile(octaves[:, n, hearing[n]], [1, 10], axis=(1, 2))[..., None]
        usual = np.median(octaves[:, n], axis=2)
        jump[n] = np.maximum(usual - low, lowest - usual).max(axis=0)

    deaf = ~hearing & steady & (jump > _JUMP_DB)
    for n in np.flatnonzero(hearing.any(axis=1)):
        others = np.arange(len(rows)) != n
        # In a pause every channel is steady and alone, so another must have gone on as before.
        deaf[n] &= (live & (~steady | (jump < jump[n] - _JUMP_DB)))[others].any(axis=0)
        for start, stop in runs(~hearing[n]):  # The whole run is one fault, or none.
            deaf[n, start:stop] = deaf[n, start:stop].sum() >= _FEWEST_WINDOWS
        if np.median(best[n, hearing[n]]) > _AGREE_CLOSELY:
            witnessed = agreement[:, others][:, :, others].max(axis=(1, 2)) > _AGREE_CLOSELY
            for start, stop in runs(~hearing[n] & live[n]):
                deaf[n, start:stop] |= witnessed[start:stop].sum() >= _LASTING_WINDOWS
    # The fault began somewhere in the window before, and ended in the one after.
    return np.repeat(widened(deaf, 1, 1), WINDOW_FRAMES, axis=1)[:, :frames]
