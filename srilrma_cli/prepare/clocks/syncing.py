"""From a recording as given to one on a single clock."""

from pathlib import PurePath

import numpy as np

from ...dsp.recording import Merged, Recording
from ...dsp.spans import Span, overlapping
from .clock import Clock
from .linking import Group, link_tracks
from .listening import Track
from .synced import Part, Synced
from .timing import Loss, Recorder, Timing

_SAME_LOSS_SECONDS = 2  # two recorders that both place a loss of the first's agree to this


def synchronise(
    recording: Recording, channels: list[int], reference: object = None
) -> tuple[Recording, Timing]:
    """`recording` itself, if it is on one clock already. Only `channels` are listened to.

    Merged files go by the first one's clock, and one file by that of the channel whose number,
    from 1, is `reference`.
    """
    takes = list(recording.files) if isinstance(recording, Merged) else []
    merged = len(takes) > 1
    files: list[Recording] = [*takes] if merged else [recording]
    tracks = [Track(file, channel) for file in files for channel in range(file.channels)]
    stamps: dict[Recording, float] = {
        take: take.time_reference / take.rate for take in takes if take.time_reference
    }

    def guess(known: Track, other: Track) -> float | None:
        ours, theirs = known.recording, other.recording
        if ours is theirs or ours not in stamps or theirs not in stamps:
            return None
        lag = stamps[ours] - stamps[theirs]
        return lag if -ours.frames / ours.rate < lag < theirs.frames / theirs.rate else None

    order = sorted(channels, key=lambda n: n if merged else n + 1 != reference)
    groups = link_tracks([tracks[n] for n in order], guess)
    parts, rate = _parts(tracks, groups), recording.rate
    spans = [_running(part, rate) for part in parts]
    first, last = 0, recording.frames
    if merged:
        first, last = min(span[0] for span in spans), max(span[1] for span in spans)
    moved = any(part.clock != Clock() for part in parts)
    names = [PurePath(take.name).name for take in takes for _ in range(take.channels) if merged]

    covered, holes = [(0, 0)] * len(tracks), {}
    for part, (start, stop) in zip(parts, spans, strict=True):
        lost = [(round(t * rate) - first, round(-size * rate)) for t, size in part.clock.jumps]
        for row in part.rows:
            covered[row] = max(start, first) - first, min(stop, last) - first
            holes[row] = list(overlapping([(n, n + k) for n, k in lost if k > 0], 0, last - first))
    recorders = _recorders(parts, groups, tracks, names, first / rate)
    if not (moved or (merged and not all(recorder.aligned for recorder in recorders))):
        recorders = []
    timing = Timing(
        last - first, covered, spans[0][0] - first if merged else 0, recorders, holes, names
    )
    if not moved and len({(file.rate, file.frames) for file in files}) == 1:
        return recording, timing
    return Synced(parts, rate, first, last - first), timing


def _parts(tracks: list[Track], groups: list[Group]) -> list[Part]:
    """A channel that was not listened to goes with the first of its file that was."""
    clocks = {track: group.clock for group in groups for track in group.tracks}
    parts: dict[tuple[Recording, Clock], Part] = {}
    for row, track in enumerate(tracks):
        siblings = (clock for other, clock in clocks.items() if other.recording is track.recording)
        clock = clocks.get(track) or next(siblings, Clock())
        part = parts.setdefault((track.recording, clock), Part(track.recording, [], [], clock))
        part.channels.append(track.channel)
        part.rows.append(row)
    return list(parts.values())


def _running(part: Part, rate: int) -> Span:
    start, stop = part.clock.running(part.recording.frames / part.recording.rate)
    return round(start * rate), round(stop * rate)


def _recorders(
    parts: list[Part], groups: list[Group], tracks: list[Track], names: list[str], start: float
) -> list[Recorder]:
    """`start` is the common time at which the outputs begin."""
    roots = {track: group.root for group in groups for track in group.tracks}
    ties = [{roots[tracks[row]] for row in part.rows if tracks[row] in roots} for part in parts]
    # Where the others jump ahead, it is the first recorder that lost sound.
    firsts: list[Loss] = []
    for time, size in sorted(jump for part in parts for jump in part.clock.jumps):
        if size > 0 and not (firsts and time - start - firsts[-1].at_s < _SAME_LOSS_SECONDS):
            firsts.append(Loss(time - start, size))
    recorders = []
    for part, own in zip(parts, ties, strict=True):
        clock = part.clock
        lost = [Loss(time - start, -size) for time, size in clock.jumps if size < 0]
        if clock == Clock() and 0 in own:
            lost = firsts
        recorders.append(
            Recorder(
                file=names[part.rows[0]] if names else None,
                channels=[row + 1 for row in part.rows],
                offset_s=round(clock.running(0)[0], 6) + 0.0,
                ppm=round(1e6 * clock.rate, 2) + 0.0,
                lost=[Loss(*np.round(loss, 5).tolist()) for loss in lost],
                aligned=not own or any(own & other for other in ties if other is not own),
            )
        )
    return recorders
