"""Keeps a published method's sources in the same outputs from one block to the next."""

import numpy as np

from ..judge.outputs import Tally
from ..scene.places import best_matching
from ..scene.priors import output_order
from .blocks import Block

_NEAR = 0.25  # samples: about how far two fits' places scatter
_OVERLAP_WEIGHT = 0.5  # follows a talker to a new seat, but never overrules an established one
_FAINT = 0.1  # of the loudest: a fainter output may hold only echo, whose place says little


def in_output_order(
    block: Block, last: Block | None, so_far: Tally | None, steering: np.ndarray | None
) -> Block:
    """By the places of the outputs `so_far`, and by the sound shared with the `last` block."""
    if last is None or so_far is None:
        return block.take(output_order(block.tally.places, steering))
    trust = (np.minimum(t.energy / (_FAINT * t.energy.max()), 1) for t in (so_far, block.tally))
    nearness = 1 / (1 + (so_far.places.distances(block.tally.places) / _NEAR) ** 2)
    tail = last.images[:, 0, last.handover - last.first :]
    head = block.images[:, 0, : tail.shape[1]]
    norms = [np.sqrt(np.sum(each**2, axis=1, dtype=np.float64)) for each in (tail, head)]
    floor = _FAINT**1.5 * norms[0].max() * norms[1].max() + 1e-30  # silence links nothing
    overlap = np.einsum("at,bt->ab", tail, head) / (np.outer(*norms) + floor)
    scores = nearness * np.outer(*trust) + _OVERLAP_WEIGHT * np.maximum(overlap, 0)
    return block.take(best_matching(scores).tolist())
