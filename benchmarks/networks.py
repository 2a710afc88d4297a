"""Fits one of the judge's networks to examples, by Adam on the cross-entropy."""

import numpy as np

from srilrma_cli.judge.model import Network, probability

RANGE = 0.2, 99.8  # Each feature is kept within these percentiles.
LEAST_SPREAD = 0.03  # A feature that hardly varied must not get a huge weight.
BATCH, RATE, DROPOUT = 256, 4e-3, 0.2


def fit_networks(names, table, answers, importance, subsets, hidden, steps, decay):
    """One network for each of the `subsets`, which flag the examples that it is fitted on.

    `answers` and `importance` are (example, answer).
    """
    ranges = np.nanpercentile(table[:: 1 + len(table) // 50000], RANGE, axis=0).astype("f4")
    table = table.clip(*ranges)
    mean, spread = np.nanmean(table, axis=0, dtype=float), np.nanstd(table, axis=0, dtype=float)
    mean, spread = mean.astype("f4"), np.maximum(spread, LEAST_SPREAD).astype("f4")
    table = np.c_[np.nan_to_num((table - mean) / spread), np.ones(len(table), "f4")]
    columns = table, answers.astype("f4"), (importance / importance.mean()).astype("f4")
    networks = []
    for number, subset in enumerate(subsets):
        shown, rng = (each[subset] for each in columns), np.random.default_rng(number)
        first, second = _descend(*shown, hidden, steps, decay, rng)
        first[:-1] /= spread[:, None]
        first[-1] -= mean @ first[:-1]
        networks.append(Network(np.array(names), np.vstack([ranges, mean]), first, second))
    return networks


def averaged(networks):
    """The mean of their log odds, which is one network with all their hidden units."""
    hidden = len(networks[0].second)
    direct = np.mean([network.first[:, hidden:] for network in networks], axis=0)
    first = np.hstack([*(network.first[:, :hidden] for network in networks), direct])
    second = np.vstack([network.second for network in networks]) / len(networks)
    return networks[0]._replace(first=first, second=second)


def _descend(table, answers, importance, hidden, steps, decay, rng):
    width, outputs = table.shape[1], answers.shape[1]
    first = np.c_[rng.normal(0, 0.5 / width**0.5, (width, hidden)), np.zeros((width, outputs))]
    weights = [first.astype("f4"), rng.normal(0, 0.1, (hidden, outputs)).astype("f4")]
    moments = [np.zeros((2, *each.shape), "f4") for each in weights]
    for step in range(steps):
        batch = rng.integers(len(table), size=BATCH)
        rows = table[batch]
        if hidden:  # Hiding some features keeps the network from leaning on any one.
            rows[:, :-1] *= (rng.random((BATCH, width - 1), "f4") > DROPOUT) / np.float32(
                1 - DROPOUT
            )
        sums = rows @ weights[0]
        units = np.maximum(sums[:, :hidden], 0)
        odds = (sums[:, hidden:] + units @ weights[1]).clip(-30, 30)
        errors = importance[batch] * (probability(odds) - answers[batch]) / BATCH
        slopes = rows.T @ np.c_[(errors @ weights[1].T) * (units > 0), errors], units.T @ errors
        slopes[0][:-1] += decay * weights[0][:-1]
        slopes[1][:] += decay * weights[1]
        for each, slope, (mean, square) in zip(weights, slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += max(0.01, 1 / (step + 1)) * (slope**2 - square)
            each -= RATE * (1 - step / steps) * mean / (np.sqrt(square) + 1e-8)
    return weights
