"""One pass over a whole recording, gathering what the checks need to know."""

from dataclasses import dataclass

import numpy as np

from ..dsp.recording import Recording, stretches
from ..errors import InputError

_FRAME_SECONDS, _FRAMES_A_READ = 0.064, 64
_LARGEST, _SMALLEST = 1e30, 1e-30  # float32 output holds this range with room to spare


@dataclass(frozen=True)
class Statistics:
    """Arrays have one entry for each selected channel. Powers are without each frame's mean."""

    frame: int  # samples in each of the short frames below
    low: np.ndarray
    high: np.ndarray
    clipped: np.ndarray  # share of the samples that pile up at the peak
    means: np.ndarray  # (channel, frame); NaN where digital silence hides the offset
    power: np.ndarray  # (channel, frame)
    treble: np.ndarray  # (channel, frame): power of the first difference, which rumble cannot sway
    frozen: np.ndarray  # (channel, frame): whether it holds one value for a good part of the frame
    cross: np.ndarray  # (bin, channel, channel): the mean of x xᴴ
    phase_cross: np.ndarray  # the same of unit phasors, summed rather than averaged

    @property
    def spectra(self) -> np.ndarray:
        return np.einsum("imm->im", self.cross).real


def measure_channels(recording: Recording, channels: list[int]) -> Statistics:
    frame, count = 2 ** round(np.log2(_FRAME_SECONDS * recording.rate)), len(channels)
    frames, window = -(-recording.frames // frame), np.hanning(frame)
    low, high, clipping = np.full(count, np.inf), np.full(count, -np.inf), _Clipping(count)
    means, power, treble = np.zeros((3, count, frames))
    frozen = np.zeros((count, frames), bool)
    cross, phase_cross = np.zeros((2, frame // 2 + 1, count, count), complex)

    for start, stop in stretches(0, recording.frames, _FRAMES_A_READ * frame):
        samples = recording.read(start, stop)[channels]
        size = np.abs(samples)
        _refuse_non_numbers(size, channels, start, recording.rate)
        low, high = np.minimum(low, samples.min(axis=1)), np.maximum(high, samples.max(axis=1))
        clipping.add(samples, size)

        padded = np.pad(samples, ((0, 0), (0, -(stop - start) % frame)), mode="reflect")
        pieces = padded.reshape(count, -1, frame)
        where = slice(None), slice(start // frame, start // frame + pieces.shape[1])
        eighths = pieces.reshape(count, -1, 8, frame // 8)
        still = np.ptp(eighths, axis=3) == 0
        frozen[where] = np.sum(still & ~still.all(axis=0), axis=2) >= 3
        silent = np.any(still & (eighths[..., 0] == 0), axis=2)
        means[where] = np.where(silent, np.nan, np.sum(pieces * window, axis=2) / window.sum())

        pieces = pieces - pieces[..., :1]  # exact for a constant, which the mean is not
        pieces -= pieces.mean(axis=2, keepdims=True)
        power[where] = np.mean(pieces**2, axis=2)
        treble[where] = np.mean(np.diff(pieces) ** 2, axis=2)
        spectra = np.ascontiguousarray(np.fft.rfft(pieces * window).transpose(2, 0, 1))
        cross += spectra @ spectra.conj().swapaxes(1, 2)
        spectra /= np.abs(spectra) + 1e-300
        phase_cross += spectra @ spectra.conj().swapaxes(1, 2)

    power[clipping.peak < _SMALLEST] = 0
    cross /= frames * np.sum(window**2)
    clipped = clipping.share(recording.frames)
    return Statistics(frame, low, high, clipped, means, power, treble, frozen, cross, phase_cross)


class _Clipping:
    """Counts flat tops, and the crowding near the peak that is left of them after resampling."""

    def __init__(self, channels: int) -> None:
        self.peak, self.flat, self.swing, self.crowded = np.zeros((4, channels))

    def add(self, samples: np.ndarray, size: np.ndarray) -> None:
        peak = np.maximum(self.peak, size.max(axis=1))
        level = (samples[:, 2:] == samples[:, 1:-1]) & (samples[:, 2:] == samples[:, :-2])
        flat = np.sum(level & (size[:, 2:] >= 0.999 * peak[:, None]), axis=1)
        self.peak, self.flat = peak, self.flat * (self.peak >= 0.999 * peak) + flat

        centred = np.abs(samples - samples.mean(axis=1, keepdims=True))
        swing = np.maximum(self.swing, centred.max(axis=1))
        crowded = np.sum(centred > 0.65 * swing[:, None], axis=1)
        self.swing, self.crowded = swing, self.crowded * (self.swing >= 0.8 * swing) + crowded

    def share(self, samples: int) -> np.ndarray:
        """Even steady noise spends only about 1% of its time so near its peak."""
        crowded = self.crowded * (self.crowded > 0.03 * samples)
        return np.where(self.flat > 0, self.flat, crowded) / samples


def _refuse_non_numbers(size: np.ndarray, channels: list[int], start: int, rate: int) -> None:
    if size.max() <= _LARGEST:
        return
    frame, row = np.argwhere(~(size.T <= _LARGEST))[0]
    value = size[row, frame]
    what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:.0e}"
    raise InputError(
        f"channel {channels[row] + 1} holds {what} at {(start + frame) / rate:.3f} s "
        f"(frame {start + frame + 1}); repair or cut that spot, or export the recording again"
    )
