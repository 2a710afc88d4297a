"""Separates a whole recording, block by block, in memory that does not grow with its length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..dsp.recording import Recording, stretches
from ..dsp.stft import Stft
from ..engine.loop import Step
from ..engine.mixture import Mixture
from ..options import Settings
from .blocks import Block, BlockSeparator
from .findings import Findings, Ledger
from .plan import Plan
from .problem import Progress
from .tracking import Tracker
from .transfer import imitating_filters

# Seconds of sound. A block is long enough to fit and short enough to follow a talker who moves.
_ONE_BLOCK, _STRIDE, _OVERLAP = 30, 20, 4
_IDLE_WINDOW_MS = 128


class Piece(NamedTuple):
    """The next stretch of every output, at the channels in `Separator.output_channels`."""

    sources: np.ndarray  # (source, channel, sample)
    residual: np.ndarray  # (channel, sample)
    stages: dict[str, list[Step]]  # those run since the last piece


def block_edges(length: int, rate: int, settings: Settings, mics: int) -> list[tuple[int, int]]:
    """Overlapping blocks (first, last) of active time."""
    stretch = max(1, settings.hop_ms * max(mics, 8) / 1024)  # a long hop needs longer blocks
    if length <= stretch * _ONE_BLOCK * rate:
        return [(0, length)]
    overlap = _OVERLAP * rate
    count = int(np.ceil((length - overlap) / (stretch * _STRIDE * rate)))
    starts = [n * (length - overlap) // count for n in range(count + 1)]
    return [(starts[n], starts[n + 1] + overlap) for n in range(count)]


def _scaled(progress: Progress, share: float, done: float) -> None:
    progress(share * done)


@dataclass
class Separator:
    recording: Recording
    plan: Plan
    settings: Settings

    def __post_init__(self) -> None:
        recording, plan, settings = self.recording, self.plan, self.settings
        self.blocks = BlockSeparator(recording, plan, settings)
        self.edges = block_edges(plan.activity.length, recording.rate, settings, len(plan.rows))
        self.output_channels = plan.layout.selected if settings.images else plan.channels[:1]
        self._tracker = Tracker(self.blocks.sources, self.blocks.steering)
        self._ledger = Ledger(self.blocks, self._tracker)
        self._idle_stft = Stft.from_ms(recording.rate, _IDLE_WINDOW_MS, _IDLE_WINDOW_MS / 4)
        self._written = 0

    def pieces(self, progress: Progress) -> Iterator[Piece]:
        tail = None
        for number, (block, first, final) in enumerate(self._fitted_blocks(progress)):
            self._sort_sources(block, tail)
            idle_filters = cache(partial(self._idle_filters, block))  # once, and only if needed
            images = block.images.copy()
            if tail is not None:
                rise = np.sin(np.linspace(0, np.pi / 2, tail.shape[2], dtype=np.float32)) ** 2
                images[..., : len(rise)] = tail + rise * (images[..., : len(rise)] - tail)
            tail = images[..., final - first :]

            suffix = f"@{number + 1}" if number else ""
            stages = {name + suffix: steps for name, steps in block.stages.items()}
            for start, stop in self.plan.activity.locate(first, final):
                yield from self._idle_pieces(idle_filters, start)
                yield self._piece(images[..., : stop - start], stages)
                images, stages = images[..., stop - start :], {}
        yield from self._idle_pieces(idle_filters, self.recording.frames)

    def findings(self) -> Findings:
        """Once the pieces are exhausted."""
        return self._ledger.findings()

    def _fitted_blocks(self, progress: Progress) -> Iterator[tuple[Block, int, int]]:
        """Each block, where it starts in active time, and where the next does."""
        waiting = [(*edge, True) for edge in reversed(self.edges)]
        count, half_overlap = len(waiting), _OVERLAP * self.recording.rate // 2
        while waiting:
            first, last, whole = waiting.pop()
            places, share = self._tracker.places(), whole / count
            block = self.blocks.separate(first, last, places, partial(_scaled, progress, share))
            if whole and self._tracker.someone_moved(block.delays, block.standings):
                # Both of the mover's seats are in this block, and may have crowded someone out.
                middle = (first + last) // 2
                waiting += [
                    (middle - half_overlap, last, False),
                    (first, middle + half_overlap, False),
                ]
                continue
            yield block, first, waiting[-1][0] if waiting else last

    def _sort_sources(self, block: Block, tail: np.ndarray | None) -> None:
        overlap = None
        if tail is not None:
            before, now = tail[:, 0], block.images[:, 0, : tail.shape[2]]
            norms = [np.sqrt(np.sum(s**2, axis=1, dtype=np.float64)) for s in (before, now)]
            floor = 0.03 * norms[0].max() * norms[1].max() + 1e-30  # silence links nothing
            overlap = np.einsum("at,bt->ab", before, now) / (np.outer(*norms) + floor)
        order, real = self._tracker.assign(block.delays, block.standings, overlap)
        if len(self.edges) > 1:  # a silent talker's output must not carry another's echo
            for source, is_real in zip(order, real, strict=True):
                owner = block.standings[source].shadow_of
                if owner is not None and not is_real:
                    block.images[owner] += block.images[source]
                    block.images[source] = 0
        block.images = block.images[order]
        self._ledger.note_block(block, order)

    def _idle_filters(self, block: Block) -> np.ndarray:
        """Fixed filters that act as the block's fit did."""
        wanted = block.images.reshape(-1, block.images.shape[2])
        return imitating_filters(Mixture(block.signal, self._idle_stft), wanted)[0]

    def _idle_pieces(self, filters: Callable[[], np.ndarray], until: int) -> Iterator[Piece]:
        """Silence and room tone, through the nearby block's filters."""
        for span in stretches(self._written, until, _STRIDE * self.recording.rate):
            signal = self.blocks.read([span])
            for start, stop in self.plan.activity.broken:  # filters would only amplify the gap
                signal[:, max(start - span[0], 0) : max(stop - span[0], 0)] = 0
            outputs = Mixture(signal, self._idle_stft).filtered(filters())
            yield self._piece(
                outputs.reshape(self.blocks.sources, len(self.blocks.outputs), -1), {}
            )

    def _piece(self, images: np.ndarray, stages: dict[str, list[Step]]) -> Piece:
        sources = self.plan.repairs.unlevelled(images)
        self._ledger.note_sound(sources[:, 0])
        if self.settings.images:
            sources = np.einsum("cm,nmt->nct", self._spread(), sources)
        start, self._written = self._written, self._written + images.shape[2]
        recorded = self.recording.read(start, self._written)[self.output_channels]
        residual = (recorded - sources.sum(axis=0, dtype=np.float64)).astype(np.float32)
        self._ledger.note_residual(residual, recorded)
        return Piece(sources, residual, stages)

    def _spread(self) -> np.ndarray:
        """(selected channel, mic in use): a copy hears as its original does; dead ones, nothing."""
        spread = np.zeros((len(self.output_channels), len(self.plan.rows)), np.float32)
        spread[self.plan.rows, range(len(self.plan.rows))] = 1
        for row, fault in reversed(self.plan.faults.items()):
            if fault.recipe is not None:
                spread[row] = fault.recipe @ spread
        return spread
