"""Tells the echo on a call from a clock offset.

A leg of a call may hold a faint, late copy of the other leg's talker. The copy has a steady lag,
just as a late recorder has. But a clock delays every talker alike, while an echo delays only one,
and always from that talker's own leg into the other.

A path is the rows (time, lag), in seconds, of the offset search that belong to one echo.
"""

import numpy as np

from .clock import TRAVEL_SECONDS, Clock
from .listening import Track, stft
from .patterns import RATE, READ, SEGMENT

_LONGEST_ECHO_SECONDS = 1.0  # A round trip by satellite takes less than this.
_MOST_SEGMENTS = 64  # The test reads at most this many seconds, spread over the recording.
_FRAME, _HOP = 1024, 512  # Frames of 128 ms keep a short echo apart from the one the other way.
_LEAD = 4  # A bin belongs to the track in which it has this many times the other's power.
_OVER_FLOOR = 30  # Steady noise seldom has this many times the power of its quietest fifth.
_OWN_SHARE = 0.3  # A leg's own talker has at least this share of the leg's energy.
_CHANCE = 0.02  # Unrelated voices reach this phase coherence.
_ONE_WAY = 0.2  # An echo's coherence the other way round is less than this share of its own.


def is_echo(known: Track, other: Track, rough: np.ndarray, in_step: float) -> bool:
    """Whether echo explains the `rough` lags, for tracks that are in step at the lag `in_step`."""
    delays = rough[:, 1] - in_step
    if np.abs(delays).max() > _LONGEST_ECHO_SECONDS:
        return False
    ways = np.sign(delays) * (np.abs(delays) > TRAVEL_SECONDS)
    paths = {way: rough[ways == way] for way in np.unique(ways).tolist()}
    if 0 in paths and not _returns(list(paths.values())):
        return False  # The tracks are in step, or were so until one of them lost sound.
    return all(_one_way(known, other, path, way > 0) for way, path in paths.items() if way)


def one_talkers_lags(known: Track, other: Track, rough: np.ndarray) -> tuple[np.ndarray, float]:
    """The `rough` lags of one path if each talker has their own, and the seconds to midway.

    Otherwise all the lags are kept. This is for legs with echo both ways that are on two clocks.
    """
    lags = np.sort(rough[:, 1])
    gaps = np.flatnonzero(np.diff(lags) > 2 * TRAVEL_SECONDS)
    if len(gaps) != 1:
        return rough, 0.0
    paths = low, high = [rough[rough[:, 1] <= lags[gaps[0]]], rough[rough[:, 1] > lags[gaps[0]]]]
    if not _returns(paths):
        return rough, 0.0
    if not (_one_way(known, other, high, True) and _one_way(known, other, low, False)):
        return rough, 0.0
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
    first, last = (round(seconds * RATE) for seconds in known.running)
    count = int(np.clip((last - first) // SEGMENT, 1, _MOST_SEGMENTS))
    starts = np.linspace(first, last - READ, count).astype(int)
    shifts = np.round(np.interp(starts / RATE, *path.T) * RATE).astype(int)
    signals = np.array(
        [
            [track.read(RATE, start, READ) for start in firsts.tolist()]
            for track, firsts in [(known, starts), (other.on(Clock()), starts + shifts)]
        ]
    )
    signals = np.nan_to_num(signals, posinf=0, neginf=0)
    # The first difference keeps rumble from counting as a talker.
    signals = np.diff(signals / (np.abs(signals).max() + 1e-300), prepend=0)
    spectra = stft(signals if from_known else signals[::-1], _FRAME, _HOP)
    power = np.abs(spectra) ** 2  # The shape is (origin or copy, segment, frame, bin).
    floor = np.quantile(power, 0.2, axis=(1, 2), keepdims=True)
    own = (power > _LEAD * power[::-1]) & (power > _OVER_FLOOR * floor)
    cross = spectra[0] * spectra[1].conj()
    forth, back = (_phase_coherence(cross, bins) for bins in own)
    has_talker = power[1, own[1]].sum() > _OWN_SHARE * power[1].sum()
    during = (path[0, 0] * RATE - READ < starts) & (starts < path[-1, 0] * RATE)
    is_fainter = np.sum((power * own)[0, during]) >= _OWN_SHARE * power[0, during].sum()
    return bool(is_fainter and has_talker and back < _CHANCE + _ONE_WAY * forth)


def _phase_coherence(cross: np.ndarray, chosen: np.ndarray) -> float:
    """The mean cosine between the phases of two `chosen` frames of the same segment and bin.

    It is 1 for a fixed path between the tracks, and about 0 for unrelated sounds.
    """
    chosen = chosen & (cross != 0)
    sums = np.sum(np.exp(1j * np.angle(cross)), axis=1, where=chosen)
    counts = chosen.sum(axis=1)
    return float(np.sum(np.abs(sums) ** 2 - counts) / max(np.sum(counts * (counts - 1)), 1))
