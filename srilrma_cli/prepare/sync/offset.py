"""Finds the coarse offset between two tracks, however large, and tells it from a call's echo.

Short whitened excerpts of one track, called probes, are cross-correlated with the whole of the
other. The lag that most probes agree on is then followed to both ends of the recording.
"""

import numpy as np

from .gcc_phat import RATE, SEGMENT, SEGMENT_READ, TRAVEL_SECONDS, phasors, stft
from .resampling import Clock, Track
from .sro import MAX_SRO

# Speech and music have most of their power below 1 kHz, and at this rate in Hz an hour is searched
# quickly. The search's lengths are samples at this rate.
_SEARCH_RATE = 2000
_PROBE = 4 * _SEARCH_RATE  # At the largest SRO, a longer probe would drift by more than a period.
_MOST_PROBES = 40  # Spread over an hour, this many probes meet any overlap of 90 s.
_BLOCK = 2**17  # The other track is correlated in blocks of at most this length.
_CHANCE_PEAK = 5.0  # A peak of fewer standard deviations than this says nothing.
_MIN_SUPPORT = 30.0  # The squared heights of the peaks that agree must exceed chance by this sum.
_GUESS_SECONDS = 3.0  # Timecodes that were set by hand agree no better than this.
_SHORT_PROBE = 2 * _SEARCH_RATE  # Probes of this length follow a lag once it is found.
_FOLLOW_REACH = 3 * _SEARCH_RATE  # After a longer stall, a recorder has to be searched for again.
_OVERLAPPING_SECONDS = 30  # Probes overlap for this long, so that a short clip has enough of them.
_MIN_SPAN_SECONDS = 5  # A shorter match may be a bar that the music repeats.
_SAME_LAG_SECONDS = 2 * TRAVEL_SECONDS  # Lags this near may be two talkers on one clock.

_LONGEST_ECHO_SECONDS = 1.0  # A call's round trip takes less than this, even by satellite.
_MOST_SEGMENTS = 64  # The echo test reads at most this many segments, spread over the recording.
_ECHO_FRAME, _ECHO_HOP = 1024, 512  # Frames of 128 ms keep the echoes of the two directions apart.
_LEAD = 4  # A bin belongs to the track in which it has this many times the other's power.
_OVER_FLOOR = 30  # Steady noise seldom has this many times the power of its 20th percentile.
_OWN_SHARE = 0.3  # A leg's own talker has at least this share of the leg's energy.
_CHANCE_COHERENCE = 0.02  # Unrelated voices reach this phase coherence.
_ONE_WAY = 0.2  # Against an echo's direction, the coherence is under this share of the echo's.


def coarse_lags(known: Track, other: Track, guess: float | None) -> np.ndarray:
    """Rows of (time, `other`'s lag) in seconds, wherever the tracks share sound.

    The lag `guess`, which comes from timecode, is tried first.
    """
    found = _search(known, other, [known.span, other.span], guess)
    if found is None:
        return np.zeros((0, 2))
    rows = _follow(known, other, *found, known.span)
    for end in (0, -1):  # A recorder that was paused goes on at quite another lag.
        while True:
            time, lag = rows[end]
            spans = [
                (time + 2, high) if end else (low, time - 2)
                for (low, high), time in [(known.span, time), (other.span, time + lag)]
            ]
            if min(high - low for low, high in spans) < _MIN_SPAN_SECONDS:
                break
            if not (found := _search(known, other, spans, None)):
                break
            more = _follow(known, other, *found, spans[0])
            if np.ptp(more[:, 0]) < _MIN_SPAN_SECONDS or not spans[0][0] < found[0] < spans[0][1]:
                break
            rows = np.vstack([rows, more] if end else [more, rows])
    return rows


