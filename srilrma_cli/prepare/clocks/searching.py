"""Finds roughly where one track's sound lies in another, however far away."""

import numpy as np

from .clock import FASTEST, TRAVEL_SECONDS
from .listening import Track, whitened

RATE = 2000  # speech and music both have their power below 1 kHz, and an hour is searched fast
_PROBE = 4 * RATE  # at the fastest drift, a longer one would slip by more than a period
_MOST_PROBES = 40  # spread over an hour, they meet any overlap of a minute and a half
_BLOCK = 2**17
_CHANCE = 5.0  # standard deviations: below this, a peak of the correlation says nothing
_ENOUGH = 30.0  # of squared standard deviations above chance, from all the probes that agree
_GUESS_SECONDS = 3.0  # clocks that were set by hand agree no better
_STRIDE, _REACH = 2 * RATE, 3 * RATE  # a recorder that stalls for longer has to be searched for
_CLOSELY_SECONDS = 30  # probes overlap at first, so that a short clip has enough of them
_WORTH_SECONDS = 5  # less than this may be a bar that the music repeats
_SAME = 2 * TRAVEL_SECONDS  # lags this near may be two talkers on one clock


def lags_throughout(known: Track, other: Track, guess: float | None) -> np.ndarray:
    """Rows of (time, `other`'s lag) wherever sound is shared. The lag `guess` is tried first."""
    found = _find(known, other, [known.running, other.running], guess)
    if found is None:
        return np.zeros((0, 2))
    rows = _follow(known, other, *found, known.running)
    for end in (0, -1):  # a recorder that was paused goes on at quite another lag
        while True:
            time, lag = rows[end]
            spans = [
                (time + 2, high) if end else (low, time - 2)
                for (low, high), time in [(known.running, time), (other.running, time + lag)]
            ]
            if min(high - low for low, high in spans) < _WORTH_SECONDS:
                break
            if not (found := _find(known, other, spans, None)):
                break
            more = _follow(known, other, *found, spans[0])
            if np.ptp(more[:, 0]) < _WORTH_SECONDS or not spans[0][0] < found[0] < spans[0][1]:
                break
            rows = np.vstack([rows, more] if end else [more, rows])
    return rows


