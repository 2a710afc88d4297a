"""Writes the output audio, a piece at a time."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from ..options import Encoding

_SET_ADD_PEAK_CHUNK = 0x1050  # a libsndfile command that soundfile does not wrap
_LARGEST_WAV = 2**32 - 2**16
_BITS = {"pcm_16": 16, "pcm_24": 24, "pcm_32": 32}


class Tracks:
    """Float tracks in `folder`, numbered from 0, that `finish` names and encodes."""

    def __init__(
        self, folder: Path, count: int, rate: int, channels: int, frames: int, cleanup: ExitStack
    ) -> None:
        self.folder, self.rate, self.channels, self.frames = folder, rate, channels, frames
        self.paths = [folder / f"track_{number}.part" for number in range(count)]
        self.peaks = np.zeros(count)
        self._files = [cleanup.enter_context(self._create(p, Encoding())) for p in self.paths]

    def append(self, signals: list[np.ndarray]) -> None:
        """One (channel, sample) array for each track."""
        for number, (file, signal) in enumerate(zip(self._files, signals, strict=True)):
            _write(file, signal.T)
            self.peaks[number] = max(self.peaks[number], np.abs(signal).max())

    def finish(self, names: dict[int, str], encoding: Encoding) -> float:
        """Keep the tracks in `names`. Returns the one gain that they were all given."""
        for file in self._files:
            file.close()
        gain = _gain(float(self.peaks[list(names)].max()), _BITS.get(encoding.subtype))
        for number, path in enumerate(self.paths):
            if number in names and encoding == Encoding():
                path.rename(self.folder / names[number])
                continue
            if number in names:
                with self._create(self.folder / names[number], encoding) as file:
                    for block in soundfile.blocks(os.fsencode(path), 1 << 18):
                        _write(file, gain * block)
            path.unlink()
        return gain

    @contextmanager
    def _create(self, path: Path, encoding: Encoding) -> Iterator[soundfile.SoundFile]:
        container, subtype = encoding.format.upper(), encoding.subtype.upper()
        size = self.frames * self.channels * _BITS.get(encoding.subtype, 32) // 8
        if container == "WAV" and size > _LARGEST_WAV:
            container = "RF64"
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        try:
            with soundfile.SoundFile(
                descriptor, "w", self.rate, self.channels, subtype, format=container
            ) as file:
                if container == "WAV":  # the peak chunk holds the time of writing
                    soundfile._snd.sf_command(
                        file._file, _SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0
                    )
                yield file
            # Encoders flush on closing, and libsndfile does not report it if that fails.
            if container == "FLAC" and not _ends_properly(path, self.frames):
                raise _disk_full()
        except soundfile.LibsndfileError as error:
            raise _disk_full() from error


def _ends_properly(path: Path, frames: int) -> bool:
    return len(soundfile.read(os.fsencode(path), start=frames - 1)[0]) == 1


def _write(file: soundfile.SoundFile, samples: np.ndarray) -> None:
    try:
        file.write(samples)
    except AssertionError as error:  # how soundfile reports a short write
        raise _disk_full() from error


def _disk_full() -> OSError:
    return OSError(errno.ENOSPC, "the disk is full, or a quota or size limit was reached")


def _gain(peak: float, bits: int | None) -> float:
    """1, unless integers would clip or would keep fewer than eight bits."""
    if bits is None or peak == 0 or 2.0 ** (8 - bits) <= peak <= 0.999:
        return 1.0
    return 0.999 / peak
