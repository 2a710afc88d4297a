"""Whether a recording has background noise that is worth a model of its own."""

from typing import NamedTuple

import numpy as np

from ..dsp.spans import widened
from ..dsp.stft import Stft

FLOOR = 25  # percentile of a bin's power over time that stands for its noise
_WINDOW_MS = 64
_BAND_EDGES = (6, 14, 24, 36, 52, 76, 110, 160, 230, 330, 480)  # bins: 100 Hz to 7.5 kHz
_LOUD_DB = -15  # beside all the sound: fainter noise costs less than the leaks between sources
_SETTLED_DB = 8  # from the very quietest moments up to the floor; dying echo falls much further
_SMOOTH_DB = 1.4  # from bin to bin; the floor of music is made of notes
_MUTED = 1e-6  # of the median frame's power
_FRAMES, _BINS = 5, 15  # a third of a second and 230 Hz, which even out chance


class Floor(NamedTuple):
    """The level that a recording's spectrum keeps falling back to."""

    level_db: float  # beside all the sound
    unsettled_db: float  # how far the very quietest moments lie below it
    ripple_db: float  # from bin to bin

    @property
    def is_loud_noise(self) -> bool:
        """Noise is a floor that the sound settles on, and that has no pitch."""
        settled = self.unsettled_db < _SETTLED_DB and self.ripple_db < _SMOOTH_DB
        return settled and self.level_db > _LOUD_DB


def measure_floor(signal: np.ndarray, rate: float) -> Floor:
    spectra = Stft.from_ms(rate, _WINDOW_MS, _WINDOW_MS / 2).analyse(signal[:4])[:, 3:-3]
    edges = [edge for edge in _BAND_EDGES if edge < spectra.shape[2]]
    power = np.mean(np.abs(spectra[..., : edges[-1]]) ** 2, axis=0, dtype=float) + 1e-20
    levels = power.mean(axis=1)
    if len(levels):  # muted frames, and those that a mute cuts into, are not the floor
        power = power[~widened(levels < _MUTED * np.median(levels), 2, 2)]
    if len(power) < 10 * _FRAMES:
        return Floor(-30, 2 * _SETTLED_DB, _SMOOTH_DB)  # too short to show one
    bands = _running_mean(np.add.reduceat(power, edges[:-1], axis=1), 3)
    lowest, floor = np.percentile(bands, [3, FLOOR], axis=0)
    spectrum = (
        10 * np.log10(np.percentile(_running_mean(power, _FRAMES), FLOOR, axis=0))[edges[0] :]
    )
    ripple = spectrum[_BINS // 2 : -(_BINS // 2)] - _running_mean(spectrum, _BINS)
    return Floor(
        max(float(10 * np.log10(floor.sum() / bands.mean(axis=0).sum())), -30),
        min(float(np.median(10 * np.log10(floor / lowest))), 2 * _SETTLED_DB),
        float(ripple.std()),
    )


def _running_mean(values: np.ndarray, length: int) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(values, length, axis=0).mean(axis=-1)
