"""What a user is told about the channels. A harmless repair is made without a word."""

import numpy as np

from .bursts import Burst
from .checks import Checks
from .close_miking import OwnMics
from .faults import UNRELATED
from .repairs import Repairs
from .sync.gcc_phat import TRAVEL_SECONDS
from .sync.recorders import UNALIGNED, isolated_notice

_WRONG_GAIN_DB = 18  # Distance and pick-up patterns explain smaller differences in level.
_ONE_SIGN = 0.9  # A DC offset keeps its sign for this share of the time, and rumble does not.


def refusal(checks: Checks, numbers: list[int]) -> str:
    """Why fewer than two channels are left."""
    faults, causes = checks.faults.values(), "; ".join(_causes(checks, numbers))
    if len(faults) == len(numbers) and all("silent" in fault.cause for fault in faults):
        return "it is silent throughout; check the recorder's input, or the export"
    if any(fault.recipe is not None for fault in faults):
        return (
            "its channels are copies of one signal, as in mono saved or panned as stereo "
            f"({causes}); give a recording from two or more separate microphones"
        )
    return f"{causes}; separation needs two live microphones, so check the wiring"


def channel_notices(checks: Checks, numbers: list[int], rows: list[int], rate: int) -> list[str]:
    notices = [
        f"channel {numbers[row]} {fault.cause}, so it is left out"
        for row, fault in sorted(checks.faults.items())
        if not _saved_as_stereo(checks, numbers, row)
    ]
    notices += [
        f"channel {numbers[row]} {outage.cause}; that time is shared out from the other "
        "channels alone, so some of it may be in the wrong file"
        for row, outage in checks.outages.items()
    ]
    if bursts := [burst for burst in checks.bursts if set(burst.rows) & set(rows)]:
        notices.append(_burst_notice(bursts, numbers, rows, rate))
    if checks.bangs:
        seconds = checks.stats.frame / rate
        notices.append(
            f"a bang at {checks.bangs[0][0] * seconds:.1f} s drowns the sources (for "
            f"{sum(stop - start for start, stop in checks.bangs) * seconds:.1f} s in all); "
            "that time is not separated, and goes to the residual"
        )
    if clipped := [row for row in rows if checks.stats.clipped[row]]:
        notices.append(
            f"clipping in channel {_listed(clipped, numbers)} will leak between the sources; "
            "record with less gain"
        )
    return notices


def owner_notices(checks: Checks, owners: OwnMics, channels: list[int]) -> list[str]:
    """Warnings about close microphones. `channels` are all the selected ones."""
    timing, alone = checks.timing, [group[0] for group in checks.groups if len(group) == 1]
    if len(alone) == len(checks.groups):
        return [isolated_notice(timing, [channels[row] for row in alone])]
    notices = [
        f"{timing.name(channels[row])} {UNALIGNED if timing.files else UNRELATED}; it is "
        + ("written as it is" if row in owners.rows else "left out")
        for row in alone
    ]
    notices += [
        f"{timing.name(channels[row])} is not clearly anyone's own microphone, so its file may "
        "hold little, or another's sound; if so, lower --sources"
        for row in owners.unheard
    ]
    return notices


def offset_notices(repairs: Repairs, channels: list[int]) -> list[str]:
    steady = np.abs(np.sign(repairs.offsets).mean(axis=1)) > 2 * _ONE_SIGN - 1
    if not (mics := np.flatnonzero(steady).tolist()):
        return []
    return [
        f"channel {_listed(mics, [channel + 1 for channel in channels])} has a DC offset of up to "
        f"{np.abs(repairs.offsets[mics]).max():.2g}, which goes to the residual"
    ]


def repair_notices(repairs: Repairs, numbers: list[int], rate: int, array_known: bool) -> list[str]:
    """`numbers` name the microphones in use. With a known array, any lag is beyond its reach."""
    notices = []
    for number, gain, lag in zip(numbers, repairs.gains, repairs.lags / rate, strict=True):
        decibels, found = -20 * np.log10(abs(gain)), []
        if abs(decibels) > _WRONG_GAIN_DB:
            found.append(f"a gain of {decibels:+.0f} dB")
        if gain < 0 and repairs.spaced:  # a coincident figure-of-eight has a negative side
            found.append("inverted polarity")
        if abs(lag) > (0 if array_known else TRAVEL_SECONDS):
            found.append(f"a lag of {1000 * lag:+.1f} ms")
        if found:
            notices.append(f"channel {number} has {' and '.join(found)}, which the fit allows for")
    return notices


def _saved_as_stereo(checks: Checks, numbers: list[int], row: int) -> bool:
    """Whether the row only repeats the one microphone of a merged file, as phones' files do."""
    recipe, files = checks.faults[row].recipe, checks.timing.files
    if recipe is None or not files or not recipe.any():
        return False
    return files[numbers[row] - 1] == files[numbers[np.abs(recipe).argmax()] - 1] and (
        files.count(files[numbers[row] - 1]) == 2
    )


def _causes(checks: Checks, numbers: list[int]) -> list[str]:
    return [f"channel {numbers[row]} {fault.cause}" for row, fault in sorted(checks.faults.items())]


def _burst_notice(bursts: list[Burst], numbers: list[int], rows: list[int], rate: int) -> str:
    damaged = [row for row in rows if any(row in burst.rows for burst in bursts)]
    seconds = sum(stop - start for (start, stop), *_ in bursts) / rate
    return (
        f"channel {_listed(damaged, numbers)} has bursts of noise that are no sound in the room "
        f"(first at {bursts[0].span[0] / rate:.1f} s, {seconds:.2f} s in all); those moments are "
        "filled in from any other channels, so check the cables and mounting"
    )


def _listed(rows: list[int], numbers: list[int]) -> str:
    return ", ".join(map(str, sorted(numbers[row] for row in rows)))