def fits_better_nearby(known: Track, other: Track) -> bool:
    """Whether the tracks match better a few seconds apart than as they stand.

    Music that repeats also matches itself a beat or a bar away, though less well.
    """
    length = min(known.span[1], other.span[1]) * _SEARCH_RATE
    for start in (round(share * length) - _SHORT_PROBE // 2 for share in (1 / 3, 2 / 3)):
        at, height, _ = _peak(
            whitened(known, _SEARCH_RATE, start, _SHORT_PROBE), other, start, _FOLLOW_REACH
        )
        if abs(at - start) < _SAME_LAG_SECONDS * _SEARCH_RATE:
            return False
        if height > 2 * _CHANCE_PEAK:
            return True
    return False


def _search(
    known: Track, other: Track, spans: list[tuple[float, float]], guess: float | None
) -> tuple[float, float] | None:
    """Finds a time at which the tracks share sound within their `spans`, and the lag then."""
    if swapped := bool(np.ptp(spans[1]) < np.ptp(spans[0])):  # The shorter one is probed.
        known, other, spans, guess = other, known, spans[::-1], guess and -guess
    (first, last), (low, high) = (np.round(np.array(spans) * _SEARCH_RATE).astype(int)).tolist()
    length = min(_PROBE, (last - first) // 2)
    if length < _SEARCH_RATE // 4:
        return None
    count = min(_MOST_PROBES, 2 * (last - first) // length - 1)
    starts = np.linspace(first, last - length, count).astype(int).tolist()
    probes = [whitened(known, _SEARCH_RATE, start, length) for start in starts]
    found = None
    if guess is not None:
        near = [
            (
                start,
                *_peak(
                    probe, other, start + round(guess * _SEARCH_RATE), _GUESS_SECONDS * _SEARCH_RATE
                )[:2],
            )
            for start, probe in zip(starts, probes, strict=True)
        ]
        # A wrong guess may meet a repeat in music, but not all the way through.
        found = _consensus(np.array(near), least=count // 3)
    found = found or _consensus(_peaks_anywhere(probes, starts, other, low, high), least=1)
    if found is None:
        return None
    time, lag = found[0] + length / 2 / _SEARCH_RATE, found[1]
    return (time + lag, -lag) if swapped else (time, lag)


def _follow(
    known: Track, other: Track, time: float, lag: float, span: tuple[float, float]
) -> np.ndarray:
    """Follows the lag from `time` to both ends of `span`, and gives rows of (time, lag)."""
    (first, last), (low, high) = span, other.span
    rows = [(time, lag)]
    for stride in (_SHORT_PROBE // 2, -_SHORT_PROBE // 2):
        start, present, since = round(time * _SEARCH_RATE) - _SHORT_PROBE // 2, lag, time
        outliers: list[tuple[float, float]] = []
        while True:
            start += (
                stride if abs(start / _SEARCH_RATE - time) < _OVERLAPPING_SECONDS else 2 * stride
            )
            now = (start + _SHORT_PROBE / 2) / _SEARCH_RATE
            if not (first < now < last and low < now + present < high):
                rows += outliers if len(outliers) > 1 else []  # There was no time for a third.
                break
            probe = whitened(known, _SEARCH_RATE, start, _SHORT_PROBE)
            slack = _SAME_LAG_SECONDS + MAX_SRO * abs(now - since)
            at, height, stayed = _peak(
                probe, other, start + round(present * _SEARCH_RATE), _FOLLOW_REACH, slack
            )
            if height < _CHANCE_PEAK + 1:
                continue
            found = (now, (at - start) / _SEARCH_RATE)
            outliers = [*(s for s in outliers if abs(s[1] - found[1]) < _SAME_LAG_SECONDS), found]
            if stayed or len(outliers) == 3:  # A bar of music may come twice, but a loss lasts.
                rows += [found] if stayed else outliers
                present, since, outliers = float(np.median([r[1] for r in rows[-3:]])), now, []
                present = present if abs(present - found[1]) < _SAME_LAG_SECONDS else found[1]
    return np.array(sorted(rows))


def _peak(
    probe: np.ndarray, track: Track, around: int, reach: float, near: float = 0
) -> tuple[int, float, bool]:
    """Finds where `probe` fits `track` best, within `reach` samples of the sample `around`.

    Gives that sample, the peak's height, and whether it lies within `near` seconds of `around`. A
    fair fit that is so near wins over a better one further off.
    """
    reach = int(reach)
    signal = whitened(track, _SEARCH_RATE, around - reach, len(probe) + 2 * reach)
    size = 1 << (len(signal) - 1).bit_length()
    spectrum = np.fft.rfft(signal, size) * np.fft.rfft(probe, size).conj()
    heights = _heights(np.fft.irfft(spectrum, size)[: 2 * reach + 1], probe)
    close = heights * (np.abs(np.arange(-reach, reach + 1)) <= near * _SEARCH_RATE)
    stayed = bool(close.max() > 0.6 * heights.max())
    best = int((close if stayed else heights).argmax())
    return around - reach + best, float(heights[best]), stayed


def _heights(correlation: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """The correlation in standard deviations of chance, which is higher for held notes."""
    chance = max(float(probe @ probe), float(np.mean(correlation**2)), len(probe) / 10)
    return np.abs(correlation) / np.sqrt(chance)


def _peaks_anywhere(
    probes: list[np.ndarray], starts: list[int], track: Track, low: int, high: int
) -> np.ndarray:
    """Correlates each probe with `track` from sample `low` to `high`, a block at a time.

    Gives rows of (the probe's start, where it fits, the peak's height) for each block's best few.
    """
    length = len(probes[0])
    size = min(_BLOCK, 1 << (high - low + 2 * length).bit_length())
    spectra, rows = np.fft.rfft(probes, size).conj(), []
    for first in range(low - length // 2, high - length // 2, size - length):
        block = np.fft.rfft(whitened(track, _SEARCH_RATE, first, min(size, high - first)), size)
        for start, probe, spectrum in zip(starts, probes, spectra, strict=True):
            heights = _heights(np.fft.irfft(block * spectrum)[: size - length], probe)
            for _ in range(3):
                if heights[best := int(heights.argmax())] > _CHANCE_PEAK:
                    rows.append((start, first + best, heights[best]))
                    heights[max(best - _SEARCH_RATE // 8, 0) : best + _SEARCH_RATE // 8] = 0
    return np.array(rows).reshape(-1, 3)


def _consensus(rows: np.ndarray, least: int) -> tuple[float, float] | None:
    """The time and lag of the highest peak at the lag that has the most support.

    The result is None unless at least `least` of the peaks in `rows` agree on that lag.
    """
    rows = rows[rows[:, 2] > _CHANCE_PEAK]
    rows = rows[np.argsort(-rows[:, 2])[:1000]]  # The table below grows with the rows' square.
    times, lags = rows[:, 0] / _SEARCH_RATE, (rows[:, 1] - rows[:, 0]) / _SEARCH_RATE
    agree = np.abs(lags - lags[:, None]) < _SAME_LAG_SECONDS + MAX_SRO * np.abs(
        times - times[:, None]
    )
    support = agree @ (rows[:, 2] ** 2 - _CHANCE_PEAK**2)
    if not len(rows) or support.max() < _MIN_SUPPORT or agree[support.argmax()].sum() < least:
        return None
    best = agree[support.argmax()].argmax()
    return float(times[best]), float(lags[best])


def whitened(track: Track, rate: int, start: int, count: int) -> np.ndarray:
    """The sound with every moment and frequency equally loud, and a power of about 1."""
    hop = rate // 16
    signal = track.read(rate, start - hop, (-(-count // hop) + 2) * hop)
    frames = np.fft.irfft(phasors(signal, rate, 2 * hop, hop), norm="ortho")
    frames *= np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    return 1.4 * (frames[:-1, hop:] + frames[1:, :hop]).ravel()[:count]


def is_call_echo(known: Track, other: Track, coarse: np.ndarray, in_step: float) -> bool:
    """Whether the echo of a call explains the `coarse` lags. `in_step` is the lag of no offset.

    A leg of a call may hold a faint, late copy of the other leg's talker. The copy has a steady
    lag, just as a late recorder has. But a clock delays every talker alike, while an echo delays
    only one, and always from that talker's own leg into the other. A path is the rows of `coarse`
    that belong to the echo in one direction.
    """
    delays = coarse[:, 1] - in_step
    if np.abs(delays).max() > _LONGEST_ECHO_SECONDS:
        return False
    ways = np.sign(delays) * (np.abs(delays) > TRAVEL_SECONDS)
    paths = {way: coarse[ways == way] for way in np.unique(ways).tolist()}
    if 0 in paths and not _returns(list(paths.values())):
        return False  # The tracks are in step, or were so until one of them lost sound.
    return all(_one_way(known, other, path, way > 0) for way, path in paths.items() if way)


def one_talkers_lags(known: Track, other: Track, coarse: np.ndarray) -> tuple[np.ndarray, float]:
    """Keeps one talker's rows of `coarse`, where the legs of a call echo both ways.

    The lag then follows the talker, which would look like losses. The second result is the seconds
    from the kept lags to halfway between the two talkers'. Other tracks keep all their rows.
    """
    lags = np.sort(coarse[:, 1])
    gaps = np.flatnonzero(np.diff(lags) > 2 * TRAVEL_SECONDS)
    if len(gaps) != 1:
        return coarse, 0.0
    paths = low, high = [
        coarse[coarse[:, 1] <= lags[gaps[0]]],
        coarse[coarse[:, 1] > lags[gaps[0]]],
    ]
    if not _returns(paths):
        return coarse, 0.0
    if not (_one_way(known, other, high, True) and _one_way(known, other, low, False)):
        return coarse, 0.0
    dropped, kept = sorted(paths, key=len)
    return kept, float(np.median(dropped[:, 1] - np.interp(dropped[:, 0], *kept.T))) / 2


def _returns(paths: list[np.ndarray]) -> bool:
    """Whether the lag leaves a path and comes back to it, as it does when it follows the talker."""
    return any(
        np.any((path[0, 0] < other[:, 0]) & (other[:, 0] < path[-1, 0]))
        for path in paths
        for other in paths
        if other is not path
    )


def _one_way(known: Track, other: Track, path: np.ndarray, from_known: bool) -> bool:
    """Whether the path carries one track's talker into a track whose own talker does not return.

    In a room, each microphone hears the other's talker. The test is made on the time-frequency
    bins in which each track is the louder, so it holds while both people talk at once.
    """
    first, last = (round(seconds * RATE) for seconds in known.span)
    count = int(np.clip((last - first) // SEGMENT, 1, _MOST_SEGMENTS))
    starts = np.linspace(first, last - SEGMENT_READ, count).astype(int)
    shifts = np.round(np.interp(starts / RATE, *path.T) * RATE).astype(int)
    signals = np.array(
        [
            [track.read(RATE, start, SEGMENT_READ) for start in firsts.tolist()]
            for track, firsts in [(known, starts), (other.on(Clock()), starts + shifts)]
        ]
    )
    signals = np.nan_to_num(signals, posinf=0, neginf=0)
    # The first difference keeps rumble from counting as a talker.
    signals = np.diff(signals / (np.abs(signals).max() + 1e-300), prepend=0)
    spectra = stft(signals if from_known else signals[::-1], _ECHO_FRAME, _ECHO_HOP)
    power = np.abs(spectra) ** 2  # The shape is (origin or copy, segment, frame, bin).
    floor = np.quantile(power, 0.2, axis=(1, 2), keepdims=True)
    own = (power > _LEAD * power[::-1]) & (power > _OVER_FLOOR * floor)
    cross = spectra[0] * spectra[1].conj()
    forth, back = (_phase_coherence(cross, bins) for bins in own)
    has_talker = power[1, own[1]].sum() > _OWN_SHARE * power[1].sum()
    during = (path[0, 0] * RATE - SEGMENT_READ < starts) & (starts < path[-1, 0] * RATE)
    is_fainter = np.sum((power * own)[0, during]) >= _OWN_SHARE * power[0, during].sum()
    return bool(is_fainter and has_talker and back < _CHANCE_COHERENCE + _ONE_WAY * forth)


def _phase_coherence(cross: np.ndarray, chosen: np.ndarray) -> float:
    """The mean cosine between the phases of two `chosen` frames of the same segment and bin.

    It is 1 for a fixed path between the tracks, and about 0 for unrelated sounds.
    """
    chosen = chosen & (cross != 0)
    sums = np.sum(np.exp(1j * np.angle(cross)), axis=1, where=chosen)
    counts = chosen.sum(axis=1)
    return float(np.sum(np.abs(sums) ** 2 - counts) / max(np.sum(counts * (counts - 1)), 1))
