"""Decides how to treat a recording, before any method runs."""

from dataclasses import dataclass, replace

import numpy as np

from ..dsp.spans import Span
from ..errors import InputError
from ..options import Settings
from .band import working_band
from .checks import Checks
from .faults import Fault
from .notices import channel_notices, offset_notices, owner_notices, refusal, repair_notices
from .priors import working_steering
from .relations import drowned
from .repairs import Repairs, find_repairs
from .room_tone import RoomTone, measure_room_tone
from .selection import Selection
from .silence import TimeMap, find_time_map
from .sync.recorders import Timing, absence_notices, skip_notices

_BRIEF_SECONDS = 3  # A briefer recording has under fifty frames of the default window.


@dataclass(frozen=True)
class Plan:
    selection: Selection
    faults: dict[int, Fault]
    rows: list[int]  # of the selection: the microphones in use, reference first
    owners: list[int]  # the microphones that are each a source's own; none if one serves all
    groups: list[list[int]]  # microphones that share sound
    repairs: Repairs
    time_map: TimeMap
    working_rate: int
    high_share: float  # of the power, above the working band
    steering: np.ndarray | None  # priors (bin, mic, source) on the repaired signals
    warnings: list[str]
    timing: Timing
    out: list[tuple[Span, ...]]  # for each microphone, when it did not record or hear the room
    room_tone: RoomTone | None  # of the tracks, if bleed is to be taken out of them

    @property
    def isolated(self) -> bool:
        return len(self.groups) == len(self.rows)

    @property
    def channels(self) -> list[int]:
        return [self.selection.channels[row] for row in self.rows]

    @property
    def positions(self) -> np.ndarray | None:
        return None if self.selection.positions is None else self.selection.positions[self.rows]


def make_plan(selection: Selection, settings: Settings, checks: Checks) -> Plan:
    stats, rate = checks.stats, checks.patched.rate
    numbers = [channel + 1 for channel in selection.channels]
    rows = [row for row in range(len(numbers)) if row not in checks.faults]
    if len(rows) < 2:
        raise InputError(refusal(checks, numbers))
    warnings = channel_notices(checks, numbers, rows, rate)
    warnings += [
        f"the priors do not cover channel {c + 1}, so it is left out" for c in selection.unknown
    ]
    reference, why = _reference(checks, rows, numbers, settings.numbered_reference)
    rows.sort(key=lambda row: row != reference)
    warnings += why

    time_map = _time_map(checks, rows, numbers, settings)
    if (seconds := time_map.length / rate) < _BRIEF_SECONDS and len(checks.groups) < len(rows):
        warnings.append(f"only {seconds:.1f} s of sound: too short to separate well")

    reach = None
    if selection.positions is not None:
        apart = np.linalg.norm(selection.positions[rows] - selection.positions[rows[0]], axis=1)
        reach = apart / settings.speed * rate
    working_rate, bins = working_band(stats, rate)
    repairs = find_repairs(stats, rows, checks.broken, bins, rate, reach)
    channels = [selection.channels[row] for row in rows]
    warnings += skip_notices(checks.timing) + offset_notices(repairs, channels)
    if owners := checks.owners:
        repairs = replace(repairs, gains=owners.gains[rows] / owners.gains[reference])
        warnings += owner_notices(checks, owners, selection.channels)
    else:
        warnings += absence_notices(checks.timing, channels, rate)
        warnings += repair_notices(repairs, [numbers[row] for row in rows], rate, reach is not None)
    steadied = owners and len(checks.groups) < len(rows) and settings.linear is False
    steering = working_steering(selection, rows, repairs, settings, rate, working_rate)
    return Plan(
        selection,
        checks.faults,
        rows,
        [rows.index(row) for row in owners.rows] if owners else [],
        [sorted(map(rows.index, group)) for group in checks.groups],
        repairs,
        time_map,
        working_rate,
        float(stats.spectra[bins:, rows].sum() / stats.spectra[:, rows].sum()),
        steering,
        warnings,
        checks.timing,
        [checks.out(row, selection.channels[row]) for row in rows],
        measure_room_tone(checks.patched, channels, stats, rows) if steadied else None,
    )


def _reference(
    checks: Checks, rows: list[int], numbers: list[int], asked: int | None
) -> tuple[int, list[str]]:
    """The channel asked for or else the first clean one, and a warning if that is a surprise."""
    if checks.owners:
        return checks.owners.rows[0], []
    if asked and numbers.index(asked) in rows:
        return numbers.index(asked), []
    noisy = drowned(checks.stats, rows)
    chosen = min(rows, key=lambda row: (row in noisy, row in checks.outages))
    if asked:
        return chosen, [f"the reference is channel {numbers[chosen]}, not {asked}"]
    if chosen == rows[0]:
        return chosen, []
    why = "has loud steady noise of its own" if rows[0] in noisy else "has gaps"
    return chosen, [f"the reference is channel {numbers[chosen]}, as {numbers[rows[0]]} {why}"]


def _time_map(checks: Checks, rows: list[int], numbers: list[int], settings: Settings) -> TimeMap:
    recording = checks.patched
    if checks.owners:
        return TimeMap([(0, recording.frames)], [])
    time_map = find_time_map(
        checks.stats, rows, checks.broken, checks.ringing, recording.rate, recording.frames
    )
    seconds = time_map.length / recording.rate
    needed = settings.shortest_seconds(len(rows))
    if seconds < needed:
        raise InputError(
            "".join(f"channel {numbers[row]} {o.cause}, so " for row, o in checks.outages.items())
            + f"it is too short: it has {seconds:.2f} s of sound, and {len(rows)} channels need "
            f"{needed:.2f} s with this window; give a longer recording, or a smaller --window-ms"
        )
    return time_map
