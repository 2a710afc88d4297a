"""Finds the channels that bring nothing of their own: silent, stuck, hissing, or made of others."""

from dataclasses import dataclass

import numpy as np

from ..dsp.recording import Recording
from .processed import processed_channel
from .redundancy import own_moments
from .relations import LIVELY, STEADY, coherence, related_groups, spread
from .statistics import Statistics

_INAUDIBLE = 1e-12  # A channel with this share of the loudest channel's power is silent.
_STRAY = 1e-4  # An unrelated channel with this share of the others' power is an open input.
# A channel that stands still has dropped out only if the others have `_SOUNDING` of their usual
# power, and if its own sound would be more than `_STEPS` quantisation steps from zero.
_SOUNDING, _STEPS = 1e-3, 10
# A channel is a copy if subtracting the others leaves less than these shares of its power. Real
# microphones leave far more in the typical bin, even where bass makes them nearly equal in total.
_COPY_IN_TOTAL, _COPY_IN_TYPICAL_BIN = 1e-6, 2e-3

UNRELATED, _HISS = "shares no sound with the others", "is only hiss or hum"


@dataclass(frozen=True)
class Fault:
    cause: str  # completes "channel 2 ..."
    recipe: np.ndarray | None = None  # for a copy or mix, its weight on each selected channel


def find_faults(
    stats: Statistics,
    numbers: list[int],
    recording: Recording,
    bins: int,
    close: bool,
    known: dict[int, Fault],
) -> dict[int, Fault]:
    """Faults by row of the stats. `numbers` name the rows; only the lowest `bins` hold signal."""
    faults, step = dict(known), recording.step
    power = stats.power.mean(axis=1)
    for row in np.flatnonzero(power <= _INAUDIBLE * power.max()).tolist():
        stuck = stats.low[row] == stats.high[row] != 0
        faults[row] = Fault(f"is silent (stuck at {stats.low[row]:.4g})" if stuck else "is silent")

    def redundant(row: int, parts: list[int], taps: np.ndarray) -> bool:
        peaks = np.maximum(stats.high, -stats.low)[[row, *parts]]
        return not own_moments(
            recording, numbers[row] - 1, [numbers[n] - 1 for n in parts], taps, peaks
        )

    live = [row for row in range(len(numbers)) if row not in faults]
    # The two channels of stereo music are alike in the typical bin, but differ in a few loud ones.
    distinct = close & (_incoherent_share(stats, bins) > _COPY_IN_TYPICAL_BIN)
    while found := _dependent(stats, live, step, bins):
        row, recipe = _recorders_mix(stats, live, step, bins, found) if close else found
        live.remove(row)
        parts = _contributors(recipe, power, row)
        stereo = len(parts) == 1 and distinct[row, parts[0]]
        used = np.flatnonzero(recipe).tolist()
        if not stereo and redundant(row, used, recipe[used, None]):
            kind = "a copy of channel" if len(parts) == 1 else "a mix of channels"
            faults[row] = Fault(f"is {kind} {', '.join(str(numbers[n]) for n in parts)}", recipe)

    alike = ~distinct & (np.median(coherence(stats, bins), axis=0) > 1 - _COPY_IN_TYPICAL_BIN)
    for other, row in np.argwhere(np.triu(alike, 1)).tolist():
        if row in faults or other in faults:
            continue
        response = stats.cross[:, row, other] / (stats.spectra[:, other] + 1e-300)
        taps = np.fft.fftshift(np.fft.irfft(response))[None, 1:]
        if redundant(row, [other], taps):
            cause = f"is a delayed or filtered copy of channel {numbers[other]}"
            faults[row] = Fault(cause, np.zeros(len(numbers)))
    return faults


def _incoherent_share(stats: Statistics, bins: int) -> np.ndarray:
    """(row, other): the share of a channel's power that no filtering of the other explains."""
    spectra = stats.spectra[1:bins, :, None]
    return np.sum((1 - coherence(stats, bins)) * spectra, axis=0) / (spectra.sum(axis=0) + 1e-300)


def find_hissing(stats: Statistics, live: list[int], bins: int) -> dict[int, Fault]:
    """Open inputs. Among close microphones, these are the only outsiders that are a fault."""
    alone = [group[0] for group in related_groups(stats, live, bins) if len(group) == 1]
    steady = [row for row in alone if spread(stats.treble[row]) < STEADY]
    return {row: Fault(_HISS) for row in steady if spread(stats.power[row]) < LIVELY}


def find_outsiders(stats: Statistics, live: list[int], bins: int) -> dict[int, Fault]:
    """Channels that are no part of the array that the others make."""
    faults = _strangers(stats, live, bins)
    if (chip := processed_channel(stats, [row for row in live if row not in faults])) is not None:
        faults[chip] = Fault("is late and its level wanders, as an array's processed output does")
    return faults


def _strangers(stats: Statistics, live: list[int], bins: int) -> dict[int, Fault]:
    """Channels that do not hear what the main group of channels hears."""
    power = stats.power.mean(axis=1)
    hissing = {row for row in live if spread(stats.treble[row]) < STEADY}

    def merit(group: list[int]) -> tuple[bool, bool, int, float]:
        # Loudness is no guide, as crackle is loud; it reaches a second channel only faintly.
        evenness = power[group].min() / power[group].max()
        return len(group) > 1, bool(set(group) - hissing), len(group), evenness

    kept = max(related_groups(stats, live, bins), key=merit, default=[])
    if len(kept) < 2:  # nothing is shared, so there is no majority to go by
        loudest = power[list(set(live) - hissing)].max(initial=0)
        kept = [row for row in live if row not in hissing and power[row] > _STRAY * loudest]
    return {row: Fault(_HISS if row in hissing else UNRELATED) for row in live if row not in kept}


def dropouts(stats: Statistics, rows: list[int], step: float) -> np.ndarray:
    """(row, frame): where a channel stands still although the others have sound."""
    typical = stats.power[rows].mean(axis=1, keepdims=True)
    loudness = np.max(stats.power[rows] / typical, axis=0)
    return stats.frozen[rows] & (loudness > _SOUNDING) & (loudness * typical > (_STEPS * step) ** 2)


def _dependent(
    stats: Statistics, live: list[int], step: float, bins: int
) -> tuple[int, np.ndarray] | None:
    """The first channel that is a weighted sum of earlier ones, and its weights.

    If one of those earlier channels is the average of the rest, or a fainter copy, it is
    returned instead.
    """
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


def _recorders_mix(
    stats: Statistics, live: list[int], step: float, bins: int, found: tuple[int, np.ndarray]
) -> tuple[int, np.ndarray]:
    """Field recorders put their mixes first. A mix only adds tracks, and each at most in full."""
    if found[1].min() > -0.01 and found[1].max() < 1.1:
        return found
    backwards = _dependent(stats, live[::-1], step, bins)
    return backwards if backwards and backwards[1].min() > -0.01 else found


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
