"""Late echo, as the part of each frame that earlier frames predict (WPE; Nakatani et al. 2010)."""

import numpy as np

from ..dsp.stft import Stft
from ..dsp.threads import share
from .kernels.packed import Packed, Plain
from .kernels.prediction import Scratch, predict_echo

WINDOW_MS, HOP_MS = 64, 16  # about as long as the early sound, which stays
DELAY = WINDOW_MS // HOP_MS  # frames; nearer ones share samples, and would predict the voice too
ITERATIONS = 5  # three more add about 0.2 dB
FLOOR = 3e-3  # the least variance, over its bin's mean power, or near-silent frames rule the fit
_MOST_TAPS = 30  # half a second, by when a room's echo is faint
_MOST_UNKNOWNS = 96  # taps × mics: time grows with its square, and more microphones need fewer taps
_FRAMES_AN_UNKNOWN = 4  # with fewer, the filters start to fit the sources themselves
_SILENT = 1e-10  # of the mean power: digital silence, but for rounding


def late_echo(signal: np.ndarray, rate: int) -> np.ndarray:
    """The late echo in `signal` (mic, sample), whose level is near 1."""
    stft = Stft.from_ms(rate, WINDOW_MS, HOP_MS)
    spectrogram = stft.analyse(signal)
    # Where sound is cut off, its echo is too, and such frames would teach that there is none.
    power = np.mean(np.abs(spectrogram) ** 2, axis=(0, 2))
    counted = power > _SILENT * power.mean()
    taps = tap_count(len(signal), int(counted.sum()))
    if not taps:
        return np.zeros_like(signal)
    echo = predicted(spectrogram.transpose(2, 0, 1), counted, taps).transpose(1, 2, 0)
    echo[:, ~counted] = 0
    return stft.synthesise(echo, signal.shape[1])


def tap_count(mics: int, frames: int) -> int:
    return min(_MOST_TAPS, min(_MOST_UNKNOWNS, frames // _FRAMES_AN_UNKNOWN) // mics)


def predicted(spectrogram: np.ndarray, counted: np.ndarray, taps: int) -> np.ndarray:
    """The echo in `spectrogram` (bin, mic, frame), by filters learnt on the `counted` frames."""
    bins, mics, frames = spectrogram.shape
    mixture, flags = Packed.of(spectrogram, np.complex64), Plain(counted)
    echoes = Packed(mixture.floats.shape[:3], np.complex64)

    def task(first: int, last: int) -> None:
        work = Scratch.sized(mics, frames, taps, DELAY)
        predict_echo(first, last, DELAY, ITERATIONS, FLOOR, mixture, flags, echoes, work)

    share(task, len(mixture.floats))
    return echoes.get(bins)
