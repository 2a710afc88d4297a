"""The Python interface."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .dsp.recording import InMemory
from .dsp.threads import using_threads
from .engine.loop import Step
from .errors import InputError
from .files.priors import load_knowledge
from .options import THREADS
from .pipeline import run
from .pipeline.findings import Findings
from .pipeline.rendering import Piece
from .prepare.selection import select_channels
from .resolving import resolve


@dataclass(frozen=True)
class Separation(Findings):
    sources: np.ndarray  # (source, frame), or (source, frame, channel) with images=True
    residual: np.ndarray  # shaped like one source; the sources and it add up to what was heard
    stages: dict[str, list[Step]]


def separate(
    samples: np.ndarray, rate: float, *, threads: int | None = None, **options: Any
) -> Separation:
    """Separate soundfile's (frames, channels) array.

    Options are the flags that shape the fit, with underscores, as in `window_ms=128`.
    Raises `SettingsError` or `InputError`.
    """
    settings = resolve(options)
    if threads is not None:
        THREADS.checked("--threads", threads)
    if not math.isfinite(rate):
        raise InputError(f"the rate is {rate}; give it in Hz")
    samples = np.asarray(samples)
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or samples.dtype.kind not in "fiu" or 0 < len(samples) < samples.shape[1]:
        raise InputError(
            f"the samples have shape {samples.shape} and type {samples.dtype}; "
            "give real numbers as (frames, channels)"
        )
    recording = InMemory(samples, round(rate))
    selection = select_channels(
        recording.channels, recording.rate, settings, load_knowledge(settings)
    )
    pieces: list[Piece] = []
    with using_threads(threads):
        found = run.separate(
            run.analyse(recording, selection, settings), pieces.append, lambda _: None
        )

    def joined(parts: list[np.ndarray]) -> np.ndarray:
        whole = np.concatenate(parts, axis=-1)
        return whole.swapaxes(-1, -2) if settings.images else whole[..., 0, :]

    return Separation(
        **vars(found),
        sources=joined([piece.sources[found.order] for piece in pieces]),
        residual=joined([piece.residual for piece in pieces]),
        stages={name: steps for piece in pieces for name, steps in piece.stages.items()},
    )
