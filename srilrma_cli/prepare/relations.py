"""Which channels hear the same sound, and when."""

import numpy as np

from ..dsp.spans import runs, widened
from .statistics import WINDOW_FRAMES, Statistics

STEADY = 0.3  # spread of short-time power over its mean: noise has less, and speech or music more
_LIVELY = 0.8
_CHANCE = 6.0  # twice the 95th percentile of frames · coherence for unrelated channels
_LOUDLY = 0.5  # coherence that a few loud frames give, however quiet the rest are
# `Statistics.agreement` is 1 ± 0.07 for unrelated channels, and far more within an array.
_AGREE, _AGREE_CLOSELY = 1.3, 4.0
_JUMP = 10.0  # in the noise floor: a room's does not change so much by itself
_LASTING_WINDOWS = 3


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


def drowned(stats: Statistics, rows: list[int]) -> list[int]:
    """Channels that hear the sources, but under steady noise that two others are free of."""
    spreads = {row: spread(stats.treble[row]) for row in rows}
    if sum(value > _LIVELY for value in spreads.values()) < 2:
        return []
    return [row for row in rows if spreads[row] < STEADY]


def deaf_frames(stats: Statistics, rows: list[int]) -> np.ndarray:
    """(row, frame): where a channel that heard the room at other times gives only noise."""
    agreement = stats.agreement[:, rows][:, :, rows] * (1 - np.eye(len(rows)))
    best, windows = agreement.max(axis=2).T, len(agreement)
    frames = stats.treble.shape[1]
    treble = np.pad(stats.treble[rows], ((0, 0), (0, -frames % WINDOW_FRAMES)), "edge")
    treble = treble.reshape(len(rows), windows, WINDOW_FRAMES)
    level = treble.mean(axis=2)
    steady = treble.std(axis=2) < STEADY * level
    deaf = np.zeros(best.shape, bool)
    for n in range(len(rows)):
        hearing, others = best[n] > _AGREE, np.arange(len(rows)) != n
        if not hearing.any():
            continue
        floor = np.percentile(treble[n, hearing], 10)
        jumped = (level[n] > _JUMP * floor) | (level[n] < floor / _JUMP)
        deaf[n] = (
            ~hearing & steady[n] & jumped & (~steady[others] & (level[others] > 0)).any(axis=0)
        )
        if np.median(best[n, hearing]) > _AGREE_CLOSELY:
            witnessed = agreement[:, others][:, :, others].max(axis=(1, 2)) > _AGREE_CLOSELY
            for start, stop in runs(~hearing & (level[n] > 0)):
                deaf[n, start:stop] |= witnessed[start:stop].sum() >= _LASTING_WINDOWS
    # The fault began somewhere in the window before, and ended in the one after.
    return np.repeat(widened(deaf, 1, 1), WINDOW_FRAMES, axis=1)[:, :frames]
