"""Finds the microphones among a file's mono and stereo streams, which may hold mixes and copies.

The later checks find exact mixes among any channels. Lossy coding leaves a mix far less exact, as
inexact as an array's neighbouring microphones, so only streams are judged this loosely.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import nnls

if TYPE_CHECKING:
    from .unpacking import Unpacked

_PROBES, _PROBE_SECONDS = 1500, 0.032  # spread over the recording
_BAND_HZ = 200, 7000  # below it all microphones agree, and above it codecs keep little
# The share of a stream's power, in the typical bin, that its explanation may leave.
_EXACT, _CODED_TWIN, _CODED = 2e-3, 0.02, 0.1
_PART = 1e-3  # the least share of a mix's power that counts as one of its parts
_SAME_LEVEL = 1.7  # a copy that is this much quieter may be a safety track
_EDGE_SECONDS = 0.25  # a stream's first and last sound is smeared by its codec or the resampler
_ROUNDING_SECONDS = np.linspace(-1e-3, 1e-3, 1001)  # how far off a late stream may be placed
_MAY_CLIP = 0.9  # of full scale


class Microphone(NamedTuple):
    stream: "Unpacked"
    column: int


def mono_column(stream: "Unpacked", lowest_rate: int, lossy: bool) -> int | None:
    """The louder channel, if the other is silent or the same sound. None for real stereo."""
    if stream.channels == 1:
        return 0
    cross = _cross_spectra([Microphone(stream, 0), Microphone(stream, 1)], lowest_rate)
    power = np.einsum("fcc->c", cross)
    louder = int(power[1] > 1.01 * power[0])
    if power.min() <= 1e-9 * power.max():
        return louder
    left, _ = _explained(cross, 1 - louder, [louder])
    return louder if left < (_CODED_TWIN if lossy else _EXACT) else None


def left_out(mics: dict[int, Microphone], lowest_rate: int, lossy: bool) -> dict[int, str]:
    """By stream number, words that complete "stream 2 ...". Two streams always remain."""
    silent = [number for number, mic in mics.items() if not mic.stream.peak]
    found = dict.fromkeys(silent[: len(mics) - 2], "is silent")
    numbers = [number for number in mics if number not in silent]
    if len(numbers) <= 2:
        return found
    cross = _cross_spectra([mics[number] for number in numbers], lowest_rate, _MAY_CLIP)
    peaks, rows = [mics[number].stream.peak for number in numbers], list(range(len(numbers)))
    while len(rows) > 2 and (made := _most_derived(cross, rows, peaks, lossy)):
        row, parts = made
        rows.remove(row)
        kind = "a mix of streams" if parts[1:] else "a copy of stream"
        found[numbers[row]] = f"is {kind} {', '.join(str(numbers[part]) for part in parts)}"
    return dict(sorted(found.items()))


def _most_derived(
    cross: np.ndarray, rows: list[int], peaks: list[float], lossy: bool
) -> tuple[int, list[int]] | None:
    """The row that a sum of the others explains best, and those others."""
    power, candidates = np.einsum("fcc->c", cross), []
    for row in rows:
        left, weights = _explained(cross, row, [other for other in rows if other != row])
        parts = np.flatnonzero(weights**2 * power > _PART * power[row]).tolist()
        if not parts or left > (_CODED if lossy else _EXACT):
            continue
        main = int(np.argmax(weights**2 * power))
        if weights[main] ** 2 * power[main] > (1 - max(left, _PART)) ** 4 * power[row]:
            gain = np.sqrt(power[row] / power[main])
            # Of a track and its safety copy, the track stays, and the copy too if it may be needed.
            if gain > _SAME_LEVEL or (gain < 1 / _SAME_LEVEL and peaks[main] > _MAY_CLIP):
                continue
        # Of two copies the later one goes.
        candidates.append((max(left, 1e-6) * 0.98**row, row, parts))
    return min(candidates)[1:] if candidates else None


def _explained(cross: np.ndarray, row: int, others: list[int]) -> tuple[float, np.ndarray]:
    """What is left of `row` in the typical bin, and each row's weight. A mix never subtracts."""
    own = cross[:, row, row] + 1e-12 * cross.max() + 1e-300
    evened = np.mean(cross / own[:, None, None], axis=0)
    values, vectors = np.linalg.eigh(evened)
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    weights = np.zeros(len(evened))
    weights[others] = nnls(root[:, others], root[:, row], maxiter=100 * len(others))[0]
    difference = np.eye(len(evened))[row] - weights
    return float(np.median(cross @ difference @ difference / own)), weights


def _cross_spectra(mics: list[Microphone], lowest_rate: int, ceiling: float = 1e9) -> np.ndarray:
    """(bin, mic, mic): their real part, since mixing delays nothing.

    Moments that pass `ceiling` are passed over, since a mix that clips is no longer a sum.
    """
    rate = mics[0].stream.rate
    edge = round(_EDGE_SECONDS * rate)
    starts, stops = zip(*(mic.stream.sounding for mic in mics), strict=True)
    start, stop = max(starts) + edge, min(stops) - edge
    if stop - start < rate:  # they hardly run together
        start, stop = min(starts), max(stops)
    length = max(round(_PROBE_SECONDS * rate), 16)
    pitches = np.fft.rfftfreq(length, 1 / rate)
    band = (pitches >= _BAND_HZ[0]) & (pitches <= min(_BAND_HZ[1], 0.4 * lowest_rate))
    if not band.any():  # the rate is too low, and will be refused
        return np.zeros((1, len(mics), len(mics)))
    cross, window = np.zeros((band.sum(), len(mics), len(mics)), complex), np.hanning(length)
    step = max(length, (stop - start) // _PROBES)
    for at in range(start, stop - length + 1, step):
        probe = np.array([mic.stream.read(at, at + length)[:, mic.column] for mic in mics], float)
        if np.abs(probe).max() < ceiling:  # never true of NaN, which the checks will refuse
            spectra = np.fft.rfft(probe * window)[:, band].T
            cross += spectra[:, :, None] * spectra[:, None].conj()
    for row, mic in enumerate(mics):
        if mic.stream.late and any(other.stream is not mic.stream for other in mics):
            _align(cross, row, pitches[band])
    return cross.real


def _align(cross: np.ndarray, row: int, pitches: np.ndarray) -> None:
    """Matroska rounds a late start to a millisecond, so line `row` up with the one most like it."""
    power = np.einsum("fcc->fc", cross).real
    coherence = cross[:, row] / (np.sqrt(power[:, [row]] * power) + 1e-300)
    turns = np.exp(2j * np.pi * np.outer(_ROUNDING_SECONDS, pitches))
    best = turns[(turns @ np.delete(coherence, row, axis=1)).real.max(axis=1).argmax()]
    cross[:, row] *= best[:, None]
    cross[:, :, row] *= best.conj()[:, None]
