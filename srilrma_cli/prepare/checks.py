"""Everything that is wrong with a recording's channels, and when."""

from dataclasses import dataclass

import numpy as np

from ..dsp.recording import Recording
from ..dsp.spans import Span, joined, overlapping, runs
from ..errors import InputError
from ..options import Settings
from .absences import absent_frames
from .band import working_band
from .bangs import find_bangs
from .bridging import bridged_absences
from .bursts import Burst, find_bursts
from .close_miking import OwnMics, beside_gated_tracks, is_open, own_microphones
from .faults import UNRELATED, Fault, dropouts, find_faults, find_hissing, find_outsiders
from .gating import gated_rows
from .patching import Patched
from .relations import deaf_frames, related_groups, stereo_pairs
from .safety import SafetyCopy
from .selection import Selection
from .statistics import Statistics, measure_channels
from .sync.recorders import UNALIGNED, Timing

_SHORTEST_SECONDS = 1 / 8  # The statistics need two frames.
# If a channel is out for more than this share of the time, it is better to leave it out and have
# too few microphones than to lose that time.
_MOSTLY_OUT = 0.25


@dataclass(frozen=True)
class Outage:
    """When a channel does not hear the room."""

    frames: np.ndarray  # flags, for the frames of the statistics
    cause: str  # completes "channel 2 ..."


