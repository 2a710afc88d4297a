"""What a separation learns about the sources, besides their sound."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from ..options import Settings
from .blocks import Block, BlockSeparator
from .directions import source_azimuths
from .shadows import Standing
from .tracking import Tracker

_UNEXPLAINED = 1e-6  # −60 dB: any more than this deserves a residual


@dataclass(frozen=True)
class Findings:
    """Channels and sources count from 1. Delays are samples behind the reference channel."""

    rate: int
    settings: Settings
    channels: list[int]
    reference_channel: int
    delays: np.ndarray  # (source, channel of the input); NaN where a channel is not used
    azimuths: list[list[float]]  # for each source: none, one, or a line array's two mirror images
    levels_db: np.ndarray
    residual_db: float | None  # None when the sources explain the reference channel
    shadows: dict[int, int]  # sources that only echo another, and that other
    delay_history: dict[int, np.ndarray]  # by iteration, where the method moved them
    sources_estimated: bool
    warnings: list[str]
    order: list[int]  # for each source, its index in the pieces


class Ledger:
    """Collects the findings while the blocks go by."""

    def __init__(self, blocks: BlockSeparator, tracker: Tracker) -> None:
        self.blocks, self.tracker = blocks, tracker
        self.energy = np.zeros(blocks.sources)
        self.residual = self.recorded = np.zeros(1)
        self.delays: np.ndarray | None = None
        self.standings: list[Standing] = []
        self.history: dict[int, np.ndarray] = {}

    def note_block(self, block: Block, order: list[int]) -> None:
        """Only the first is kept: the tracker has what matters of the others."""
        if self.delays is not None:
            return
        self.delays = block.delays[:, order]
        for owner, faint in (block.standings[source] for source in order):
            self.standings.append(Standing(None if owner is None else order.index(owner), faint))
        self.history = {done: delays[:, order] for done, delays in block.delay_history.items()}

    def note_sound(self, sources: np.ndarray) -> None:
        self.energy += np.square(sources, dtype=np.float64).sum(axis=1)

    def note_residual(self, residual: np.ndarray, recorded: np.ndarray) -> None:
        self.residual = self.residual + np.square(residual, dtype=np.float64).sum(axis=1)
        self.recorded = self.recorded + np.square(recorded).sum(axis=1)

    def findings(self) -> Findings:
        assert self.delays is not None
        blocks, plan, recording = self.blocks, self.blocks.plan, self.blocks.recording
        delays, standings = self.delays.copy(), list(self.standings)
        for output in range(blocks.sources):
            if (place := self.tracker.place(output)) is not None:
                delays[:, output], standings[output] = place, Standing(None, False)
        known = 0 if blocks.steering is None else blocks.steering.shape[2]
        order = [*range(known), *(known + np.argsort(delays[:, known:].mean(axis=0))).tolist()]

        def as_given(working: np.ndarray) -> np.ndarray:
            spread = np.full((blocks.sources, recording.channels), np.nan)
            relative = (working - working[0]).T[order] * recording.rate / plan.working_rate
            spread[:, plan.channels] = relative + plan.repairs.lags
            return spread

        warnings, shadows = [*plan.warnings, *blocks.warnings], {}
        for number, (owner, faint) in enumerate((standings[n] for n in order), start=1):
            if owner is not None:
                shadows[number] = order.index(owner) + 1
                warnings.append(
                    f"source {number} is only a shadow of source {shadows[number]}; "
                    "there may be fewer sources, so try a smaller --sources"
                )
            elif faint:
                warnings.append(f"source {number} is faint, and may be only echo and noise")

        seconds = delays[:, order] / plan.working_rate - blocks.skew[:, None]
        unexplained = np.any(self.residual > _UNEXPLAINED * self.recorded)
        return Findings(
            rate=recording.rate,
            settings=dataclasses.replace(
                blocks.settings, sources=blocks.sources, ref_channel=plan.channels[0] + 1
            ),
            channels=sorted(channel + 1 for channel in plan.channels),
            reference_channel=plan.channels[0] + 1,
            delays=as_given(delays),
            azimuths=source_azimuths(blocks.positions, seconds, blocks.settings),
            levels_db=self._decibels(self.energy[order]),
            residual_db=float(self._decibels(self.residual.mean())) if unexplained else None,
            shadows=shadows,
            delay_history={iteration: as_given(d) for iteration, d in self.history.items()},
            sources_estimated=blocks.counted,
            warnings=warnings,
            order=order,
        )

    def _decibels(self, energy: np.ndarray) -> np.ndarray:
        return 10 * np.log10(energy / self.blocks.recording.frames + 1e-99)
