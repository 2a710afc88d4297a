"""Notices when a file's header and its contents disagree, which decoders pass over silently."""

import io
import mmap
import os
import re
import struct
from typing import IO, NamedTuple

from .chunks import AUDIO, FILE_START, TAGS, bytes_at, chunks_of

# What programs that write to a pipe put for a length they cannot know.
_UNKNOWN_LENGTHS = (
    range(0x7EFFFF00, 0x7F000100),
    range(0x7FFF0000, 0x80000100),
    range(0xFFFFFF00, 0x100000000),
    range(2**62, 2**64),
)
_LEAST_AUDIO, _MOST_PADDING = 512, 65536  # bytes after the last chunk: of anything, and of zeros
_LONGEST_OGG_PAGE = 65307
_LONGEST_TRAILER = 2**24  # bytes, which is enough for a cover picture
_PADDED_CHUNK_HEADER = 9  # bytes
_TRAILING_CHUNK = re.compile(rb"[\0 ]?[!-~][ -~]{3}(...)\0", re.DOTALL)


class Extent(NamedTuple):
    """Where the samples start, and whether fewer or more follow than the header counts."""

    start: int = 0
    truncated: bool = False
    uncounted: bool = False
    counted: int = 0  # bytes
    end: int = 0  # of all that the header accounts for; 0 if the format does not say


def extent_of(file: IO[bytes]) -> Extent:
    size, head = file.seek(0, os.SEEK_END), bytes_at(file, 0, 1024)
    if head.startswith(b"OggS"):
        return Extent(truncated=not _ogg_is_closed(file, size))
    if head.startswith(b"NIST") and b"embedded" not in head:  # that is, not compressed
        fields = re.findall(rb"(?:sample_count|channel_count|sample_n_bytes) -\w+ (\d+)", head)
        if len(fields) == 3:
            count, channels, width = map(int, fields)
            end = len(head) + count * channels * width
            return Extent(len(head), truncated=end > size, end=end)
    if head.startswith(b".snd") and len(head) >= 12:
        start, length = struct.unpack(">4xII", head[:12])
        return _judge(file, size, start, length, start + length)
    return _by_chunks(file, size)


def joined_starts(file: IO[bytes], extent: Extent) -> list[int]:
    """Where further files begin, if several were joined as `cat` does."""
    if not extent.end:
        return []
    first = extent.start if extent.uncounted or extent.truncated else extent.end
    if first >= file.seek(0, os.SEEK_END):
        return []
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return [found.start() for found in FILE_START.finditer(content, max(first, 1))]


def is_trailer(content: bytes | bytearray, ended: bool) -> bool:
    """Whether what follows a WAV stream's counted samples is chunks, tags or padding, and so is
    not more sound. Until the stream has `ended`, whether it may still prove to be."""
    at = 0
    while chunk := _TRAILING_CHUNK.match(content, at):
        at = chunk.end() + int.from_bytes(chunk[1], "little")
    rest = content[at if at <= len(content) + 1 or not ended else 0 :]
    padded = len(rest) < _MOST_PADDING and not any(rest)
    tagged = rest.removeprefix(b"\0").startswith(TAGS)
    scrap = len(rest) <= (_LEAST_AUDIO if at else _PADDED_CHUNK_HEADER)
    return len(content) < _LONGEST_TRAILER and (scrap or padded or tagged)


def is_unknown_length(length: int) -> bool:
    return any(length in lengths for lengths in _UNKNOWN_LENGTHS)


def closed_w64_start(file: IO[bytes]) -> IO[bytes] | None:
    """The start of a piped or unclosed W64 file, with lengths that FFmpeg will accept."""
    if bytes_at(file, 0, 4) != b"riff" or not (extent := extent_of(file)).uncounted:
        return None
    start = bytearray(bytes_at(file, 0, extent.start + _LEAST_AUDIO))
    if start.startswith(b"riff", extent.start):  # sox pipes further headers among the samples
        return None
    struct.pack_into("<Q", start, 16, len(start))
    struct.pack_into("<Q", start, extent.start - 8, 24 + _LEAST_AUDIO)
    return io.BytesIO(start)


def _by_chunks(file: IO[bytes], size: int) -> Extent:
    chunks = list(chunks_of(file))
    end = chunks[-1].end if chunks else 0
    if audio := next((chunk for chunk in chunks if chunk.name in AUDIO), None):
        return _judge(file, size, audio.start, audio.length, min(end, size))
    return Extent(truncated=size + 1 < end < _UNKNOWN_LENGTHS[0].start)  # AVI has no data chunk


def _judge(file: IO[bytes], size: int, start: int, length: int, end: int) -> Extent:
    """`end` is that of the last chunk."""
    unknown = is_unknown_length(length)
    if start + length > size:
        return Extent(start, truncated=not unknown, uncounted=unknown, end=end)
    left, rest = size - end, bytes_at(file, end, _MOST_PADDING)
    padded = left < _MOST_PADDING and not any(rest)
    uncounted = left > _LEAST_AUDIO and not rest.startswith(TAGS) and not padded
    return Extent(start, uncounted=uncounted, counted=0 if unknown else length, end=end)


def _ogg_is_closed(file: IO[bytes], size: int) -> bool:
    """Whether the last page is complete, and marked as the last."""
    tail = bytes_at(file, max(size - _LONGEST_OGG_PAGE, 0), _LONGEST_OGG_PAGE)
    page = tail[tail.rfind(b"OggS\0") :]
    if len(page) < 27:
        return False
    body = 27 + page[26]
    return bool(page[5] & 4) and body + sum(page[27:body]) <= len(page)
