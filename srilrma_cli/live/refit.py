"""Runs the pipeline on the last seconds of a stream, and turns what it finds into new filters."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..dsp.recording import InMemory
from ..dsp.steering import spread_mics
from ..dsp.threads import using_threads
from ..engine.stages import Stages
from ..errors import InputError
from ..judge.choice import choose_scene
from ..options import Settings
from ..pipeline import run
from ..pipeline.analysis import Analysis
from ..pipeline.render import Piece
from ..prepare.checks import Checks
from ..prepare.plan import Plan
from ..prepare.repaired import RepairedRecording
from ..prepare.selection import Selection
from ..scene.movement import stays
from ..scene.places import Places
from ..scene.priors import Directions
from ..scene.tracks import Source
from .filters import Filters
from .frames import OVERLAP, live_stft
from .model import (
    MOST_MICS,
    Imitation,
    Model,
    imitating_taps,
    noise_power,
    room_covariances,
    source_covariances,
)
from .owners import Owner, angles, heard_by, last_places, match_owners

_REMEMBERED_FRAMES = 10  # what an owner's earlier covariance counts for
_FLEETING = 3  # an owner found by fewer refits may have been an error
_AT_ONCE = 0.4  # of the time: with less overlap, fixed filters do worse than the cACGMM
_UNPLUGGED = 0.01  # of the other's power: a pair has no majority to show which one is wrong
_NOISE_RISE = 1.5  # times that the noise may grow in a refit: a window may have no pause


@dataclass(frozen=True)
class Refit:
    """All that one refit hands to the next, and to the filters."""

    owners: list[Owner] = field(default_factory=list)
    filters: Filters | None = None  # None until someone has been found
    apertures: np.ndarray | None = None  # behind the first channel in use
    stages: Stages = field(default_factory=dict)
    at_once: bool = False  # whether its sources sound at once
    unseated: bool = False  # whether it found more sources than there are outputs
    faulty: dict[int, str] = field(default_factory=dict)  # channels to leave out, and why


@dataclass(frozen=True)
class Refitter:
    settings: Settings  # for the pipeline, without a count or priors
    rate: int  # the working rate
    outputs: int
    counted: bool  # whether the user gave the count, so that a stranger must be someone who moved

    def __call__(self, last: Refit, frames: list[np.ndarray], channels: list[int]) -> Refit:
        """`frames` (channel, bin) end at the present. `channels` has the reference first."""
        history, stft = np.stack(frames, axis=1), live_stft(self.rate)
        signal = stft.synthesise(history[channels], (len(frames) - OVERLAP + 1) * stft.hop)
        selection, faulty = Selection(list(range(len(channels))), None, None), {}

        def note(checks: Checks) -> None:
            faulty.update({channels[row]: cause for row, cause in _faults(checks).items()})

        with using_threads(1):
            try:
                heard = InMemory(signal.T, self.rate)
                recording = run.prepare(heard, selection, self.settings, note)
                if recording.plan.owners:  # the channels share no sound, as in a silent room
                    return replace(last, stages={}, unseated=False, faulty=faulty)
                live = [channels[row] for row in recording.plan.channels]
                analysis = self._analysed(recording, last.owners, live)
                pieces: list[Piece] = []
                run.separate(analysis, pieces.append, lambda _: None)
            except InputError:  # silence, too little sound, or too few channels that work
                return replace(last, stages={}, unseated=False, faulty=faulty)
            sources = stft.analyse(np.concatenate([p.sources[:, 0] for p in pieces], axis=1))
            whole = slice(OVERLAP - 1, 1 - OVERLAP)  # the other frames are cut by the window's ends
            spectra = np.ascontiguousarray(history[:, whole].transpose(2, 0, 1))
            stages = {name: steps for piece in pieces for name, steps in piece.stages.items()}
            learnt = self._learnt(last, analysis, spectra, sources[:, whole].swapaxes(1, 2), live)
            return replace(learnt, stages=stages, faulty=faulty)

    def _analysed(
        self, recording: RepairedRecording, owners: list[Owner], live: list[int]
    ) -> Analysis:
        plan, familiar = recording.plan, None
        if owners:
            delays, gains = heard_by(last_places(owners), live)
            delays = (delays - plan.repairs.lags[:, None]) * plan.working_rate / self.rate
            familiar = Places(delays, gains * plan.repairs.gains[:, None])
        scene, reasons = choose_scene(recording, self.settings, None, familiar)
        # Newcomers take the free outputs in the order in which they began.
        sources = sorted(scene.sources, key=lambda source: source.active[:1])
        # Denoising and a second try by notes take longer than a stream can wait.
        scene = replace(scene, sources=sources, noisy=False, musical=False)
        directions = Directions(None, None, np.zeros(recording.mics))
        edges = [(0, plan.time_map.length)]
        return Analysis(recording, self.settings, scene, reasons, directions, edges)

    def _learnt(
        self,
        last: Refit,
        analysis: Analysis,
        spectra: np.ndarray,
        images: np.ndarray,
        live: list[int],
    ) -> Refit:
        assert analysis.reasons
        plan, evidence, sources = (
            analysis.plan,
            analysis.reasons.found.evidence,
            analysis.scene.sources,
        )
        echo, noise = room_covariances(spectra)
        if last.filters:
            known, now = noise_power(last.filters.model.noise), noise_power(noise)
            most = np.where(known > 1e-9 * now, _NOISE_RISE * known, now)
            noise = noise * np.minimum(most / now, 1)[:, None, None]
        covariances = source_covariances(spectra, spectra[:, live[0]], images, noise)
        found = [
            Owner(self._visited(source, plan, live, spectra.shape[1]), covariance)
            for source, covariance in zip(sources, covariances, strict=True)
        ]
        apertures = evidence.paths.apertures * self.rate / plan.working_rate
        sure = [source.is_placed for source in sources]  # one without a path is too often an echo
        owners, seats = self._seated(found, sure, last.owners, live, apertures)

        imitation, seated = None, [n for n, seat in enumerate(seats) if seat is not None]
        if at_once := len(seated) > 1 and analysis.reasons.features["overlap"] > _AT_ONCE:
            few = [live[n] for n in spread_mics(len(live), MOST_MICS)]
            taps = imitating_taps(spectra[:, few], images[seated])
            imitation = Imitation([seat for seat in seats if seat is not None], few, taps)
        if not owners:
            return Refit()
        model = Model([owner.covariance for owner in owners], echo, noise, imitation)
        unseated = any(is_sure and seat is None for is_sure, seat in zip(sure, seats, strict=True))
        filters = Filters(model, live, self.outputs)
        return Refit(owners, filters, apertures, at_once=at_once, unseated=unseated)

    def _seated(
        self,
        found: list[Owner],
        sure: list[bool],
        before: list[Owner],
        mics: list[int],
        apertures: np.ndarray,
    ) -> tuple[list[Owner], list[int | None]]:
        """The owners from now on, and the output of each source that was `found`."""
        owners, seats = list(before), match_owners(found, before, mics, apertures)
        for n in range(len(found)):
            absent = [m for m in range(len(owners)) if m not in seats]
            if seats[n] is None and sure[n] and len(owners) < self.outputs:
                seats[n] = len(owners)
                owners.append(found[n])
                continue
            if seats[n] is None and sure[n] and self.counted and absent:
                apart = angles(found[n], [owners[m] for m in absent], mics, apertures)
                fleeting = [owners[m].heard and owners[m].refits < _FLEETING for m in absent]
                seats[n] = absent[int(np.argmin(apart - np.pi * np.array(fleeting)))]
            if (seat := seats[n]) is not None:
                earlier = owners[seat].covariance
                earlier = earlier * (_REMEMBERED_FRAMES / noise_power(earlier))[:, None, None]
                owners[seat] = replace(
                    found[n],
                    covariance=found[n].covariance + earlier,
                    refits=owners[seat].refits + 1,
                )
        return owners, seats

    def _visited(self, source: Source, plan: Plan, live: list[int], channels: int) -> Places:
        """Its places in order of time, without the repairs of this one window."""
        places = Places.joined(
            [stay.place for stay in stays(source, self.rate)] or [source.tracks[0].place]
        )
        delays, gains = np.zeros((2, channels, places.size))
        delays[live] = places.delays * self.rate / plan.working_rate + plan.repairs.lags[:, None]
        gains[live] = places.gains / plan.repairs.gains[:, None]
        return Places(delays, gains)


def _faults(checks: Checks) -> dict[int, str]:
    """By row. In a silent room every channel is only hiss, which is no fault of any."""
    power = checks.stats.power.mean(axis=1)
    others_agree = len(power) - len(checks.faults) > 1
    return {
        row: "does not hear the room" if fault.recipe is None else "only repeats other channels"
        for row, fault in checks.faults.items()
        if others_agree or fault.recipe is not None or power[row] < _UNPLUGGED * power.max()
    }
