"""Finds which of the merged files are parts of one take, and in what order."""

from itertools import permutations
from pathlib import PurePath

import numpy as np

from ..prepare.continuity import ran_together, same_setup_later, seam_chance
from .audio import AudioFile
from .parts import Parts

DAY_SECONDS = 86400
_FRAME_SECONDS = 1 / 23  # some recorders round a file's time to a whole frame of timecode
_WALL_CLOCK_SECONDS = 2  # others take it from a clock that counts whole seconds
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
        stamped = timed and self.start is not None
        return stamped or any(ran_together(file, other) for other in self.files)

    def add(self, file: AudioFile) -> None:
        """Tracks are kept in the order of their names, which pairs them with the next part's."""
        self.files.append(file)
        self.files.sort(key=lambda each: (sorted(each.track_names.items()), each.name))
        self.channels += file.channels

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.vstack([file.read(start, stop) for file in self.files])


def may_be_parts(files: list[AudioFile]) -> bool:
    """From the headers alone."""
    return len(set(map(_layout, files))) < len(files)


def joined_parts(files: list[AudioFile]) -> list[AudioFile | Parts]:
    """The prepared files, with those that follow one another joined."""
    sets = _simultaneous(files)
    chains, doubts = [[tracks] for tracks in sets], {}

    def ends(earlier: _Tracks, later: _Tracks) -> list[list[_Tracks]]:
        """The two chains that this pair would join, if it still can."""
        heads = [chain for chain in chains if chain[-1] is earlier]
        tails = [chain for chain in chains if chain[0] is later and chain not in heads]
        return heads + tails if heads and tails else []

    def join(earlier: _Tracks, later: _Tracks) -> None:
        if found := ends(earlier, later):
            found[0].extend(found[1])
            chains.remove(found[1])

    chances = {pair: _chance(*pair) for pair in permutations(sets, 2) if _may_follow(*pair)}
    for earlier, later in sorted(chances, key=chances.__getitem__):
        if chances[earlier, later] < (_SURE if earlier.channels > 1 else _SURE_IF_MONO):
            join(earlier, later)
    for (earlier, later), chance in chances.items():
        in_order = sets.index(earlier) < sets.index(later)
        if in_order and ends(earlier, later) and same_setup_later(earlier, later):
            join(earlier, later)
            if chance > _LIKELY:
                doubts[later.files[0]] = _doubt(earlier.files[0], later.files[0])

    takes = [list(take) for c in chains for take in zip(*(t.files for t in c), strict=True)]
    takes.sort(key=lambda take: min(map(files.index, take)))
    return [
        Parts(take, [doubts[file] for file in take if file in doubts]) if take[1:] else take[0]
        for take in takes
    ]


def _simultaneous(files: list[AudioFile]) -> list[_Tracks]:
    # A time that only some of the files have shows by itself that those ran together.
    timed = len({file.time_reference for file in files}) > 1
    sets: list[_Tracks] = []
    for file in files:
        for tracks in sets:
            if tracks.takes(file, timed):
                tracks.add(file)
                break
        else:
            sets.append(_Tracks(file))
    return sets


def _layout(file: AudioFile) -> tuple[int, int]:
    return file.rate, file.channels


def _may_follow(earlier: _Tracks, later: _Tracks) -> bool:
    alike = list(map(_layout, earlier.files)) == list(map(_layout, later.files))
    return alike and (_gap_seconds(earlier, later) or 0) <= _WALL_CLOCK_SECONDS


def _chance(earlier: _Tracks, later: _Tracks) -> float:
    """That they only seem to follow one another."""
    gap = _gap_seconds(earlier, later)
    if gap is not None and gap <= _FRAME_SECONDS:
        return 0.0
    # A loop flows into its own beginning, and so into that of a neighbouring microphone.
    return 1.0 if ran_together(earlier, later) else seam_chance(earlier, later)


def _gap_seconds(earlier: _Tracks, later: _Tracks) -> float | None:
    """From the end of one to the start of the other, by BWF times, which restart at midnight.

    None if the times say nothing: some recorders give every part the time of the first.
    """
    if earlier.start is None or later.start is None or earlier.start == later.start:
        return None
    gap = (later.start - earlier.start - earlier.frames) / earlier.rate
    return abs((gap + DAY_SECONDS / 2) % DAY_SECONDS - DAY_SECONDS / 2)


def _doubt(earlier: AudioFile, later: AudioFile) -> str:
    return (
        f"{PurePath(later.name).name} is from the same microphones as "
        f"{PurePath(earlier.name).name}, at another time, so it was put after it; nothing shows "
        "whether it follows directly, so check the order in which you gave them"
    )
