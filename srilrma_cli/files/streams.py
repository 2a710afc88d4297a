"""Finds the microphones among a file's mono and stereo streams, which may hold mixes and copies.

The later checks propose exact mixes among any channels. Lossy coding leaves a mix far less exact,
so streams are proposed more loosely. Either way, `prepare/redundancy.py` decides what may go.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import nnls

from ..dsp.recording import Recording
from ..dsp.spans import Span, flags_at
from ..prepare.redundancy import own_moments
from ..prepare.statistics import measure_channels

if TYPE_CHECKING:
    from .unpacking import Unpacked

_BAND_HZ = 200, 7000  # below it all microphones agree, and above it codecs keep little
# The share of a stream's power, in the typical bin, that its explanation may leave.
_ROUNDED, _EXACT, _CODED_TWIN, _CODED = 1e-5, 2e-3, 0.02, 0.1
_PART = 1e-3  # the least share of a mix's power that counts as one of its parts
_SAME_LEVEL = 1.7  # a copy that is this much quieter may be a safety track
_ROUNDING_SECONDS = 1e-3  # how far off a late stream may be placed
_MAY_CLIP = 0.9  # of full scale
_BASS_BINS, _CLOSE_SET = 38, 0.8  # Close-set microphones correlate this well up to 800 Hz.
_IN_PHASE = 0.012  # Coding turns a copy's phase by fewer radians, and a centimetre of air by more.
_STEADY_BALANCE = 0.005  # In real stereo, one side's share of the power typically moves by more.


class Microphone(NamedTuple):
    stream: "Unpacked"
    column: int
    lag: int = 0  # in samples

    def read(self, start: int, stop: int) -> np.ndarray:
        early = max(-start - self.lag, 0)
        samples = self.stream.read(start + self.lag + early, max(stop + self.lag, 0))
        return np.pad(samples[:, self.column], (early, stop - start))[: stop - start]


class _Channels:
    """Microphones as a `Recording`. All are muted wherever one passes `ceiling`."""

    def __init__(self, mics: list[Microphone], ceiling: float | None = None) -> None:
        self.rate, self.frames = mics[0].stream.rate, mics[0].stream.frames
        self.channels, self.step, self._mics, self._ceiling = len(mics), 0.0, mics, ceiling

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = np.array([mic.read(start, stop) for mic in self._mics], float)
        if self._ceiling is None:
            return samples
        # NaN is never under the ceiling. The later checks will refuse it.
        return np.where(np.abs(samples).max(axis=0) < self._ceiling, samples, 0)


class _Sum(NamedTuple):
    row: int
    weights: np.ndarray
    spans: tuple[Span, ...]  # when the row holds more than that sum


class _Exact:
    """Makes a coded mix exact, except within a second of its own sound, for `prepare/extras.py`."""

    def __init__(self, coded: Recording, mix: _Sum) -> None:
        self.rate, self.channels, self.frames = coded.rate, coded.channels, coded.frames
        self.step, self._coded, self._mix = coded.step, coded, mix

    def read(self, start: int, stop: int) -> np.ndarray:
        samples, (row, weights, spans) = self._coded.read(start, stop), self._mix
        if spans:
            same = ~flags_at(spans, np.arange(start, stop), self.rate, self.rate)
            samples[row, same] = weights @ samples[:, same]
        return samples


class _Comparison:
    """Microphones, as rows, and which of them are weighted sums of others."""

    def __init__(self, mics: list[Microphone], lowest_rate: int) -> None:
        self.mics, rows, rate = list(mics), list(range(len(mics))), mics[0].stream.rate
        self.stats = measure_channels(_Channels(mics, _MAY_CLIP), rows)
        pitches = np.fft.rfftfreq(self.stats.frame, 1 / rate)
        top = max(min(_BAND_HZ[1], 0.4 * lowest_rate), pitches[1])
        band = (pitches >= min(_BAND_HZ[0], top / 2)) & (pitches <= top)
        for row, mic in enumerate(mics):
            if mic.stream.late and (lag := self._lag(row, band)):
                self.mics[row] = mic._replace(lag=lag)
                self.stats = measure_channels(_Channels(self.mics, _MAY_CLIP), rows)
        self._cross = self.stats.cross[band]
        self.power = np.einsum("fcc->c", self._cross).real

    def explained(self, row: int, others: list[int]) -> tuple[float, np.ndarray]:
        """What is left of `row` in the typical bin, and the weights. A mix never subtracts."""
        cross = self._cross.real
        own = cross[:, row, row] + 1e-12 * cross.max() + 1e-300
        values, vectors = np.linalg.eigh(np.mean(cross / own[:, None, None], axis=0))
        root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
        weights = np.zeros(len(root))
        weights[others] = nnls(root[:, others], root[:, row], maxiter=100 * len(others))[0]
        difference = np.eye(len(root))[row] - weights
        left = float(np.median(cross @ difference @ difference / own))
        return left, weights * (weights**2 * self.power > _PART * self.power[row])

    def differs(self, row: int, left: float, weights: np.ndarray) -> tuple[Span, ...] | None:
        """When `row` is more than that sum. None for a microphone that stands near its parts."""
        parts = np.flatnonzero(weights).tolist()
        if not parts or (left > _ROUNDED and self._is_neighbour(row, weights, parts)):
            return None
        peaks = np.array([self.mics[each].stream.peak for each in (row, *parts)])
        return own_moments(_Channels(self.mics), row, parts, weights[parts, None], peaks)

    def _is_neighbour(self, row: int, weights: np.ndarray, parts: list[int]) -> bool:
        """A microphone is out of phase with the next one, and near the average of two about it."""
        shared = uniform_filter1d(self._cross[:, row] @ weights, _BASS_BINS // 2)
        if np.median(np.abs(np.angle(shared))) > _IN_PHASE:
            return True
        bass = self._cross[:_BASS_BINS].real
        size = np.sqrt(np.einsum("fcc->fc", bass)) + 1e-150
        alike = np.mean(bass / size[:, :, None] / size[:, None], axis=0)
        close_set = any(alike[pair] > _CLOSE_SET for pair in combinations(parts, 2))
        return close_set and weights.sum() < _SAME_LEVEL

    def _lag(self, row: int, band: np.ndarray) -> int:
        """Matroska rounds a late start to a millisecond, so `row` follows the one most like it."""
        stream = self.mics[row].stream
        others = [n for n, mic in enumerate(self.mics) if mic.stream is not stream]
        reach = round(_ROUNDING_SECONDS * stream.rate)
        lags = np.arange(-reach, reach + 1)
        likeness = np.fft.irfft(self.stats.phase_cross[:, row, others] * band[:, None], axis=0)[
            lags
        ]
        return int(lags[likeness.max(axis=1).argmax()]) if others else 0


def microphone_columns(stream: "Unpacked", lowest_rate: int, lossy: bool) -> list[int]:
    """One side if the other adds nothing, both if it seldom does, and none for real stereo."""
    if stream.channels == 1 or not stream.peak:
        return [0]
    sides = _Comparison([Microphone(stream, 0), Microphone(stream, 1)], lowest_rate)
    louder = int(sides.power[1] > 1.01 * sides.power[0])
    power, treble = sides.stats.power, sides.stats.treble
    if power[1 - louder].max() <= 1e-9 * power.max():
        return [louder]
    for kept in (louder, 1 - louder):
        left, weights = sides.explained(1 - kept, [kept])
        twins = left < (_CODED_TWIN if lossy else _EXACT)
        if twins and sides.differs(1 - kept, left, weights) == ():
            return [kept]
    sounding = treble[:, treble.any(axis=0)]
    balance = sounding[0] / sounding.sum(axis=0)
    return [0, 1] if np.median(np.abs(balance - np.median(balance))) < _STEADY_BALANCE else []


def sorted_out(
    mics: dict[str, Microphone], lowest_rate: int, lossy: bool
) -> tuple[Recording, dict[str, str]]:
    """The streams that stay, two at least, and for the others words to follow "stream 2"."""
    silent = [name for name, mic in mics.items() if not mic.stream.peak]
    spare = dict.fromkeys(silent[: len(mics) - 2], "is silent")
    names = [name for name in mics if name not in silent]
    if len(names) <= 2:
        return _Channels([mic for name, mic in mics.items() if name not in spare]), spare
    streams = _Comparison([mics[name] for name in names], lowest_rate)
    rows = list(range(len(names)))
    while len(rows) > 2 and (made := next(_derived(streams, rows, lossy, whole=True), None)):
        rows.remove(made.row)
        parts = [names[part] for part in np.flatnonzero(made.weights)]
        kind = "a mix of streams" if parts[1:] else "a copy of stream"
        spare[names[made.row]] = f"is {kind} {', '.join(parts)}"
    kept: Recording = _Channels([streams.mics[row] for row in rows])
    if lossy and (made := next(_derived(streams, rows, lossy, whole=False), None)):
        kept = _Exact(kept, _Sum(rows.index(made.row), made.weights[rows], made.spans))
    return kept, {name: spare[name] for name in mics if name in spare}


def _derived(streams: _Comparison, rows: list[int], lossy: bool, whole: bool) -> Iterator[_Sum]:
    """The rows that are sums of others, best first. If `whole`, only those with nothing more."""
    power, candidates = streams.power, []
    for row in rows:
        left, weights = streams.explained(row, [other for other in rows if other != row])
        if not weights.any() or left > (_CODED if lossy else _EXACT):
            continue
        main = int(np.argmax(weights**2 * power))
        if weights[main] ** 2 * power[main] > (1 - max(left, _PART)) ** 4 * power[row]:
            gain, peak = np.sqrt(power[row] / power[main]), streams.mics[main].stream.peak
            # Of a track and its safety copy, the track stays, and the copy too if it may be needed.
            if gain > _SAME_LEVEL or (gain < 1 / _SAME_LEVEL and peak > _MAY_CLIP):
                continue
        # Of two copies the later one goes.
        candidates.append((max(left, 1e-6) * 0.98**row, row, left, weights))
    for _, row, left, weights in sorted(candidates):
        spans = streams.differs(row, left, weights)
        if spans is not None and not (whole and spans):
            yield _Sum(row, weights, spans)
