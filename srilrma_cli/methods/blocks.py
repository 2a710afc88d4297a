"""Separates one stretch of a recording under a plan."""

from dataclasses import dataclass

import numpy as np

from ..dsp.bands import resampled
from ..dsp.recording import Recording
from ..dsp.steering import plane_waves
from ..engine.loop import Step
from ..errors import InputError
from ..options import Settings
from .auto import auto
from .census import Census
from .counting import count_sources
from .fastmnmf import fastmnmf
from .guidance import remaining_skew, working_steering
from .ordering import output_order
from .plan import Plan
from .problem import MASK_WINDOW, Problem, Progress
from .published import auxiva, ilrma, sr_ilrma, tdoa_ilrma
from .shadows import Standing, standings
from .treble import separate_treble

RECIPES = {
    "auto": auto,
    "auxiva": auxiva,
    "fastmnmf": fastmnmf,
    "ilrma": ilrma,
    "sr-ilrma": sr_ilrma,
    "tdoa-ilrma": tdoa_ilrma,
}
_SAMPLE_SECONDS, _SAMPLE_PIECES = 30, 12


@dataclass
class Block:
    """Signals are levelled and at the recording's rate; delays are in working samples."""

    signal: np.ndarray  # (mic, sample)
    images: np.ndarray  # (source, output mic, sample)
    delays: np.ndarray
    standings: list[Standing]
    stages: dict[str, list[Step]]
    delay_history: dict[int, np.ndarray]


class BlockSeparator:
    """Settles what all blocks share: the number of sources, and the priors as the fit sees them."""

    def __init__(self, recording: Recording, plan: Plan, settings: Settings) -> None:
        self.recording, self.plan, self.settings = recording, plan, settings
        self.outputs = list(range(len(plan.rows) if settings.images else 1))
        self.positions = None if plan.layout.positions is None else plan.layout.positions[plan.rows]
        self.steering = working_steering(plan, settings, recording.rate)
        self.skew = np.zeros(len(plan.rows))  # seconds left in the repaired signals' delays
        self.warnings: list[str] = []
        priors = 0 if self.steering is None else self.steering.shape[2]
        counts = count_sources(settings, len(plan.rows), priors, self._census)
        self.sources, self.fitted_sources, self.counted = counts
        if self.positions is not None and plan.repairs.lags.any():
            self._allow_for_skew()

    def read(self, spans: list[tuple[int, int]]) -> np.ndarray:
        """The levelled microphones over `spans`, end to end."""
        channels, repairs = self.plan.channels, self.plan.repairs
        return np.hstack([repairs.levelled(self.recording.read(*s)[channels], s[0]) for s in spans])

    def separate(
        self, first: int, last: int, familiar: np.ndarray | None, progress: Progress
    ) -> Block:
        """The block over a stretch of active time. `familiar` delays were heard before."""
        rate, working_rate = self.recording.rate, self.plan.working_rate
        levelled = self.read(list(self.plan.activity.locate(first, last)))
        signal = self.plan.repairs.aligned(levelled)
        problem = self._problem(signal, self.fitted_sources, first, progress)
        problem.familiar = familiar
        images, delays = RECIPES[self.settings.method](problem)
        kept = list(range(self.sources))
        if self.fitted_sources > self.sources:
            kept = output_order(delays, self.steering)[: self.sources]
        found = standings(images[kept, 0], delays[:, kept], problem.stft(MASK_WINDOW))

        if working_rate != rate:
            images = resampled(images, working_rate, rate, signal.shape[1])
            treble = signal - resampled(problem.signal, working_rate, rate, signal.shape[1])
            full_delays = delays * rate / working_rate
            images += separate_treble(
                treble, images[:, 0], full_delays, self.outputs, rate, working_rate / 2
            )
        if not np.isfinite(images).all():
            raise InputError("the optimisation diverged; try another --seed or --method")
        history = {done: heard[:, kept] for done, heard in problem.delay_history.items()}
        images = self.plan.repairs.unaligned(images[kept])
        return Block(levelled, images, delays[:, kept], found, problem.stages, history)

    def _problem(self, signal: np.ndarray, sources: int, first: int, progress: Progress) -> Problem:
        working_rate = self.plan.working_rate
        return Problem(
            signal=resampled(signal, self.recording.rate, working_rate),
            rate=working_rate,
            settings=self.settings,
            sources=sources,
            outputs=self.outputs,
            steering=self.steering,
            positions=self.positions,
            rng=np.random.default_rng([self.settings.seed, first]),
            progress=progress,
        )

    def _sample(self) -> Problem:
        """Pieces from all over the recording, so that those who take turns are all in it."""
        activity, wanted = self.plan.activity, _SAMPLE_SECONDS * self.recording.rate
        pieces = 1 if activity.length <= wanted else _SAMPLE_PIECES
        length = min(activity.length, wanted // pieces)
        starts = np.linspace(0, activity.length - length, pieces).astype(int).tolist()
        spans = [span for start in starts for span in activity.locate(start, start + length)]
        return self._problem(self.plan.repairs.aligned(self.read(spans)), 1, 0, lambda _: None)

    def _census(self) -> Census:
        return self._sample().census()

    def _allow_for_skew(self) -> None:
        if self.steering is not None and isinstance(self.settings.azimuths, tuple):
            skew = remaining_skew(self.steering, self._census())
            omega = np.linspace(0, np.pi, len(self.steering))
            self.steering = self.steering * plane_waves(skew[:, None], omega)
            self.skew = skew / self.plan.working_rate
        elif self.settings.azimuths == "auto":
            raise InputError(
                "its channels lag each other by more than this --array allows, so directions "
                "cannot be found; check the array, or give the --azimuths or leave them out"
            )
        else:
            self.positions = None
            self.warnings.append("no azimuths: the channels lag by more than this --array allows")
