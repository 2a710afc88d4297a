"""What a field recorder notes in a Broadcast WAV file: when it began, and its tracks' names."""

import struct
from contextlib import suppress
from typing import IO, NamedTuple
from xml.etree import ElementTree

from .chunks import bytes_at, chunks_of

# EBU Tech 3285: description, originator, its reference, date and time, time reference, version.
_BEXT = struct.Struct("<256s32s32s18sQH254x")
_TIME_REFERENCE_END = 346
_LONGEST_NOTE = 2**20  # bytes, far beyond any recorder's
_LONGEST_NAME = 200


class Timestamp(NamedTuple):
    samples: int  # since midnight
    origination: bytes  # the date and time of day, as the recorder wrote them


def read_timestamp(file: IO[bytes]) -> Timestamp | None:
    bext = _chunk(file, b"bext")
    if len(bext) < _TIME_REFERENCE_END:
        return None
    *_, origination, samples, _ = _BEXT.unpack_from(bext.ljust(_BEXT.size))
    return Timestamp(samples, origination)


def read_track_names(file: IO[bytes]) -> dict[int, str]:
    """By channel, from 0. A note that cannot be parsed names nothing; the sound is as good."""
    names = {}
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        note = ElementTree.fromstring(_chunk(file, b"iXML").strip(b"\0 \r\n"))
        for place, track in enumerate(note.iterfind("TRACK_LIST/TRACK"), start=1):
            if name := " ".join(track.findtext("NAME", "").split()):
                names[int(track.findtext("INTERLEAVE_INDEX") or place) - 1] = name[:_LONGEST_NAME]
    return names


def bext_chunk(timestamp: Timestamp) -> bytes:
    body = _BEXT.pack(b"", b"srilrma", b"", timestamp.origination, timestamp.samples, 1)
    return struct.pack("<4sI", b"bext", len(body)) + body


def _chunk(file: IO[bytes], wanted: bytes) -> bytes:
    for chunk in chunks_of(file):
        if chunk.name == wanted:
            return bytes_at(file, chunk.start, min(chunk.length, _LONGEST_NOTE))
    return b""
