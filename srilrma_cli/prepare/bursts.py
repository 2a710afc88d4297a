"""Finds brief damage: a knock on a capsule, or a crackle in a cable or the recorder.

It is loud and has no place in the room. Left in, it takes over the filters of its whole block.
"""

from typing import NamedTuple

import numpy as np

from ..dsp.spans import Span, runs, widened
from .relations import AGREE
from .statistics import WINDOW_FRAMES, Statistics

_TRACKING_DB = 9  # the level of one array microphone mostly keeps within this range of another's
_EXCESS_DB = 12  # over the top of that range: echo alone never parts them so far
_EDGE_DB = 3  # a burst lasts for as long as it stands out at all
_LOUDEST = 99  # percentile of a channel's levels; a burst below it does the fit no harm
_TRAVEL_TICKS = 2  # a sound may reach the other microphone this much earlier or later
_ONSET_DB, _BEFORE_TICKS = 6, 4  # a rise that speech and music seldom make by chance
_LONGEST_SECONDS = 1.0  # anything longer is a source beside that microphone
_MOST_SHARE = 0.2  # of the time; the usual range is measured on the rest
_CLICK_TICKS, _CLICK_DB = 5, 18  # no room lets a sound die away this far so soon


class Burst(NamedTuple):
    span: Span
    rows: list[int]  # the damaged channels
    donors: list[int]  # those that were sound at the time


def find_bursts(stats: Statistics, rate: int, samples: int) -> list[Burst]:
    tick, (_, count, ticks) = stats.tick, stats.ticks_db.shape
    # A burst can hide the agreement in its own window, but not in both of those beside it.
    agree = np.pad(stats.agreement > AGREE, ((1, 1), (0, 0), (0, 0)))
    agree = (agree[1:-1] | (agree[2:] & agree[:-2])) & ~np.eye(count, dtype=bool)
    window = np.arange(ticks) // (WINDOW_FRAMES * stats.frame // tick)

    damaged = np.zeros((count, ticks), bool)
    onsets = _onsets(stats.ticks_db)
    for levels in stats.ticks_db:
        heard = widened(levels, _TRAVEL_TICKS, _TRAVEL_TICKS)
        for row in range(count):
            damaged[row] |= _standing_out(levels, heard, onsets, row, agree[window, row].T)
    for flags in damaged:
        longest = max((stop - start for start, stop in runs(widened(flags, 4, 4))), default=0)
        flags &= longest * tick < _LONGEST_SECONDS * rate and flags.mean() < _MOST_SHARE
    if (hearing := agree.any(axis=(0, 2))).any():
        damaged[hearing] |= _clicks(*stats.ticks_db[:, hearing].min(axis=1))
    damaged = widened(damaged, 1, 1)

    bursts = []
    for first, last in runs(damaged.max(axis=0)[: -(-samples // tick)]):
        rows = damaged[:, first:last].any(axis=1)
        donors = agree[window[first], rows].any(axis=0) & ~rows
        span = first * tick, min(last * tick, samples)
        bursts.append(Burst(span, np.flatnonzero(rows).tolist(), np.flatnonzero(donors).tolist()))
    return bursts


def _standing_out(
    levels: np.ndarray, heard: np.ndarray, onsets: np.ndarray, row: int, agree: np.ndarray
) -> np.ndarray:
    """Ticks at which `row` is far louder than a channel whose level it otherwise follows."""
    excess, witness = np.zeros(levels.shape[1], np.float32), np.zeros(levels.shape[1], int)
    for other in range(len(levels)):
        live = agree[other] & np.isfinite(levels[row] + levels[other])
        if not live.any():
            continue
        # Judged by the other channel, so that the bursts are not what counts as sound.
        sounding = live & (levels[other] >= np.percentile(levels[other, live], [10, 90]).mean())
        least, most = np.percentile(levels[row, sounding] - levels[other, sounding], [20, 80])
        if most - least < _TRACKING_DB:
            # Against the other's quiet moments, a higher noise floor would pass for a burst.
            usual = np.maximum(heard[other] + most, np.median(levels[row, live]))
            further = live & (levels[row] - usual > excess)
            excess[further], witness[further] = (levels[row] - usual)[further], other

    flags, raised = np.zeros(len(excess), bool), excess > _EDGE_DB
    # Ordinary sound stands out too while the other channel is muted, but it is no louder for it.
    loudest = np.percentile(levels[row, ~raised], _LOUDEST, method="lower") + _EDGE_DB
    found = [
        (start, stop)
        for start, stop in runs(raised)
        if excess[start:stop].max() > _EXCESS_DB and levels[row, start:stop].max() > loudest
    ]
    # A drum beside this microphone is a source: the others hear it begin.
    if 2 * sum(onsets[witness[start], start] for start, _ in found) < len(found):
        for start, stop in found:
            flags[start:stop] = True
    return flags


def _onsets(levels: np.ndarray) -> np.ndarray:
    """(channel, tick): where a sound begins, at about that time, by either measure."""
    before = np.roll(widened(levels, 0, _BEFORE_TICKS - 1), 1, axis=-1)
    return np.max(widened(levels, _TRAVEL_TICKS, 0) > before + _ONSET_DB, axis=0)


def _clicks(power: np.ndarray, treble: np.ndarray) -> np.ndarray:
    """Ticks that are far above both what came before and what follows, and above all the rest."""
    flags = np.zeros(len(treble), bool)
    loud = [np.percentile(each, 90, method="lower") + _ONSET_DB for each in (power, treble)]
    for start, stop in runs(treble > loud[1]):
        if power[start:stop].max() < loud[0] + _EDGE_DB:  # a consonant is sharp, but not loud
            continue
        around = np.r_[treble[max(start - 2, 0) : max(start - 1, 0)], treble[stop + 1 : stop + 2]]
        brief = stop - start <= _CLICK_TICKS and len(around) == 2 and np.isfinite(around).all()
        flags[start:stop] = brief and treble[start:stop].max() > around.max() + _CLICK_DB
    return flags
