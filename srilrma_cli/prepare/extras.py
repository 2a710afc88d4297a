"""Sound that is only in a channel which otherwise repeats others, such as a voice in a mix.

Such a channel cannot be left out. It is of no use as a microphone either, since most of the time
it tells a fit nothing new. So what it repeats is subtracted, which leaves a track of its own.
"""

from typing import NamedTuple

import numpy as np

from ..dsp.recording import Recording
from ..dsp.spans import Span, total
from .redundancy import own_moments, read_probes

_EXACT = 1e-4  # A copy or mix leaves less than this share of the treble in the typical probe.
_BRIEF = 0.5  # A channel that differs for more than this share of the time is a microphone.
_TRACE = 1e-5  # Rounded weights leave this much of the parts, which would pass for bleed.
_EXCERPT_SECONDS = 5
_UNRELATED = 0.25  # Two voices correlate by less than this.


class Extra(NamedTuple):
    channel: int
    recipe: np.ndarray  # the weight of each channel in what it repeats

    def repeated(self, samples: np.ndarray) -> np.ndarray:
        """Unused channels may hold NaN, so only the parts are read."""
        return self.recipe[self.recipe != 0] @ samples[self.recipe != 0]


class Subtracted:
    """A `Recording` in which the channel of each extra holds only its own sound."""

    def __init__(self, original: Recording, extras: list[Extra]) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step, self._original, self._extras = original.step, original, extras

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._original.read(start, stop)
        for extra in self._extras:
            left = samples[extra.channel] - extra.repeated(samples)
            samples[extra.channel] = left * (np.abs(left) > _TRACE * np.abs(samples[extra.channel]))
        return samples


class Folded:
    """A `Recording` for when subtracted extras can have no file of their own, as in an array.

    The `microphones` hear their sound instead, and their channels are plain copies or mixes.
    """

    def __init__(self, subtracted: Recording, extras: list[Extra], microphones: list[int]) -> None:
        self.rate, self.channels, self.step = subtracted.rate, subtracted.channels, subtracted.step
        self.frames, self._subtracted = subtracted.frames, subtracted
        self._extras, self._microphones = extras, microphones

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._subtracted.read(start, stop)
        samples[self._microphones] += sum(samples[extra.channel] for extra in self._extras)
        for extra in self._extras[::-1]:
            samples[extra.channel] = extra.repeated(samples)
        return samples


def find_extras(recording: Recording, channels: list[int]) -> list[Extra]:
    """Among `channels`, those that are an exact copy or mix of others for most of the time."""
    probes = read_probes(recording, channels)
    if probes.shape[2] <= 2 * len(channels):
        return []
    peaks, treble = np.abs(probes).max(axis=(1, 2)), np.diff(probes) / (np.abs(probes).max() or 1)
    extras: list[Extra] = []
    rows = list(range(len(channels)))
    for row in rows[::-1]:
        others = [other for other in rows if other != row]
        if not others or (weights := _usual_weights(treble[row], treble[others])) is None:
            continue
        parts = [other for other, weight in zip(others, weights, strict=True) if weight]
        recipe = np.zeros(recording.channels)
        recipe[np.take(channels, others)] = weights
        used = [channels[part] for part in parts]
        spans = own_moments(
            recording, channels[row], used, recipe[used, None], peaks[[row, *parts]]
        )
        extra = Extra(channels[row], recipe)
        if 0 < total(spans) < _BRIEF * recording.frames and _is_added(recording, extra, spans):
            extras.append(extra)
            rows.remove(row)
    return extras


def _usual_weights(own: np.ndarray, others: np.ndarray) -> np.ndarray | None:
    """The weights with which `others` (channel, probe, sample) add up to most loud probes."""
    power = np.sum(own**2, axis=1)
    loud = np.flatnonzero(power > np.median(power))
    if not len(loud):
        return None
    # A mix only adds its parts, so a fit that needs a negative weight is not of a mix.
    fits = np.array([np.linalg.lstsq(others[:, n].T, own[n])[0] for n in loud]).clip(min=0)
    # A probe in which a part is silent says nothing of its weight, so each fit is tried on all.
    left = np.sum((own[loud] - np.tensordot(fits, others[:, loud], 1)) ** 2, axis=2) / power[loud]
    agreeing = np.mean(left < _EXACT, axis=1)
    weights = fits[agreeing.argmax()]
    matters = weights**2 * np.sum(others**2, axis=(1, 2)) > _EXACT * power.sum()
    return weights * matters if agreeing.max() > 0.5 and matters.any() else None


def _is_added(recording: Recording, extra: Extra, spans: tuple[Span, ...]) -> bool:
    """Whether the difference is new sound, rather than sound that the parts hold or have lost."""
    start, stop = max(spans, key=lambda span: span[1] - span[0])
    samples = np.diff(recording.read(start, min(stop, start + _EXCERPT_SECONDS * recording.rate)))
    repeated = extra.repeated(samples)
    added = samples[extra.channel] - repeated
    size, shared = np.linalg.norm(added), added @ repeated
    louder = shared > -(size**2) / 2
    unrelated = abs(shared) < _UNRELATED * size * np.linalg.norm(repeated)
    return bool(louder and unrelated and np.mean(repeated == 0) < 0.5)
