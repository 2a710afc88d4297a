"""Opens a file, or a stretch of its bytes, with PyAV. Import it only when needed."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import av

from .chunks import bytes_at
from .failures import Damaged, Unreadable
from .headers import closed_w64_start

# Only containers that hold their own sound: playlists and the like would open other files or URLs.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,"
    "tta,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
# PyAV 19 takes tags in any encoding. Earlier versions fail on all but UTF-8 unless told otherwise.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class _Piece(io.RawIOBase):
    """Some of a file's bytes, as a file of their own."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file, self._start, self._size, self._at = file, start, stop - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = max(offset + (0, self._at, self._size)[whence], 0)
        return self._at

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._at
        if left <= 0:
            return b""
        content = bytes_at(
            self._file, self._start + self._at, left if size < 0 else min(size, left)
        )
        self._at += len(content)
        return content


@contextmanager
def opened(file: IO[bytes], piece: tuple[int, int] | None = None) -> Iterator[Any]:
    """FFmpeg judges the contents, and never sees a name."""
    source = closed_w64_start(file) or _Piece(file, *(piece or (0, file.seek(0, os.SEEK_END))))
    try:
        container = av.open(source, "r", container_options=_OPTIONS, **_ANY_TAGS)
    except (av.FFmpegError, OSError) as error:
        raise Unreadable from error
    try:
        with container:
            yield container
    # PyAV raises the plain ones when a stream appears or changes its format part-way.
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise Damaged from error
