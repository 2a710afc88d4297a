"""Tells from a few seconds, spread over the recording, that two channels are on one clock.

Every input comes through here. A doubt costs only time, as the whole is then measured.
"""

import numpy as np

from .believing import drifts
from .clock import Clock
from .fitting import find_jumps, fit_clock, rough_rate
from .listening import Track
from .patterns import (
    HOP,
    RATE,
    READ,
    SEGMENT,
    correlations,
    longest_travel,
    middle_lag,
    patterns,
    segment_phasors,
    shared_sound,
    slides,
)
from .retiming import retimed
from .searching import fits_better_nearby

_RUN = 3  # segments in a row, which show the rate within one turn
_FEWEST_RUNS, _MOST_RUNS, _RUN_SECONDS = 4, 12, 20  # enough for each talker to come twice
_LIVELY = 3e-3  # of the loudest segment's power: a pause need share nothing
_SWAY = 3e-4  # ten centimetres


class Glance:
    """Of `tracks` as they stand, over the time that all of them have."""

    def __init__(self, tracks: list[Track]) -> None:
        seconds = min(track.running[1] for track in tracks)
        length = int(seconds * RATE)
        runs = int(np.clip(seconds // _RUN_SECONDS, _FEWEST_RUNS, _MOST_RUNS))
        size = _RUN * SEGMENT + HOP
        if length < runs * size:
            runs, size = 1, max(length, READ)
        firsts = np.linspace(0, max(length - size, 0), runs).astype(int)
        within = np.linspace(0, size - READ, round((size - HOP) / SEGMENT)).astype(int)
        self._times = (firsts[:, None] + within).ravel() / RATE
        self._phasors, self._lively = {}, {}
        for file in dict.fromkeys(track.recording for track in tracks):
            own = [track for track in tracks if track.recording is file]
            channels = [track.channel for track in own]
            read = (retimed(file, channels, Clock(), RATE, n, n + size) for n in firsts.tolist())
            signals = np.stack([run[:, n : n + READ] for run in read for n in within], axis=1)
            for track, signal in zip(own, signals, strict=True):
                with np.errstate(all="ignore"):  # the checks refuse what is not a number
                    power = np.mean(np.diff(signal) ** 2, axis=1)
                self._lively[track] = power > _LIVELY * power.max()
                self._phasors[track] = segment_phasors(signal)

    def silent(self, track: Track) -> bool:
        return not self._lively[track].any()

    def late(self, known: Track, other: Track) -> bool:
        """Whether `other` has the same sound a few hundredths of a second later."""
        shared, lags, _ = shared_sound(correlations(self._phasors[known], self._phasors[other]))
        return bool(shared.mean() > 0.5 and np.median(lags[shared]) > 0)

    def in_step(self, known: Track, other: Track) -> bool:
        """Whether they plainly share sound at one small lag, from start to end."""
        correlation = correlations(self._phasors[known], self._phasors[other])
        shared, lags, direct = shared_sound(correlation)
        heard = shared[shared | (self._lively[known] & self._lively[other])]
        if not (heard[:2].any() and heard[-2:].any() and heard.mean() > 0.5):
            return False
        if abs(middle_lag(lags[shared])) > longest_travel(direct[shared]):
            return False
        if fits_better_nearby(known, other):
            return False
        times = self._times[shared]
        pairs = np.array(np.triu_indices(len(times), 1))
        found = slides(patterns(correlation[shared]), times, 0 * times, pairs)
        if len(found.shift) < len(times):  # no echo to go by
            found = slides(patterns(correlation[shared], False), times, 0 * times, pairs)
            if np.sum(np.abs(found.shift) < _SWAY / 10) > len(found.shift) / 3:
                return True
        if len(found.shift) > 1:
            far = found.where(found.late - found.early > np.ptp(times) / 3)
            if far.weight @ np.sign(np.abs(far.shift) - _SWAY) > 0 or find_jumps(found, 0):
                return False
            if drifts(found, fit_clock(found, Clock(lags=(0, rough_rate(found))))):
                return False
        return len(found.shift) >= len(times) - 1 and len(times) >= min(_RUN, len(self._times))
