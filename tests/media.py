"""Makes the files that recorders, phones and cameras make, as bytes."""

import io
import struct
from contextlib import ExitStack
from pathlib import Path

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
            frame = av.AudioFrame.from_ndarray(signal.ravel()[None], "dbl", stream.layout.name)
            frame.rate, frame.pts = RATE, 0
            packets = stream.encode(frame) + stream.encode()
            file.mux([packet for n, packet in enumerate(packets) if n not in (skip or ())])
    content = path.read_bytes()
    path.unlink()
    return content


def opened(folder, content, name="take"):
    """The samples (frame, channel) of a file with this content, and its reader."""
    Path(folder, name).write_bytes(content)
    with ExitStack() as cleanup:
        file = open_audio(Path(folder, name), cleanup)
        file.prepare()
        return file.read(0, file.frames).T, file
