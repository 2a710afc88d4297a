"""Keeps each source in its own output from one block of a long recording to the next."""

from collections import deque
from dataclasses import replace

import numpy as np

from ..dsp.spans import Span, joined
from .matching import best_matching, output_order
from .placing import Places
from .ranking import SAME_PLACE
from .source import Source

_MEMORY = 20  # sightings an output; blocks in which it is silent do not age them
_NEAR = 2 * SAME_PLACE  # two fits scatter twice as far as one
_UNCLAIMED = 0.15  # an output never heard from beats one that was only heard elsewhere
_OVERLAP_WEIGHT = 0.3  # follows a talker to a new seat, but never overrules an established one
_KNOWN = 0.5  # the match to a single sighting that is half of `_NEAR` away
_STRANGE = 0.05  # the match to a single sighting that is twice `_NEAR` away
_SILENT = 0.03  # of the loudest overlap's energy: silence links nothing


class Tracker:
    """Remembers where and when each output's source was heard."""

    def __init__(self, outputs: int, steering: np.ndarray | None) -> None:
        self._sightings: list[deque[Source]] = [deque(maxlen=_MEMORY) for _ in range(outputs)]
        self._active: list[list[Span]] = [[] for _ in range(outputs)]
        self._first: list[Source] = []
        self._steering = steering

    def sources(self) -> list[Source]:
        """Each output's most typical sighting; without any, what the first block put there."""
        found = []
        for first, seen, active in zip(self._first, self._sightings, self._active, strict=True):
            if not seen:
                found.append(first)
                continue
            places = Places.of_sources(list(seen))
            typical = seen[places.distances(places).sum(axis=1).argmin()]
            found.append(replace(typical, active=joined(active), echo_of=None, faint=False))
        return found

    def someone_moved(self, sources: list[Source]) -> bool:
        """Whether a source is in a new place although every output has been heard before."""
        strange = self._matches(Places.of_sources(sources)).max(axis=0) < _STRANGE
        return all(self._sightings) and bool(np.any(strange & [s.solid for s in sources]))

    def assign(
        self, sources: list[Source], overlap: np.ndarray | None
    ) -> tuple[list[int], list[bool]]:
        """For each output, this block's source, and whether that source is real.

        `overlap` (output, source) is the correlation where this block overlaps the last.
        """
        places, steering = Places.of_sources(sources), self._steering
        match = self._matches(places)
        real = np.array([source.solid for source in sources])
        # A few words from a known seat are faint and buried in the other talker's echo, yet real.
        seat, taken = match.argmax(axis=0), match.argmax(axis=0)[real]
        real |= (match.max(axis=0) > _KNOWN) & ~np.isin(seat, taken)

        if overlap is None or steering is not None:
            order = output_order(places, steering)
        if overlap is not None:
            match[[not seen for seen in self._sightings]] = _UNCLAIMED
            scores = (match + _OVERLAP_WEIGHT * np.maximum(overlap, 0)) * real
            if steering is not None:
                known = steering.shape[2]
                scores[range(known), order[:known]] += 2 * _UNCLAIMED * real[order[:known]]
            order = best_matching(scores).tolist()
        self._remember([sources[n] for n in order], order, real[order])
        return order, real[order].tolist()

    def _remember(self, sources: list[Source], order: list[int], real: np.ndarray) -> None:
        self._first = self._first or [
            s if s.echo_of is None else replace(s, echo_of=order.index(s.echo_of)) for s in sources
        ]
        for output in np.flatnonzero(real):
            self._sightings[output].append(sources[output])
            self._active[output] += sources[output].active

    def _matches(self, places: Places) -> np.ndarray:
        """(output, source). It grows with the sightings near a source, so that one muddled block
        cannot undo many."""
        match = np.zeros((len(self._sightings), places.delays.shape[1]))
        for output, seen in enumerate(self._sightings):
            if seen:
                nearness = 1 / (1 + (Places.of_sources(list(seen)).distances(places) / _NEAR) ** 2)
                match[output] = nearness.max(axis=0) * np.log1p(nearness.sum(axis=0))
        return match


def overlap_correlation(tail: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """(output, source): between the end of one block's outputs and the start of the next's."""
    head = sources[:, : tail.shape[1]]
    norms = [np.sqrt(np.sum(s**2, axis=1, dtype=np.float64)) for s in (tail, head)]
    floor = _SILENT * norms[0].max() * norms[1].max() + 1e-30
    return np.einsum("at,bt->ab", tail, head) / (np.outer(*norms) + floor)
