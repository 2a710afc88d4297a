"""A channel as the clocks are measured on it: at a low rate, and by its phases alone."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...dsp.recording import Recording
from .clock import Clock
from .retiming import retimed

_EMPTY = 1e-4  # of a frame's strongest bin: below this is only the window's leakage
_LOWEST_HZ = 80  # below are rumble and hum, which any two recorders share


@dataclass(frozen=True)
class Track:
    recording: Recording
    channel: int
    clock: Clock = field(default_factory=Clock)

    @property
    def running(self) -> tuple[float, float]:
        return self.clock.running(self.recording.frames / self.recording.rate)

    def on(self, clock: Clock) -> "Track":
        return replace(self, clock=clock)

    def read(self, rate: int, start: int, count: int) -> np.ndarray:
        return retimed(self.recording, [self.channel], self.clock, rate, start, start + count)[0]


def stft(signal: np.ndarray, frame: int, hop: int) -> np.ndarray:
    """The spectra (..., frame, bin) under a Hann window, in single precision."""
    frames = sliding_window_view(signal.astype(np.float32), frame, axis=-1)[..., ::hop, :]
    return np.fft.rfft(frames * np.hanning(frame + 1)[:-1].astype(np.float32), norm="ortho")


def phasors(signal: np.ndarray, rate: int, frame: int, hop: int) -> np.ndarray:
    """(..., frame, bin) of size 1, so that faint bleed counts as much as a loud voice."""
    signal = np.nan_to_num(signal, posinf=0, neginf=0)
    signal = signal / (np.abs(signal).max(axis=-1, keepdims=True) + 1e-300)
    spectra = stft(signal, frame, hop)
    size = np.abs(spectra)
    spectra *= 1 / (size + _EMPTY * size.max(axis=-1, keepdims=True) + 1e-20)
    spectra[..., : _LOWEST_HZ * frame // rate + 1] = 0
    return spectra


def whitened(track: Track, rate: int, start: int, count: int) -> np.ndarray:
    """The sound with every moment and frequency equally loud, and a power of about 1."""
    hop = rate // 16
    signal = track.read(rate, start - hop, (-(-count // hop) + 2) * hop)
    frames = np.fft.irfft(phasors(signal, rate, 2 * hop, hop), norm="ortho")
    frames *= np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    return 1.4 * (frames[:-1, hop:] + frames[1:, :hop]).ravel()[:count]
