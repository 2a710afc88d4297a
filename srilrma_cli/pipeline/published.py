"""The published methods on a bare spectrogram, with no checks, repairs or blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..dsp.steering import plane_waves, relative_delays
from ..engine.fit import Fit
from ..engine.loop import Step, iterate
from ..engine.mixture import Mixture
from ..engine.penalties import Penalty
from ..engine.stages import StageLog, Stages
from ..errors import InputError
from ..options import Settings
from ..separators.auxiva import fit_auxiva
from ..separators.ilrma import fit_ilrma
from ..separators.problem import Problem
from ..separators.sr_ilrma import fit_sr_ilrma
from ..separators.tdoa_ilrma import fit_tdoa_ilrma

_FACTORS = ("bases", "activations", "partition")
# The kernels work in float32, on the spectrogram at unit power. They square what is not a factor.
_LARGEST_FACTOR, _LARGEST_OTHER = 1e30, 1e15


@dataclass(frozen=True)
class Demixing:
    """The state after an iteration. Later iterations do not change it."""

    settings: Settings
    sources: int
    iteration: int
    stage: str
    demixing: np.ndarray  # W (bin, row, mic), at the scale that the factors fit
    bases: np.ndarray | None  # (bin, source, basis); shared, (bin, basis)
    activations: np.ndarray | None  # (source, basis, frame); shared, (basis, frame)
    partition: np.ndarray | None  # (source, basis), if the bases are shared
    costs: np.ndarray  # at the start, and after each iteration so far
    stages: Stages = field(repr=False)
    _spectrogram: np.ndarray = field(repr=False)
    _fitted_delays: np.ndarray | None = field(repr=False)

    @cached_property
    def filters(self) -> np.ndarray:
        """(bin, source, mic): W, projected back to the reference microphone."""
        gains = self._mixing[:, self._reference]
        return gains[:, :, None] * self.demixing[:, : self.sources]

    @cached_property
    def spectrograms(self) -> np.ndarray:
        """(source, bin, frame): the filters' outputs."""
        x = self._spectrogram
        return (self.filters.astype(x.dtype) @ x.swapaxes(0, 1)).swapaxes(0, 1)

    @cached_property
    def delays(self) -> np.ndarray:
        """(source, mic), in samples behind the reference: fitted, or from the phases of W⁻¹."""
        if self._fitted_delays is None:
            return relative_delays(self._mixing, self._reference).T
        return (self._fitted_delays - self._fitted_delays[self._reference]).T

    @cached_property
    def _mixing(self) -> np.ndarray:
        return np.linalg.inv(self.demixing)[:, :, : self.sources]

    @property
    def _reference(self) -> int:
        return (self.settings.numbered_reference or 1) - 1


Callback = Callable[[Demixing], object]


def run_published(
    spectrogram: np.ndarray,
    settings: Settings,
    start: dict[str, np.ndarray],
    rate: float,
    callback: Callback | None,
) -> Demixing:
    """`start` may have demixing, steering, delays and the factors, all checked."""
    mixture, sources = Mixture.of_spectrogram(spectrogram), settings.sources or len(spectrogram)
    _check_scales(start, mixture.level)
    factors = {name: start.get(name) for name in _FACTORS}
    if "bases" in start:
        factors["bases"] = start["bases"] / mixture.level**2
    problem = Problem(mixture, sources, settings, start.get("demixing"), **factors)
    log, rng = _Watcher(spectrogram, settings, callback), np.random.default_rng([settings.seed, 0])
    delays = start["delays"].T if "delays" in start else None
    if settings.method == "auxiva":
        fit_auxiva(problem, log)
    elif settings.method == "ilrma":
        fit_ilrma(problem, rng, log)
    elif settings.method == "tdoa-ilrma":
        fit_tdoa_ilrma(problem, rate, rng, log, delays)
    else:
        steering = start["steering"] if delays is None else plane_waves(delays, mixture.stft.omega)
        fit_sr_ilrma(problem, steering, steering, rng, log)
    return log.state


def _check_scales(start: dict[str, np.ndarray], level: float) -> None:
    for name, values in start.items():
        limit = _LARGEST_FACTOR if name in _FACTORS else _LARGEST_OTHER
        limit *= level**2 if name == "bases" else 1
        if (peak := np.abs(values).max()) > limit:
            raise InputError(
                f"{name} holds {peak:.0e}, over the limit of {limit:.0e}; scale it down"
            )


class _Watcher(StageLog):
    state: Demixing

    def __init__(self, spectrogram: np.ndarray, settings: Settings, callback: Callback | None):
        super().__init__()
        self._spectrogram, self._settings, self._callback = spectrogram, settings, callback
        self._costs: list[float] = []

    def run(self, stage: str, fit: Fit, iterations: int, penalty: Penalty | None = None) -> Fit:
        self.record(stage, self._watched(stage, fit, iterate(fit, iterations, penalty)))
        return fit

    def _watched(self, stage: str, fit: Fit, steps: Iterator[Step]) -> Iterator[Step]:
        factors: dict[str, np.ndarray | None] = {}
        for step in _finite(steps):
            yield step
            if step.iteration or not self._costs:
                self._costs.append(step.likelihood + step.penalty)
            left = self._settings.iterations + 1 - len(self._costs)
            if step.iteration and (self._callback or not left):
                self.state = self._state(stage, fit, step, factors)
                if self._callback:
                    self._callback(self.state)
            # A sweep has already moved the factors on to the next iteration.
            if self._callback or left == 1:
                factors = _factors_of(fit)

    def _state(
        self, stage: str, fit: Fit, step: Step, factors: dict[str, np.ndarray | None]
    ) -> Demixing:
        return Demixing(
            settings=self._settings,
            sources=fit.model.sources,
            iteration=len(self._costs) - 1,
            stage=stage,
            demixing=fit.demixing,
            costs=np.array(self._costs),
            stages={name: list(steps) for name, steps in self.stages.items()},
            _spectrogram=self._spectrogram,
            _fitted_delays=step.delays,
            **factors,
        )


def _finite(steps: Iterator[Step]) -> Iterator[Step]:
    """Stops at the first cost that overflows, so that no callback sees it.

    NumPy's warnings would only say the same. They stay on between steps, for the callback.
    """
    while True:
        with np.errstate(all="ignore"):
            step = next(steps, None)
        if step is None:
            return
        if not np.isfinite(step.likelihood + step.penalty):
            raise InputError(
                "the optimisation diverged; give a start nearer the spectrogram's scale"
            )
        yield step


def _factors_of(fit: Fit) -> dict[str, np.ndarray | None]:
    """Copies, for the spectrogram as given."""
    scales = fit.mixture.level**2, 1.0, 1.0
    return {
        name: scale * getattr(fit.model, name).astype(float) if hasattr(fit.model, name) else None
        for name, scale in zip(_FACTORS, scales, strict=True)
    }
