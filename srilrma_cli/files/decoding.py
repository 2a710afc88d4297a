"""Unpacks compressed audio, the sound of video, and W64, with PyAV. Import it only when needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import av

from .channel_order import encoded_order
from .failures import Damaged, Unreadable, Unusable, ffmpeg_reading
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
# For the others, FFmpeg only estimates one.
_STATE_THEIR_LENGTH = {"ape", "asf", "avi", "flac", "mov", "mxf", "tta", "wv"}
_PIPED_AVI_FRAMES = 2**30
_LOSSLESS = ("pcm_", "flac", "alac", "wavpack", "tta", "ape", "truehd", "mlp", "wmalossless")
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_SLACK_SECONDS = 0.1  # for timestamps that jitter, and lengths that count the codec's padding
_SUBTYPES = {
    "pcm_u8": "PCM_U8",
    "pcm_s16le": "PCM_16",
    "pcm_s24le": "PCM_24",
    "pcm_s32le": "PCM_32",
    "pcm_f32le": "FLOAT",
    "pcm_f64le": "DOUBLE",
}


class Decoder:
    """One audio stream of `file`. Opening reads only its start."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._file = file
        self.warnings: list[str] = []
        with self._opened() as container:
            stream = self._choose(container, name)
            codec, setup = stream.codec_context, stream.codec_context.extradata or b""
            self._index, self.container = stream.index, container.format.name.split(",")[0]
            self.codec, self.channels = codec.codec.canonical_name, codec.channels
            self._coded_rate = self.rate = codec.sample_rate
            decoded_as = codec.format.packed.name
            tags = "\n".join(map("=".join, [*container.metadata.items(), *stream.metadata.items()]))
        if self.codec == "opus":  # always decoded at 48 kHz, whatever was recorded
            recorded = int.from_bytes(setup[12:16], "little")
            self.rate = next((rate for rate in _OPUS_RATES if 0 < recorded <= rate), self.rate)
        self.lossy = not self.codec.startswith(_LOSSLESS)
        self.order = encoded_order(self.container, self.codec, self.channels, tags, setup)
        # In libsndfile's words: how the samples are stored, and how `unpack` writes them.
        self.subtype = _SUBTYPES.get(self.codec, "PCM_16" if decoded_as == "s16" else "")
        self.unpacked = "DOUBLE" if decoded_as in ("s32", "dbl") else "FLOAT"

    def unpack(self, scratch: IO[bytes]) -> bool:
        """Writes the samples as raw floats. Returns whether the file ends too soon."""
        sample_format, width = ("dbl", 8) if self.unpacked == "DOUBLE" else ("flt", 4)
        resampler = av.AudioResampler(sample_format, rate=self.rate)

        def write(frame: Any) -> None:
            for packed in resampler.resample(frame):
                scratch.write(
                    memoryview(packed.planes[0])[: packed.samples * self.channels * width]
                )

        with self._opened() as container:
            stream = container.streams[self._index]
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            clock, reach, broken = _Clock(), 0.0, False
            for packet in container.demux():
                if packet.pts is not None:
                    reach = max(reach, float((packet.pts + packet.duration) * packet.time_base))
                if packet.stream.index != self._index:
                    continue
                if broken and packet.size:  # only the last packet can be blamed on a cut
                    raise Damaged
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    frames, broken = [], True
                # Plain samples of unknown length always end in a short packet.
                broken |= packet.is_corrupt and not self.codec.startswith("pcm_")
                for frame in frames:
                    self._check(frame)
                    clock.advance(frame)
                    write(frame)
            write(None)
            missing = self._missing_seconds(container, clock.seconds + clock.lost, reach)
        if not clock.seconds:
            raise Damaged
        if clock.lost:
            self.warnings.append(
                f"the file is damaged, or the recorder skipped: {clock.lost:.2f} s of sound is "
                f"missing, first at {clock.first_gap:.2f} s, so what follows comes early; "
                "copy it again"
            )
        if missing is None:
            return broken
        return missing > clock.slack or (broken and missing > 0)

    def _missing_seconds(self, container: Any, decoded: float, reach: float) -> float | None:
        """None if the file does not state its length. `reach` is the latest time of any stream."""
        stream = container.streams[self._index]
        # An MP3 file has a length, and with it a start, only in its encoder's optional header.
        stated = self.container in _STATE_THEIR_LENGTH or (
            self.container == "mp3" and stream.start_time
        )
        if stated and stream.duration and stream.frames != _PIPED_AVI_FRAMES:
            return float(stream.duration * stream.time_base) - decoded
        if self.container in ("matroska", "flv") and container.duration and not stream.duration:
            return float(container.duration / av.time_base) - reach
        return None

    def _check(self, frame: Any) -> None:
        if (frame.sample_rate, frame.layout.nb_channels) != (self._coded_rate, self.channels):
            raise Unusable(
                "its rate or number of channels changes part-way; it is damaged, or several "
                "recordings were joined; give each as its own file"
            )

    def _choose(self, container: Any, name: str) -> Any:
        """The first stream with the most channels."""
        streams = container.streams.audio
        if not streams:
            raise Unusable("it has no audio stream; check that the sound was recorded")
        usable = [s for s in streams if s.codec_context and s.channels and s.rate and s.format]
        if not usable:
            raise Unreadable
        chosen = max(usable, key=lambda stream: stream.channels)
        if len(usable) == 1:
            return chosen
        ffmpeg = ffmpeg_reading(name)
        if chosen.channels == 1:
            raise Unusable(
                f"it has {len(usable)} mono audio streams; if each is a microphone, join them: "
                f"{ffmpeg} -filter_complex amerge=inputs={len(usable)} -vn -c:a pcm_f32le all.wav"
            )
        self.warnings.append(
            f"of its {len(streams)} audio streams, number {streams.index(chosen) + 1} was used, "
            f"the first with the most channels; for another, extract it with {ffmpeg} -map 0:a:N "
            "-c:a pcm_f32le stream.wav, counting N from 0"
        )
        return chosen

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        # By descriptor, so that FFmpeg judges the contents and never sees a name.
        with open(self._file.fileno(), "rb", buffering=0, closefd=False) as nameless:
            source = closed_w64_start(nameless) or nameless
            nameless.seek(0)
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


class _Clock:
    """Compares the sound decoded with its timestamps, which jump where packets were lost."""

    def __init__(self) -> None:
        self.seconds = self.lost = self.first_gap = 0.0
        self.slack = _SLACK_SECONDS
        self._due: float | None = None

    def advance(self, frame: Any) -> None:
        length = frame.samples / frame.sample_rate
        self.slack = max(self.slack, 2 * length)
        if frame.pts is not None:
            if self._due is not None and (gap := frame.time - self._due) > self.slack:
                self.first_gap = self.first_gap if self.lost else self.seconds
                self.lost += gap
            self._due = frame.time
        if self._due is not None:
            self._due += length
        self.seconds += length
