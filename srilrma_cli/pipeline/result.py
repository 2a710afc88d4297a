"""What a separation learns about the sources, besides their sound."""

import dataclasses
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..dsp.filter_bank import FilterBank
from ..dsp.geometry import zero_channels
from ..dsp.turns import Turn
from ..judge.verdict import check_result, verdict_warnings
from ..naming import source_names
from ..options import OWN, Settings
from ..prepare.sync.recorders import Recorder
from ..scene.doa import source_azimuths
from ..scene.movement import stays
from ..scene.places import Places
from ..scene.tracks import Heard
from .analysis import Analysis
from .render import Renderer
from .survey import Survey

_UNEXPLAINED = 1e-6  # −60 dB: any more than this deserves a residual
_UNHEARD = 1e-5  # −100 dB keeps levels finite


Kind = Literal["conversation", "at_once", "solo", "close"]


class Place(NamedTuple):
    """Where a source was between two times, in seconds."""

    start: float
    end: float
    delays: np.ndarray  # for each channel, as in `Findings`
    azimuths: list[float]


@dataclass(frozen=True)
class Findings:
    """Channels and sources count from 1. Delays are samples behind a source's reference."""

    rate: int  # of the outputs; delays are at the input's
    settings: Settings
    numbers: list[int]  # of the sources; one is skipped for a close microphone that is nobody's
    kind: Kind | None  # None for a named method, which does not ask
    channels: list[int]
    reference_channel: int
    reference_channels: list[int]  # for each source, the channel whose sound it has
    delays: np.ndarray  # (source, channel of the input); NaN where a channel is not used
    channel_levels_db: np.ndarray  # (source, channel of the input), over its reference
    azimuths: list[list[float]]  # for each source: none, one, or a line array's two mirror images
    places: list[list[Place]]  # for each source, in order of time; one if it stays put
    may_be_same_as: list[list[int]]  # for each source, those that may be the same person
    levels_db: np.ndarray
    confidence: np.ndarray  # from 0 to 1: that each holds one whole source, well separated
    residual_db: float | None  # None when the sources explain the reference channel
    shadows: dict[int, int]  # sources that only echo another, and that other
    delay_history: dict[int, np.ndarray]  # by iteration, where the method moved them
    sources_estimated: bool
    turns: list[Turn] | None  # in order of time, by `names`; None but for `auto`
    labels: list[str | None]  # each source's name in the given turns
    clocks: list[Recorder]  # empty if the channels are on one clock
    zero_degrees: list[
        int
    ]  # the channels that azimuth 0° points at or between; none without an array
    blocks: int  # how many fits covered the recording
    block_s: float  # the longest of them
    filter_bank: FilterBank | None  # with --save-filters; its mics are `channels`
    warnings: list[str]
    order: list[int]  # for each source, its index in the pieces

    @property
    def names(self) -> list[str]:
        """For each source, its name in `names`, or else its label, or else source_1, ..."""
        return source_names(self.settings.names, self.labels, self.numbers)

    @property
    def speaking_s(self) -> list[float] | None:
        """For each source, the length of all its turns."""
        if self.turns is None:
            return None
        return [sum(t.end - t.start for t in self.turns if t.talker == name) for name in self.names]


