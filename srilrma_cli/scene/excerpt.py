"""Chooses the part of a long recording on which its scene is modelled."""

from functools import partial

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span, joined, sampled
from ..dsp.threads import in_turn
from ..prepare.repaired import RepairedRecording
from .places import Places
from .signatures import piece_signatures
from .spectra import FrontEnd
from .tdoa import PATCH_MS, direct_paths

_WHOLE_SECONDS = 64  # A recording up to this long is its own excerpt.
_SAMPLE_SECONDS = 20  # This much shows the noise's floor.
_PLACING_SECONDS = 10  # This much of one source's sound shows its direct path.
_PIECE_FRAMES, _PIECES_A_CHUNK = 16, 24  # A piece lasts about a second.
_WITNESSES = 2
_CHOSEN, _SPREAD = 40, 4  # These pieces are taken by merit, and from all over for the pauses.
_MARGIN = 0.3  # Each piece is taken with this much of a piece on each side.
_POOL, _CARRIED = 480, 160  # So that memory stays flat, a full pool keeps only its best pieces.


def choose_excerpt(recording: RepairedRecording) -> list[Span]:
    """Spans of active time that hold the clearest sound of every place, however seldom heard."""
    rate, length = recording.original.rate, recording.plan.time_map.length
    if length <= _WHOLE_SECONDS * rate:
        return [(0, length)]
    sample = recording.working(sampled(((0, length),), _SAMPLE_SECONDS * rate))
    front = FrontEnd.measured(sample, recording.plan.working_rate)[0]
    size = _PIECE_FRAMES * PATCH_MS * rate // 1000

    def described(signal: np.ndarray, pieces: int) -> np.ndarray:
        return piece_signatures(front.spectra(signal), _PIECE_FRAMES)[:pieces]

    chunks = list(stretches(0, length - length % size, _PIECES_A_CHUNK * size))
    jobs = (partial(described, recording.working([(a, b)]), (b - a) // size) for a, b in chunks)
    pool: list[tuple[int, np.ndarray]] = []
    for chunk, vectors in zip(chunks, in_turn(jobs), strict=True):
        pool = _best(pool, _CARRIED) if len(pool) > _POOL else pool
        pool += zip(range(*chunk, size), vectors, strict=True)
    starts = [start for start, _ in _best(pool, _CHOSEN)]
    starts += np.linspace(0, length - size, _SPREAD).astype(int).tolist()
    margin = round(_MARGIN * size)
    return list(joined((max(at - margin, 0), min(at + size + margin, length)) for at in starts))


def place_of(recording: RepairedRecording, spans: tuple[Span, ...]) -> Places:
    """The strongest direct path in a sample of those spans."""
    signal = recording.working(sampled(spans, _PLACING_SECONDS * recording.original.rate))
    return direct_paths(signal, recording.plan.working_rate).places


def _best(pool: list[tuple[int, np.ndarray]], count: int) -> list[tuple[int, np.ndarray]]:
    """Clear pieces that are unlike those chosen before, so that a rare talker gets as many as any.

    A piece is clear if a few others have its signature, as noise and overlaps do not.
    """
    vectors = np.stack([vector for _, vector in pool])
    likeness = np.maximum(vectors @ vectors.T, 0) * (1 - np.eye(len(pool)))
    clearness = np.sort(likeness, axis=1)[:, -_WITNESSES:].mean(axis=1) + 1e-9
    repeats = np.minimum(likeness / np.sqrt(np.outer(clearness, clearness)), 1) ** 2
    chosen, crowding = [], np.ones(len(pool))
    for _ in range(count):
        chosen.append(best := int(np.argmax(clearness / crowding)))
        crowding += repeats[best]
        crowding[best] = np.inf
    return [pool[n] for n in chosen]
