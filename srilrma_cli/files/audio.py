"""Reads audio files, whole or a stretch at a time."""

import hashlib
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, suppress
from io import FileIO
from itertools import pairwise
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import soundfile

from ..dsp.recording import stretches
from ..errors import FileError
from ..raw_formats import RawLayout
from .broadcast import read_timestamp, read_track_names
from .chunks import bytes_at
from .failures import RAW_SUFFIXES, Unreadable, Unusable, changed_layout, conversion, explained
from .headers import Extent, extent_of, joined_starts
from .raw import corrected, is_headerless, size_warnings

if TYPE_CHECKING:
    from .decoding import Decoder

# In a folder these are taken unseen: if one is damaged, a failure beats a silent skip.
AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf"),
    *(".au", ".snd", ".sph", ".nist", ".ogg", ".oga", ".opus", ".mp3"),
    *(".amb", ".m4a", ".m4b", ".aac", ".mka", ".wma", ".wv", ".ape", ".tta", ".ac3", ".amr"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".3gp", ".avi", ".mts", ".m2ts", ".mxf"),
}
_STEPS = {"PCM_U8": 2.0**-7, "PCM_S8": 2.0**-7, "PCM_16": 2.0**-15, "PCM_24": 2.0**-23}
_PLAIN = {*_STEPS, "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"}
_UNKNOWN_FRAMES = 2**62
_COPIED_BYTES, _COPIED_FRAMES = 2**20, 2**16
# Never shown to libsndfile: it takes some float W64 for integers, and its MP3 decoder prints.
_FOR_PYAV = re.compile(rb"riff|OggS|ID3|\xff[\xe0-\xff]")
_BIG_ENDIAN = ("AIFF", "AU", "CAF")  # unless the file says otherwise


