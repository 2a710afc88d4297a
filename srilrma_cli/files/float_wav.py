"""The header of a float WAV file.

libsndfile's own holds the time of writing, and a short `fmt` chunk that sox warns about.
"""

import struct

_LARGEST_RIFF = 2**32 - 2**16
_IEEE_FLOAT, _SEE_DS64 = 3, 0xFFFFFFFF


def needs_rf64(data_bytes: int) -> bool:
    return data_bytes > _LARGEST_RIFF


def float_wav_header(rate: int, channels: int, frames: int) -> bytes:
    """Little-endian 32-bit samples follow it."""
    frame_bytes = 4 * channels
    size = frames * frame_bytes
    long = needs_rf64(size)
    layout = _IEEE_FLOAT, channels, rate, rate * frame_bytes, frame_bytes, 32, 0
    chunks = struct.pack("<4sIHHIIHHH", b"fmt ", 18, *layout)
    chunks += struct.pack("<4sII", b"fact", 4, _SEE_DS64 if long else frames)
    chunks += struct.pack("<4sI", b"data", _SEE_DS64 if long else size)
    if not long:
        return struct.pack("<4sI4s", b"RIFF", 4 + len(chunks) + size, b"WAVE") + chunks
    ds64 = struct.pack("<4sIQQQI", b"ds64", 28, 40 + len(chunks) + size, size, frames, 0)
    return struct.pack("<4sI4s", b"RF64", _SEE_DS64, b"WAVE") + ds64 + chunks
