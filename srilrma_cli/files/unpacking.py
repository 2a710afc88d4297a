"""Decodes one audio stream into raw floats. Import it only when needed, as it imports PyAV."""

import os
from collections.abc import Iterable
from typing import IO, Any

import av
import numpy as np
import soxr

from .failures import Damaged, Unusable
from .timeline import LONGEST_GAP_SECONDS, Gap, Timeline

CHANGES = (
    "its rate or number of channels changes part-way; it is damaged, or several recordings were "
    "joined; give each as its own file"
)


class Unpacked:
    """A stream's samples (frame, channel) in `scratch`, at `rate`.

    Between `begin` and `end` it takes the packets of one file; several may have been joined.
    """

    def __init__(self, scratch: IO[bytes], rate: int, channels: int, dtype: str) -> None:
        self._scratch, self.rate, self.channels, self.dtype = scratch, rate, channels, dtype
        self._width = channels * np.dtype(dtype).itemsize
        self.frames, self.peak = 0, 0.0
        self.failure: Exception | None = None  # it matters only if this stream is used
        self.truncated = self.late = False
        self._lost: list[Gap] = []
        self._closed: list[Gap] = []

    def begin(self, stream: Any, origin: float | None) -> None:
        codec = stream.codec_context
        codec.options = {"err_detect": "crccheck+explode"}
        self._coded_rate, self._began = codec.sample_rate, self.frames / self.rate
        self._packer = av.AudioResampler("dbl" if self.dtype == "float64" else "flt")
        self._resampler = None
        if self._coded_rate != self.rate:
            self._resampler = soxr.ResampleStream(
                self._coded_rate, self.rate, self.channels, self.dtype
            )
        # Plain samples of unknown length always end in a short packet.
        self._plain = codec.codec.canonical_name.startswith("pcm_")
        self.timeline = Timeline(self._coded_rate, float(stream.time_base), origin)
        self.broken = False

    def take(self, packet: Any) -> None:
        if self.broken and packet.size:  # only the last packet can be blamed on a cut
            self.failure = self.failure or Damaged()
        if self.failure:
            return
        try:
            frames = packet.decode()
        except av.FFmpegError:
            frames, self.broken = [], True
        self.broken |= packet.is_corrupt and not self._plain
        for frame in frames:
            if (frame.sample_rate, frame.layout.nb_channels) != (self._coded_rate, self.channels):
                self.failure = Unusable(CHANGES)
                return
            time = None if frame.pts is None else frame.time
            for packed in self._packer.resample(frame):
                plane = memoryview(packed.planes[0])
                flat = np.frombuffer(plane, self.dtype, packed.samples * self.channels)
                if len(flat):
                    self._write(self.timeline.add(flat.reshape(-1, self.channels), time))

    def end(self, harmed: bool) -> None:
        """In a file that is `harmed`, every gap is a loss, however quiet its edges."""
        self._write(self.timeline.finish())
        if self._resampler:
            nothing = np.zeros((0, self.channels), self.dtype)
            self._store(self._resampler.resample_chunk(nothing, last=True))
        self.late |= self.timeline.late
        lost = self.timeline.gaps if harmed else self.timeline.losses
        for kept, gaps in ((self._lost, lost), (self._closed, self.timeline.closed)):
            kept += [Gap(self._began + gap.at, gap.length, gap.power) for gap in gaps]

    def pad_to(self, frames: int) -> None:
        self.frames = frames
        self._scratch.truncate(frames * self._width)
        self._scratch.seek(0, os.SEEK_END)

    def read(self, start: int, stop: int) -> np.ndarray:
        self._scratch.seek(start * self._width)
        content = self._scratch.read((stop - start) * self._width)
        return np.frombuffer(content, self.dtype).reshape(-1, self.channels)

    @property
    def warnings(self) -> list[str]:
        found = []
        if self._lost:
            found.append(
                "the file is damaged, or the recorder skipped: "
                f"{sum(gap.length for gap in self._lost):.2f} s of sound is missing, first at "
                f"{self._lost[0].at:.2f} s, and silence stands in for it; copy it again"
            )
        if self._closed:
            first = self._closed[0]
            what = "jump by" if first.length > LONGEST_GAP_SECONDS else "add hours of gaps, then"
            found.append(
                f"its timestamps {what} {first.length:.0f} s at {first.at:.2f} s, too much to fill "
                "with silence, so what follows comes early; if it must keep step with other "
                "tracks, split it there"
            )
        return found

    def _write(self, blocks: Iterable[np.ndarray]) -> None:
        for block in blocks:
            self._store(self._resampler.resample_chunk(block) if self._resampler else block)

    def _store(self, block: np.ndarray) -> None:
        self.frames += len(block)
        if not block.any():  # a hole in the file takes no space
            self._scratch.seek(block.nbytes, os.SEEK_CUR)
            return
        self._scratch.write(block.tobytes())
        self.peak = max(self.peak, float(np.abs(block).max()))
