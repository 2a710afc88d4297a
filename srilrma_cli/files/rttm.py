"""Turns as RTTM: `SPEAKER recording 1 start duration <NA> <NA> talker <NA> <NA>`."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..dsp.turns import Turn
from ..errors import InputError, SettingsError
from ..options import MAX_SOURCES
from .patterns import absolute_parts

TURNS = "turns.rttm"
_LARGEST = 2**26  # characters: a corpus of a million turns
_LINE = "SPEAKER recording 1 start duration <NA> <NA> talker <NA> <NA>"
# The format's other kinds of line, which say nothing about turns.
_OTHER_KINDS = {
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
}

Diarisation = dict[str, tuple[Turn, ...]]  # by recording


def recording_id(name: str) -> str:
    """Fields are split at white space, and some loaders take quotes for CSV's."""
    return "".join(c if c.isprintable() and not c.isspace() and c != '"' else "_" for c in name)


def recording_in(turns: Diarisation, place: Path) -> str | None:
    """The name that `turns` has for scenes/a/mix: scenes/a/mix, a/mix, mix or, failing those, a."""
    parts = absolute_parts(place)
    names = ["/".join(parts[start:]) for start in range(len(parts))] + list(parts[-2:-1])
    return next((name for name in map(recording_id, names) if name in turns), None)


def write_turns(folder: Path, name: str, turns: Iterable[Turn]) -> None:
    recording = recording_id(name)
    lines = [
        f"SPEAKER {recording} 1 {start:.3f} {end - start:.3f} <NA> <NA> {talker} <NA> <NA>\n"
        for talker, start, end in turns
    ]
    (folder / TURNS).write_text("".join(lines), encoding="utf-8", newline="\n")


def read_turns(path: Path) -> Diarisation:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > _LARGEST:
        raise InputError(f"{path}: over {_LARGEST >> 20} MB; give only these recordings' turns")
    found: dict[str, list[Turn]] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        words = line.split()
        if not words or words[0].startswith((";", "#")) or words[0].upper() in _OTHER_KINDS:
            continue
        try:
            if words[0].upper() != "SPEAKER" or not 8 <= len(words) <= 10:
                raise ValueError("not the fields of a turn")
            if not all(re.fullmatch(r"(?i)<NA>|[01]?\.\d+", word) for word in words[8:9]):
                raise ValueError("no confidence, so perhaps half of a name")
            start, duration = float(words[3]), float(words[4])
            found.setdefault(words[1], []).append(_turn(words[7], start, start + duration))
        except ValueError:
            raise InputError(
                f"{path}: line {number} is not a turn; write '{_LINE}', with seconds such as "
                "1.25 and no spaces in names"
            ) from None
    return {recording: tuple(turns) for recording, turns in found.items()}


def load_turns(given: Any) -> Diarisation:
    """--turns: an RTTM file or, from Python, (talker, start, end) for each turn."""
    name = given if isinstance(given, str) else "turns"
    try:
        if isinstance(given, str):
            found = read_turns(Path(given))
        else:
            found = {"": tuple(_turn(str(who), float(a), float(b)) for who, a, b in given)}
    except InputError as error:  # one file serves every input, so this is wrong usage
        raise SettingsError(str(error)) from error
    except (ValueError, TypeError) as error:
        raise SettingsError(f"{name}: give a file, or (talker, start, end) in seconds") from error
    if not any(found.values()):
        raise SettingsError(f"{name}: it has no turns; write lines like '{_LINE}'")
    for turns in found.values():
        if (count := len({turn.talker for turn in turns})) > MAX_SOURCES:
            raise SettingsError(f"{name}: it has {count} talkers, and the limit is {MAX_SOURCES}")
    return found


def _turn(talker: str, start: float, end: float) -> Turn:
    if not 0 <= start <= end < math.inf:
        raise ValueError("not a stretch of time")
    return Turn(talker, start, end)
