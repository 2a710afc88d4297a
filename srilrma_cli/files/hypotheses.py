"""Another tool's turns, which may be in one RTTM file for a corpus or in a file a recording."""

from collections.abc import Callable, Container, Iterable
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ..dsp.turns import Turn
from ..errors import InputError
from ..naming import in_rttm
from .audio import AUDIO_SUFFIXES
from .rttm import Diarisation, recording_in


class Hypothesis(NamedTuple):
    """The turns that a tool found in one recording."""

    file: Path
    names: tuple[str, ...]  # what the true turns may call that recording, the likeliest first
    turns: tuple[Turn, ...]

    def name_in(self, recordings: Container[str]) -> str | None:
        return next((name for name in self.names if name in recordings), None)


def read_hypotheses(files: Iterable[Path], read: Callable[[Path], Diarisation]) -> list[Hypothesis]:
    found = []
    for file in files:
        stem = in_rttm(file.stem)
        recordings = read(file) or {stem: ()}  # a tool that heard nobody writes an empty file
        for name, turns in recordings.items():
            # Diarisers may write the recording's path or suffix, or one word for every recording.
            path = PureWindowsPath(name)
            last = path.stem if path.suffix.lower() in AUDIO_SUFFIXES else path.name
            names = name, f"{path.parent.name}/{last}", last, *[stem] * (len(recordings) == 1)
            found.append(Hypothesis(file, names, turns))
    return found


def hypothesis_for(folder: Path, true_name: str, hypotheses: list[Hypothesis]) -> Hypothesis:
    """The one for the result in `folder`. A name need not match if there is nothing to mistake."""
    own_name = recording_in({name for each in hypotheses for name in each.names}, folder)
    first, *others = (
        [each for each in hypotheses if each.names[0] == true_name]
        or [each for each in hypotheses if true_name in each.names]
        or [each for each in hypotheses if own_name in each.names]
        or hypotheses
    )
    if others:
        raise InputError(
            f"{folder}: its turns for '{true_name}' may be '{first.names[0]}' in {first.file.name} "
            f"or '{others[0].names[0]}' in {others[0].file.name}; keep one file that has "
            f"'{true_name}' in the second field of its lines"
        )
    return first
