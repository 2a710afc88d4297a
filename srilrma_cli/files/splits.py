"""Finds which of the merged files are parts of one take, in what order, and how far apart."""

from functools import cache
from itertools import permutations
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ..prepare.continuity import (
    ran_together,
    repeated_frames,
    same_setup,
    seam_chance,
    span_within,
)
from .audio import AudioFile
from .part_names import renumbering, track_order
from .parts import Parts
from .timeline import LONGEST_GAP_SECONDS

DAY_SECONDS = 86400
_FRAME_SECONDS = 1 / 23  # some recorders round a file's time to a whole frame of timecode
_WALL_CLOCK_SECONDS = 2  # others take it from a clock that counts whole seconds
_PAUSE_SECONDS = 300  # A longer gap may be the time zones of two people on a call.
_TRAVEL_SECONDS = 0.01  # A gap that is measured by sound is uncertain by this much.
_PADDING_SECONDS = 0.15  # An encoder adds up to this much to a file.
# Values of `seam_chance`. The first joins two files by itself, and the second does if they are
# mono, as the tracks of people in different rooms are. The third confirms what is likely anyway.
_SURE, _SURE_IF_MONO, _LIKELY = 1e-3, 1e-4, 0.05


class _Tracks:
    """Files that were opened and closed together, read as the channels of one `Recording`."""

    def __init__(self, file: AudioFile) -> None:
        self.files, self.rate, self.frames, self.step = [file], file.rate, file.frames, file.step
        self.channels, self.start = file.channels, file.time_reference

    def takes(self, file: AudioFile, timed: bool) -> bool:
        first = self.files[0]
        alike = (_layout(file), file.frames) == (_layout(first), first.frames)
        if not alike or file.time_reference != self.start:
            return False
        return timed or any(ran_together(file, other) for other in self.files)

    def add(self, file: AudioFile) -> None:
        """Tracks are kept in the order of their names, which pairs them with the next part's."""
        self.files.append(file)
        keys = dict(zip(self.files, track_order([each.name for each in self.files]), strict=True))
        self.files.sort(key=lambda each: (sorted(each.track_names.items()), keys[each]))
        self.channels += file.channels

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.vstack([file.read(start, stop) for file in self.files])


class _Seam(NamedTuple):
    gap: int = 0  # in frames; it is negative where the parts overlap
    notice: str = ""


_Pair = tuple[_Tracks, _Tracks]  # the earlier and the later


class _Chains:
    """The parts of each take, in order, as far as they have been joined."""

    def __init__(self, sets: list[_Tracks]) -> None:
        self.chains = [[tracks] for tracks in sets]
        self.seams: dict[_Tracks, _Seam] = {}  # by the part that follows

    def ends(self, earlier: _Tracks, later: _Tracks) -> list[list[_Tracks]]:
        """The two chains that this pair would join, if it still can."""
        heads = [chain for chain in self.chains if chain[-1] is earlier]
        tails = [chain for chain in self.chains if chain[0] is later and chain not in heads]
        return heads + tails if heads and tails else []

    def join(self, earlier: _Tracks, later: _Tracks, seam: _Seam) -> None:
        if found := self.ends(earlier, later):
            found[0].extend(found[1])
            self.chains.remove(found[1])
            self.seams[later] = seam

    def join_nearest(self, gaps: dict[_Pair, float]) -> None:
        """Joins pairs across their `gaps` in seconds, if they seem to be from one recorder."""
        gaps = {pair: gap for pair, gap in gaps.items() if _one_recorder(*pair, gap)}
        # Two recorders may pause together, so names count for more than nearness in time.
        for earlier, later in sorted(gaps, key=lambda pair: (_unlike(*pair), abs(gaps[pair]))):
            if not any(first is earlier and (middle, later) in gaps for first, middle in gaps):
                self.join(earlier, later, _across(earlier, later, gaps[earlier, later]))


def may_be_parts(files: list[AudioFile]) -> bool:
    """From the headers alone."""
    return len(set(map(_layout, files))) < len(files)


def joined_parts(files: list[AudioFile]) -> list[AudioFile | Parts]:
    """The prepared files, with those that follow one another joined. Surer signs come first."""
    sets = _simultaneous(files)
    found = _Chains(sets)
    pairs = [(a, b) for a, b in permutations(sets, 2) if _layouts(a) == _layouts(b)]
    gaps = {pair: gap for pair in pairs if (gap := _stamped_gap(*pair)) is not None}
    near = [pair for pair in pairs if abs(gaps.get(pair, 0)) <= _WALL_CLOCK_SECONDS]

    for pair in pairs:
        if frames := repeated_frames(*pair):
            found.join(*pair, _Seam(-frames))
    chances = {pair: _chance(*pair, gaps.get(pair)) for pair in near}
    for pair in sorted(chances, key=lambda pair: (chances[pair], _unlike(*pair))):
        if chances[pair] < (_SURE if pair[0].channels > 1 else _SURE_IF_MONO):
            found.join(*pair, _Seam())
    found.join_nearest({pair: gap for pair, gap in gaps.items() if found.ends(*pair)})

    untimed = [pair for pair in pairs if pair not in gaps and found.ends(*pair)]
    found.join_nearest(_witnessed_gaps(untimed, sets))
    for earlier, later in untimed:
        open_ends = sets.index(earlier) < sets.index(later) and found.ends(earlier, later)
        if open_ends and same_setup(earlier, later) and not span_within(earlier, later):
            doubt = _doubt(earlier, later) if chances[earlier, later] > _LIKELY else ""
            found.join(earlier, later, _Seam(0, doubt))

    takes: dict[int, AudioFile | Parts] = {}
    for chain in found.chains:
        seams = [found.seams[tracks] for tracks in chain[1:]]
        notices = [seam.notice for seam in seams if seam.notice]
        for first, *rest in zip(*(tracks.files for tracks in chain), strict=True):
            take = Parts([first, *rest], [seam.gap for seam in seams], notices) if rest else first
            takes[min(map(files.index, [first, *rest]))] = take
    return [takes[place] for place in sorted(takes)]


