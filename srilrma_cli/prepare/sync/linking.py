"""Finds which tracks share a clock, and measures each other clock against one that is known."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ...dsp.recording import InMemory
from ..processed import processed_channel
from ..statistics import measure_channels
from .gcc_phat import (
    HOP,
    RATE,
    SEGMENT,
    SEGMENT_READ,
    TRAVEL_SECONDS,
    centred,
    gcc_phat,
    is_chance,
    longest_travel,
    middle_lag,
    pattern_shifts,
    reflection_patterns,
    segment_phasors,
    shared_sound,
    survey_pair,
)
from .losses import find_jumps, running_median, with_jumps_located, with_large_jumps
from .offset import coarse_lags, fits_better_nearby, is_call_echo, one_talkers_lags
from .resampling import Clock, Track, resampled
from .sro import MIN_SRO, accepts_sro, coarse_sro, fit_clock, has_significant_sro, with_sizes_fitted

_AMPLE_SECONDS = 30  # With less shared sound than this, a third recorder may give a better link.
_BEYOND_SECONDS = 30  # The survey goes this far past the offset search, as it finds fainter sound.
_EXCERPT_SECONDS = 30  # This much of a file shows whether a channel is a processed output.
_SAME_CLOCK_SECONDS = 5e-4  # Two measurements of one clock drift apart by less than this.
_ARRAY_SECONDS = 1e-3  # An offset this small at the start is the microphones' own delay.

_RUN = 3  # The spot check reads this many segments in a row, which show the SRO within one turn.
# It reads one run for every so many seconds, within these limits, so that each talker comes twice.
_FEWEST_RUNS, _MOST_RUNS, _RUN_SECONDS = 4, 12, 20
_ACTIVE = 3e-3  # Under this share of the loudest segment's power is a pause, which shares nothing.
_SWAY_SECONDS = 3e-4  # A head that sways by ten centimetres changes the lag by this much.

# A guess is the second track's lag behind the first in seconds, if their timecodes give one.
Guess = Callable[[Track, Track], float | None]


class Group(NamedTuple):
    """Channels on one clock."""

    tracks: list[Track]
    clock: Clock
    root: int  # Groups with the same root are linked by the sound that they share.


class _Link(NamedTuple):
    """A track's clock, as measured against another track."""

    clock: Clock
    shared: float  # The tracks share this many seconds of sound.
    travel: float  # The offset may be off by these seconds, as sound takes time to cross the room.


def link_tracks(tracks: list[Track], guess: Guess) -> list[Group]:
    """Groups the tracks by clock. The first track that has sound keeps its own.

    Dead channels and an array's processed output are left out.
    """
    waiting = _same_clock(tracks)
    placed: list[Group] = []
    links: dict[Track, tuple[_Link, int]] = {}  # Each waiting group's best link is kept here.
    while waiting:
        if linked := [group for group in waiting if group[0] in links]:
            group = max(linked, key=lambda group: links[group[0]][0].shared)
            link, root = links[group[0]]
            clock = _simplified(link, group[0], placed)
        else:
            group, root = waiting[0], len(placed)
            clock = _fallback_clock(group[0], placed, guess)
        waiting.remove(group)
        placed.append(Group(group, clock, root))
        for others in waiting:
            # Files on one clock may have run at different times.
            for known, other in product(_one_a_file(group), _one_a_file(others)):
                best = links[others[0]][0].shared if others[0] in links else 0
                if best < _AMPLE_SECONDS:
                    lag = guess(known, other)
                    lag = None if lag is None else lag + float(clock.lag(0.0))
                    found = _measure_link(known.on(clock), other, lag)
                    # Each link adds its own error, so a longer chain must share clearly more.
                    if found and found.shared > 2 * best:
                        links[others[0]] = found, root
    return placed


def _one_a_file(tracks: list[Track]) -> list[Track]:
    return list({track.recording: track for track in reversed(tracks)}.values())[::-1]


