"""Safety channels: the quieter copy that a radio microphone or recorder keeps in case it clips."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from ..dsp.recording import Recording
from .redundancy import own_moments, read_probes

_LEAST_GAIN = 1.7  # recorders keep the copy 6 to 20 dB down
# The share of the treble that a copy leaves unexplained. Lossy coding leaves up to this much,
# and a neighbouring microphone leaves more.
_MISMATCH = 0.01
_FEWEST_SAMPLES = 256  # a closer match than that is no chance over this many
_DEPARTURE = 4  # standard deviations of the usual mismatch, past which the main track has clipped


class SafetyCopy(NamedTuple):
    """Channels count from 0."""

    channel: int
    main: int
    gain: float  # brings the copy to the main track's level
    tolerance: float  # how far the two differ while nothing clips


class Unclipped:
    """A `Recording` whose main tracks are taken from their copies wherever they clip."""

    def __init__(self, original: Recording, copies: list[SafetyCopy]) -> None:
        self.rate, self.channels, self.frames = original.rate, original.channels, original.frames
        self.step, self._original, self._copies = original.step, original, copies

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = self._original.read(start, stop)
        for channel, main, gain, tolerance in self._copies:
            # Clipping and limiting only ever make a track smaller, so a gap in the copy is safe.
            restored = gain * samples[channel]
            clipped = np.abs(restored) > np.abs(samples[main]) + tolerance
            samples[main, clipped] = restored[clipped]
        return samples


def find_safety_copies(recording: Recording, channels: list[int]) -> list[SafetyCopy]:
    """Among `channels`, those that are another one turned down, apart from its peaks."""
    if len(channels) < 3:  # one microphone and its copy cannot be separated anyway
        return []
    probes = read_probes(recording, channels)
    scale = np.abs(probes).max() or 1.0
    probes /= scale
    levels = probes.std(axis=2).mean(axis=1)
    copies: dict[int, SafetyCopy] = {}
    for main, copy in permutations(np.argsort(-levels).tolist(), 2):
        fresh = main not in copies and copy not in copies
        if fresh and levels[main] > levels[copy] and (match := _match(probes[main], probes[copy])):
            found = SafetyCopy(channels[copy], channels[main], match[0], scale * match[1])
            peaks = scale * np.abs(probes[[copy, main]]).max(axis=(1, 2))
            taps = np.array([[1 / found.gain]])
            if not own_moments(recording, found.channel, [found.main], taps, peaks):
                copies[copy] = found
    return list(copies.values())


def _match(main: np.ndarray, copy: np.ndarray) -> tuple[float, float] | None:
    """The gain and tolerance, if these (probe, sample) agree wherever `main` is off its peaks."""
    low = np.abs(main) < np.abs(main).max() / 2
    # Differences are compared, because all the microphones of an array agree on the bass.
    steps = low[:, 1:] & low[:, :-1]
    ours, theirs = np.diff(main)[steps], np.diff(copy)[steps]
    if np.count_nonzero(theirs) < _FEWEST_SAMPLES:
        return None
    gain = float(ours @ theirs / (theirs @ theirs))
    if gain < _LEAST_GAIN or np.sum((ours - gain * theirs) ** 2) > _MISMATCH * (ours @ ours):
        return None
    return gain, _DEPARTURE * float(np.sqrt(np.mean((main - gain * copy)[low] ** 2)))