def _simultaneous(files: list[AudioFile]) -> list[_Tracks]:
    # Equal times show that files ran together only if their recorder gives each part its own.
    timed = {
        tracks.files[0]
        for pair in permutations(map(_Tracks, files), 2)
        if _layouts(pair[0]) == _layouts(pair[1]) and _is_brief(*pair, _stamped_gap(*pair))
        for tracks in pair
    }
    sets: list[_Tracks] = []
    for file in files:
        for tracks in sets:
            if tracks.takes(file, file in timed):
                tracks.add(file)
                break
        else:
            sets.append(_Tracks(file))
    return sets


def _layout(file: AudioFile) -> tuple[int, int]:
    return file.rate, file.channels


def _layouts(tracks: _Tracks) -> list[tuple[int, int]]:
    return list(map(_layout, tracks.files))


def _unlike(one: _Tracks, other: _Tracks) -> float:
    """How many numbers differ in their names, or infinity if more than numbers do."""
    changes = renumbering(one.files[0].name, other.files[0].name)
    return np.inf if changes is None else changes


def _chance(earlier: _Tracks, later: _Tracks, gap: float | None) -> float:
    """That they only seem to follow one another directly."""
    if gap is not None and abs(gap) <= _FRAME_SECONDS:
        return 0.0
    # A loop flows into its own beginning, and so into that of a neighbouring microphone.
    return 1.0 if ran_together(earlier, later) else seam_chance(earlier, later)


def _stamped_gap(earlier: _Tracks, later: _Tracks) -> float | None:
    """Seconds from the end of one to the start of the other, by BWF times, which wrap at midnight.

    None if the times say nothing: some recorders give every part the time of the first.
    """
    if earlier.start is None or later.start is None or earlier.start == later.start:
        return None
    gap = (later.start - earlier.start - earlier.frames) / earlier.rate
    gap = (gap + DAY_SECONDS / 2) % DAY_SECONDS - DAY_SECONDS / 2
    whole_seconds = not (earlier.start % earlier.rate or later.start % later.rate)
    return 0.0 if whole_seconds and abs(gap) < 1 else gap


def _witnessed_gaps(pairs: list[_Pair], sets: list[_Tracks]) -> dict[_Pair, float]:
    """Seconds between the parts of each pair, by any other recorder that heard both."""
    gaps, placed = {}, cache(span_within)
    for earlier, later in pairs:
        # The search is slow, so it is only made with a recorder that outlasts one of the two.
        shorter = min(earlier.frames, later.frames) / earlier.rate
        others = [t for t in sets if t not in (earlier, later) and t.frames / t.rate > shorter]
        if not others or ran_together(earlier, later):
            continue
        for witness in others if earlier.files[0].kind == later.files[0].kind else []:
            if (before := placed(witness, earlier)) and (after := placed(witness, later)):
                gap = after[0] - before[1]
                gaps[earlier, later] = gap * (abs(gap) > _TRAVEL_SECONDS)
                break
    return gaps


def _is_brief(earlier: _Tracks, later: _Tracks, gap: float | None) -> bool:
    longest = _PAUSE_SECONDS if _unlike(earlier, later) < np.inf else _WALL_CLOCK_SECONDS
    return gap is not None and -_WALL_CLOCK_SECONDS <= gap <= longest


def _one_recorder(earlier: _Tracks, later: _Tracks, gap: float) -> bool:
    """Whether it can have stopped for `gap` seconds. The longer that is, the more must agree."""
    if not -_WALL_CLOCK_SECONDS <= gap <= LONGEST_GAP_SECONDS:
        return False
    likely = _is_brief(earlier, later, gap) or same_setup(earlier, later)
    # Recorders whose clocks were never set may have run together, whatever their times say.
    return likely and not span_within(earlier, later)


def _across(earlier: _Tracks, later: _Tracks, gap: float) -> _Seam:
    if gap <= _PADDING_SECONDS:  # A longer overlap is not known to repeat, so all of it is kept.
        return _Seam(round(gap * later.rate) if gap >= -_PADDING_SECONDS else 0)
    return _Seam(
        round(gap * later.rate),
        f"{_name(later)} starts {gap:.1f} s after {_name(earlier)} ends, and silence stands in for "
        "that time; if a part is missing, give it too",
    )


def _doubt(earlier: _Tracks, later: _Tracks) -> str:
    return (
        f"{_name(later)} is from the same microphones as {_name(earlier)}, at another time, so it "
        "was put after it; nothing shows whether it follows directly, so check the order in which "
        "you gave them"
    )


def _name(tracks: _Tracks) -> str:
    return PurePath(tracks.files[0].name).name
