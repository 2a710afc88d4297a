"""A recording's spectrogram in the form that the kernels read."""

from typing import Self

import numpy as np

from ..dsp.stft import Stft
from ..dsp.threads import share
from .kernels.factors import FRAME_STEP
from .kernels.lanes import WIDTH
from .kernels.packed import Packed, Plain
from .kernels.rows import CHUNK
from .kernels.spectra import apply_filters, pack


class Mixture:
    """The spectrogram of `signal` (mic, sample), scaled to unit mean power."""

    def __init__(self, signal: np.ndarray, stft: Stft) -> None:
        self._store(stft.analyse(signal), stft, signal.shape[1])

    @classmethod
    def of_spectrogram(cls, given: np.ndarray) -> Self:
        """From (mic, bin, frame) of any scale, taken to have an even window."""
        mixture, peak, length = cls.__new__(cls), float(np.abs(given).max()), 2 * given.shape[1] - 2
        spectrogram = np.ascontiguousarray(given.swapaxes(1, 2) / peak, np.complex64)
        mixture._store(spectrogram, Stft(length, length), length * given.shape[2])
        mixture.level *= peak
        return mixture

    def _store(self, spectrogram: np.ndarray, stft: Stft, samples: int) -> None:
        self.stft, self.samples = stft, samples
        self.mics, self.frames, self.bins = spectrogram.shape
        self.padded_frames = -(-self.frames // FRAME_STEP) * FRAME_STEP
        self.blocks = -(-self.bins // WIDTH)
        self.packed = Packed((self.blocks, self.mics, self.padded_frames), np.complex64)
        floats = spectrogram.view(np.float32)
        energy = np.einsum("mji,mji->mj", floats, floats).sum(dtype=np.float64)
        self.level = float(np.sqrt(energy / spectrogram.size)) or 1.0
        scale = 1 / self.level
        share(lambda first, last: pack(first, last, Plain(floats), scale, self.packed), self.blocks)

    def spectra(self, filters: np.ndarray) -> np.ndarray:
        """The spectrogram of the outputs of `filters` (bin, output, mic), at the signal's level.

        It has as many of the lowest bins as there are filters.
        """
        bins, outputs, _ = filters.shape
        packed_filters = Packed.of(filters * self.level, np.complex64)
        spectrogram = np.empty((outputs, self.frames, bins), np.complex64)
        floats = Plain(spectrogram.view(np.float32))

        def task(first: int, last: int) -> None:
            scratch = Packed((outputs, CHUNK), np.complex64)
            apply_filters(first, last, self.packed, packed_filters, scratch, floats)

        share(task, len(packed_filters.floats))
        return spectrogram

    def filtered(self, filters: np.ndarray) -> np.ndarray:
        """The outputs of `filters` as signals (output, sample)."""
        return self.stft.synthesise(self.spectra(filters), self.samples)
