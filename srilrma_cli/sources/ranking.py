"""Which rows of a full ILRMA fit are sources, and which are only echo and noise."""

from typing import NamedTuple

import numpy as np

from ..dsp.steering import distances, plane_waves, relative_delays
from ..engine.fit import Fit
from ..engine.mixture import Mixture
from ..engine.models import LowRank, random_factors
from ..engine.stages import StageLog

_BASES, _ITERATIONS = 10, 20  # the paper's warm-up
# Directness is relative to the most direct row, as the room sets its overall size. A loud row
# gets by with less: a bass has no direction in the bins where it is silent.
_DIRECT, _DIRECT_IF_LOUD, _LOUD = 0.5, 1 / 3, 10 ** (-10 / 10)
_INAUDIBLE = 10 ** (-25 / 10)  # what leaks between well-separated rows is about this loud
SAME_PLACE = 0.06  # samples of `distances`: how far a fit's delays scatter


class RankedRows(NamedTuple):
    """Rows come in order of how much they look like a source."""

    demixing: np.ndarray
    delays: np.ndarray  # (mic, row)
    sources: int


def rank_rows(
    mixture: Mixture, rng: np.random.Generator, log: StageLog, iterations: int = _ITERATIONS
) -> RankedRows:
    """Runs plain ILRMA with a source for every microphone, and judges its rows."""
    fit = Fit(mixture, LowRank(mixture, *random_factors(mixture, mixture.mics, _BASES, rng)))
    log.run("census", fit, iterations)
    mixing, omega = fit.mixing, fit.mixture.stft.omega
    delays = relative_delays(mixing)
    phases = np.exp(1j * np.angle(mixing * mixing[:, :1].conj()))
    directness = (phases * plane_waves(delays, omega).conj()).real[:, 1:].mean(axis=(0, 1))
    directness /= max(directness.max(), 1e-9)
    power = np.mean(fit.images(np.eye(1, fit.mixture.mics))[:, 0] ** 2, axis=1, dtype=np.float64)
    needed = np.where(power >= _LOUD * power.sum(), _DIRECT_IF_LOUD, _DIRECT)
    merit = directness / needed
    merit[power < _INAUDIBLE * power.sum()] = 0
    twins = (distances(delays, delays) < SAME_PLACE) & (merit[:, None] < merit)
    merit[twins.any(axis=1)] = 0  # the lesser half of a source that was split in two
    order = np.argsort(-merit, kind="stable")
    return RankedRows(fit.demixing[:, order], delays[:, order], max(1, int(np.sum(merit >= 1))))
