"""What a recipe is given, the moves that recipes share, and what a recipe returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..dsp.steering import completed, null_beamformers
from ..dsp.stft import Stft
from ..engine.fit import Fit
from ..engine.loop import Step, iterate
from ..engine.mixture import Mixture
from ..engine.models import LowRank, random_factors
from ..engine.penalties import Penalty, Schedule
from ..options import Settings
from .blending import blend
from .census import Census, take_census
from .transfer import imitating_filters

Progress = Callable[[float], object]  # called with the share of the work just done

MASK_WINDOW = 0.5  # of --window-ms
_CENSUS_BASES, _CENSUS_ITERATIONS = 10, 20
_FEWEST_FRAMES, _FEWEST_FRAMES_A_MIC = 24, 8


class Estimate(NamedTuple):
    images: np.ndarray  # (source, output mic, sample)
    delays: np.ndarray  # (mic, source), in samples behind the first microphone


@dataclass
class Problem:
    """A signal (mic, sample) with the reference first, and the log of the stages run on it."""

    signal: np.ndarray
    rate: float
    settings: Settings
    sources: int
    outputs: list[int]  # the microphones at which the sources are wanted
    steering: np.ndarray | None  # priors (bin, mic, source) for the settings' window
    positions: np.ndarray | None
    rng: np.random.Generator
    progress: Progress
    familiar: np.ndarray | None = None  # delays of the sources heard in earlier blocks
    stages: dict[str, list[Step]] = field(default_factory=dict)
    delay_history: dict[int, np.ndarray] = field(default_factory=dict)  # by iterations done
    _mixture: tuple[object, Mixture] | None = None
    _census: Census | None = None

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.settings.weight or 0.0, self.settings.schedule == "decay")

    def share(self, fraction: float) -> int:
        return max(1, round(fraction * self.settings.iterations))

    def stft(self, multiple: float | None = None, mics: int = 0) -> Stft:
        """The settings' transform, or a multiple that is cut to leave enough frames to fit."""
        window_ms, hop_ms, window = self.settings.analysis
        scale = 1.0
        if multiple is not None:
            frames = 1000 * self.signal.shape[1] / self.rate / hop_ms
            room = frames / max(_FEWEST_FRAMES, _FEWEST_FRAMES_A_MIC * mics)
            scale = min(multiple, max(1, int(8 * room)) / 8)  # in eighths, which FFTs like
        return Stft.from_ms(self.rate, scale * window_ms, scale * hop_ms, window)

    def mixture(self, multiple: float | None = None, mics: list[int] | None = None) -> Mixture:
        """Of `mics`, or of all. The last one is kept, as the next stage often wants it again."""
        mics = mics or list(range(len(self.signal)))
        key = self.stft(multiple, len(mics)), mics
        if self._mixture is None or self._mixture[0] != key:
            self._mixture = key, Mixture(self.signal[mics], key[0])
        return self._mixture[1]

    def images(self, fit: Fit) -> np.ndarray:
        """The fit's sources at the output microphones."""
        mics = fit.mixture.mics
        if mics == len(self.signal) or self.outputs == [0]:
            return fit.images(np.eye(mics)[self.outputs])
        # The fit left some microphones out, so they are predicted from those it has.
        return fit.images(imitating_filters(fit.mixture, self.signal[self.outputs])[0])

    def census(self, iterations: int = _CENSUS_ITERATIONS) -> Census:
        """Plain ILRMA with a source for every microphone, run once."""
        if self._census is None:
            mixture = self.mixture()
            factors = random_factors(mixture, mixture.mics, _CENSUS_BASES, self.rng)
            fit = self.run("census", Fit(mixture, LowRank(mixture, *factors)), iterations)
            self._census = take_census(fit)
        return self._census

    def blind_start(self) -> np.ndarray | None:
        """The identity, unless the spare microphones' rows have to be told from the sources'."""
        return self.census().demixing if self.sources < len(self.signal) else None

    def fresh_fit(self, mixture: Mixture, demixing: np.ndarray | None = None) -> Fit:
        """ILRMA's start: random factors, and W the identity unless given."""
        factors = random_factors(mixture, self.sources, self.settings.bases or 1, self.rng)
        return Fit(mixture, LowRank(mixture, *factors), demixing)

    def steered_fit(self, mixture: Mixture, steering: np.ndarray) -> Fit:
        """A fresh start at W = Â⁻¹."""
        return self.fresh_fit(mixture, completed(null_beamformers(steering)))

    def run(self, stage: str, fit: Fit, iterations: int, penalty: Penalty | None = None) -> Fit:
        steps = self.stages[stage] = []
        for step in iterate(fit, iterations, penalty):
            steps.append(step)
            if step.delays is not None and step.weight:
                self.note_delays(step.delays)
            if step.iteration:
                self.progress(1 / self.settings.iterations)
        return fit

    def note_delays(self, delays: np.ndarray) -> None:
        self.delay_history[sum(steps[-1].iteration for steps in self.stages.values())] = delays

    def blended(self, estimates: list[np.ndarray]) -> np.ndarray:
        """One set of images from several."""
        if self.settings.linear:
            return np.mean(estimates, axis=0)
        stft = self.stft(MASK_WINDOW)
        at_each = zip(
            np.stack(estimates).transpose(2, 0, 1, 3), self.signal[self.outputs], strict=True
        )
        return np.stack([blend(these, heard, stft) for these, heard in at_each], axis=1)
