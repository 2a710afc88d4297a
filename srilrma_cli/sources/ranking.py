"""Which rows of a full ILRMA fit are sources, and which are only echo and noise."""

from typing import NamedTuple

import numpy as np

from ..dsp.steering import distances, relative_delays
from ..engine.fit import Fit
from ..engine.mixture import Mixture
from ..engine.models import LowRank, random_factors
from ..engine.stages import StageLog
from .source import directness, same_levels

_BASES, _ITERATIONS = 10, 20  # the paper's warm-up
# Directness is relative to the most direct row, as the room sets its overall size. A loud row
# gets by with less: a bass has no direction in the bins where it is silent.
_DIRECT, _DIRECT_IF_LOUD, _LOUD = 0.5, 1 / 3, 10 ** (-10 / 10)
SAME_PLACE = 0.06  # samples of `distances`: how far a fit's delays scatter


class RankedRows(NamedTuple):
    """Rows come in order of how much they look like a source."""

    demixing: np.ndarray
    delays: np.ndarray  # (mic, row)
    sources: int  # how many of them do
    signals: np.ndarray  # (row, sample), at the first microphone
    power: np.ndarray  # of those signals
    directness: np.ndarray  # beside the most direct row's
    same_levels: np.ndarray  # (row, row)
    fit: Fit  # whose rows are not in this order


def rank_rows(
    mixture: Mixture, rng: np.random.Generator, log: StageLog, iterations: int = _ITERATIONS
) -> RankedRows:
    """Runs plain ILRMA with a source for every microphone, and judges its rows."""
    fit = Fit(mixture, LowRank(mixture, *random_factors(mixture, mixture.mics, _BASES, rng)))
    log.run("census", fit, iterations)
    mixing, signals = fit.mixing, fit.images(np.eye(1, mixture.mics))[:, 0]
    delays = relative_delays(mixing)
    direct = directness(mixing, delays)
    direct /= max(direct.max(), 1e-9)
    power = np.mean(signals**2, axis=1, dtype=np.float64)
    needed = np.where(power >= _LOUD * power.sum(), _DIRECT_IF_LOUD, _DIRECT)
    merit = direct / needed
    even = same_levels(np.median(np.abs(mixing) / np.linalg.norm(mixing, axis=1)[:, None], axis=0))
    twins = (distances(delays, delays) < SAME_PLACE) & even & (merit[:, None] < merit)
    merit[twins.any(axis=1)] = 0  # the lesser half of a source that was split in two
    order = np.argsort(-merit, kind="stable")
    count = max(1, int(np.sum(merit >= 1)))
    return RankedRows(
        fit.demixing[:, order],
        delays[:, order],
        count,
        signals[order],
        np.mean(signals[order] ** 2, axis=1),
        direct[order],
        even[np.ix_(order, order)],
        fit,
    )
