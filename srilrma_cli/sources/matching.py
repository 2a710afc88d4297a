"""Which source goes to which output."""

import numpy as np

from ..dsp.steering import distances, relative_delays
from .placing import Places

_CLEARLY = 3  # times nearer


def best_matching(scores: np.ndarray) -> np.ndarray:
    """For each row of `scores`, its own column, so that the chosen scores add up to the most."""
    favourites = scores.argmax(axis=1)
    if len(set(favourites)) == len(favourites):
        return favourites
    from scipy.optimize import linear_sum_assignment  # slow to import, and rarely needed

    return linear_sum_assignment(scores, maximize=True)[1]


def output_order(places: Places, steering: np.ndarray | None, steered: bool = True) -> list[int]:
    """Sources with priors in the priors' order, then the rest from one side to the other."""
    known = []
    if steering is not None:
        apart = Places.of_steering(steering).distances(places)
        if steered:  # source n by prior n, so only clear evidence overrules that
            apart[np.diag_indices(len(apart))] /= _CLEARLY
        known = best_matching(-apart).tolist()
    return known + [n for n in places.order() if n not in known]


def with_priors(delays: np.ndarray, steering: np.ndarray | None) -> np.ndarray:
    """The priors' delays, then those of `delays` that no prior accounts for."""
    if steering is None:
        return delays
    known = relative_delays(steering)
    return np.hstack([known, np.delete(delays, best_matching(-distances(known, delays)), axis=1)])