@dataclass(frozen=True)
class Checks:
    """Rows are the selected channels."""

    patched: Recording
    stats: Statistics  # of the patched recording
    bursts: list[Burst]
    faults: dict[int, Fault]  # channels that are left out
    outages: dict[int, Outage]  # of channels that cannot be done without
    bangs: list[Span]  # in frames of the statistics
    owners: OwnMics | None  # if each source is to have its own microphone's sound
    groups: list[list[int]]  # of the usable channels: those that share sound
    timing: Timing
    absent: np.ndarray  # flags for the frames in which a usable channel's recorder was not running

    @property
    def ringing(self) -> np.ndarray:
        """Flags for the frames after each bang, for as long again as the bang lasted.

        Its reverberation is no longer loud then, but it still disturbs the small differences
        between microphones that a fit relies on.
        """
        flags = np.zeros(self.stats.power.shape[1], bool)
        for start, stop in self.bangs:
            flags[stop : 2 * stop - start] = True
        return flags

    @property
    def broken(self) -> np.ndarray:
        """Flags for the frames that cannot be separated."""
        flags = self.absent.copy()
        for outage in self.outages.values():
            flags |= outage.frames
        for start, stop in self.bangs:
            flags[start:stop] = True
        return flags

    def out(self, row: int, channel: int) -> tuple[Span, ...]:
        """The samples in which a channel was not recorded, or did not hear the room. They reach as
        far as the whole frames that are set aside around such a time."""
        frame = self.stats.frame
        frames = runs(self.outages[row].frames) if row in self.outages else []
        spans = [(start * frame, stop * frame) for start, stop in frames]
        spans += self.timing.absent(channel)
        return joined(((a // frame - 1) * frame, (1 - -b // frame) * frame) for a, b in spans)


def check_channels(
    recording: Recording,
    selection: Selection,
    settings: Settings,
    timing: Timing,
    copies: list[SafetyCopy],
) -> Checks:
    rate, channels = recording.rate, selection.channels
    if (seconds := recording.frames / rate) < _SHORTEST_SECONDS:
        raise InputError(f"it is too short ({seconds:.3f} s); give a few seconds of sound")
    recording = bridged_absences(recording, timing, channels)
    stats = measure_channels(recording, channels)
    absent = absent_frames(timing, channels, rate, stats.frame)
    faults, bins = _find_faults(stats, channels, recording, copies, close=True)
    rows = [row for row in range(len(channels)) if row not in faults]
    groups = related_groups(stats, rows, bins)
    files = [timing.files[channel] if timing.files else "" for channel in channels]
    stereo = [p for p in stereo_pairs(stats, groups, bins) if files[p[0]] == files[p[1]]]
    feeds = [row for pair in stereo for row in pair]
    # Each channel of a stereo signal is a group of its own, so that it is written as it is.
    groups = sorted([g for g in groups if g not in stereo] + [[row] for row in feeds])
    # This comes before the checks of an array, because what they would call a burst, a dropout or
    # an unrelated channel is normal for a close microphone.
    owners = own_microphones(recording, selection, settings, stats, rows, absent, feeds)
    if not owners:
        gated = gated_rows(stats, rows, rate, absent)
        owners = beside_gated_tracks(selection, settings, stats, rows, gated, files)
    nothing_shared = len(groups) == len(rows) and _has_own_file(feeds, rows, files)
    if not owners and nothing_shared and is_open(selection, settings):
        owners = OwnMics(rows, np.ones(len(channels)), [])
    if owners:
        return _own_tracks(recording, stats, faults, owners, groups, timing)

    gaps = [gap for channel in channels for gap in timing.absent(channel)]
    bursts = find_bursts(stats, rate, recording.frames)
    whole = recording, stats
    if bursts := [burst for burst in bursts if not overlapping(gaps, *burst.span)]:
        recording = Patched(recording, channels, bursts)
        stats = measure_channels(recording, channels)
    faults, bins = _find_faults(stats, channels, recording, copies, close=False)
    for row, fault in faults.items():
        if timing.files and timing.unaligned(channels[row]) and fault.cause == UNRELATED:
            faults[row] = Fault(f"({timing.files[channels[row]]}) {UNALIGNED}")

    rows = [row for row in range(len(channels)) if row not in faults]
    if len(groups := related_groups(stats, rows, bins)) == len(rows):
        return _own_tracks(
            *whole, faults, OwnMics(rows, np.ones(len(channels)), []), groups, timing
        )
    outages = _outages(recording, stats, rows, absent)
    for row, outage in sorted(outages.items(), key=lambda item: -item[1].frames.sum()):
        needed = max(2, settings.sources or 3)
        if outage.frames.mean() > _MOSTLY_OUT and (settings.masks or not settings.sources):
            needed = 2
        if len(channels) - len(faults) > needed:
            faults[row] = Fault(outages.pop(row).cause)
    rows = [row for row in rows if row not in faults]
    bangs, missing = find_bangs(stats, rows), np.asarray(absent[rows].any(axis=0))
    return Checks(recording, stats, bursts, faults, outages, bangs, None, [rows], timing, missing)


def _has_own_file(feeds: list[int], rows: list[int], files: list[str]) -> bool:
    """Whether there is a stereo file, so that the other tracks are not its stray inputs."""
    others = {files[row] for row in rows if row not in feeds}
    return any(files[row] and files[row] not in others for row in feeds)


def _own_tracks(
    recording: Recording,
    stats: Statistics,
    faults: dict[int, Fault],
    owners: OwnMics,
    groups: list[list[int]],
    timing: Timing,
) -> Checks:
    """No time is set aside, since each track is wanted whole."""
    none_missing = np.zeros(stats.power.shape[1], bool)
    return Checks(recording, stats, [], faults, {}, [], owners, groups, timing, none_missing)


def _find_faults(
    stats: Statistics,
    channels: list[int],
    recording: Recording,
    copies: list[SafetyCopy],
    close: bool,
) -> tuple[dict[int, Fault], int]:
    """The faults of `close` microphones or else of an array, and how many bins hold signal."""
    bins, numbers = working_band(stats, recording.rate)[1], [channel + 1 for channel in channels]
    known = {channels.index(copy.channel): _safety_fault(copy, channels) for copy in copies}
    faults = find_faults(stats, numbers, recording, bins, close, known)
    live = [row for row in range(len(channels)) if row not in faults]
    return faults | (find_hissing if close else find_outsiders)(stats, live, bins), bins


def _safety_fault(copy: SafetyCopy, channels: list[int]) -> Fault:
    recipe = np.eye(len(channels))[channels.index(copy.main)] / copy.gain
    return Fault(
        f"is a copy of channel {copy.main + 1}, {20 * np.log10(copy.gain):.0f} dB quieter, and "
        "only stands in where that one clips",
        recipe,
    )


def _outages(
    recording: Recording, stats: Statistics, rows: list[int], absent: np.ndarray
) -> dict[int, Outage]:
    found, seconds = {}, stats.frame / recording.rate
    for row, still, deaf in zip(
        rows, dropouts(stats, rows, recording.step), deaf_frames(stats, rows), strict=True
    ):
        still, deaf = still & ~absent[row], deaf & ~absent[rows].any(axis=0)
        if (frames := still | deaf).any():
            what = "turns to noise" if deaf.sum() > still.sum() else "drops out"
            first, total = frames.argmax() * seconds, frames.sum() * seconds
            found[row] = Outage(frames, f"{what} at {first:.1f} s (for {total:.1f} s in all)")
    return found
