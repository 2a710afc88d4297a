"""Reads sound as it arrives: raw samples or WAV from a pipe, or any audio file."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import soundfile

from ..dsp.recording import stretches
from ..errors import FileError
from ..raw_formats import RawLayout, SampleFormat, format_of
from .audio import open_audio
from .broadcast import Timestamp, read_timestamp
from .chunks import AUDIO, FILE_START, chunks_of
from .failures import changed_layout, explained
from .headers import is_trailer, is_unknown_length
from .inputs import STDIN, is_pipe, standard_input
from .raw import corrected, is_headerless, size_warnings

_READ_BYTES, _FILE_FRAMES = 2**16, 2**12
_MAGIC_BYTES, _LONGEST_HEADER = 12, 2**22
# The last bytes that have come, if the next ones could make a WAV header of them.
_PERHAPS_WAV = re.compile(rb"(RIF?|RF6?|BW6?|[RB]|(RIFF|RF64|BW64).{0,7})\Z", re.DOTALL)


@dataclass
class Arriving:
    rate: int
    channels: int
    pieces: Iterator[np.ndarray]  # (channel, sample), each as soon as it has come
    order_known: bool = True
    timestamp: Timestamp | None = None  # with --raw, known only once the first piece has come


def open_arriving(
    path: Path, raw: str | None, cleanup: ExitStack, warn: Callable[[str], object]
) -> Arriving:
    """Raw samples from a pipe are not read until the first piece is asked for."""
    if not is_pipe(path):
        file = open_audio(path, cleanup, raw)
        file.prepare()
        for warning in file.warnings:
            warn(warning)
        pieces = (file.read(*span) for span in stretches(0, file.frames, _FILE_FRAMES))
        return Arriving(file.rate, file.channels, pieces, file.order_known, file.timestamp)
    with explained(str(path)):
        pipe = standard_input() if path == STDIN else cleanup.enter_context(path.open("rb"))

    def read() -> bytes:
        with explained(str(path)):
            return pipe.read1(_READ_BYTES)  # type: ignore[attr-defined]

    def after_any_header(layout: RawLayout) -> Iterator[np.ndarray]:
        head = _at_least(_MAGIC_BYTES, incoming)
        content = chain([head], incoming)
        if is_headerless(io.BytesIO(head), ""):
            yield from _decoded(content, layout, warn)
            return
        found = _joined_wavs(path, content, warn)
        if (found.rate, found.channels) != layout[1:]:
            raise FileError(
                f"{path}: its header says {found.rate} Hz and {found.channels} channel(s), and not "
                f"--raw {layout}; drop --raw"
            )
        arriving.timestamp = found.timestamp
        yield from found.pieces

    incoming = iter(read, b"")
    if not raw:
        return _joined_wavs(path, incoming, warn)
    layout = RawLayout.named(raw)
    arriving = Arriving(layout.rate, layout.channels, after_any_header(layout))
    return arriving


def _at_least(size: int, content: Iterator[bytes]) -> bytes:
    """Or fewer bytes, if the stream ends."""
    head = b""
    while len(head) < size and (more := next(content, b"")):
        head += more
    return head


def _joined_wavs(path: Path, content: Iterator[bytes], warn: Callable[[str], object]) -> Arriving:
    """One WAV stream, or several in a row."""
    wavs = (
        _wav(path, (piece for _, piece in part if piece), warn)
        for _, part in groupby(_numbered_by_file(content), itemgetter(0))
    )
    first = next(wavs)

    def pieces() -> Iterator[np.ndarray]:
        for number, wav in enumerate(chain([first], wavs), start=1):
            if (wav.rate, wav.channels) != (first.rate, first.channels):
                with explained(str(path)):
                    raise changed_layout(number, wav.rate, wav.channels)
            yield from wav.pieces

    return Arriving(first.rate, first.channels, pieces(), timestamp=first.timestamp)


def _numbered_by_file(content: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """Headers are searched for, since a file that was piped or cut short does not give its end."""
    number, held = 0, b""
    for piece in content:
        held, start = held + piece, 0
        for found in FILE_START.finditer(held):
            if found.start() > start:
                yield number, held[start : found.start()]
            number += 1
            yield number, found[0]
            start = found.end()
        unsure = _PERHAPS_WAV.search(held, max(len(held) - _MAGIC_BYTES, start))
        if (stop := unsure.start() if unsure else len(held)) > start:
            yield number, held[start:stop]
        held = held[stop:]
    yield number, held


def _wav(path: Path, content: Iterator[bytes], warn: Callable[[str], object]) -> Arriving:
    if not (head := _at_least(_MAGIC_BYTES, content)):
        raise FileError(f"{path}: no sound came; check the program that should send it")
    if not head.startswith((b"RIFF", b"RF64", b"BW64")):
        raise FileError(
            f"{path}: it is not a WAV stream; send WAV, or raw samples with a flag such as "
            "--raw s16le:16000:4"
        )
    while not (audio := next((c for c in chunks_of(io.BytesIO(head)) if c.name in AUDIO), None)):
        if len(head) > _LONGEST_HEADER or not (more := next(content, b"")):
            raise FileError(f"{path}: its WAV header is cut off or damaged; send it again")
        head += more
    with explained(str(path)):
        about = soundfile.info(io.BytesIO(head))
    if not (name := format_of(about.subtype)):
        raise FileError(f"{path}: {about.subtype} cannot be read as it arrives; send PCM or floats")

    def samples() -> Iterator[bytes]:
        left = sys.maxsize if not audio.length or is_unknown_length(audio.length) else audio.length
        beyond = bytearray()
        for piece in chain([head[audio.start :]], content):
            yield piece[:left]
            beyond += piece[left:]
            left = max(left - len(piece), 0)
            if not is_trailer(beyond, ended=False):
                break
        if not is_trailer(beyond, ended=True):
            warn("its header counts fewer samples than come, so all that comes is used")
            yield from chain([bytes(beyond)], content)

    pieces = _decoded(samples(), RawLayout(name, about.samplerate, about.channels), warn)
    timestamp = read_timestamp(io.BytesIO(head))
    return Arriving(about.samplerate, about.channels, pieces, timestamp=timestamp)


def _decoded(
    pieces: Iterator[bytes], layout: RawLayout, warn: Callable[[str], object]
) -> Iterator[np.ndarray]:
    frame, held, size = layout.format.width * layout.channels, b"", 0
    for piece in pieces:
        held, size = held + piece, size + len(piece)
        if whole := len(held) // frame * frame:
            yield _samples(held[:whole], layout.format, layout.channels)
            held = held[whole:]
    for warning in size_warnings(size, layout):
        warn(warning)


def _samples(content: bytes, stored: SampleFormat, channels: int) -> np.ndarray:
    layout = 1, channels, stored.subtype, stored.endian, "RAW"  # the rate changes no sample
    with soundfile.SoundFile(io.BytesIO(content), "r", *layout) as sound:
        return corrected(sound.read(always_2d=True).T, stored)