class AudioFile:
    """One file as a `Recording`. `name` is what the user called it.

    Opening reads only the header; `prepare` must come before `read` and `frames`. Plain samples
    and FLAC are read in place. Anything else is unpacked into a temporary file first, because
    compressed streams cannot be trusted to know their length or to seek exactly.
    """

    def __init__(self, file: FileIO, name: str, cleanup: ExitStack, raw: str | None = None) -> None:
        """`file` is unbuffered, since the decoders share its position. `raw` is --raw."""
        self.name, self._file, self._cleanup = name, file, cleanup
        self.warnings: list[str] = []
        self.lossy_codec: str | None = None
        self.frames, self.truncated = 0, False
        self._decoder: Decoder | None = None
        layout = RawLayout.named(raw) if raw else None
        with explained(name):
            self._raw = layout if layout and is_headerless(file, name) else None
            self.timestamp, self.track_names = read_timestamp(file), read_track_names(file)
            self._order = self._read_header()
        if layout and (layout.rate, layout.channels) != (self.rate, self.channels):
            self.warnings.append(
                f"its header says {self.rate} Hz and {self.channels} channel(s), and was followed; "
                "--raw is only for files that have none"
            )
        self.order_known = self._order is not None
        if self._order == list(range(self.channels)):
            self._order = None
        narrow = self._raw and self._raw.format.spare_byte
        self.step = _STEPS.get("PCM_24" if narrow else self._subtype, 0.0)

    @property
    def time_reference(self) -> int | None:
        """The BWF time of the first sample, in samples since midnight."""
        return self.timestamp.samples if self.timestamp else None

    def sha256(self) -> str:
        with explained(self.name):
            self._file.seek(0)
            return hashlib.file_digest(self._file, "sha256").hexdigest()

    def prepare(self) -> None:
        with explained(self.name):
            extent = Extent() if self._raw else extent_of(self._file)
            self.truncated = extent.truncated
            if self._raw:
                self.warnings += size_warnings(self._file.seek(0, os.SEEK_END), self._raw)
                self._open_raw(self._file, self._subtype, self._raw.format.endian)
            elif starts := joined_starts(self._file, extent):
                self._join([0, *starts, self._file.seek(0, os.SEEK_END)])
            elif extent.uncounted and self._subtype in _PLAIN and not self._compressed:
                self._read_past_header(extent)
            elif extent.uncounted and (extent.counted or self.kind.startswith("W64")):
                raise Unusable("its header is shorter than its data; export it again")
            elif self._decoder:
                scratch = self._scratch()
                self.truncated |= self._decoder.unpack(scratch)
                self._open_raw(scratch, self._decoder.unpacked, "LITTLE")
            else:
                self._open_in_place()
        self.frames = self._sound.frames
        if self.truncated:
            self.warnings.append(
                f"the file is truncated: it holds only {self._length()}, and the rest of the "
                "recording is missing; copy it again"
            )
        if self._decoder:
            self.warnings += self._decoder.warnings
            self.lossy_codec = self._decoder.codec if self._decoder.lossy else None

    def read(self, start: int, stop: int) -> np.ndarray:
        with explained(self.name):
            self._sound.seek(start)
            samples = self._sound.read(stop - start, always_2d=True).T
        if samples.shape[1] < stop - start:
            raise FileError(f"{self.name}: it is truncated, or changed while read; copy it again")
        if self._raw:
            return corrected(samples, self._raw.format)
        return samples[self._order] if self._order else samples

    def _read_header(self) -> list[int] | None:
        """Returns the order of the channels, if it is known."""
        magic = bytes_at(self._file, 0, 4)
        if not magic:
            raise Unusable("the file is empty; record or copy it again")
        if self._raw:
            self.rate, self.channels = self._raw.rate, self._raw.channels
            self.kind, self._subtype = f"RAW {self._raw.name.upper()}", self._raw.format.subtype
            return list(range(self.channels))
        if not _FOR_PYAV.match(magic):
            with suppress(soundfile.LibsndfileError), _sound_of(self._file) as sound:
                if sound.subtype in _PLAIN and sound.frames < _UNKNOWN_FRAMES:
                    self.rate, self.channels = sound.samplerate, sound.channels
                    self.kind, self._subtype = f"{sound.format} {sound.subtype}", sound.subtype
                    usual = "BIG" if sound.format in _BIG_ENDIAN else "LITTLE"
                    self._endian = usual if sound.endian == "FILE" else sound.endian
                    self._compressed = sound.format == "FLAC"
                    return list(range(self.channels))

        from .decoding import Decoder

        self._decoder = decoder = Decoder(self._file, self.name, self._cleanup)
        headerless = decoder.container in ("mp3", "aac", "ac3", "dts", "amr")
        if headerless and Path(self.name).suffix.lower() in RAW_SUFFIXES:
            raise Unreadable  # raw samples can look like the frames of these
        self.rate, self.channels = decoder.rate, decoder.channels
        self.kind, self._subtype = f"{decoder.container} {decoder.codec}".upper(), decoder.subtype
        self._endian, self._compressed = "LITTLE", not decoder.codec.endswith(("le", "u8"))
        self.track_names |= decoder.track_names
        return decoder.order

    def _length(self, share: float = 1) -> str:
        return f"{share * self._sound.frames / self.rate:.2f} s"

    def _scratch(self) -> IO[bytes]:
        return self._cleanup.enter_context(tempfile.TemporaryFile())

    def _open_in_place(self) -> None:
        self._sound = sound = self._cleanup.enter_context(_sound_of(self._file))
        if sound.format == "FLAC":  # only decoding its last frame shows where the samples end
            self.read(max(sound.frames - 1, 0), sound.frames)
            size = os.fstat(self._file.fileno()).st_size
            if size - self._file.tell() > max(4096, 0.03 * size):
                raise Unusable(
                    f"its header is shorter than its data: it counts only {self._length()}; "
                    f"convert it: {conversion(self.name)}"
                )

    def _open_raw(self, scratch: IO[bytes], subtype: str, endian: str) -> None:
        scratch.flush()
        raw = _sound_of(scratch, self.rate, self.channels, subtype, endian, "RAW")
        self._sound = self._cleanup.enter_context(raw)

    def _join(self, edges: list[int]) -> None:
        """Reads the bytes between each two `edges` as a file of their own."""
        scratch, self.truncated = self._scratch(), False
        for number, span in enumerate(pairwise(edges), start=1):
            with ExitStack() as cleanup:
                copy = cleanup.enter_context(tempfile.TemporaryFile())
                for start, stop in stretches(*span, _COPIED_BYTES):
                    copy.write(bytes_at(self._file, start, stop - start))
                copy.flush()
                part = AudioFile(FileIO(copy.fileno(), closefd=False), self.name, cleanup)
                if (part.rate, part.channels) != (self.rate, self.channels):
                    raise changed_layout(number, part.rate, part.channels)
                part.prepare()
                for start, stop in stretches(0, part.frames, _COPIED_FRAMES):
                    scratch.write(part.read(start, stop).T.astype("<f8").tobytes())
            self.warnings += [f"in part {number} of those joined, {text}" for text in part.warnings]
            self.step = max(self.step, part.step)
        self._open_raw(scratch, "DOUBLE", "LITTLE")

    def _read_past_header(self, extent: Extent) -> None:
        """A recorder that lost power, or a pipe, leaves a header that counts too little."""
        scratch = self._scratch()
        self._file.seek(extent.start)
        shutil.copyfileobj(self._file, scratch)
        share = extent.counted / max(scratch.tell(), 1)
        self._open_raw(scratch, self._subtype, self._endian)
        if share > 0:
            self.warnings.append(
                f"its header is stale, shorter than its data: it says {self._length(share)}, "
                f"and all {self._length()} were read"
            )


def _sound_of(file: IO[bytes], *layout: Any) -> soundfile.SoundFile:
    """By descriptor, so that no suffix (.raw) or odd file name sways soundfile."""
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return soundfile.SoundFile(os.dup(file.fileno()), "r", *layout)  # closed even on failure


def open_audio(path: Path, cleanup: ExitStack, raw: str | None = None) -> AudioFile:
    with explained(str(path)):
        file = cleanup.enter_context(path.open("rb", buffering=0))
    return AudioFile(file, str(path), cleanup, raw)


def is_audio(path: Path) -> bool:
    with suppress(FileError), ExitStack() as cleanup:
        return path.is_file() and bool(open_audio(path, cleanup))
    return False


def open_whole(path: Path, cleanup: ExitStack, raw: str | None = None) -> AudioFile:
    """A file that is ready to read, and is refused if it is truncated."""
    file = open_audio(path, cleanup, raw)
    file.prepare()
    if file.truncated:
        raise FileError(f"{path}: the file is truncated; copy or make it again")
    return file
