"""The Python interface."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arguments import checked_rate, checked_threads, configured, settings_of
from .dsp.recording import InMemory
from .dsp.threads import using_threads
from .engine.loop import Step
from .errors import InputError, SettingsError
from .files.priors import load_knowledge
from .files.rttm import load_turns
from .pipeline import run
from .pipeline.findings import Findings
from .pipeline.rendering import Piece
from .prepare.selection import select_channels


@dataclass(frozen=True)
class Separation(Findings):
    sources: np.ndarray  # (source, frame), or (source, frame, channel) with images=True
    # Shaped like one source, or (frame, track) at own microphones. It makes up the input.
    residual: np.ndarray
    stages: dict[str, list[Step]]


def separate(
    samples: np.ndarray, rate: float, *, threads: int | None = None, **options: Any
) -> Separation:
    """Separate soundfile's (frames, channels) array.

    Options are the flags that shape the fit, with underscores, as in `window_ms=128`.
    `config` names a preset or a TOML file, over which they win.
    Raises `SettingsError` or `InputError`.
    """
    options = configured(options | {"threads": threads})
    threads = checked_threads(options.pop("threads"))
    settings = settings_of(options)
    recording = InMemory(_checked_samples(samples), checked_rate(rate))
    knowledge = load_knowledge(settings)
    if settings.turns is not None:
        turns, *others = load_turns(settings.turns).values()
        if others:
            raise SettingsError(f"{settings.turns}: it covers several recordings; give this one's")
        knowledge = replace(knowledge, turns=turns)
    selection = select_channels(recording.channels, recording.rate, settings, knowledge)
    pieces: list[Piece] = []
    with using_threads(threads):
        found = run.separate(
            run.analyse(recording, selection, settings), pieces.append, lambda _: None
        )

    def joined(parts: list[np.ndarray]) -> np.ndarray:
        whole = np.concatenate(parts, axis=-1)
        return whole.swapaxes(-1, -2) if whole.shape[-2] > 1 else whole[..., 0, :]

    return Separation(
        **vars(found),
        sources=joined([piece.sources[found.order] for piece in pieces]),
        residual=joined([piece.residual for piece in pieces]),
        stages={name: steps for piece in pieces for name, steps in piece.stages.items()},
    )


def _checked_samples(given: Any) -> np.ndarray:
    way_out = "give real numbers as (frames, channels)"
    try:
        samples = np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged, or a tensor that will not go
        raise InputError(f"the samples do not make an array ({error}); {way_out}") from error
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or samples.dtype.kind not in "fiu" or 0 < len(samples) < samples.shape[1]:
        raise InputError(
            f"the samples have shape {samples.shape} and type {samples.dtype}; {way_out}"
        )
    if samples.itemsize > 8:  # what float64 cannot hold becomes infinity, which is refused later
        with np.errstate(over="ignore"):
            return samples.astype(np.float64)
    return samples
