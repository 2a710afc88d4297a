"""The band worth fitting."""

import numpy as np

from .statistics import Statistics

TOP_HZ = 8000  # above this, sources are faint and follow the band below; see pipeline/highband.py
_STEP_HZ = 500  # keeps the working rate round, so that FFTs stay quick
_LOWEST_TOP_HZ = 2000  # half the lowest rate that is accepted
_CLIFF = 1e-3  # a fall this steep is a resampler's or a codec's, not a source's


def working_band(stats: Statistics, rate: int) -> tuple[int, int]:
    """The rate at which methods work, and how many of the statistics' bins lie within it."""
    top = _occupied_hz(stats, rate)
    return round(2 * top), int(top / rate * stats.frame)


def _occupied_hz(stats: Statistics, rate: int) -> float:
    """The top of the band that holds signal."""
    spectrum = stats.spectra.sum(axis=1)
    hertz = np.arange(len(spectrum)) * rate / stats.frame
    widest = min(TOP_HZ, rate / 2)
    # A narrow empty strip does no harm, and the faint slope beside it still helps.
    for top in range(_LOWEST_TOP_HZ, int(widest * 2 / 3), _STEP_HZ):
        below = spectrum[(hertz > 0.75 * top) & (hertz <= top)]
        if spectrum[hertz > 1.2 * top].max() < _CLIFF * np.percentile(below, 25):
            return top
    return widest
