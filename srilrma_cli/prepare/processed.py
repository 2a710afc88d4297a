"""Recognises the cleaned-up mix that an array's own processor records beside its microphones."""

import numpy as np

from .statistics import Statistics

_LATEST_TICKS = 8  # a channel that is later than this shares no frame with the others
_WANDER_DB = 1.5  # a denoiser and a gain control move the level by more; a microphone does not
# Times the most that any other channel wanders; less will do if no room could make it so late.
_OUTLIER, _OUTLIER_IF_FAR, _FAR_TICKS = 2.5, 1.4, 3
_ARRAY_DB = 2.2  # microphones that wander more than this are not one array
_SMOOTHING_TICKS = 8  # evens out the difference that echo makes between microphones


def processed_channel(stats: Statistics, rows: list[int]) -> int | None:
    """The one channel that is late, and whose level wanders while the others' keep together."""
    if len(rows) < 3 or stats.ticks_db.shape[2] < 4 * _LATEST_TICKS:
        return None
    levels = stats.ticks_db[1, rows].astype(float)
    levels = np.maximum(levels, levels.max(axis=1, keepdims=True) - 100)  # digital silence
    levels -= levels.mean(axis=1, keepdims=True)
    usual = np.median(levels, axis=0)
    lags = [_lag(level, usual) for level in levels]
    wander = np.array([_wander(*pair, usual) for pair in zip(levels, lags, strict=True)])
    second, worst = np.argsort(wander)[-2:]
    outlier = _OUTLIER_IF_FAR if lags[worst] >= _FAR_TICKS else _OUTLIER
    odd = wander[worst] > max(_WANDER_DB, outlier * wander[second])
    return rows[worst] if odd and lags[worst] > 0 and wander[second] < _ARRAY_DB else None


def _lag(level: np.ndarray, usual: np.ndarray) -> int:
    rises, usual_rises = np.diff(level), np.diff(usual)[:-_LATEST_TICKS]
    return int(np.correlate(rises, usual_rises).argmax())


def _wander(level: np.ndarray, lag: int, usual: np.ndarray) -> float:
    """Half the range that holds two thirds of the differences, which a dropout cannot sway."""
    difference = level[lag:] - usual[: len(usual) - lag]
    smooth = np.convolve(difference, np.ones(_SMOOTHING_TICKS) / _SMOOTHING_TICKS, "valid")
    return float(np.ptp(np.percentile(smooth, [16, 84])) / 2)
