"""A report's warnings in the listening page's terms: its names, its clock, and no folders."""

import re
import shlex
from pathlib import PureWindowsPath

from ..files.failures import ffmpeg_reading

# 0.3.0 stored paths in two places: before a warning's colon, and in a command to paste.
_FOLDERS = re.compile(r"^.*[/\\](?=[^/\\]+: )", re.DOTALL)
_COMMAND = re.compile(r"""ffmpeg -i ((?:'[^']*'|"'"|[^\s'"])+)""")
_TERMS = re.compile(
    r"(?<![-\w])sources? (?P<numbers>\d+(?:(?:, | and )\d+)*)(?![\w.])"
    r"|\b(?P<word>at|for) (?P<seconds>\d+(?:\.\d+)?) s\b"
)


def for_the_page(warning: str, names: dict[int, str]) -> str:
    numbered = {str(number): name for number, name in names.items()}

    def worded(term: re.Match[str]) -> str:
        if term["numbers"]:
            return re.sub(r"\d+", lambda n: numbered.get(n[0], f"source {n[0]}"), term["numbers"])
        seconds = float(term["seconds"])
        # A short duration is clearer in seconds.
        brief = term["word"] == "for" and seconds < 60
        return term[0] if brief else f"{term['word']} {_clock(seconds)}"

    warning = _FOLDERS.sub("", _COMMAND.sub(_without_folders, warning))
    for number, name in numbered.items():  # A warning about --turns gives the name as well.
        warning = warning.replace(f"source {number} ({name})", f"source {number}")
    return _TERMS.sub(worded, warning)


def _without_folders(command: re.Match[str]) -> str:
    """Windows paths are split at both kinds of slash."""
    return ffmpeg_reading(PureWindowsPath(shlex.split(command[1])[0].removeprefix("file:")).name)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
