"""Which source goes to which output."""

import numpy as np

from ..dsp.steering import distances, relative_delays

_CLEARLY = 3  # times nearer


def best_matching(scores: np.ndarray) -> np.ndarray:
    """For each row of `scores`, its own column, so that the chosen scores add up to the most."""
    favourites = scores.argmax(axis=1)
    if len(set(favourites)) == len(favourites):
        return favourites
    from scipy.optimize import linear_sum_assignment  # slow to import, and rarely needed

    return linear_sum_assignment(scores, maximize=True)[1]


def nearest_sources(steered_from: np.ndarray, delays: np.ndarray) -> list[int]:
    """Source n was steered from place n, so only clear evidence gives that place another."""
    apart = distances(steered_from, delays)
    apart[np.diag_indices(len(apart))] /= _CLEARLY
    return best_matching(-apart).tolist()


def output_order(delays: np.ndarray, steering: np.ndarray | None) -> list[int]:
    """Sources with priors in the priors' order, then the rest by ascending mean delay."""
    known = [] if steering is None else nearest_sources(relative_delays(steering), delays)
    return known + [n for n in np.argsort(delays.mean(axis=0)).tolist() if n not in known]


def with_priors(delays: np.ndarray, steering: np.ndarray | None) -> np.ndarray:
    """The priors' delays, then those of `delays` that no prior accounts for."""
    if steering is None:
        return delays
    known = relative_delays(steering)
    return np.hstack([known, np.delete(delays, best_matching(-distances(known, delays)), axis=1)])


def with_earlier(delays: np.ndarray, heard: int, earlier: np.ndarray | None) -> np.ndarray:
    """The first `heard` of `delays`; in place of the rest, earlier ones that were not heard."""
    if earlier is None or heard >= min(earlier.shape[1], delays.shape[1]):
        return delays
    unheard = np.delete(earlier, best_matching(-distances(delays[:, :heard], earlier)), axis=1)
    return np.hstack([delays[:, :heard], unheard, delays[:, heard:]])[:, : delays.shape[1]]
