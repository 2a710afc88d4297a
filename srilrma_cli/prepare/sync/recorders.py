"""Puts a recording on one clock, and tells the user what each recorder's clock did."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ...dsp.recording import Merged, Recording
from ...dsp.spans import Span, overlapping, total, without
from .linking import Group, link_tracks
from .resampling import Clock, Part, Synced, Track

_SAME_LOSS_SECONDS = 2  # Two recorders agree to within this on when the first one lost sound.
_NOTABLE_SECONDS = 2  # Recorders that are started by hand differ by this, before anyone speaks.
_WORD_SECONDS = 0.1  # A shorter loss is only a click, so it is listed but gets no warning.

UNALIGNED = (
    "shares no sound with the others at any offset, so it cannot be aligned (check that it is of "
    "the same take; if it is a later part of one, nothing shows where it goes, so join the parts "
    "first)"
)


class Loss(NamedTuple):
    at_s: float
    seconds: float


@dataclass(frozen=True)
class Recorder:
    """Channels of one file that share a clock. They count from 1, through all the files."""

    file: str | None  # This is None unless files were merged.
    channels: list[int]
    offset_s: float  # It started this many seconds after the first recorder.
    ppm: float  # This is its mean sampling-rate offset against the first recorder.
    lost: list[Loss]
    aligned: bool  # This is False if it shares no sound with another, so nothing was measured.


@dataclass(frozen=True)
class Timing:
    """When each channel has sound, in samples of the outputs. Lists cover every input channel."""

    frames: int
    covered: list[Span]  # Each channel's recorder ran for this span.
    origin: int = 0  # The first file's first sample lies here.
    recorders: list[Recorder] = field(default_factory=list)  # One common clock leaves it empty.
    holes: dict[int, list[Span]] = field(default_factory=dict)  # Each channel lost these spans.
    files: list[str] = field(default_factory=list)  # Each channel's file is named, if merged.

    def absent(self, channel: int) -> tuple[Span, ...]:
        """The spans in which the channel has no sound to give, and reads as zeros."""
        present = without([self.covered[channel]], self.holes.get(channel, []))
        return without([(0, self.frames)], present)

    def name(self, channel: int) -> str:
        return f"channel {channel + 1}" + (f" ({self.files[channel]})" if self.files else "")

    def unaligned(self, channel: int) -> bool:
        return any(channel + 1 in each.channels and not each.aligned for each in self.recorders)


def synchronise(
    recording: Recording, channels: list[int], reference: object = None
) -> tuple[Recording, Timing]:
    """Puts the recording on one clock, or gives back `recording` itself if it is so already.

    Only `channels` are measured. Merged files go by the first one's clock, and a single file by
    that of the channel whose number, from 1, is `reference`.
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
    spans = [_sample_span(part, rate) for part in parts]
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
    """Groups the channels by file and clock. One that was not measured goes with its file."""
    clocks = {track: group.clock for group in groups for track in group.tracks}
    parts: dict[tuple[Recording, Clock], Part] = {}
    for row, track in enumerate(tracks):
        siblings = (clock for other, clock in clocks.items() if other.recording is track.recording)
        clock = clocks.get(track) or next(siblings, Clock())
        part = parts.setdefault((track.recording, clock), Part(track.recording, [], [], clock))
        part.channels.append(track.channel)
        part.rows.append(row)
    return list(parts.values())


def _sample_span(part: Part, rate: int) -> Span:
    start, stop = part.clock.span(part.recording.frames / part.recording.rate)
    return round(start * rate), round(stop * rate)


def _recorders(
    parts: list[Part], groups: list[Group], tracks: list[Track], names: list[str], start: float
) -> list[Recorder]:
    """Describes each part. `start` is the common time, in seconds, at which the outputs begin."""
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
                offset_s=round(clock.span(0)[0], 6) + 0.0,
                ppm=round(1e6 * clock.sro, 2) + 0.0,
                lost=[Loss(*np.round(loss, 5).tolist()) for loss in lost],
                aligned=not own or any(own & other for other in ties if other is not own),
            )
        )
    return recorders


def isolated_notice(timing: Timing, channels: list[int]) -> str:
    names = ", ".join(dict.fromkeys(timing.files[c] for c in channels)) if timing.files else ""
    return (
        f"its channels{f' ({names})' if names else ''} share no sound at any offset, a call's "
        "echo aside, so they cannot be aligned or separated, and each is written as it is; that is "
        "right for people in different rooms, but otherwise check that they are of the same take"
        + ("; if they are parts of one take, join them first" if names else "")
    )


def absence_notices(timing: Timing, channels: list[int], rate: int) -> list[str]:
    """Warns of recorders that were not running while the others were separated as one array.

    `channels` are those in use, with the reference first.
    """
    notices = []
    for absent, channel in {timing.absent(c): c for c in reversed(channels)}.items():
        if (seconds := total(absent) / rate) < _NOTABLE_SECONDS:
            continue
        fate = "is separated poorly, or goes to the residual"
        if not without(absent, timing.absent(channels[0])):
            fate = "is not separated, and the residual has it as another microphone heard it"
        notices.append(
            f"{timing.name(channel)} was not recording for {seconds:.1f} s in all, first at "
            f"{absent[0][0] / rate:.1f} s; that time {fate}; if it matters, separate it from "
            "the recorders that ran then"
        )
    return notices[::-1]


def skip_notices(timing: Timing) -> list[str]:
    """Warns of sound that is missing from all outputs, since the reference recorder lost it."""
    return [
        f"{timing.name(recorder.channels[0] - 1)} lost {loss.seconds:.2f} s at {loss.at_s:.1f} s, "
        "and the outputs, which keep its time, skip that too; to keep it, "
        + ("give another file first" if timing.files else "choose another --ref-channel")
        for recorder in timing.recorders
        for loss in recorder.lost
        if loss.seconds > _WORD_SECONDS and not timing.holes.get(recorder.channels[0] - 1)
    ]
