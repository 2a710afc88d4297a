"""Joins the blocks, and the silences between them, into outputs at the input's level."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..dsp.fades import rising
from ..dsp.recording import stretches
from ..dsp.spans import Span
from ..dsp.stft import Stft
from ..engine.mixture import Mixture
from ..engine.stages import Stages
from ..separators.steps.refitting import imitating_filters
from .absences import fill_from_running, with_stand_in
from .analysis import Analysis
from .blocks import Block

_IDLE_WINDOW_MS = 128  # room tone needs no long filters
_IDLE_PIECE_SECONDS = 20  # bounds the memory that a long silence takes


class Piece(NamedTuple):
    """The next stretch of every output."""

    sources: np.ndarray  # (source, channel, sample): mono, but for --images
    residual: np.ndarray  # (channel, sample), at `Analysis.output_channels`
    stages: Stages  # those run since the last piece


class Energies(NamedTuple):
    sources: np.ndarray  # (source,), at the reference
    residual: np.ndarray  # (channel,)
    recorded: np.ndarray  # (channel,)


class Renderer:
    """Takes the blocks in order, and hands `write` each piece as soon as it is final."""

    def __init__(self, analysis: Analysis, write: Callable[[Piece], object]) -> None:
        self._analysis, self._write = analysis, write
        self._idle_stft = Stft.from_ms(analysis.rate, _IDLE_WINDOW_MS, _IDLE_WINDOW_MS / 4)
        self._energies = Energies(
            np.zeros(len(analysis.scene.sources)), *np.zeros((2, len(analysis.output_channels)))
        )
        self.blocks = self._written = 0
        self.delay_history: dict[int, np.ndarray] = {}  # of the first block
        self._tail: np.ndarray | None = None
        self._idle_filters: np.ndarray | None = None

    def note(self, block: Block) -> Stages:
        """Counts a block, and returns its stages under names that no other block's have."""
        self.blocks += 1
        if self.blocks == 1:
            self.delay_history = block.delay_history
        suffix = f"@{self.blocks}" if self.blocks > 1 else ""
        return {name + suffix: steps for name, steps in block.stages.items()}

    def add(self, block: Block) -> None:
        self._block, self._idle_filters = block, None
        stages = self.note(block)
        images, tail = block.images.copy(), self._tail
        if tail is not None:
            rise = rising(np.linspace(0, 1, tail.shape[2], dtype=np.float32))
            images[..., : len(rise)] = tail + rise * (images[..., : len(rise)] - tail)
        self._tail = images[..., block.handover - block.first :]

        for start, stop in self._analysis.plan.time_map.locate(block.first, block.handover):
            self._idle_until(start)
            self.emit(images[..., : stop - start], stages)
            images, stages = images[..., stop - start :], {}

    def finish(self) -> Energies:
        self._idle_until(self._analysis.recording.original.frames)
        return self._energies

    def _idle_until(self, end: int) -> None:
        """The time that no fit covers: silence, room tone and outages."""
        analysis = self._analysis
        for span in stretches(self._written, end, _IDLE_PIECE_SECONDS * analysis.rate):
            outputs = self._room_tone(span)
            fill_from_running(analysis, self._block, self._idle_stft, span, outputs)
            self.emit(outputs, {})

    def _room_tone(self, span: Span) -> np.ndarray:
        """Through fixed filters that act as the nearby block's fit did."""
        analysis, block = self._analysis, self._block
        if analysis.scene.separator == "gss":  # nobody has a turn
            return np.zeros((*block.images.shape[:2], span[1] - span[0]), np.float32)
        if self._idle_filters is None:
            wanted = block.images.reshape(-1, block.images.shape[2])
            mixture = Mixture(block.signal, self._idle_stft)
            self._idle_filters = imitating_filters(mixture, wanted)[0]
        signal = analysis.recording.levelled([span])
        for start, stop in analysis.plan.time_map.broken:  # filters would only amplify the gap
            signal[:, max(start - span[0], 0) : max(stop - span[0], 0)] = 0
        outputs = Mixture(signal, self._idle_stft).filtered(self._idle_filters)
        return outputs.reshape(*block.images.shape[:2], -1)

    def emit(self, images: np.ndarray, stages: Stages) -> None:
        """The next stretch of the recording's time."""
        analysis, energies = self._analysis, self._energies
        sources = analysis.plan.repairs.unlevelled(images, analysis.heard_at)
        start, self._written = self._written, self._written + images.shape[2]
        recorded = analysis.recording.original.read(start, self._written)
        at_reference = analysis.at_references(sources)
        if analysis.settings.images:
            sources = np.einsum("cm,nmt->nct", self._spread(), sources)
            explained = sources.sum(axis=0, dtype=np.float64)
        elif analysis.plan.owners:
            explained = at_reference
        else:
            explained = sources.sum(axis=0, dtype=np.float64)
            recorded = with_stand_in(analysis, recorded, start)
        recorded = recorded[analysis.output_channels]
        residual = (recorded - explained).astype(np.float32)
        energies.sources[:] += np.square(at_reference, dtype=np.float64).sum(axis=1)
        energies.residual[:] += np.square(residual, dtype=np.float64).sum(axis=1)
        energies.recorded[:] += np.square(recorded).sum(axis=1)
        self._write(Piece(sources, residual, stages))

    def _spread(self) -> np.ndarray:
        """(selected channel, mic in use): a copy hears as its original does; dead ones, nothing."""
        plan = self._analysis.plan
        spread = np.zeros((len(plan.selection.channels), len(plan.rows)), np.float32)
        spread[plan.rows, range(len(plan.rows))] = 1
        for row, fault in reversed(plan.faults.items()):
            if fault.recipe is not None:
                spread[row] = fault.recipe @ spread
        return spread
