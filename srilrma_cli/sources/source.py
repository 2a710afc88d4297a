"""What is known of one source."""

from dataclasses import dataclass

import numpy as np

from ..dsp.spans import Span
from ..dsp.steering import plane_waves
from ..dsp.stft import Stft


@dataclass(frozen=True)
class Source:
    """Arrays have an entry for each microphone in use, as repaired."""

    delays: np.ndarray  # working samples behind the first microphone
    levels: np.ndarray  # amplitudes, to any one scale
    active: tuple[Span, ...]  # when it sounds, in samples of the recording
    reference: int = 0  # the microphone whose sound its output has
    echo_of: int | None = None  # the louder source that this one only echoes
    faint: bool = False

    @property
    def solid(self) -> bool:
        return self.echo_of is None and not self.faint


def delays_of(sources: list[Source]) -> np.ndarray:
    """(mic, source)."""
    return np.stack([source.delays for source in sources], axis=1)


def transfers(signal: np.ndarray, separated: np.ndarray, stft: Stft) -> np.ndarray:
    """(bin, mic, source): what each separated signal explains at each microphone."""
    x, y = stft.analyse(signal), stft.analyse(separated)
    cross = x.transpose(2, 0, 1) @ y.conj().transpose(2, 1, 0)
    return cross / np.sqrt((np.abs(y) ** 2).sum(axis=1).T[:, None].astype(float) + 1e-30)


def relative_levels(transfer: np.ndarray) -> np.ndarray:
    """(mic, source)."""
    levels = np.linalg.norm(transfer, axis=0) + 1e-15
    return levels / levels[0]


def directness(transfer: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """How nearly each source's phases are those of a plane wave: 1 if they are, 0 for echo."""
    waves = plane_waves(delays, np.linspace(0, np.pi, len(transfer)))
    phases = np.exp(1j * np.angle(transfer * transfer[:, :1].conj()))
    return (phases * waves.conj()).real[:, 1:].mean(axis=(0, 1))
