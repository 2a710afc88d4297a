"""What is known of one source."""

from dataclasses import dataclass

import numpy as np

from ..dsp.stft import Stft

Span = tuple[int, int]  # (start, stop) in samples of the recording


@dataclass(frozen=True)
class Source:
    """Arrays have an entry for each microphone in use, as repaired."""

    delays: np.ndarray  # working samples behind the first microphone
    levels: np.ndarray  # amplitude beside that at the first microphone
    active: tuple[Span, ...]  # when it sounds
    reference: int = 0  # the microphone whose sound its output has
    echo_of: int | None = None  # the louder source that this one only echoes
    faint: bool = False

    @property
    def solid(self) -> bool:
        return self.echo_of is None and not self.faint


def delays_of(sources: list[Source]) -> np.ndarray:
    """(mic, source)."""
    return np.stack([source.delays for source in sources], axis=1)


def measure_levels(signal: np.ndarray, separated: np.ndarray, stft: Stft) -> np.ndarray:
    """(mic, source): the size of what each separated signal explains at each microphone."""
    x, y = stft.analyse(signal), stft.analyse(separated)
    cross = x.transpose(2, 0, 1) @ y.conj().transpose(2, 1, 0)
    power = (np.abs(y) ** 2).sum(axis=1).T[:, None].astype(float) + 1e-30
    explained = np.sum(np.abs(cross.astype(complex)) ** 2 / power, axis=0) + 1e-30
    return np.sqrt(explained / explained[0])


def joined(spans: list[Span]) -> tuple[Span, ...]:
    """In order, with those that touch or overlap made one."""
    merged: list[Span] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return tuple(merged)