def _same_clock(tracks: list[Track]) -> list[list[Track]]:
    """Groups the tracks that the spot check finds in step."""
    check = _SpotCheck(tracks)
    groups: list[list[Track]] = []
    for track in tracks:
        siblings = [other for other in tracks if other.recording is track.recording]
        if check.silent(track) and not (track is siblings[0] and all(map(check.silent, siblings))):
            continue
        for group in groups:
            if any(check.in_step(member, track) for member in group[:2]):
                group.append(track)
                break
        else:
            groups.append([track])
    live = [track for group in groups for track in group]
    array = max(groups, key=len)
    return [
        group
        for group in groups
        if len(group) > 1 or not (check.late(array[0], group[0]) and _processed(group[0], live))
    ]


def _processed(track: Track, live: list[Track]) -> bool:
    """Whether the track is an array's processed output.

    Such a channel must stay late, or the channel checks would take it for a microphone.
    """
    file = track.recording
    channels = [other.channel for other in live if other.recording is file]
    if len(channels) < 3:
        return False
    samples = file.read(0, min(file.frames, _EXCERPT_SECONDS * file.rate))
    stats = measure_channels(InMemory(samples.T, file.rate), channels)
    sounding = np.flatnonzero(stats.treble.any(axis=1)).tolist()
    return processed_channel(stats, sounding) == channels.index(track.channel)


def _simplified(link: _Link, track: Track, placed: list[Group]) -> Clock:
    """A clock that is already known, if the link's is no different, or else the link's rounded."""
    clock = link.clock
    for group in placed:
        other = group.clock
        apart = clock.lag(times := np.array(clock.times)) - other.lag(times)
        together = any(member.recording is track.recording for member in group.tracks)
        tolerance = _SAME_CLOCK_SECONDS if together and not other.steady else 0
        alike = len(clock.jumps) == len(other.jumps) and np.ptp(apart) <= tolerance
        if alike and abs(apart[0]) <= link.travel and (together or other == Clock()):
            return other
    if abs(start := float(clock.smooth_lag(0.0))) < _ARRAY_SECONDS:
        return clock.shifted(-start)
    rate = track.recording.rate
    return clock.shifted(round(start * rate) / rate - start)  # Whole samples need no resampling.


def _fallback_clock(track: Track, placed: list[Group], guess: Guess) -> Clock:
    """The clock of a track that shares no sound: its file's, its timecode's or the common one."""
    for group in placed:
        if any(member.recording is track.recording for member in group.tracks):
            return group.clock
    lag = guess(placed[0].tracks[0], track) if placed else None
    return Clock.constant(round((lag or 0) * track.recording.rate) / track.recording.rate)


def _measure_link(known: Track, other: Track, guess: float | None) -> _Link | None:
    """Measures `other`'s clock against `known`'s.

    The result is None if the tracks share no sound, or only the echo of a call.
    """
    coarse = coarse_lags(known, other, guess)
    if not len(coarse):
        return None
    in_step = float(known.clock.lag(0.0)) if known.recording is other.recording else guess or 0.0
    echo = is_call_echo(known, other, coarse, in_step)
    coarse, to_midway = one_talkers_lags(known, other, coarse)
    link = _fitted_link(known, other, coarse)
    # An echo does not drift, so tracks that do are on two clocks, whatever sound they share.
    if link is None or (echo and abs(link.clock.sro - known.clock.sro) < MIN_SRO):
        return None
    return link._replace(clock=link.clock.shifted(to_midway))


def _fitted_link(known: Track, other: Track, coarse: np.ndarray) -> _Link | None:
    """Refines the `coarse` rows of (time, lag) into a clock, or gives None if they are chance."""
    # A median of three removes outliers, yet keeps the sharp step of a loss.
    times, lags = coarse[:, 0], running_median(coarse[:, 1], 3)
    edges = (times[1:] + times[:-1]) / 2
    span = times[0] - _BEYOND_SECONDS, times[-1] + _BEYOND_SECONDS

    def nearby(time: float) -> Clock:
        return Clock.constant(round(lags[np.searchsorted(edges, time)] * RATE) / RATE)

    survey = survey_pair(known, other, span, nearby)
    if is_chance(survey):
        return None
    sro = coarse_sro(survey.shifts)
    jumps = find_jumps(survey.shifts, sro) if survey.echoes else []
    clock = fit_clock(survey.shifts, Clock(lags=(0, sro), jumps=tuple(jumps)))
    clock = centred(with_large_jumps(clock, survey), survey)
    clock = with_jumps_located(known, other, clock, survey.times)

    # Read on that clock, a segment is no longer smeared by the drift within it.
    survey = survey_pair(known, other, span, lambda _: clock)
    if is_chance(survey):
        return None
    clock = fit_clock(survey.shifts, clock)
    apart = known.recording is not other.recording and abs(lags[0]) > 2 * TRAVEL_SECONDS
    if not accepts_sro(survey.shifts, clock, survey.echoes, apart):
        clock = with_sizes_fitted(survey.shifts, Clock(jumps=clock.jumps))
    seconds = len(survey.times) * SEGMENT / RATE
    return _Link(centred(clock, survey), seconds, longest_travel(survey.direct))