def summarise(
    analysis: Analysis, survey: Survey, renderer: Renderer, bank: FilterBank | None = None
) -> Findings:
    """In the terms of the file as given, once `renderer` has had every block."""
    energies, history = renderer.finish(), renderer.delay_history
    plan, directions, recording = analysis.plan, analysis.directions, analysis.recording.original
    scene, sources, tally = analysis.scene, survey.heard(), survey.tally
    assert tally is not None
    delays, gains = (np.stack([getattr(s, n) for s in sources], 1) for n in ("delays", "levels"))
    known = 0 if directions.steering is None else directions.steering.shape[2]
    if scene.separator in ("gss", "close"):  # their sources are in order already
        known = len(sources)
    order = [*range(known), *(n for n in Places(delays, gains).order() if n >= known)]
    sources = [sources[n] for n in order]
    references = [source.reference for source in sources]
    pieces = [plan.owners.index(mic) for mic in references] if plan.owners else order

    def by_channel(values: np.ndarray) -> np.ndarray:
        spread = np.full((len(values), recording.channels), np.nan)
        spread[:, plan.channels] = values
        return spread

    def as_given(working: np.ndarray, behind: list[int] = references) -> np.ndarray:
        relative = (working - working[0]).T * recording.rate / plan.working_rate
        relative += plan.repairs.lags
        return by_channel(relative - relative[range(len(behind)), behind][:, None])

    def azimuths(working: np.ndarray, number: int) -> list[float]:
        positions, seconds = (
            None if plan.owners else directions.positions,
            working / plan.working_rate,
        )
        return source_azimuths(positions, seconds - directions.skew, analysis.settings, number)

    def places(number: int) -> list[Place]:
        moves = stays(scene.sources[order[number]], recording.rate)
        located = [([*plan.time_map.locate(*span)], at.delays[:, 0]) for span, at in moves]
        return [
            Place(
                round(spans[0][0] / recording.rate, 2),
                round(spans[-1][1] / recording.rate, 2),
                as_given(at[:, None], [references[number]])[0],
                azimuths(at, number),
            )
            for spans, at in located or [([(0, recording.frames)], sources[number].delays)]
        ]

    def decibels(energy: np.ndarray) -> np.ndarray:
        return 10 * np.log10(energy / recording.frames + 1e-99)

    numbers = [analysis.numbers[pieces.index(piece)] for piece in range(len(pieces))]
    left = energies.residual / (energies.recorded + 1e-300)
    if analysis.settings.images:
        left = left[[plan.selection.channels.index(plan.channels[m]) for m in analysis.references]]
    verdict = check_result(scene, analysis.reasons, tally, left)
    doubts = verdict_warnings(verdict, scene, analysis.reasons, tally, numbers)
    levels = np.stack([source.levels for source in sources]) / np.abs(plan.repairs.gains)
    levels = np.maximum(levels / levels[range(len(sources)), references][:, None], _UNHEARD)
    reference = plan.channels[0] + 1
    if bank:
        mics = np.argsort(plan.channels)
        filters, lags = bank.filters[:, :, order][..., mics], bank.lags[mics]
        bank = dataclasses.replace(bank, filters=filters, lags=lags)
    unexplained = np.any(energies.residual > _UNEXPLAINED * energies.recorded)
    return Findings(
        rate=recording.rate,
        settings=dataclasses.replace(
            analysis.settings, sources=len(sources), ref_channel=OWN if plan.owners else reference
        ),
        numbers=analysis.numbers,
        kind=_kind(analysis),
        channels=sorted(channel + 1 for channel in plan.channels),
        reference_channel=reference,
        reference_channels=[plan.channels[mic] + 1 for mic in references],
        delays=as_given(delays[:, order]),
        channel_levels_db=by_channel(20 * np.log10(levels)),
        azimuths=[azimuths(source.delays, n) for n, source in enumerate(sources)],
        places=list(map(places, range(len(sources)))),
        may_be_same_as=[sorted(numbers[m] for m in verdict.alike[n]) for n in pieces],
        levels_db=decibels(energies.sources[pieces]),
        residual_db=float(decibels(energies.residual.mean())) if unexplained else None,
        confidence=verdict.confidence[pieces],
        shadows={numbers[n]: numbers[owner] for n, owner in verdict.shadows.items()},
        delay_history={iteration: as_given(d[:, order]) for iteration, d in history.items()},
        sources_estimated=scene.estimated,
        turns=_turns(analysis, sources) if analysis.settings.method == "auto" else None,
        labels=[source.label for source in sources],
        clocks=analysis.timing.recorders,
        zero_degrees=zero_channels(plan.selection.positions, plan.selection.channels),
        blocks=renderer.blocks,
        block_s=max(last - first for first, last in analysis.edges) / recording.rate,
        filter_bank=bank,
        warnings=analysis.warnings + doubts,
        order=pieces,
    )


def _kind(analysis: Analysis) -> Kind | None:
    scene = analysis.scene
    if scene.separator in ("published", "close"):
        return "close" if scene.separator == "close" else None
    if len(scene.sources) == 1 and scene.estimated:
        return "solo"
    return "conversation" if scene.separator == "gss" else "at_once"


def _turns(analysis: Analysis, sources: list[Heard]) -> list[Turn]:
    time_map, rate = analysis.plan.time_map, analysis.rate
    labels = [source.label for source in sources]
    names = source_names(analysis.settings.names, labels, analysis.numbers)
    turns = [
        Turn(names[n], round(start / rate, 3), round(stop / rate, 3))
        for n, source in enumerate(sources)
        for span in source.active
        for start, stop in time_map.locate(*span)
    ]
    return sorted((turn for turn in turns if turn.start < turn.end), key=lambda turn: turn.start)
