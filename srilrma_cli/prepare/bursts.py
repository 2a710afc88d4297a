"""Finds brief damage to some channels, and fills it in from the others.

A knock on a capsule or a crackle in a cable is loud and has no place in the room. Left in, it
takes over the filters for the whole of its block.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..dsp.recording import Recording
from ..dsp.spans import Span, joined, runs, widened
from ..dsp.steering import adjoint
from ..dsp.stft import Stft
from .statistics import Statistics

_TRACKING_DB = 9  # the level of one array microphone keeps within this range of another's
_EXCESS_DB = 12  # over the top of that range: echo alone never parts them so far
_EDGE_DB = 3  # a burst lasts for as long as it stands out at all
_LOUDEST = 99  # percentile of a channel's levels; a burst below it does the fit no harm
_TRAVEL_TICKS = 2  # a sound may reach the other microphone this much earlier or later
_LONGEST_SECONDS = 1.0  # anything longer is a source beside that microphone
_MOST_SHARE = 0.08  # of the time; the usual range is measured on the rest
_CONTEXT_SECONDS, _WINDOW_MS = 4, 128  # enough frames on each side to learn the room from
_RIDGE = 1e-4  # keeps the prediction from amplifying what the channels do not share
_KEPT_PATCHES = 1024  # a block's worth: overlapping blocks and checks read the same ones again


class Burst(NamedTuple):
    span: Span
    rows: list[int]  # the damaged channels


def find_bursts(stats: Statistics, rate: int, samples: int) -> list[Burst]:
    tick, count = stats.tick, len(stats.power)
    damaged = np.zeros(stats.ticks_db.shape[1:], bool)
    for levels in stats.ticks_db:
        heard = widened(levels, _TRAVEL_TICKS, _TRAVEL_TICKS)
        for row in range(count):
            damaged[row] |= _standing_out(levels, heard, row)
    for flags in damaged:
        longest = max((stop - start for start, stop in runs(widened(flags, 4, 4))), default=0)
        flags &= longest * tick < _LONGEST_SECONDS * rate and flags.mean() < _MOST_SHARE
    damaged = widened(damaged, 1, 1)
    bursts = [
        Burst((a * tick, min(b * tick, samples)), np.flatnonzero(damaged[:, a:b].any(1)).tolist())
        for a, b in runs(damaged.max(axis=0))
        if a * tick < samples
    ]
    return [burst for burst in bursts if len(burst.rows) < count]


def _standing_out(levels: np.ndarray, heard: np.ndarray, row: int) -> np.ndarray:
    """Ticks at which `row` is far louder than a channel whose level it otherwise follows."""
    excess = np.zeros(levels.shape[1], np.float32)
    for other in set(range(len(levels))) - {row}:
        live = np.isfinite(levels[row] + levels[other])
        if not live.any():
            continue
        # Judged by the other channel, so that the bursts are not what counts as sound.
        low, high = np.percentile(levels[other, live], [10, 90])
        sounding = live & (levels[other] >= (low + high) / 2)
        least, most = np.percentile(levels[row, sounding] - levels[other, sounding], [10, 90])
        if most - least < _TRACKING_DB < high - low:
            # Against the other's quiet moments, a higher noise floor would pass for a burst.
            usual = np.maximum(heard[other, live] + most, np.median(levels[row, live]))
            excess[live] = np.maximum(excess[live], levels[row, live] - usual)
    flags, raised = np.zeros(len(excess), bool), excess > _EDGE_DB
    # Ordinary sound stands out too while the other channel is muted, but it is no louder for it.
    loudest = np.percentile(levels[row, ~raised], _LOUDEST, method="lower") if raised.any() else 0
    for start, stop in runs(raised):
        run = slice(start, stop)
        flags[run] = excess[run].max() > _EXCESS_DB and levels[row, run].max() > loudest + _EDGE_DB
    return flags


class Patched:
    """A `Recording` whose bursts are replaced by what the other channels predict."""

    def __init__(self, original: Recording, channels: list[int], bursts: list[Burst]) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step = original.step
        self._original, self._selected, self._bursts = original, np.array(channels), bursts
        self._starts, self._stops = np.array([burst.span for burst in bursts]).T
        self._patch = lru_cache(_KEPT_PATCHES)(self._predict)

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._original.read(start, stop)
        for number in self._within(start, stop):
            (first, last), rows = self._bursts[number]
            low, high = max(first, start), min(last, stop)
            patch = self._patch(number)[:, low - first : high - first]
            samples[self._selected[rows], low - start : high - start] = patch
        return samples

    def _within(self, start: int, stop: int) -> list[int]:
        return np.flatnonzero((self._starts < stop) & (self._stops > start)).tolist()

    def _predict(self, number: int) -> np.ndarray:
        (first, last), rows = self._bursts[number]
        reach = _CONTEXT_SECONDS * self.rate
        start, stop = max(0, first - reach), min(self.frames, last + reach)
        signal = self._original.read(start, stop)[self._selected]
        offsets = np.median(signal, axis=1, keepdims=True)
        signal -= offsets
        # Every channel loses the other bursts' moments, so what is left still agrees.
        others = [self._bursts[n].span for n in self._within(start, stop) if n != number]
        for low, high in joined(others):
            signal[:, max(low - start, 0) : high - start] = 0
        gap, good = slice(first - start, last - start), np.delete(np.arange(len(signal)), rows)
        known = signal[good]
        signal[:, gap] = 0
        scale = signal.std(axis=1, keepdims=True) + 1e-300

        stft = Stft.from_ms(self.rate, _WINDOW_MS, _WINDOW_MS / 4)
        spectra = stft.analyse(signal / scale).transpose(2, 0, 1).astype(complex)
        moments = spectra[:, good] @ adjoint(spectra)
        covariance = moments[..., good]
        lift = _RIDGE * np.trace(covariance, axis1=1, axis2=2).real / len(good) + 1e-20
        covariance += lift[:, None, None] * np.eye(len(good))
        filters = adjoint(np.linalg.solve(covariance, moments[..., rows]))
        predicted = np.einsum("irm,mji->rji", filters, stft.analyse(known / scale[good]))
        return offsets[rows] + scale[rows] * stft.synthesise(predicted, stop - start)[:, gap]
