"""Which channels share a clock, and what each clock is."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ...dsp.recording import InMemory
from ..processed import processed_channel
from ..statistics import measure_channels
from .clock import Clock
from .glancing import Glance
from .listening import Track
from .measuring import Link, measure_link

_AMPLE_SECONDS = 30  # of shared sound: with less, a third recorder may give a better link
_EXCERPT_SECONDS = 30
_TWIN_SLIP = 5e-4  # two measurements of one clock differ by less
_ARRAY_SECONDS = 1e-3  # an offset this small at the start is the microphones' own delay

Guess = Callable[[Track, Track], float | None]  # the second's lag behind the first, by timecode


class Group(NamedTuple):
    """Channels on one clock."""

    tracks: list[Track]
    clock: Clock
    root: int  # groups that have the same are tied by their sound


def link_tracks(tracks: list[Track], guess: Guess) -> list[Group]:
    """The first track that has sound keeps its clock. Dead and processed channels are left out."""
    waiting = _same_clock(tracks)
    placed: list[Group] = []
    links: dict[Track, tuple[Link, int]] = {}  # the best so far, by a waiting group's first track
    while waiting:
        if linked := [group for group in waiting if group[0] in links]:
            group = max(linked, key=lambda group: links[group[0]][0].shared)
            link, root = links[group[0]]
            clock = _settled(link, group[0], placed)
        else:
            group, root = waiting[0], len(placed)
            clock = _unheard(group[0], placed, guess)
        waiting.remove(group)
        placed.append(Group(group, clock, root))
        for others in waiting:
            # Files on one clock may have run at different times.
            for known, other in product(_one_a_file(group), _one_a_file(others)):
                best = links[others[0]][0].shared if others[0] in links else 0
                if best < _AMPLE_SECONDS:
                    lag = guess(known, other)
                    lag = None if lag is None else lag + float(clock.lag(0.0))
                    found = measure_link(known.on(clock), other, lag)
                    # Each link adds its own error, so a longer chain must share clearly more.
                    if found and found.shared > 2 * best:
                        links[others[0]] = found, root
    return placed


def _one_a_file(tracks: list[Track]) -> list[Track]:
    return list({track.recording: track for track in reversed(tracks)}.values())[::-1]


def _same_clock(tracks: list[Track]) -> list[list[Track]]:
    glance = Glance(tracks)
    groups: list[list[Track]] = []
    for track in tracks:
        siblings = [other for other in tracks if other.recording is track.recording]
        if glance.silent(track) and not (
            track is siblings[0] and all(map(glance.silent, siblings))
        ):
            continue
        for group in groups:
            if any(glance.in_step(member, track) for member in group[:2]):
                group.append(track)
                break
        else:
            groups.append([track])
    live = [track for group in groups for track in group]
    array = max(groups, key=len)
    return [
        group
        for group in groups
        if len(group) > 1 or not (glance.late(array[0], group[0]) and _processed(group[0], live))
    ]


def _processed(track: Track, live: list[Track]) -> bool:
    """An array's processed output must stay late, or the checks would take it for a microphone."""
    file = track.recording
    channels = [other.channel for other in live if other.recording is file]
    if len(channels) < 3:
        return False
    samples = file.read(0, min(file.frames, _EXCERPT_SECONDS * file.rate))
    stats = measure_channels(InMemory(samples.T, file.rate), channels)
    sounding = np.flatnonzero(stats.treble.any(axis=1)).tolist()
    return processed_channel(stats, sounding) == channels.index(track.channel)


def _settled(link: Link, track: Track, placed: list[Group]) -> Clock:
    """A clock that is already known, if this one is no different; else as plain as it can be."""
    clock = link.clock
    for group in placed:
        other = group.clock
        apart = clock.lag(times := np.array(clock.times)) - other.lag(times)
        together = any(member.recording is track.recording for member in group.tracks)
        slip = _TWIN_SLIP if together and not other.steady else 0
        alike = len(clock.jumps) == len(other.jumps) and np.ptp(apart) <= slip
        if alike and abs(apart[0]) <= link.travel and (together or other == Clock()):
            return other
    if abs(start := float(clock.smooth(0.0))) < _ARRAY_SECONDS:
        return clock.shifted(-start)
    rate = track.recording.rate
    return clock.shifted(round(start * rate) / rate - start)  # whole samples need no resampling


def _unheard(track: Track, placed: list[Group], guess: Guess) -> Clock:
    """With no sound to go by: the clock of its file, else its timecode, else the common start."""
    for group in placed:
        if any(member.recording is track.recording for member in group.tracks):
            return group.clock
    lag = guess(placed[0].tracks[0], track) if placed else None
    return Clock.constant(round((lag or 0) * track.recording.rate) / track.recording.rate)
