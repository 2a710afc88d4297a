"""Follows a scene model through the whole recording, with classes that adapt to each block."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span
from ..dsp.threads import in_turn
from ..prepare.repaired import RepairedRecording
from .cacgmm import fit_cacgmm
from .model import SceneModel
from .spectra import Spectra
from .tdoa import PATCH_MS

FRAME_RATE = 1000 / PATCH_MS
_BLOCK_SECONDS = 20  # The covariances adapt to each block, and so follow a head that sways.
_MUTED = 1e-3  # A frame with this share of the noise's power is digital silence.


class Frames(NamedTuple):
    """Who sounds in each frame, and how. The last axis is the frame, and the last class noise."""

    shares: np.ndarray  # (class, frame): of the bins
    powers: np.ndarray  # (class, frame): over the noise's
    breadth: np.ndarray  # the share of the bins that rise above the noise
    flatness: np.ndarray  # the logarithm of the spectrum's geometric mean over its mean

    @classmethod
    def of(cls, spectra: Spectra, shares: np.ndarray, masks: np.ndarray) -> "Frames":
        power = spectra.power
        powers = np.einsum("ikj,ij->kj", masks, power) / spectra.floor.sum()
        flatness = np.log(power).mean(axis=0) - np.log(power.mean(axis=0))
        live = powers.sum(axis=0) > _MUTED
        return cls(shares * live, powers, spectra.audible.mean(axis=0), flatness)


def follow(recording: RepairedRecording, model: SceneModel) -> Frames:
    rate, length = recording.original.rate, recording.plan.time_map.length
    step = rate / FRAME_RATE
    frames = int(np.ceil(length / step))
    blocks = list(stretches(0, frames, -(-frames // max(1, round(length / rate / _BLOCK_SECONDS)))))

    def classified(sound: np.ndarray | Spectra) -> Frames:
        spectra = sound if isinstance(sound, Spectra) else model.front.spectra(sound)
        shares, _, masks = fit_cacgmm(spectra.points, model.covariances, spectra.trust)
        return Frames.of(spectra, shares, masks)

    def read(first: int, last: int) -> np.ndarray | Spectra:
        if model.weights.shape[1] >= frames:  # The excerpt is the whole recording.
            return model.spectra.between(first, last)
        return recording.working([(round(first * step), min(round(last * step), length))])

    jobs = (partial(classified, read(*block)) for block in blocks)
    parts = [
        [each[..., : last - first] for each in found]
        for (first, last), found in zip(blocks, in_turn(jobs), strict=True)
    ]
    return Frames._make(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))


def in_samples(recording: RepairedRecording, frames: Iterable[Span]) -> tuple[Span, ...]:
    """Spans of frames as spans of active time."""
    step, length = recording.original.rate / FRAME_RATE, recording.plan.time_map.length
    edges = np.clip(np.round((np.array([*frames]) - 0.5) * step), 0, length).astype(int)
    return tuple((start, stop) for start, stop in edges.tolist())