class _SpotCheck:
    """Tells from a few seconds, spread over the recording, that two tracks are on one clock.

    Every input is checked so. A wrong no costs only time, as the whole is then measured.
    """

    def __init__(self, tracks: list[Track]) -> None:
        seconds = min(track.span[1] for track in tracks)
        length = int(seconds * RATE)
        runs = int(np.clip(seconds // _RUN_SECONDS, _FEWEST_RUNS, _MOST_RUNS))
        size = _RUN * SEGMENT + HOP
        if length < runs * size:
            runs, size = 1, max(length, SEGMENT_READ)
        firsts = np.linspace(0, max(length - size, 0), runs).astype(int)
        within = np.linspace(0, size - SEGMENT_READ, round((size - HOP) / SEGMENT)).astype(int)
        self._times = (firsts[:, None] + within).ravel() / RATE
        self._phasors, self._active = {}, {}
        for file in dict.fromkeys(track.recording for track in tracks):
            own = [track for track in tracks if track.recording is file]
            channels = [track.channel for track in own]
            read = (resampled(file, channels, Clock(), RATE, n, n + size) for n in firsts.tolist())
            signals = np.stack(
                [run[:, n : n + SEGMENT_READ] for run in read for n in within], axis=1
            )
            for track, signal in zip(own, signals, strict=True):
                with np.errstate(all="ignore"):  # The checks refuse what is not a number.
                    power = np.mean(np.diff(signal) ** 2, axis=1)
                self._active[track] = power > _ACTIVE * power.max()
                self._phasors[track] = segment_phasors(signal)

    def silent(self, track: Track) -> bool:
        return not self._active[track].any()

    def late(self, known: Track, other: Track) -> bool:
        """Whether `other` has the same sound a few hundredths of a second later."""
        shared, lags, _ = shared_sound(gcc_phat(self._phasors[known], self._phasors[other]))
        return bool(shared.mean() > 0.5 and np.median(lags[shared]) > 0)

    def in_step(self, known: Track, other: Track) -> bool:
        """Whether the tracks clearly share sound at one small lag, from start to end."""
        correlation = gcc_phat(self._phasors[known], self._phasors[other])
        shared, lags, direct = shared_sound(correlation)
        heard = shared[shared | (self._active[known] & self._active[other])]
        if not (heard[:2].any() and heard[-2:].any() and heard.mean() > 0.5):
            return False
        if abs(middle_lag(lags[shared])) > longest_travel(direct[shared]):
            return False
        if fits_better_nearby(known, other):
            return False
        times = self._times[shared]
        pairs = np.array(np.triu_indices(len(times), 1))
        found = pattern_shifts(reflection_patterns(correlation[shared]), times, 0 * times, pairs)
        if len(found.shift) < len(times):  # There are no reflections, so the direct sound is used.
            found = pattern_shifts(
                reflection_patterns(correlation[shared], False), times, 0 * times, pairs
            )
            if np.sum(np.abs(found.shift) < _SWAY_SECONDS / 10) > len(found.shift) / 3:
                return True
        if len(found.shift) > 1:
            far = found.where(found.late - found.early > np.ptp(times) / 3)
            if far.weight @ np.sign(np.abs(far.shift) - _SWAY_SECONDS) > 0 or find_jumps(found, 0):
                return False
            if has_significant_sro(found, fit_clock(found, Clock(lags=(0, coarse_sro(found))))):
                return False
        return len(found.shift) >= len(times) - 1 and len(times) >= min(_RUN, len(self._times))
