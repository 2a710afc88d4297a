"""What the framing of MP4, Matroska, FLV and Ogg shows, and FFmpeg passes over in silence.

That is where one file ends and another was appended, and whether the last is cut off or broken.
"""

import os
import struct
from dataclasses import dataclass, field
from typing import IO

from .chunks import bytes_at

_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_FLV = b"FLV\x01"


@dataclass
class Structure:
    size: int
    starts: list[int] = field(default_factory=lambda: [0])  # of the files that were joined
    cut: bool = False  # it ends in the middle of its sound or pictures
    broken: bool = False  # the framing is lost somewhere

    @property
    def pieces(self) -> list[tuple[int, int]]:
        return list(zip(self.starts, [*self.starts[1:], self.size], strict=True))


def structure_of(file: IO[bytes], container: str) -> Structure:
    found = Structure(file.seek(0, os.SEEK_END))
    walks = {"mov": _boxes, "matroska": _elements, "flv": _tags, "ogg": _pages}
    if container in walks:
        # Its own buffer, since a file has up to a hundred small headers for each second.
        with open(file.fileno(), "rb", closefd=False) as buffered:
            walks[container](buffered, found)
    return found


def _boxes(file: IO[bytes], found: Structure) -> None:
    at, name, fragmented = 0, b"", False
    while at < found.size:
        header = bytes_at(file, at, 16)
        if len(header) < 8:
            found.cut = fragmented and name != b"mfra"  # that index closes a fragmented file
            return
        length, kind = struct.unpack(">I4s", header[:8])
        if length == 1:
            length = int.from_bytes(header[8:].ljust(8, b"\xff"), "big")
        if not kind.replace(b" ", b"").isalnum():
            found.broken = fragmented and name != b"mfra"
            break
        name, fragmented = kind, fragmented or kind == b"moof"
        if name == b"ftyp" and at:
            found.starts.append(at)
        if length < 8:  # zero means that it runs to the end
            break
        at += length
    # A fragment's header promises the sound that follows it.
    found.cut = name == b"moof" or (name == b"mdat" and at > found.size)


def _elements(file: IO[bytes], found: Structure) -> None:
    """A live writer states no lengths for the segment and its clusters, so both are entered."""
    at, segment_end, cluster_end = 0, None, 0
    while at < found.size:
        header = bytes_at(file, at, 12)
        if header.startswith(_EBML):
            found.starts += [at] * bool(at)
            segment_end, cluster_end = None, 0
        elif segment_end is not None and at >= segment_end:
            return
        named = 9 - header[0].bit_length()  # the leading zeros of a number give its width in bytes
        width = 9 - header[named].bit_length() if named < len(header) else 1
        if named > 4 or width > 8:
            found.broken = True
            return
        if named + width > len(header):
            found.cut = True
            return
        name, unknown = header[:named], 2 ** (7 * width) - 1
        length = int.from_bytes(header[named : named + width], "big") & unknown
        at += named + width
        if name == _SEGMENT:
            segment_end = at + length if 0 < length < unknown else None
        elif name == _CLUSTER:
            cluster_end = at + length if length < unknown else 0
        else:
            at += length
            if at > found.size and named < 4:  # the index and the tags have longer names
                found.cut = not found.size >= cluster_end > 0
                found.broken = not found.cut
                return
    found.cut = cluster_end > found.size


def _tags(file: IO[bytes], found: Structure) -> None:
    at = 0
    while at < found.size:
        header = bytes_at(file, at, 9)
        if header.startswith(_FLV):
            found.starts += [at] * bool(at)
            at += int.from_bytes(header[5:], "big") + 4
        elif header[0] & 0x1F in (8, 9, 18):  # sound, pictures and notes
            at += 11 + int.from_bytes(header[1:4], "big") + 4
        else:
            found.broken = True
            return
    found.cut = at > found.size + 4  # each tag ends in its length, which nothing needs


def _pages(file: IO[bytes], found: Structure) -> None:
    """FFmpeg reads chained files itself, so this only looks for pages that are missing."""
    at, due = 0, dict[int, int]()
    while len(header := bytes_at(file, at, 27)) == 27:
        magic, flags, stream, number, count = struct.unpack("<4sxB8xII4xB", header)
        first = flags & 2
        # A broadcast is joined part-way, so its numbers jump after the codec's headers.
        if magic != b"OggS" or (not first and 3 < due.get(stream, 0) != number):
            found.broken = True
            return
        due[stream] = number + 1
        at += 27 + count + sum(file.read(count))
