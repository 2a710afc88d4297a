"""Average-linkage clustering. Importing SciPy's would add a sixth to the time of a short clip."""

import numpy as np


def average_linkage(distances: np.ndarray, apart: float) -> np.ndarray:
    """Groups, numbered from 1, no two of which are within `apart` of each other on average.

    Groups that are each other's nearest would merge sooner or later, so all such pairs do at once.
    """
    distances, count = distances + np.diag(np.full(len(distances), np.inf)), len(distances)
    groups, sizes = np.arange(count), np.ones(count)
    while distances.min() <= apart:
        nearest, each = distances.argmin(axis=1), np.arange(len(sizes))
        first = each[
            (nearest[nearest] == each) & (each < nearest) & (distances.min(axis=1) <= apart)
        ]
        second = nearest[first]
        share = (sizes[first] / (sizes[first] + sizes[second]))[:, None]
        for side in distances, distances.T:
            side[first] = share * side[first] + (1 - share) * side[second]
        sizes[first] += sizes[second]
        each[second] = first
        kept, renumbered = np.unique(each, return_inverse=True)
        distances, sizes, groups = distances[np.ix_(kept, kept)], sizes[kept], renumbered[groups]
    return groups + 1
