"""One pass over a whole recording, gathering what the checks need to know."""

from dataclasses import dataclass

import numpy as np

from ..dsp.recording import Recording, stretches
from ..errors import InputError
from .clipping import ClippingMeter

_FRAME_SECONDS, _FRAMES_A_READ = 0.064, 64
WINDOW_FRAMES = 16  # about a second
_OCTAVES = 5  # from 250 Hz; narrower bands waver too much from frame to frame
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
    agreement: np.ndarray  # (window, channel, channel): frames · phase coherence, up to 4 kHz
    octaves_db: np.ndarray  # (octave, channel, frame)
    ticks_db: np.ndarray  # (power or treble, channel, tick); −∞ in digital silence

    @property
    def tick(self) -> int:
        return self.frame // 8

    @property
    def spectra(self) -> np.ndarray:
        return np.einsum("imm->im", self.cross).real


def measure_channels(recording: Recording, channels: list[int]) -> Statistics:
    frame, count = 2 ** round(np.log2(_FRAME_SECONDS * recording.rate)), len(channels)
    frames, window = -(-recording.frames // frame), np.hanning(frame)
    low, high, clipping = np.full(count, np.inf), np.full(count, -np.inf), ClippingMeter(count)
    means, power, treble = np.zeros((3, count, frames))
    frozen = np.zeros((count, frames), bool)
    agreement, octaves, ticks = [], [], []
    edges = [16 << octave for octave in range(_OCTAVES) if 16 << octave < frame // 2]
    cross, phase_cross = np.zeros((2, frame // 2 + 1, count, count), complex)

    for start, stop in stretches(0, recording.frames, _FRAMES_A_READ * frame):
        samples = recording.read(start, stop)[channels]
        size = np.abs(samples)
        refuse_non_numbers(size, channels, start, recording.rate)
        low, high = np.minimum(low, samples.min(axis=1)), np.maximum(high, samples.max(axis=1))

        padded = np.pad(samples, ((0, 0), (0, -(stop - start) % frame)), mode="reflect")
        pieces = padded.reshape(count, -1, frame)
        where = slice(None), slice(start // frame, start // frame + pieces.shape[1])
        eighths = pieces.reshape(count, -1, 8, frame // 8)
        still = np.ptp(eighths, axis=3) == 0
        # The flat top of a clipped wave holds still too, but at the frame's own peak.
        tops = np.abs(eighths[..., 0]) >= 0.99 * np.abs(pieces).max(axis=2, keepdims=True)
        tops &= ~still.all(axis=2, keepdims=True)
        frozen[where] = np.sum(still & ~tops & ~still.all(axis=0), axis=2) >= 3
        silent = np.any(still & (eighths[..., 0] == 0), axis=2)
        means[where] = np.where(silent, np.nan, np.sum(pieces * window, axis=2) / window.sum())

        pieces = pieces - pieces[..., :1]  # exact for a constant, which the mean is not
        pieces -= pieces.mean(axis=2, keepdims=True)
        clipping.add(samples, size, pieces)
        power[where] = np.mean(pieces**2, axis=2)
        treble[where] = np.mean(np.diff(pieces) ** 2, axis=2)
        spectra = np.ascontiguousarray(np.fft.rfft(pieces * window).transpose(2, 0, 1))
        cross += spectra @ spectra.conj().swapaxes(1, 2)
        size = np.abs(spectra)
        octaves.append(_decibels(np.add.reduceat(size**2, edges, axis=0)))
        ticks.append(_tick_levels(pieces.reshape(count, -1, frame // 8)))
        spectra /= size + 1e-300
        for first in range(0, pieces.shape[1], WINDOW_FRAMES):
            phasors = spectra[..., first : first + WINDOW_FRAMES]
            sums = phasors @ phasors.conj().swapaxes(1, 2)
            phase_cross += sums
            agreement.append(np.mean(np.abs(sums[4:256]) ** 2, axis=0) / phasors.shape[2])

    power[clipping.peak < _SMALLEST] = 0
    cross /= frames * np.sum(window**2)
    clipped = clipping.shares(recording.frames)
    return Statistics(
        frame=frame,
        low=low,
        high=high,
        clipped=clipped,
        means=means,
        power=power,
        treble=treble,
        frozen=frozen,
        cross=cross,
        phase_cross=phase_cross,
        agreement=np.array(agreement),
        octaves_db=np.concatenate(octaves, axis=2),
        ticks_db=np.concatenate(ticks, axis=2),
    )


def _tick_levels(ticks: np.ndarray) -> np.ndarray:
    return _decibels(np.stack([np.mean(s**2, axis=2) for s in (ticks, np.diff(ticks))]))


def _decibels(power: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return (10 * np.log10(power)).astype(np.float32)


def refuse_non_numbers(size: np.ndarray, channels: list[int], start: int, rate: int) -> None:
    if size.max() <= _LARGEST:
        return
    frame, row = np.argwhere(~(size.T <= _LARGEST))[0]
    value = size[row, frame]
    what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:.0e}"
    raise InputError(
        f"channel {channels[row] + 1} holds {what} at {(start + frame) / rate:.3f} s "
        f"(frame {start + frame + 1}); repair or cut that spot, or export the recording again"
    )
