"""Writes sound as it is separated: to WAV files that are valid at any moment, or to a pipe."""

import struct
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from ..dsp.recording import stretches
from .audio import open_whole
from .broadcast import Timestamp, bext_chunk
from .tracks import BITS
from .wav import pcm_bytes, wav_header

_ROOM_FOR_RF64 = struct.pack("<4sI28x", b"JUNK", 28)  # past 4 GB, the header needs these bytes
_PIECE_FRAMES = 2**18


def encoded(signal: np.ndarray, subtype: str) -> bytes:
    """Interleaved and little-endian, from (channel, sample). Integers are clipped."""
    if not (bits := BITS.get(subtype)):
        return signal.T.astype("<f4").tobytes()
    full = 2 ** (bits - 1)
    whole = np.rint(signal.T.astype(float) * full).clip(-full, full - 1).astype("i4")
    return pcm_bytes(whole << (32 - bits), bits)


def write_all(content: bytes, file: IO[bytes] | None = None) -> None:
    """To an unbuffered file, or else past the buffer of standard output, since a thread that blocks
    would keep a buffer's lock for ever."""
    file = file or getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    while content:
        content = content[file.write(content) :]


class GrowingWav:
    """A mono file. Its header is rewritten after each piece, so a kill loses only that piece."""

    def __init__(
        self,
        path: Path,
        rate: int,
        subtype: str,
        cleanup: ExitStack,
        timestamp: Timestamp | None = None,
    ) -> None:
        self.path, self._rate, self._subtype, self._bits = path, rate, subtype, BITS.get(subtype)
        self._notes = bext_chunk(timestamp) if timestamp else b""
        self._file = cleanup.enter_context(path.open("xb", buffering=0))
        self._start, self.frames, self.energy = len(self._header(0)), 0, 0.0

    def write(self, frame: int, signal: np.ndarray) -> None:
        """At that frame. Any gap before it is silence."""
        self._file.seek(self._position(frame))
        write_all(encoded(signal[None], self._subtype), self._file)
        self.end_at(max(self.frames, frame + len(signal)))
        self.energy += float(np.square(signal, dtype=float).sum())

    def end_at(self, frames: int) -> None:
        """Cuts the file, or fills it with silence, and makes its header agree."""
        end = self._position(frames)
        self._file.truncate(end + end % 2)
        self._file.seek(0)
        write_all(self._header(frames), self._file)
        self.frames = frames

    def absorb(self, other: "GrowingWav") -> None:
        """Adds the sound of an equally long file to this one's, and removes that file."""
        self.energy = 0.0
        with ExitStack() as cleanup:
            files = [open_whole(each.path, cleanup) for each in (self, other)]
            for start, stop in stretches(0, self.frames, _PIECE_FRAMES):
                self.write(start, np.sum([file.read(start, stop)[0] for file in files], axis=0))
        other.remove()

    def remove(self) -> None:
        self._file.close()
        self.path.unlink()

    def _position(self, frame: int) -> int:
        return self._start + frame * (self._bits or 32) // 8

    def _header(self, frames: int) -> bytes:
        header = wav_header(self._rate, 1, frames, self._bits, self._notes)
        if header.startswith(b"RF64"):
            return header
        return wav_header(self._rate, 1, frames, self._bits, _ROOM_FOR_RF64 + self._notes)
