"""Why an audio file cannot be read, in words for the user."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import soundfile

from ..errors import FileError

RAW_SUFFIXES = (".raw", ".pcm")


class Unreadable(Exception):
    """No decoder recognises the file."""


class Damaged(Exception):
    """The file opened, but its sound does not decode."""


class Unusable(Exception):
    """Its text gives the cause and the way out."""


def changed_layout(part: int, rate: int, channels: int) -> Unusable:
    return Unusable(
        f"it is several files joined, and part {part} has {rate} Hz and {channels} channel(s), "
        "unlike the first; give each as its own file"
    )


def ffmpeg_reading(name: str) -> str:
    """The start of a command that the user can paste."""
    return f"ffmpeg -i {shlex.quote('file:' + name if ':' in name else name)}"


def conversion(name: str) -> str:
    return f"{ffmpeg_reading(name)} -vn -c:a pcm_f32le converted.wav"


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turns any failure to read the file `name` into a `FileError`."""
    try:
        yield
    except (OSError, Unreadable, Damaged, Unusable, soundfile.LibsndfileError) as error:
        raise FileError(f"{name}: {_cause(name, error)}") from error


def _cause(name: str, error: Exception) -> str:
    match error:
        case FileNotFoundError():
            return "no such file; check the path"
        case IsADirectoryError():
            return (
                "no audio files could be found in this folder; check the path and its permissions"
            )
        case OSError():
            return (
                f"cannot be read ({error.strerror}); check its permissions, and the space in the "
                "temporary folder"
            )
        case Unusable():
            return str(error)
        case Unreadable() if Path(name).suffix.lower() in RAW_SUFFIXES:
            return (
                "raw samples do not say their format, rate or channels; give your own three values "
                "with --raw, as in --raw s16le:16000:4"
            )
        case Unreadable() if name == "-":
            return (
                "not audio, or truncated, or in an unknown format; pipe WAV in or, for samples "
                "without a header, give --raw FORMAT:RATE:CHANNELS"
            )
        case Unreadable():
            return (
                "not audio, or truncated, or in an unknown format; copy it again or, if it plays, "
                f"convert it: {conversion(name)}"
            )
    return f"it is damaged or truncated; copy it again, or save what is left: {conversion(name)}"
