"""Smoothing of powers over neighbouring frames or bins."""

import numpy as np


def smoothed(values: np.ndarray, axis: int) -> np.ndarray:
    """Each value plus half of each neighbour along `axis`."""
    total = 2 * values
    along, neighbours = np.moveaxis(total, axis, 0), np.moveaxis(values, axis, 0)
    along[1:] += neighbours[:-1]
    along[:-1] += neighbours[1:]
    total *= 0.5
    return total


def locally(power: np.ndarray) -> np.ndarray:
    """A spectrogram's power, smoothed over both frames and bins."""
    return smoothed(smoothed(power, axis=1), axis=2)
