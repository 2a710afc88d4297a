"""Walks the chunks of RIFF and its relatives: RF64, W64, AIFF and CAF.

libsndfile and FFmpeg walk them too, but neither says where the chunks end or hands over iXML.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

TAGS = (b"ID3\x02", b"ID3\x03", b"ID3\x04", b"TAG", b"APETAGEX")  # appended, but not as chunks
AUDIO = (b"data", b"SSND")
# The start of a file, by marks that are too long for samples to spell by chance.
FILE_START = re.compile(
    rb"RIF[FX]....WAVE|RF64....WAVE|BW64....WAVE|FORM....AIF[FC]|riff\.\x91\xcf\x11|caff\0\x01\0\0"
    rb"|\.snd\0\0.{6}\0\0\0|NIST_1A\n|fLaC[\0\x80]\0\0\x22|OggS\0\x02\0\0",
    re.DOTALL,
)
_NAME = re.compile(rb"[ -~]{4}")
_MOST_CHUNKS = 4096  # far beyond any recorder's


class Chunk(NamedTuple):
    """In bytes. An audio chunk starts at its first sample. The file may end before any of these."""

    name: bytes
    start: int
    length: int
    end: int  # with its padding


class _Layout(NamedTuple):
    first: int
    header: str  # a name and a length
    alignment: int
    overhead: int = 0  # how much of its header a chunk's length includes
    preamble: int = 0  # how much of the audio chunk comes before the samples


_RIFF = _Layout(12, "<4sI", 2)
_LAYOUTS = {
    b"RIFF": _RIFF,
    b"RF64": _RIFF,
    b"BW64": _RIFF,
    b"RIFX": _Layout(12, ">4sI", 2),
    b"FORM": _Layout(12, ">4sI", 2, preamble=8),
    b"riff": _Layout(40, "<4s12xQ", 8, overhead=24),  # W64
    b"caff": _Layout(8, ">4sQ", 1, preamble=4),
}


def bytes_at(file: IO[bytes], position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def chunks_of(file: IO[bytes]) -> Iterator[Chunk]:
    """There are none in other formats. After the audio, the walk ends at whatever is no chunk."""
    if not (layout := _LAYOUTS.get(bytes_at(file, 0, 4))):
        return
    size, width = file.seek(0, os.SEEK_END), struct.calcsize(layout.header)
    at, long_length, past_audio = layout.first, 0, False
    for _ in range(_MOST_CHUNKS):
        if at + width > size:
            return
        header = bytes_at(file, at, width)
        name, length = struct.unpack(layout.header, header)
        body, length, skipped = at + width, max(length - layout.overhead, 0), 0
        if past_audio:
            named = _NAME.fullmatch(name) or layout.overhead  # W64's names are GUIDs
            empty = layout.overhead and not length
            joined = FILE_START.match(bytes_at(file, at, 16))
            if not named or empty or joined or header.startswith(TAGS):
                return
            # What is left of a timestamp that was cut off is still of use.
            if body + length > size + 1 and name != b"bext":
                return
        elif name == b"ds64":
            long_length = int.from_bytes(file.read(16)[8:], "little")
        elif name in AUDIO:
            length, skipped, past_audio = long_length or length, layout.preamble, True
            if name == b"SSND":
                skipped += int.from_bytes(file.read(4), "big")
        at, padding = body + length, -length % layout.alignment
        if at < size and not _unpadded(file, at, padding):
            at += padding
        yield Chunk(name, body + skipped, length - skipped, at)


def _unpadded(file: IO[bytes], at: int, padding: int) -> bool:
    """Some writers leave the padding out, and others pad a text with a space."""
    return bool(bytes_at(file, at, padding).strip(b"\0 "))
