"""The places from which sound keeps coming: runs of steady bearings, grouped."""

import numpy as np

from ..dsp.clustering import average_linkage
from ..dsp.spans import runs
from .bearings import Bearings
from .source import Source

_CLEAR = 4.0  # `Bearings.clarity`; noise stays below 3
_FEWEST_MOMENTS = 4  # a stray reflection, or two talkers' blur, does not hold still for so long
# Distances are delays over the aperture, so roughly radians. A head that sways by 5 cm at a metre
# covers 0.1, and people who sit side by side are 0.3 apart.
_STEADY, SAME_SEAT = 0.08, 0.17
_LEVEL_SLACK_DB, _DISTANCE_A_DB = 0.5, 0.1  # levels alone place a talker at a coincident pair
_NEAR_DB = 3  # mean size of the levels, at which delays count for half
_RESOLUTION = 0.5  # samples: how finely even the smallest array can measure
_MOST_GROUPED = 2000  # runs are compared in pairs; past this, the shortest join the nearest group


def find_places(bearings: Bearings, apart: float = SAME_SEAT) -> list[Source]:
    """Sources that are active wherever they were clearly the loudest; the most heard first."""
    clear, pairs = bearings.clarity > _CLEAR, bearings.delays.shape[1]
    if not clear.any():
        return []
    points = np.hstack([bearings.delays / _scales(bearings, clear), bearings.levels_db])
    steady = clear[1:] & clear[:-1] & (_distance(points[1:], points[:-1], pairs) < _STEADY)
    held = [(a, b + 1) for a, b in runs(steady) if b + 1 - a >= _FEWEST_MOMENTS]
    if not held:
        return []
    held.sort(key=lambda run: run[0] - run[1])
    centres = np.array([np.median(points[a:b], axis=0) for a, b in held])
    longest, groups = centres[:_MOST_GROUPED], np.ones(len(held), int)
    gaps = np.array([_distance(centre, longest, pairs) for centre in longest])
    groups[: len(longest)] = average_linkage(gaps, apart)
    for n in range(len(longest), len(held)):
        gap = _distance(centres[n], longest, pairs)
        groups[n] = groups[gap.argmin()] if gap.min() < apart else 0

    places = [
        place_at(bearings, sorted(held[n] for n in np.flatnonzero(groups == group)))
        for group in np.unique(groups[groups > 0])
    ]
    return sorted(places, key=lambda place: -place.duration)


def place_at(bearings: Bearings, moments: list[tuple[int, int]]) -> Source:
    """The source that is heard over those runs of moments."""
    chosen = np.concatenate([np.arange(*run) for run in moments])
    mics = bearings.levels_db.shape[1]
    delays = np.r_[0.0, np.median(bearings.delays[chosen, : mics - 1], axis=0)]
    levels = 10 ** (np.median(bearings.levels_db[chosen], axis=0).astype(float) / 20)
    spans = tuple((round(a * bearings.step), round(b * bearings.step)) for a, b in moments)
    return Source(delays, levels, spans)


def delay_scales(bearings: Bearings) -> np.ndarray:
    """(mic − 1,): the change in each delay behind the first microphone that counts as 1."""
    clear = bearings.clarity > _CLEAR
    return _scales(bearings, clear)[: bearings.levels_db.shape[1] - 1]


def delay_distances(first: np.ndarray, second: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """(first, second), for two sets of delays (mic, source) and their `delay_scales`."""
    return np.mean(np.abs(first[1:, :, None] - second[1:, None]) / scales[:, None, None], axis=0)


def _scales(bearings: Bearings, clear: np.ndarray) -> np.ndarray:
    """Delays bound the aperture, which noise and far-flung microphones make hard to measure."""
    longest = np.percentile(np.abs(bearings.delays[clear]), 95, axis=0)
    return np.clip(bearings.apertures, longest, 3 * (longest + 1)) + _RESOLUTION


def _distance(a: np.ndarray, b: np.ndarray, pairs: int) -> np.ndarray:
    gaps = np.abs(a - b)
    # Beside one microphone, a sway moves the levels further, and the others hear only echo.
    nearness = np.minimum(*(np.abs(point[..., pairs:]).mean(axis=-1) for point in (a, b)))
    trust = 1 / (1 + (nearness / _NEAR_DB) ** 2)
    levels = np.maximum(gaps[..., pairs:].mean(axis=-1) - _LEVEL_SLACK_DB, 0)
    delays = gaps[..., :pairs].mean(axis=-1)
    return trust * delays + trust**0.5 * _DISTANCE_A_DB * levels
