"""Unpacks compressed audio, the sound of video, and W64, with PyAV. Import it only when needed."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

import av

from ..dsp.recording import stretches
from .channel_order import encoded_order
from .containers import opened
from .failures import Damaged, Unreadable, Unusable, ffmpeg_reading
from .streams import Microphone, microphone_columns, sorted_out
from .structure import structure_of
from .timeline import LEAD_IN_SECONDS, LONGEST_GAP_SECONDS
from .unpacking import CHANGES, Unpacked

# For the others, FFmpeg only estimates one.
_STATE_THEIR_LENGTH = {"ape", "asf", "avi", "flac", "mov", "mxf", "tta", "wv"}
# What calls are recorded in. Their time starts at zero, and their framing shows any damage.
_MAY_PAUSE = {"flv", "matroska", "mov", "ogg"}
_PIPED_AVI_FRAMES = 2**30
_LOSSLESS = ("pcm_", "flac", "alac", "wavpack", "tta", "ape", "truehd", "mlp", "wmalossless")
_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_SLACK_SECONDS = 0.1  # for timestamps that jitter, and lengths that count the codec's padding
_BLOCK = 2**16  # frames
_LONGEST_TITLE = 200
_SUBTYPES = {
    "pcm_u8": "PCM_U8",
    "pcm_s16le": "PCM_16",
    "pcm_s24le": "PCM_24",
    "pcm_s32le": "PCM_32",
    "pcm_f32le": "FLOAT",
    "pcm_f64le": "DOUBLE",
}


class _Stream(NamedTuple):
    number: int  # among the audio streams, from 1
    codec: str
    channels: int
    rate: int
    decoded_as: str
    order: list[int] | None
    title: str

    @property
    def lossy(self) -> bool:
        return not self.codec.startswith(_LOSSLESS)

    @property
    def subtype(self) -> str:
        return _SUBTYPES.get(self.codec, "PCM_16" if self.decoded_as == "s16" else "")


class Decoder:
    """The sound of `file`: one audio stream, or several that each hold a microphone.

    Opening reads only the start, unless it takes the sound to tell which streams are microphones.
    """

    def __init__(self, file: IO[bytes], name: str, cleanup: ExitStack) -> None:
        self._file, self._name = file, name
        self.warnings: list[str] = []
        self.track_names: dict[int, str] = {}
        self._mics: list[Microphone] = []
        self._scratches = cleanup.enter_context(ExitStack())
        with opened(file) as container:
            self.container = container.format.name.split(",")[0]
            self._count = len(container.streams.audio)
            streams = self._usable(container)
        if len(streams) > 1 and all(stream.channels <= 2 for stream in streams):
            self._find_microphones(streams)
        else:
            self._choose(streams, len(streams))

    def unpack(self, scratch: IO[bytes]) -> bool:
        """Writes the samples as raw floats. Returns whether the file ends too soon."""
        if self._mics:
            used = [mic.stream for mic in self._mics]
            for span in stretches(0, self._kept.frames, _BLOCK):
                scratch.write(self._kept.read(*span).T.astype(used[0].dtype).tobytes())
            self._scratches.close()
        else:
            used = self._decode([scratch])
        for stream in used:
            if stream.failure:
                raise stream.failure
        if not used[0].frames:
            raise Damaged
        self.warnings += dict.fromkeys(text for stream in used for text in stream.warnings)
        return any(stream.truncated for stream in used)

    def _usable(self, container: Any) -> list[_Stream]:
        if not container.streams.audio:
            raise Unusable("it has no audio stream; check that the sound was recorded")
        found = []
        for number, stream in enumerate(container.streams.audio, start=1):
            codec = stream.codec_context
            if not (codec and codec.channels and codec.sample_rate and codec.format):
                continue
            name, setup, rate = (
                codec.codec.canonical_name,
                codec.extradata or b"",
                codec.sample_rate,
            )
            if name == "opus":  # always decoded at 48 kHz, whatever was recorded
                recorded = int.from_bytes(setup[12:16], "little")
                rate = next((each for each in _OPUS_RATES if 0 < recorded <= each), rate)
            tags = "\n".join(map("=".join, [*container.metadata.items(), *stream.metadata.items()]))
            order = encoded_order(self.container, name, codec.channels, tags, setup)
            title = "".join(filter(str.isprintable, stream.metadata.get("title", ""))).strip()
            packed = codec.format.packed.name
            found.append(
                _Stream(number, name, codec.channels, rate, packed, order, title[:_LONGEST_TITLE])
            )
        if not found:
            raise Unreadable
        return found

    def _use(self, streams: list[_Stream]) -> None:
        self._streams, self.rate = streams, max(stream.rate for stream in streams)
        coarsest = max(streams, key=lambda stream: stream.lossy)
        self.codec, self.lossy = coarsest.codec, coarsest.lossy
        self.channels, self.order = streams[0].channels, streams[0].order
        # In libsndfile's words: how the samples are stored, and how `unpack` writes them.
        self.subtype = coarsest.subtype
        wide = any(stream.decoded_as in ("s32", "dbl") for stream in streams)
        self.unpacked = "DOUBLE" if wide else "FLOAT"

    def _choose(self, streams: list[_Stream], usable: int) -> None:
        """The first stream with the most channels."""
        chosen = max(streams, key=lambda stream: stream.channels)
        self._use([chosen])
        if usable > 1:
            self.warnings.append(
                f"of its {self._count} audio streams, number {chosen.number} was used, the first "
                "with the most different channels; for another, extract it with "
                f"{ffmpeg_reading(self._name)} -map 0:a:N -c:a pcm_f32le stream.wav, "
                "counting N from 0"
            )

    def _find_microphones(self, streams: list[_Stream]) -> None:
        self._use(streams)
        scratches = [self._scratches.enter_context(tempfile.TemporaryFile()) for _ in streams]  # noqa: SIM115
        mics, origins = {}, {}
        for stream, sound in zip(streams, self._decode(scratches), strict=True):
            columns = microphone_columns(sound, stream.rate, stream.lossy)
            if not columns:
                self._scratches.close()
                self._choose([stream], len(streams))
                return
            for column in columns:
                side = (" left", " right")[column] if columns[1:] else ""
                name = f"{stream.number}{side}"
                mics[name] = Microphone(sound, column)
                origins[name] = stream, (stream.title or f"stream {stream.number}") + side
        for mic in mics.values():
            if mic.stream.failure:
                raise mic.stream.failure
        self._kept, spare = sorted_out(mics, min(stream.rate for stream in streams), self.lossy)
        kept = [name for name in mics if name not in spare]
        self._mics = [mics[name] for name in kept]
        self.channels, self.order = len(kept), list(range(len(kept)))
        self.track_names = {n: origins[name][1] for n, name in enumerate(kept)}
        coarsest = max((origins[name][0] for name in kept), key=lambda stream: stream.lossy)
        self.codec, self.lossy = coarsest.codec, coarsest.lossy
        if spare:
            causes = ", and ".join(f"stream {name} {cause}" for name, cause in spare.items())
            self.warnings.append(
                f"audio {causes}, so channels 1 to {len(kept)} are streams {', '.join(kept)}"
            )

    def _decode(self, scratches: Sequence[IO[bytes]]) -> list[Unpacked]:
        """The streams in use, all of one length, through every file that was joined into this."""
        dtype = "float64" if self.unpacked == "DOUBLE" else "float32"
        sounds = [
            Unpacked(scratch, self.rate, stream.channels, dtype)
            for scratch, stream in zip(scratches, self._streams, strict=True)
        ]
        structure = structure_of(self._file, self.container)
        cut = structure.cut
        for piece in structure.pieces:
            try:
                with opened(self._file, piece) as container:
                    self._decode_piece(container, sounds, structure.broken, first=not piece[0])
            except Unreadable:
                if not piece[0]:
                    raise
                cut = True
            frames = max(sound.frames for sound in sounds)
            for sound in sounds:
                sound.pad_to(frames)
        for sound in sounds:
            sound.truncated |= cut
        return sounds

    def _decode_piece(
        self, container: Any, sounds: list[Unpacked], broken: bool, first: bool
    ) -> None:
        if not first:
            layouts = {(s.number, s.channels, s.rate) for s in self._usable(container)}
            if not layouts >= {(s.number, s.channels, s.rate) for s in self._streams}:
                raise Unusable(CHANGES)
        streams = [container.streams.audio[stream.number - 1] for stream in self._streams]
        by_index = {stream.index: sound for stream, sound in zip(streams, sounds, strict=True)}
        origin, reach = self._origin(container, first), 0.0
        for stream, sound in zip(streams, sounds, strict=True):
            sound.begin(stream, origin)
        for packet in container.demux():
            if packet.pts is not None:
                end = packet.pts + (packet.duration or 0)
                reach = max(reach, float(end * packet.time_base))
            if packet.stream.index in by_index:
                by_index[packet.stream.index].take(packet)
        for stream, sound in zip(streams, sounds, strict=True):
            sound.end(harmed=broken or self.container not in _MAY_PAUSE)
            timeline = sound.timeline
            missing = self._missing_seconds(container, stream, timeline.seconds, reach)
            if missing is None:
                # Ogg marks its last page, so a break in its framing need not stand in for that.
                ends_at_break = broken and not timeline.gaps and self.container != "ogg"
                sound.truncated |= sound.broken or ends_at_break
            else:
                slack = max(_SLACK_SECONDS, 2 * timeline.longest_packet)
                sound.truncated |= missing > slack or (sound.broken and missing > 0)
                # A fragmented file's length is only that of the fragments that were found.
                sound.truncated |= broken and self.container == "mov"

    def _origin(self, container: Any, first: bool) -> float | None:
        """The time of the first sample to write; None for that of the first sample decoded."""
        streams = [*container.streams.audio, *container.streams.video]
        starts = [float(s.start_time * s.time_base) for s in streams if s.start_time is not None]
        latest = LONGEST_GAP_SECONDS if first else LEAD_IN_SECONDS
        if self.container in _MAY_PAUSE and -LEAD_IN_SECONDS <= min(starts, default=0) <= latest:
            return 0.0  # a guest who joined late keeps step with the others' files
        return min(starts) if len(starts) > 1 else None

    def _missing_seconds(
        self, container: Any, stream: Any, decoded: float, reach: float
    ) -> float | None:
        """None if the file does not state its length. `reach` is the latest time of any stream."""
        # An MP3 file has a length, and with it a start, only in its encoder's optional header.
        stated = self.container in _STATE_THEIR_LENGTH or (
            self.container == "mp3" and stream.start_time
        )
        if stated and stream.duration and stream.frames != _PIPED_AVI_FRAMES:
            return float(stream.duration * stream.time_base) - decoded
        if self.container in ("matroska", "flv") and container.duration and not stream.duration:
            return float(container.duration / av.time_base) - reach
        return None
