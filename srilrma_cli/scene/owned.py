"""Matches sources that have their own microphones to fitted outputs, and to the user's turns."""

from dataclasses import replace

import numpy as np

from ..dsp.spans import Span, joined, total
from ..dsp.turns import Turn, talker_names
from .places import best_matching
from .tracks import Heard


def owners_order(images: np.ndarray) -> np.ndarray:
    """For each owner's microphone, the one of `images` (source, owner, sample) that is its own."""
    return best_matching(np.log(np.square(images, dtype=float).sum(axis=2).T + 1e-30))


def with_given_turns(sources: list[Heard], turns: tuple[Turn, ...], rate: int) -> list[Heard]:
    """The sources in the order of the talkers whose turns they share most, with those turns."""
    names = talker_names(turns)
    given = [
        joined((round(t.start * rate), round(t.end * rate)) for t in turns if t.talker == name)
        for name in names
    ]
    shared = np.array([[_likeness(spans, source.active) for source in sources] for spans in given])
    return [
        replace(sources[n], active=spans, label=name)
        for n, spans, name in zip(best_matching(shared), given, names, strict=True)
    ]


def _likeness(first: tuple[Span, ...], second: tuple[Span, ...]) -> float:
    either = total(joined([*first, *second]))
    return (total(first) + total(second) - either) / max(either, 1)
