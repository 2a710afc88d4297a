"""Finds the channels that bring nothing of their own: silent, stuck, hissing, or made of others."""

from dataclasses import dataclass

import numpy as np

from .statistics import Statistics

_INAUDIBLE = 1e-12  # power beside the loudest channel's
_STRAY = 1e-4  # a channel this far below the others, and unrelated, is an open input
_STEADY, _LIVELY = 0.3, 0.8  # spread of a channel's short-time power, over its mean
_CHANCE = 6.0  # twice the 95th percentile of frames · coherence for unrelated channels
# What is left of a channel once the others are subtracted. Real microphones leave far more in the
# typical bin, even where bass makes them nearly equal in total.
_COPY_IN_TOTAL, _COPY_IN_TYPICAL_BIN = 1e-6, 2e-3


@dataclass(frozen=True)
class Fault:
    cause: str  # completes "channel 2 ..."
    recipe: np.ndarray | None = None  # for a copy or mix, its weight on each selected channel


def find_faults(stats: Statistics, numbers: list[int], step: float, bins: int) -> dict[int, Fault]:
    """Faults by row of the stats. `numbers` name the rows; only the lowest `bins` hold signal."""
    faults = {}
    power = stats.power.mean(axis=1)
    for row in np.flatnonzero(power <= _INAUDIBLE * power.max()).tolist():
        stuck = stats.low[row] == stats.high[row] != 0
        faults[row] = Fault(f"is silent (stuck at {stats.low[row]:.4g})" if stuck else "is silent")

    live = [row for row in range(len(numbers)) if row not in faults]
    while found := _dependent(stats, live, step, bins):
        row, recipe = found
        parts = [str(numbers[n]) for n in _contributors(recipe, power, row)]
        kind = "a copy of channel" if len(parts) == 1 else "a mix of channels"
        faults[row] = Fault(f"is {kind} {', '.join(parts)}", recipe)
        live.remove(row)

    alike = np.median(_coherence(stats, bins), axis=0) > 1 - _COPY_IN_TYPICAL_BIN
    for row in live[::-1]:
        for other in [other for other in live if other < row and alike[row, other]][:1]:
            cause = f"is a delayed or filtered copy of channel {numbers[other]}"
            faults[row] = Fault(cause, np.zeros(len(numbers)))
            live.remove(row)
    return faults | _strangers(stats, live, bins)


def _strangers(stats: Statistics, live: list[int], bins: int) -> dict[int, Fault]:
    """Channels that do not hear what the liveliest group of channels hears."""
    power, spread = stats.power.mean(axis=1), {row: _spread(stats.treble[row]) for row in live}
    lively = [row for row in live if spread[row] > _LIVELY]
    hissing = {row for row in live if spread[row] < _STEADY}
    related, groups = _related(stats, bins), []
    waiting = set(live) - hissing if len(lively) > 1 else set(live)
    while waiting:
        group = [waiting.pop()]
        for row in group:  # grows as it goes
            group += [other for other in sorted(waiting) if related[row, other]]
            waiting -= set(group)
        groups.append(group)

    kept = max(
        groups, key=lambda g: (len(g) > 1, bool(set(g) - hissing), power[g].max()), default=[]
    )
    if len(kept) < 2:  # nothing is shared, so there is no majority to go by
        loudest = power[list(set(live) - hissing)].max(initial=0)
        kept = [row for row in live if row not in hissing and power[row] > _STRAY * loudest]
    return {
        row: Fault("is only hiss or hum" if row in hissing else "shares no sound with the others")
        for row in live
        if row not in kept
    }


def _spread(treble: np.ndarray) -> float:
    sounding = treble[treble > 0]
    return float(sounding.std() / sounding.mean()) if len(sounding) else 0.0


def _related(stats: Statistics, bins: int) -> np.ndarray:
    """Whether each pair is coherent, in most frames or else in the loud ones."""
    counts = np.maximum(np.count_nonzero(stats.treble, axis=1), 1)
    often = np.abs(stats.phase_cross[1:bins]) ** 2 / np.minimum(counts[:, None], counts)
    loudly = np.percentile(_coherence(stats, bins), 95, axis=0) > 0.5
    return loudly | (np.percentile(often, 95, axis=0) > _CHANCE)


def _coherence(stats: Statistics, bins: int) -> np.ndarray:
    size = np.sqrt(stats.spectra[1:bins]) + 1e-150
    return np.abs(stats.cross[1:bins] / size[:, :, None] / size[:, None]) ** 2


def dropouts(stats: Statistics, rows: list[int], step: float) -> np.ndarray:
    """(row, frame): where a channel stands still although the others have sound."""
    typical = stats.power[rows].mean(axis=1, keepdims=True)
    loudness = np.max(stats.power[rows] / typical, axis=0)
    return stats.frozen[rows] & (loudness > 1e-3) & (loudness * typical > 100 * step**2)


def _dependent(
    stats: Statistics, live: list[int], step: float, bins: int
) -> tuple[int, np.ndarray] | None:
    """The first channel that earlier ones explain; or the average or fainter copy among them."""
    power = stats.power.mean(axis=1)
    for count in range(1, len(live)):
        row = live[count]
        recipe = _explanation(stats, row, live[:count], step, bins)
        if recipe is None:
            continue
        parts = _contributors(recipe, power, row)
        for other in parts:
            rearranged = -recipe / recipe[other]
            rearranged[other], rearranged[row] = 0, 1 / recipe[other]
            average = rearranged.min() > -0.01 and abs(rearranged.sum() - 1) < 0.01
            if average if len(parts) > 1 else abs(recipe[other]) > 2:
                return other, rearranged
        return row, recipe
    return None


def _explanation(
    stats: Statistics, row: int, others: list[int], step: float, bins: int
) -> np.ndarray | None:
    cross = stats.cross[1:bins].real
    scale = np.sqrt(stats.spectra[1:bins].sum(axis=0)) + 1e-300
    total = cross.sum(axis=0) / scale / scale[:, None]
    recipe = np.zeros(len(total))
    weights = np.linalg.lstsq(total[np.ix_(others, others)], total[others, row])[0]
    recipe[others] = weights * scale[row] / scale[others]
    difference = np.eye(len(total))[row] - recipe
    left, own = cross @ difference @ difference, cross[:, row, row] + 1e-300
    rounding = np.sum(difference**2) * step**2 / 4  # with dither
    explained = (
        left.sum() < _COPY_IN_TOTAL * own.sum()
        or np.median(left / own) < _COPY_IN_TYPICAL_BIN
        or left.mean() < min(1.2 * rounding, 0.01 * own.mean())
    )
    return recipe if explained else None


def _contributors(recipe: np.ndarray, power: np.ndarray, row: int) -> list[int]:
    return list(np.flatnonzero(recipe**2 * power > 1e-3 * power[row]))
