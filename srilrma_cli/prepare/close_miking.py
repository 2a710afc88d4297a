"""Whether the outputs are to be the sources' own tracks, from the flags and the sound."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..dsp.recording import Recording
from ..dsp.turns import talker_names
from ..errors import InputError
from ..options import OWN, Settings
from .leads import Leads, measure_leads
from .owners import (
    OWNED_DB,
    PERHAPS_OWNED_DB,
    clearly_close,
    find_owners,
    owners_by_delay,
    with_soft_players,
)
from .selection import Selection
from .statistics import Statistics

# A lineup is a set of recorders that ran together. One briefer than this arises only while the
# recorders are being started.
_LINEUP_SECONDS = 2
_MOST_LINEUPS = 6
# A gated track is raised by this much, so that it leads even where a microphone hears it loudly.
_GATED_LEAD_DB = 12


class OwnMics(NamedTuple):
    """Rows are the selected channels."""

    rows: list[int]
    gains: np.ndarray  # for every row; with them, two owners lead each other equally
    unheard: list[int]  # the rows that are owners only because --sources asks for so many


def is_open(selection: Selection, settings: Settings) -> bool:
    """Whether the flags allow own tracks. A numbered reference, an array or priors do not."""
    described = selection.positions is not None or selection.steering is not None
    free = settings.method == "auto" and not settings.ref_channel and not described
    return free or settings.ref_channel == OWN


def own_microphones(
    recording: Recording,
    selection: Selection,
    settings: Settings,
    stats: Statistics,
    rows: list[int],
    absent: np.ndarray,
    feeds: list[int],
) -> OwnMics | None:
    """The owners among `rows`, or None if the recording is not to be treated as close-miked.

    `absent` (row, frame) flags the time that a channel's recorder missed. `feeds` are rows that
    are no microphones: they have no say in the choice, but each gets a file.
    """
    asked, mics = settings.ref_channel == OWN, [row for row in rows if row not in feeds]
    if len(mics) < 2 or not is_open(selection, settings):
        return None
    lineups = list(_lineups(recording, selection.channels, stats, mics, absent))
    found = [find_owners(leads, OWNED_DB) for _, leads in lineups]
    if not asked and not any(map(clearly_close, (leads for _, leads in lineups), found)):
        return None
    if not any(owners.mics for owners in found):
        found = [find_owners(leads, PERHAPS_OWNED_DB) for _, leads in lineups]
    if not any(owners.mics for owners in found):
        found = [owners_by_delay(leads) for _, leads in lineups]
    found = list(map(with_soft_players, (leads for _, leads in lineups), found))

    decibels: dict[int, float] = {}  # the owners' gains, and then the others'
    for (running, _), owners in zip(lineups, found, strict=True):
        _add_gains(decibels, running, owners.gains_db, owners.mics)
    compared = {row for running, _ in lineups for row in running}
    owned = [row for row in rows if row in decibels or (decibels and row not in compared)]
    for (running, _), owners in zip(lineups, found, strict=True):
        _add_gains(decibels, running, owners.gains_db, owners.others)

    wanted = settings.sources or len(talker_names(selection.turns)) or len(owned)
    if not max(len(owned), 2) <= wanted <= len(rows):
        if not asked:
            return None
        raise InputError(_refusal(len(owned), len(rows), wanted))
    spare = [row for row in dict.fromkeys([*decibels, *rows]) if row not in owned]
    unheard = spare[: wanted - len(owned)]
    gains = np.array([10 ** (decibels.get(row, 0) / 20) for row in range(len(absent))])
    return OwnMics(sorted(owned + unheard), gains, unheard)


def beside_gated_tracks(
    selection: Selection,
    settings: Settings,
    stats: Statistics,
    rows: list[int],
    gated: list[int],
    files: list[str],
) -> OwnMics | None:
    """Each of the `gated` rows as a source's own, and one of the others for the room's sound."""
    mics = [row for row in rows if row not in gated]
    # A gated channel in an array's own file is that array's processed output, and not a talker's.
    if not gated or (len(mics) > 1 and files[mics[0]] == files[gated[0]]):
        return None
    owners = sorted(gated + mics[:1])
    wanted = settings.sources or len(talker_names(selection.turns)) or len(owners)
    if wanted != len(owners) or not is_open(selection, settings):
        return None
    gains = (stats.power.mean(axis=1) + 1e-300) ** -0.5
    gains[gated] *= 10 ** (_GATED_LEAD_DB / 20)
    return OwnMics(owners, gains / gains[owners[0]], [])


def _lineups(
    recording: Recording,
    channels: list[int],
    stats: Statistics,
    rows: list[int],
    absent: np.ndarray,
) -> Iterator[tuple[list[int], Leads]]:
    """Each set of rows that were running together, with their leads then; the longest first."""
    codes = (1 << np.arange(len(rows))) @ ~absent[rows]
    sets, frames = np.unique(codes, return_counts=True)
    lasting = frames >= min(_LINEUP_SECONDS * recording.rate / stats.frame, frames.max())
    for code in sets[lasting][np.argsort(-frames[lasting], kind="stable")][:_MOST_LINEUPS]:
        running = [row for n, row in enumerate(rows) if code >> n & 1]
        if len(running) > 1 and (
            leads := measure_leads(recording, channels, stats, running, codes == code)
        ):
            yield running, leads


def _add_gains(known: dict[int, float], rows: list[int], gains: np.ndarray, new: list[int]) -> None:
    """Adds the gains in dB of the `new` microphones of one lineup to the `known` gains.

    A lineup's `gains` are only relative, so the rows that are known already fix their offset.
    """
    ties = [known[row] - gain for row, gain in zip(rows, gains, strict=True) if row in known]
    for mic in new:
        known.setdefault(rows[mic], gains[mic] + (np.median(ties) if ties else 0))


def _refusal(owned: int, usable: int, wanted: int) -> str:
    if not wanted:
        return (
            "no two of its microphones are each nearest to a source of their own; "
            "drop --ref-channel own, or give it a number"
        )
    return (
        f"--ref-channel own gives one source a microphone, and {owned} of its {usable} have a "
        f"source of their own, not {wanted}; drop --sources and --turns, or choose the microphones "
        "with --channels"
    )
