"""Checks a recording and decides how to treat it, before any method runs."""

from dataclasses import dataclass

import numpy as np

from ..dsp.recording import Recording
from ..errors import InputError
from ..options import Settings
from .band import occupied_hz
from .faults import Fault, dropouts, find_faults
from .priors import working_steering
from .repairs import Repairs, find_repairs
from .selection import Selection
from .silence import TimeMap, find_time_map
from .statistics import Statistics, measure_channels

_CLIPPED = 2e-4  # share of the samples; a few stray peaks do no audible harm
_SHORTEST_SECONDS = 1 / 8  # two frames of the statistics
_BRIEF_SECONDS = 3  # under fifty frames of the default window
_WIDEST_SECONDS = 0.003  # a metre of air: a smaller lag may be nothing but the spacing


@dataclass(frozen=True)
class Checks:
    """Rows are the selected channels."""

    stats: Statistics
    faults: dict[int, Fault]


@dataclass(frozen=True)
class Plan:
    selection: Selection
    faults: dict[int, Fault]
    rows: list[int]  # of the selection: the microphones in use, reference first
    repairs: Repairs
    time_map: TimeMap
    working_rate: int
    steering: np.ndarray | None  # priors (bin, mic, source) on the repaired signals
    warnings: list[str]

    @property
    def channels(self) -> list[int]:
        return [self.selection.channels[row] for row in self.rows]

    @property
    def positions(self) -> np.ndarray | None:
        return None if self.selection.positions is None else self.selection.positions[self.rows]


def check_channels(recording: Recording, selection: Selection, settings: Settings) -> Checks:
    seconds = recording.frames / recording.rate
    if seconds < _SHORTEST_SECONDS:
        raise InputError(f"it is too short ({seconds:.3f} s); give a few seconds of sound")
    stats = measure_channels(recording, selection.channels)
    numbers = [channel + 1 for channel in selection.channels]
    faults = find_faults(stats, numbers, recording.step, _band(stats, recording.rate)[1])
    return Checks(stats, faults | _unreliable(recording, settings, stats, faults))


def make_plan(
    recording: Recording, selection: Selection, settings: Settings, checks: Checks
) -> Plan:
    rate, numbers = recording.rate, [channel + 1 for channel in selection.channels]
    stats, faults = checks.stats, checks.faults
    causes = [f"channel {numbers[row]} {fault.cause}" for row, fault in sorted(faults.items())]
    rows = [row for row in range(len(numbers)) if row not in faults]
    if len(rows) < 2:
        raise InputError(_too_few_channels(faults, causes, len(numbers)))
    warnings = [f"{cause}, so it is left out" for cause in causes]
    warnings += [
        f"the priors do not cover channel {c + 1}, so it is left out" for c in selection.unknown
    ]
    if settings.ref_channel:
        wanted = numbers.index(settings.ref_channel)
        rows.sort(key=lambda row: row != wanted)
        if wanted in faults:
            warnings.append(f"the reference is channel {numbers[rows[0]]}, not {numbers[wanted]}")

    dropped = dropouts(stats, rows, recording.step)
    time_map = find_time_map(stats, rows, dropped, rate, recording.frames)
    gaps = [
        f"channel {numbers[row]} {_dropout_cause(frames, stats.frame / rate)}"
        for row, frames in zip(rows, dropped, strict=True)
        if frames.any()
    ]
    warnings += [f"{gap}; that time is not separated, and goes to the residual" for gap in gaps]
    seconds = time_map.length / rate
    needed = max(2 * settings.window_ms, 4 * len(rows) * settings.hop_ms) / 1000
    if seconds < needed:
        raise InputError(
            "".join(f"{gap}, so " for gap in gaps)
            + f"it is too short: it has {seconds:.2f} s of sound, and {len(rows)} channels need "
            f"{needed:.2f} s with this window; give a longer recording, or a smaller --window-ms"
        )
    if seconds < _BRIEF_SECONDS:
        warnings.append(f"only {seconds:.1f} s of sound: too short to separate well")
    if clipped := [str(numbers[row]) for row in sorted(rows) if stats.clipped[row] > _CLIPPED]:
        warnings.append(
            f"clipping in channel {', '.join(clipped)} will leak between the sources; "
            "record with less gain"
        )

    reach = None
    if selection.positions is not None:
        apart = np.linalg.norm(selection.positions[rows] - selection.positions[rows[0]], axis=1)
        reach = apart / settings.speed * rate
    working_rate, bins = _band(stats, rate)
    repairs = find_repairs(stats, rows, bins, rate, reach)
    warnings += _describe(repairs, [numbers[row] for row in rows], rate)
    steering = working_steering(selection, rows, repairs, settings, rate, working_rate)
    return Plan(selection, faults, rows, repairs, time_map, working_rate, steering, warnings)


def _unreliable(
    recording: Recording, settings: Settings, stats: Statistics, faults: dict[int, Fault]
) -> dict[int, Fault]:
    """Channels with dropouts, worst first, as far as the others can do without them."""
    rows = [row for row in range(len(stats.power)) if row not in faults]
    if len(rows) <= 2:
        return {}
    dropped = dropouts(stats, rows, recording.step)
    found: dict[int, Fault] = {}
    for n in np.argsort(-dropped.sum(axis=1), kind="stable"):
        needed = max(2, settings.sources or (2 if dropped[n].mean() > 0.25 else 3))
        if dropped[n].any() and len(rows) - len(found) > needed:
            found[rows[n]] = Fault(_dropout_cause(dropped[n], stats.frame / recording.rate))
    return found


def _dropout_cause(frames: np.ndarray, seconds: float) -> str:
    first, total = frames.argmax() * seconds, frames.sum() * seconds
    return f"drops out at {first:.1f} s (for {total:.1f} s in all)"


def _band(stats: Statistics, rate: int) -> tuple[int, int]:
    """The rate at which methods work, and how many of the statistics' bins lie within it."""
    top = occupied_hz(stats, rate)
    return round(2 * top), int(top / rate * stats.frame)


def _too_few_channels(faults: dict[int, Fault], causes: list[str], channels: int) -> str:
    kinds = [fault.cause for fault in faults.values()]
    if len(kinds) == channels and all("silent" in kind for kind in kinds):
        return "it is silent throughout; check the recorder's input, or the export"
    if any(fault.recipe is not None for fault in faults.values()):
        return (
            f"its channels are copies of one signal, as in mono saved or panned as stereo "
            f"({'; '.join(causes)}); give a recording from two or more separate microphones"
        )
    return f"{'; '.join(causes)}; separation needs two live microphones, so check the wiring"


def _describe(repairs: Repairs, numbers: list[int], rate: int) -> list[str]:
    notes = []
    for number, offset, gain, lag in zip(
        numbers, repairs.offsets, repairs.gains, repairs.lags, strict=True
    ):
        found = [f"a DC offset of up to {np.abs(offset).max():.2g}"] if offset.any() else []
        found += [f"a gain of {-20 * np.log10(abs(gain)):+.0f} dB"] if abs(gain) != 1 else []
        found += ["inverted polarity"] if gain < 0 else []
        found += (
            [f"a lag of {1000 * lag / rate:+.1f} ms"] if abs(lag) > _WIDEST_SECONDS * rate else []
        )
        if found:
            notes.append(f"channel {number} has {' and '.join(found)}, which the fit allows for")
    return notes
