"""Makes the files that recorders, phones and cameras make, as bytes."""

import io
import struct
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soundfile as sf
from scenes import RATE

from srilrma_cli.files.audio import open_audio

LAYOUTS = {1: "mono", 2: "stereo", 4: "quad", 6: "5.1", 7: "6.1"}


def tones(channels=2, seconds=2):
    """A pitch a channel."""
    time = np.arange(int(seconds * RATE)) / RATE
    return 0.3 * np.sin(2 * np.pi * np.outer(time, 50 + 10 * np.arange(channels)))


def saved(samples, container="WAV", subtype="PCM_16", endian=None):
    file = io.BytesIO()
    sf.write(file, samples, RATE, subtype, endian, container)
    return file.getvalue()


def counting(wav, length):
    at = wav.index(b"data") + 4
    return wav[:at] + struct.pack("<I", length) + wav[at + 4 :]


def encoded(folder, container, codec, *signals, video=False, skip=None, **options):
    """By FFmpeg, with a stream for each signal. The packet numbers in `skip` are lost."""
    path = Path(folder, "encoded")
    with av.open(str(path), "w", container, options=options) as file:
        if video:
            picture = file.add_stream("mpeg4", rate=1, width=16, height=16)
        streams = [file.add_stream(codec, RATE, layout=LAYOUTS[s.shape[1]]) for s in signals]
        for stream in streams:
            stream.metadata["encoder"] = "Lavc"  # as the ffmpeg command does
        if video:
            for _ in range(3):  # outlasts the sound
                file.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")))
            file.mux(picture.encode())
        for stream, signal in zip(streams, signals, strict=True):
            frame = av.AudioFrame.from_ndarray(
                signal.ravel()[None], "dbl", LAYOUTS[signal.shape[1]]
            )
            frame.rate, frame.pts = RATE, 0
            packets = stream.encode(frame) + stream.encode()
            file.mux([packet for n, packet in enumerate(packets) if n not in (skip or ())])
    content = path.read_bytes()
    path.unlink()
    return content


class Track(NamedTuple):
    """A stream. `stamp` turns a packet's true time into the one sent, or None if it is not sent."""

    samples: np.ndarray
    rate: int = RATE
    stamp: Callable[[float], float | None] = lambda seconds: seconds


def streamed(folder, container, codec, *tracks, **options):
    """As call and screen recorders write: each stream has its own rate and timestamps."""
    path, packets = Path(folder, "streamed"), []
    with av.open(str(path), "w", container, options=options) as file:
        layouts = [LAYOUTS[track.samples.shape[1]] for track in tracks]
        streams = [
            file.add_stream(codec, track.rate, layout=layout)
            for track, layout in zip(tracks, layouts, strict=True)
        ]
        for stream, track in zip(streams, tracks, strict=True):
            stream.codec_context.bit_rate = 64000 * track.samples.shape[1]
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(track.samples.ravel()[None], "dbl", layout)
            frame.rate, frame.pts = track.rate, 0
            for packet in stream.encode(frame) + stream.encode():
                if (time := track.stamp(float(packet.pts * packet.time_base))) is not None:
                    packet.pts = packet.dts = round(time / packet.time_base)
                    packets.append((time, packet))
        file.mux([packet for _, packet in sorted(packets, key=lambda pair: pair[0])])
    return path.read_bytes()


def complaints(file):
    return " ".join(file.warnings)


def opened(folder, content, name="take", raw=None):
    """The samples (frame, channel) of a file with this content, and its reader."""
    Path(folder, name).write_bytes(content)
    with ExitStack() as cleanup:
        file = open_audio(Path(folder, name), cleanup, raw)
        file.prepare()
        return file.read(0, file.frames).T, file
