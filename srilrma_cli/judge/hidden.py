"""What a census by ILRMA shows about a source that has no clear direct path, such as a bass."""

from typing import NamedTuple

import numpy as np

from ..dsp.steering import spread_mics
from ..dsp.stft import Stft
from ..engine.mixture import Mixture
from ..engine.stages import StageLog
from ..scene.census import off_direction, rank_rows
from ..scene.places import Places, best_matching
from .model import Features
from .outputs import Tally

CENSUS_MICS = 4  # a few seconds have too few frames for more
_SECONDS, _WINDOW_MS, _LONG_WINDOW_MS = 15, 256, 1024
_PIECES = 5
_FILLED = 0.01  # of the energy: an emptier octave may hold only noise


class Row(NamedTuple):
    place: Places
    features: Features


class Census:
    """A trial separation of an excerpt into as many rows as microphones."""

    def __init__(self, signal: np.ndarray, rate: int) -> None:
        if signal.shape[1] > _SECONDS * rate:
            pieces = np.array_split(signal, _PIECES, axis=1)
            signal = np.hstack([piece[:, : _SECONDS * rate // _PIECES] for piece in pieces])
        stft = Stft.from_ms(rate, _WINDOW_MS, _WINDOW_MS / 4)
        mixture = Mixture(signal[spread_mics(len(signal), CENSUS_MICS)], stft)
        rows = rank_rows(mixture, np.random.default_rng(0), StageLog())
        self._tally = Tally.of(signal, rows.signals, rate)
        (short, energy), (long, _) = (
            off_direction(signal[[0, -1]], rate, ms) for ms in (_WINDOW_MS, _LONG_WINDOW_MS)
        )
        self._overall = {
            "least_shrink": np.min((short - long)[energy > _FILLED]),
            "mean_shrink": (short - long) @ np.sqrt(energy) / np.sqrt(energy).sum(),
            "off_direction": long @ np.sqrt(energy) / np.sqrt(energy).sum(),
            "rows": mixture.mics,
        }

    def next_row(self, known: Places, apertures: np.ndarray) -> Row:
        """The most promising of the rows that the `known` places, which are fewer, leave over."""
        tally = self._tally
        angles = known.angles(tally.places, apertures)
        taken = best_matching(0.1 * np.log(tally.energy) - angles.clip(max=1))
        spare = np.setdiff1d(range(len(tally.energy)), taken)
        loudness = np.log(tally.energy / tally.energy[taken].mean())
        direct = tally.directness / max(tally.directness.max(), 1e-9)
        row = spare[np.argmax((0.25 * loudness + direct)[spare])]
        features = {
            "row_loudness": loudness[row],
            "row_directness": direct[row],
            "row_follows": tally.likeness[row, taken].max(),
            "row_angle": np.log(angles[:, row].min().clip(0.03, 1)),
            "row_shared": tally.shared[row] / (tally.size[row] + 1e-30),
        }
        return Row(tally.places.take([row]), features | self._overall)
