"""What a field recorder notes in a Broadcast WAV file: when it began, and its tracks' names."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple
from xml.etree import ElementTree

from .headers import bytes_at

# EBU Tech 3285: description, originator, its reference, date and time, time reference, version.
_BEXT = struct.Struct("<256s32s32s18sQH254x")
_TIME_REFERENCE_END = 346
_LONGEST_NOTE, _MOST_CHUNKS = 2**20, 256  # far beyond any recorder's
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
    for name, start, length in _chunks(file):
        if name == wanted:
            return bytes_at(file, start, min(length, _LONGEST_NOTE))
    return b""


def _chunks(file: IO[bytes]) -> Iterator[tuple[bytes, int, int]]:
    if bytes_at(file, 0, 4) not in (b"RIFF", b"RF64", b"BW64"):
        return
    at, data_length, size = 12, None, file.seek(0, 2)
    for _ in range(_MOST_CHUNKS):
        if at + 8 > size:
            return
        name, length = struct.unpack("<4sI", bytes_at(file, at, 8))
        if name == b"ds64":
            data_length = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            length = data_length or length
        yield name, at + 8, length
        at += 8 + length + length % 2
