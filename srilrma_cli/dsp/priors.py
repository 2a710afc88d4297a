"""What is known beforehand about the sources, each as steering vectors (bin, mic, source)."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .geometry import Array
from .steering import plane_waves, relative_delays
from .stft import Stft
from .turns import Turn


@dataclass(frozen=True)
class Delays:
    seconds: np.ndarray  # (mic, source); NaN for a channel of which nothing is known
    levels: np.ndarray | None = None  # (mic, source), as amplitudes

    def steering(self, stft: Stft, rate: float) -> np.ndarray:
        vectors = plane_waves(np.nan_to_num(self.seconds) * rate, stft.omega)
        if self.levels is not None:
            vectors = vectors * np.nan_to_num(self.levels)
        return np.where(np.isnan(self.seconds), np.nan, vectors)


@dataclass(frozen=True)
class Vectors:
    values: np.ndarray

    def steering(self, stft: Stft, rate: float) -> np.ndarray:
        if len(self.values) != stft.bins:
            raise InputError(
                f"the priors have shape {self.values.shape}, but a window of {stft.length} samples "
                f"needs (bins, mics, sources) = {(stft.bins, *self.values.shape[1:])}; "
                "make them for this window and rate, or change --window-ms"
            )
        return self.values


@dataclass(frozen=True)
class Responses:
    """Measured impulse responses (mic, sample), one a source, each with its own rate."""

    responses: list[tuple[np.ndarray, int]]

    def steering(self, stft: Stft, rate: float) -> np.ndarray:
        """The strongest direction of each response in each bin, as the window would see it."""
        columns = []
        for response, own_rate in self.responses:
            milliseconds = 1000 * stft.length / rate
            own = Stft.from_ms(own_rate, milliseconds, milliseconds / 4, stft.window)
            spectra = own.analyse(response / np.abs(response).max()).astype(np.complex128)
            covariance = np.einsum("aji,bji->iab", spectra, spectra.conj())
            vectors = np.linalg.eigh(covariance)[1][:, :, -1]
            vectors *= np.exp(-1j * np.angle(vectors[:, :1]))
            # Above the response's own band, a plane wave with its delays stands in.
            delays = relative_delays(vectors[:, :, None]) * rate / own_rate
            column = plane_waves(delays, stft.omega)[:, :, 0]
            column[: own.bins] = vectors[: stft.bins]
            columns.append(column)
        return np.stack(columns, axis=-1)


Priors = Delays | Vectors | Responses


@dataclass(frozen=True)
class PriorKnowledge:
    """The contents of --array, --steering and --turns, read once for any number of recordings."""

    array: Array | None = None
    priors: Priors | None = None
    turns: tuple[Turn, ...] = ()  # of one recording

    def digest(self) -> str:
        """Of the numbers, so a file may be moved or reformatted but not changed."""
        numbers: list[Any] = []
        for part in (self.array, self.priors):
            if isinstance(part, Responses):
                numbers += [item for pair in part.responses for item in pair]
            else:
                numbers += vars(part).values() if part else [None]
        numbers.append(self.turns)
        digest = hashlib.sha256()
        for item in numbers:
            array = isinstance(item, np.ndarray)
            digest.update(
                repr(item.shape).encode() + item.tobytes() if array else repr(item).encode()
            )
        return digest.hexdigest()
