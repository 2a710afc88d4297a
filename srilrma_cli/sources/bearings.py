"""Where the loudest sound comes from, moment by moment over a whole recording.

Only the direct path is wanted: it barely changes when a head sways, while the echo changes
entirely.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from ..dsp.recording import stretches
from ..dsp.steering import correlation_peaks
from ..dsp.stft import Stft
from ..dsp.threads import in_turn
from ..prepare.repaired import RepairedRecording
from .onsets import HOP_MS, WINDOW_MS, onset_weights

_FRAMES_A_MOMENT = 16  # each moment's bearing is taken over it and its two neighbours
_MOMENTS_A_READ = 160  # twenty seconds, which hold some pause to measure the noise in
_SUSTAINED = 0.05
_ALL_PAIRS = 6  # microphones; with more, two pairs for each are enough
_APERTURES = np.geomspace(0.2, 100, 120)  # samples


@dataclass(frozen=True)
class Bearings:
    """Arrays have a row for each moment. The first pairs are (0, 1), (0, 2), ..."""

    step: float  # samples of active time from one moment to the next
    delays: np.ndarray  # (moment, pair), in working samples
    levels_db: np.ndarray  # (moment, mic), about their mean
    clarity: np.ndarray  # height of the correlation's peak, over what chance gives
    loudness: np.ndarray  # mean logarithm of the spectrum
    apertures: np.ndarray  # (pair,): the longest delay that each can have

    @property
    def times(self) -> np.ndarray:
        """The centre of each moment, in active time."""
        return (np.arange(len(self.clarity)) + 0.5) * self.step


def take_bearings(recording: RepairedRecording) -> Bearings:
    plan, mics = recording.plan, len(recording.plan.rows)
    stft, pairs = Stft.from_ms(plan.working_rate, WINDOW_MS, HOP_MS), _pairs(mics)
    step = _FRAMES_A_MOMENT * stft.hop * recording.original.rate / plan.working_rate

    def measured(signal: np.ndarray, moments: int) -> tuple[np.ndarray, ...]:
        spectra = stft.analyse(signal)[:, 2 : 2 + moments * _FRAMES_A_MOMENT]
        *part, coherence = _measure(spectra, pairs)
        return *part, coherence * moments

    jobs = (
        partial(measured, recording.working([(round(a * step), round(b * step))]), b - a)
        for a, b in stretches(0, int(plan.time_map.length / step), _MOMENTS_A_READ)
    )
    parts, diffuse = [], np.zeros((len(pairs), stft.bins))
    for *part, coherence in in_turn(jobs):
        parts.append(part)
        diffuse += coherence
    delays, levels, clarity, loudness = map(np.concatenate, zip(*parts, strict=True))
    return Bearings(step, delays, levels, clarity, loudness, _apertures(diffuse, stft.omega))


def _pairs(mics: int) -> list[tuple[int, int]]:
    if mics <= _ALL_PAIRS:
        return list(combinations(range(mics), 2))
    across = [(m, (m + mics // 2 - 1) % (mics - 1) + 1) for m in range(1, mics)]
    return [(0, m) for m in range(1, mics)] + across


def _measure(spectra: np.ndarray, pairs: list[tuple[int, int]]) -> tuple[np.ndarray, ...]:
    """The moments' rows of `Bearings`, and the coherence of dying sound."""
    each = spectra.real**2 + spectra.imag**2 + np.float32(1e-20)
    power, bins = each.mean(axis=0), spectra.shape[2]
    weights, dying = onset_weights(power, _SUSTAINED)

    def by_moment(values: np.ndarray) -> np.ndarray:
        sums = np.pad(values.reshape(-1, _FRAMES_A_MOMENT, bins).sum(axis=1), ((1, 1), (0, 0)))
        return sums[:-2] + sums[1:-1] + sums[2:]

    phasors, cross, coherence = spectra / np.sqrt(each), [], []
    for a, b in pairs:
        product = phasors[b] * phasors[a].conj()
        cross.append(by_moment(product * weights))
        coherence.append(np.sum(product.real * dying, axis=0) / (dying.sum(axis=0) + 1))
    delays, heights = correlation_peaks(np.stack(cross, axis=1))
    clarity = heights.mean(axis=1) / np.sqrt(by_moment(weights).sum(axis=1) + 1)
    shares = np.stack([by_moment(own * weights / power).sum(axis=1) for own in each], axis=1)
    levels = 10 * np.log10(shares + 1e-9)
    levels -= levels.mean(axis=1, keepdims=True)
    loudness = np.log(power).reshape(len(levels), -1).mean(axis=1)
    return delays, levels, clarity, loudness, np.array(coherence)


def _apertures(coherence: np.ndarray, omega: np.ndarray) -> np.ndarray:
    """Echo comes from all sides, so its coherence is sinc(ω · aperture), to some scale."""
    shapes = np.sinc(_APERTURES[:, None] * omega[2:] / np.pi) / np.sqrt(omega[2:])
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    return _APERTURES[np.argmax(coherence[:, 2:] / np.sqrt(omega[2:]) @ shapes.T, axis=1)]
