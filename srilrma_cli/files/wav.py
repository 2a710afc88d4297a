"""The bytes of a WAV file.

libsndfile's own header holds the time of writing, has a short `fmt` chunk for floats that sox warns
about, and cannot be given a time reference through soundfile.
"""

import struct

import numpy as np

_LARGEST_RIFF = 2**32 - 2**16
_PCM, _IEEE_FLOAT, _SEE_DS64 = 1, 3, 0xFFFFFFFF


def wav_header(rate: int, channels: int, frames: int, bits: int | None, notes: bytes) -> bytes:
    """For integers of `bits`, or else 32-bit floats. `notes` are whole chunks."""
    frame_bytes = (bits or 32) // 8 * channels
    size = frames * frame_bytes
    long = size > _LARGEST_RIFF
    layout = channels, rate, rate * frame_bytes, frame_bytes
    if bits:
        chunks = struct.pack("<4sIHHIIHH", b"fmt ", 16, _PCM, *layout, bits)
    else:
        chunks = struct.pack("<4sIHHIIHHH", b"fmt ", 18, _IEEE_FLOAT, *layout, 32, 0)
        chunks += struct.pack("<4sII", b"fact", 4, _SEE_DS64 if long else frames)
    chunks += notes + struct.pack("<4sI", b"data", _SEE_DS64 if long else size)
    rest = len(chunks) + size + size % 2
    if not long:
        return struct.pack("<4sI4s", b"RIFF", 4 + rest, b"WAVE") + chunks
    ds64 = struct.pack("<4sIQQQI", b"ds64", 28, 40 + rest, size, frames, 0)
    return struct.pack("<4sI4s", b"RF64", _SEE_DS64, b"WAVE") + ds64 + chunks


def pcm_bytes(samples: np.ndarray, bits: int) -> bytes:
    """The top `bits` of 32-bit integers (frame, channel)."""
    return samples.astype("<i4").reshape(-1, 1).view(np.uint8)[:, 4 - bits // 8 :].tobytes()
