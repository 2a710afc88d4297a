"""What is known of one source."""

from dataclasses import dataclass

import numpy as np

from ..dsp.spans import Span, total, without
from ..dsp.steering import plane_waves
from ..dsp.stft import Stft

PAUSE_SECONDS = 0.7  # a turn goes on across a shorter one
_SAME_LEVELS_DB = 3  # echo alone moves a source's levels by less
_OPPOSED = -0.3  # mean cosine of the phases; no delay between microphones gives less than −0.22


@dataclass(frozen=True)
class Source:
    """Arrays have an entry for each microphone in use, as repaired."""

    delays: np.ndarray  # working samples behind the first microphone
    levels: np.ndarray  # amplitudes, to any one scale
    active: tuple[Span, ...]  # when it sounds, in samples of active time
    reference: int = 0  # the microphone whose sound its output has
    echo_of: int | None = None  # the louder source that this one only echoes
    faint: bool = False
    inverted: tuple[int, ...] = ()  # the figure-of-eight microphones that hear it from behind
    label: str | None = None  # its name in the user's turns

    @property
    def duration(self) -> int:
        return total(self.active)

    @property
    def solid(self) -> bool:
        return self.echo_of is None and not self.faint


def delays_of(sources: list[Source]) -> np.ndarray:
    """(mic, source)."""
    return np.stack([source.delays for source in sources], axis=1)


def times_alone(sources: list[Source]) -> list[tuple[Span, ...]]:
    """For each source, when no other sounds."""
    everyone = [(span, n) for n, source in enumerate(sources) for span in source.active]
    return [
        without(source.active, (span for span, owner in everyone if owner != n))
        for n, source in enumerate(sources)
    ]


def transfers(signal: np.ndarray, separated: np.ndarray, stft: Stft) -> np.ndarray:
    """(bin, mic, source): what each separated signal explains at each microphone."""
    x, y = stft.analyse(signal), stft.analyse(separated)
    cross = x.transpose(2, 0, 1) @ y.conj().transpose(2, 1, 0)
    return cross / np.sqrt((np.abs(y) ** 2).sum(axis=1).T[:, None].astype(float) + 1e-30)


def relative_levels(transfer: np.ndarray) -> np.ndarray:
    """(mic, source)."""
    levels = np.linalg.norm(transfer, axis=0) + 1e-15
    return levels / levels[0]


def same_levels(levels: np.ndarray) -> np.ndarray:
    """(source, source), from (mic, source). A coincident pair tells places apart only by level."""
    decibels = 20 * np.log10(levels + 1e-15)
    return np.ptp(decibels[:, :, None] - decibels[:, None], axis=0) < _SAME_LEVELS_DB


def inverted_mics(transfer: np.ndarray) -> list[tuple[int, ...]]:
    """For each source, the microphones at the first one's place that hear it in opposite phase."""
    agreement = np.cos(np.angle(transfer * transfer[:, :1].conj())).mean(axis=0)
    return [tuple(np.flatnonzero(own < _OPPOSED).tolist()) for own in agreement.T]


def directness(transfer: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """How nearly each source's phases are those of a plane wave: 1 if they are, 0 for echo."""
    waves = plane_waves(delays, np.linspace(0, np.pi, len(transfer)))
    phases = np.exp(1j * np.angle(transfer * transfer[:, :1].conj()))
    return (phases * waves.conj()).real[:, 1:].mean(axis=(0, 1))