def fits_better_nearby(known: Track, other: Track) -> bool:
    """Music that repeats also fits itself a beat or a bar away, though less well."""
    length = min(known.running[1], other.running[1]) * RATE
    for start in (round(share * length) - _STRIDE // 2 for share in (1 / 3, 2 / 3)):
        at, height, _ = _peak(whitened(known, RATE, start, _STRIDE), other, start, _REACH)
        if abs(at - start) < _SAME * RATE:
            return False
        if height > 2 * _CHANCE:
            return True
    return False


def _find(
    known: Track, other: Track, spans: list[tuple[float, float]], guess: float | None
) -> tuple[float, float] | None:
    """A time at which these spans of the two share sound, and the lag then."""
    if swapped := bool(np.ptp(spans[1]) < np.ptp(spans[0])):  # probes come from the shorter
        known, other, spans, guess = other, known, spans[::-1], guess and -guess
    (first, last), (low, high) = (np.round(np.array(spans) * RATE).astype(int)).tolist()
    length = min(_PROBE, (last - first) // 2)
    if length < RATE // 4:
        return None
    count = min(_MOST_PROBES, 2 * (last - first) // length - 1)
    starts = np.linspace(first, last - length, count).astype(int).tolist()
    probes = [whitened(known, RATE, start, length) for start in starts]
    found = None
    if guess is not None:
        near = [
            (start, *_peak(probe, other, start + round(guess * RATE), _GUESS_SECONDS * RATE)[:2])
            for start, probe in zip(starts, probes, strict=True)
        ]
        # A wrong guess may meet a repeat in music, but not all the way through.
        found = _agreed(np.array(near), least=count // 3)
    found = found or _agreed(_everywhere(probes, starts, other, low, high), least=1)
    if found is None:
        return None
    time, lag = found[0] + length / 2 / RATE, found[1]
    return (time + lag, -lag) if swapped else (time, lag)


def _follow(
    known: Track, other: Track, time: float, lag: float, span: tuple[float, float]
) -> np.ndarray:
    """Rows of (time, lag) from there to both ends of `span`."""
    (first, last), (low, high) = span, other.running
    rows = [(time, lag)]
    for stride in (_STRIDE // 2, -_STRIDE // 2):
        start, present, since = round(time * RATE) - _STRIDE // 2, lag, time
        strays: list[tuple[float, float]] = []
        while True:
            start += stride if abs(start / RATE - time) < _CLOSELY_SECONDS else 2 * stride
            now = (start + _STRIDE / 2) / RATE
            if not (first < now < last and low < now + present < high):
                rows += strays if len(strays) > 1 else []  # there was no time for a third
                break
            probe = whitened(known, RATE, start, _STRIDE)
            slack = _SAME + FASTEST * abs(now - since)
            at, height, stayed = _peak(probe, other, start + round(present * RATE), _REACH, slack)
            if height < _CHANCE + 1:
                continue
            found = (now, (at - start) / RATE)
            strays = [*(s for s in strays if abs(s[1] - found[1]) < _SAME), found]
            if stayed or len(strays) == 3:  # a bar may come twice, but a loss lasts
                rows += [found] if stayed else strays
                present, since, strays = float(np.median([r[1] for r in rows[-3:]])), now, []
                present = present if abs(present - found[1]) < _SAME else found[1]
    return np.array(sorted(rows))


def _peak(
    probe: np.ndarray, track: Track, around: int, reach: float, near: float = 0
) -> tuple[int, float, bool]:
    """Where `probe` fits best, and how well. A fair fit within `near` seconds goes first."""
    reach = int(reach)
    signal = whitened(track, RATE, around - reach, len(probe) + 2 * reach)
    size = 1 << (len(signal) - 1).bit_length()
    spectrum = np.fft.rfft(signal, size) * np.fft.rfft(probe, size).conj()
    heights = _heights(np.fft.irfft(spectrum, size)[: 2 * reach + 1], probe)
    close = heights * (np.abs(np.arange(-reach, reach + 1)) <= near * RATE)
    stayed = bool(close.max() > 0.6 * heights.max())
    best = int((close if stayed else heights).argmax())
    return around - reach + best, float(heights[best]), stayed


def _heights(correlation: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """In standard deviations of chance, which held notes raise above that of white noise."""
    chance = max(float(probe @ probe), float(np.mean(correlation**2)), len(probe) / 10)
    return np.abs(correlation) / np.sqrt(chance)


def _everywhere(
    probes: list[np.ndarray], starts: list[int], track: Track, low: int, high: int
) -> np.ndarray:
    """Rows of (probe's start, where it fits, height): the best few of each block."""
    length = len(probes[0])
    size = min(_BLOCK, 1 << (high - low + 2 * length).bit_length())
    spectra, rows = np.fft.rfft(probes, size).conj(), []
    for first in range(low - length // 2, high - length // 2, size - length):
        block = np.fft.rfft(whitened(track, RATE, first, min(size, high - first)), size)
        for start, probe, spectrum in zip(starts, probes, spectra, strict=True):
            heights = _heights(np.fft.irfft(block * spectrum)[: size - length], probe)
            for _ in range(3):
                if heights[best := int(heights.argmax())] > _CHANCE:
                    rows.append((start, first + best, heights[best]))
                    heights[max(best - RATE // 8, 0) : best + RATE // 8] = 0
    return np.array(rows).reshape(-1, 3)


def _agreed(rows: np.ndarray, least: int) -> tuple[float, float] | None:
    """The time and lag of the best fit among those that most others bear out."""
    rows = rows[rows[:, 2] > _CHANCE]
    rows = rows[np.argsort(-rows[:, 2])[:1000]]  # the table below grows with the square
    times, lags = rows[:, 0] / RATE, (rows[:, 1] - rows[:, 0]) / RATE
    agree = np.abs(lags - lags[:, None]) < _SAME + FASTEST * np.abs(times - times[:, None])
    support = agree @ (rows[:, 2] ** 2 - _CHANCE**2)
    if not len(rows) or support.max() < _ENOUGH or agree[support.argmax()].sum() < least:
        return None
    best = agree[support.argmax()].argmax()
    return float(times[best]), float(lags[best])
