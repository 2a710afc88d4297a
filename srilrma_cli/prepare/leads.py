"""By how much each channel leads the others when a sound begins at it.

Only a few half-second moments are read, however long the recording: those in which each channel
stands out most, so that one remark is enough, and a spread of ordinary ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..dsp.recording import Recording
from ..dsp.smoothing import smoothed
from ..dsp.spans import widened
from ..dsp.steering import signed_lag
from ..dsp.stft import Stft
from .statistics import WINDOW_FRAMES, Statistics

_MOMENT_FRAMES = WINDOW_FRAMES // 2
_MOMENTS_A_CHANNEL, _ORDINARY_MOMENTS = 8, 16
_BAND = slice(3, 400)  # These bins span 50 Hz to 6 kHz.
_BASS_HZ = 500  # Below this frequency, a head casts almost no shadow.
# A lead is measured at this many time-frequency points of a moment. With more points, the
# neighbours' notes outvote a band's softest player.
_POINTS = 40
_RUMBLE = 0.01  # The whole power is added to the treble's with this weight, so that a bass counts.
_SILENT = 1e-7  # This share of a channel's mean power keeps a lead over digital silence finite.
_SOFTEST = 0.1  # A moment under this share of a microphone's ordinary power is a pause.
_TIMED_MOMENTS = 3  # A delay is measured over this many moments.
_CLEAR_PEAK = 6.0  # A peak of the correlation counts if it is this many standard deviations high.


@dataclass(frozen=True)
class Leads:
    """Microphones are the rows that were asked for. Leads are in dB, and include the gains."""

    points: np.ndarray  # (mic, other, moment, point): the lead where mic's power rises most
    ordinary: np.ndarray  # (moment,): flags for those that were spread over the recording
    loud: np.ndarray  # (mic, moment): False in a pause, where a microphone may lead by its noise
    agreement: np.ndarray  # (moment, mic, mic), as in the statistics
    spectra: np.ndarray  # (mic, moment, frame, bin)
    frame_seconds: float

    @cached_property
    def greatest(self) -> np.ndarray:
        """(mic, other): the greatest lead of any moment."""
        return self._usual.max(axis=2)

    @cached_property
    def _usual(self) -> np.ndarray:
        return np.where(self.loud[:, None], np.median(self.points, axis=3), -np.inf)

    def over_all(self, mic: int, others: list[int], offsets: np.ndarray) -> np.ndarray:
        """For each moment, the lead over the nearest of `others`, each with its offset added."""
        least = (self.points[mic] + offsets[:, None, None])[others].min(axis=0)
        return np.where(self.loud[mic], np.median(least, axis=1), -np.inf)

    def share_ahead(self, mic: int, others: list[int], contrast_db: float) -> float:
        """The share of a microphone's energy at points where it has this contrast with all others.

        Unlike a lead, it does not need a whole moment in which the microphone's owner stands out.
        """
        power = smoothed(np.abs(self.spectra[[mic, *others]]) ** 2, axis=3)
        held = widened(power[1:].swapaxes(2, 3), 1, 1).swapaxes(2, 3)
        needed = 10 ** ((contrast_db - self.greatest[others, mic]) / 10)
        ahead = np.all(power[0] > held * needed[:, None, None, None], axis=0)
        return float(power[0][ahead].sum() / (power[0].sum() + 1e-30))

    def best_moments(self, mic: int, other: int) -> np.ndarray:
        return np.argsort(-self._usual[mic, other])[:_TIMED_MOMENTS]

    def in_bass(self, mic: int, other: int) -> float:
        """The lead in dB at the loudest low-frequency points of the best moments."""
        bins = round(_BASS_HZ * self.frame_seconds) - _BAND.start
        spectra = self.spectra[[mic, other]][:, self.best_moments(mic, other), :, :bins]
        near, far = np.abs(spectra).reshape(2, -1) + 1e-15
        loudest = np.argsort(near)[-_POINTS:]
        return float(20 * np.log10(np.median(near[loudest] / far[loudest])))

    def delay(self, mic: int, other: int) -> float | None:
        """Seconds after which `other` hears the sounds that `mic` leads with, by GCC-PHAT.

        It is None if the correlation has no clear peak.
        """
        near, far = self.spectra[:, self.best_moments(mic, other)][[mic, other]]
        ahead, behind = self.greatest[mic, other], -self.greatest[other, mic]
        own = np.abs(near) > np.abs(far) * 10 ** ((0.8 * ahead + 0.2 * behind) / 20)
        cross = far * near.conj()
        phases = np.sum(own * cross / (np.abs(cross) + 1e-30), axis=(0, 1))
        correlation = np.abs(np.fft.irfft(np.pad(phases, (_BAND.start, 0)), 8 * _BAND.stop))
        if correlation.max() <= _CLEAR_PEAK * np.sqrt(np.mean(correlation**2)):
            return None
        lag = signed_lag(np.array(correlation.argmax()), len(correlation))
        return float(lag / len(correlation) * self.frame_seconds)


def measure_leads(
    recording: Recording,
    channels: list[int],
    stats: Statistics,
    rows: list[int],
    usable: np.ndarray,
) -> Leads | None:
    """`rows` index both the statistics and `channels`. Only `usable` frames are read.

    The result is None if there is not one moment of sound.
    """
    length = _MOMENT_FRAMES * stats.frame
    standing_out, ordinary = _choose_moments(stats, rows, recording.frames // length, usable)
    if not (moments := sorted({*standing_out, *ordinary})):
        return None
    stft, scale = Stft(stats.frame, stats.frame // 2), np.sqrt(stats.power[rows].mean(axis=1))

    def spectrum(moment: int) -> np.ndarray:
        signal = recording.read(moment * length, (moment + 1) * length)[channels][rows]
        signal -= signal.mean(axis=1, keepdims=True)
        return stft.analyse(signal / scale[:, None])[:, 1:-1, _BAND]

    spectra = np.stack([spectrum(moment) for moment in moments], axis=1)
    power = smoothed(spectra.real**2 + spectra.imag**2, axis=3) + np.float32(_SILENT)
    # A sound may reach the other microphone a frame sooner or later.
    held = widened(power.swapaxes(2, 3), 1, 1).swapaxes(2, 3)[:, :, 2:]
    rises = (power[:, :, 2:] - power[:, :, :-2]) * np.arange(*_BAND.indices(stft.bins), dtype="f4")
    own, held, rises = (a.reshape(*a.shape[:2], -1) for a in (power[:, :, 2:], held, rises))
    chosen = np.argpartition(-rises, _POINTS, axis=2)[..., :_POINTS]
    ratios = [
        np.take_along_axis(own[mic], at, 1) / np.take_along_axis(held, at[None], 2)
        for mic, at in enumerate(chosen)
    ]
    gains = 20 * np.log10(scale[:, None] / scale)[..., None, None]
    levels, plain = (
        np.median(np.take_along_axis(own, chosen, 2), axis=2),
        np.isin(moments, ordinary),
    )
    return Leads(
        points=10 * np.log10(ratios) + gains,
        ordinary=plain,
        loud=levels >= _SOFTEST * np.median(levels[:, plain], axis=1, keepdims=True),
        agreement=stats.agreement[np.array(moments) // 2][:, rows][:, :, rows],
        spectra=spectra * (scale / scale.max()).astype(np.float32)[:, None, None, None],
        frame_seconds=stats.frame / recording.rate,
    )


def _choose_moments(
    stats: Statistics, rows: list[int], count: int, usable: np.ndarray
) -> tuple[list[int], list[int]]:
    frames = np.arange(count * _MOMENT_FRAMES).reshape(count, _MOMENT_FRAMES)
    power = (stats.treble + _RUMBLE * stats.power)[rows][:, frames].mean(axis=2)
    power *= usable[frames].all(axis=1)
    if not power.any():
        return [], []
    power /= power.mean(axis=1, keepdims=True) + 1e-300
    levels = np.log(power + _SILENT)
    standing_out = []
    for level, own in zip(levels, power, strict=True):
        loud = np.flatnonzero((own >= np.median(own[power.any(axis=0)])) & (own > 0))
        lead = (level - levels.mean(axis=0))[loud]
        standing_out += loud[np.argsort(-lead, kind="stable")[:_MOMENTS_A_CHANNEL]].tolist()
    together = power.mean(axis=0)
    loud = np.flatnonzero(together >= np.median(together[together > 0.01 * together.mean()]))
    return standing_out, loud[:: -(-len(loud) // _ORDINARY_MOMENTS)].tolist()
