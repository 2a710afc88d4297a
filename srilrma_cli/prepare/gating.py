"""Tells a track whose pauses are digital silence from a microphone that drops out.

A computer's own sound, the leg of a call and a gated microphone are all exact zeros while their
source rests. Such a track is no part of an array, however well the microphones hear its sound.
"""

import numpy as np

from ..dsp.spans import runs
from .statistics import Statistics

_PAUSE_SECONDS = 0.3  # A shorter silence may be a lost packet, and says nothing either way.
_SOUNDING = 0.01  # The others have sound where they have this share of their mean power.
_RECURRING = 2  # One silence may be a fault of any kind.
# The microphones of an array rise and fall together for as long as they work. A track of its own
# also falls this far below the others between its syllables, in at least this share of its time.
_DIP_DB, _DIPPING = 12, 0.005


def gated_rows(stats: Statistics, rows: list[int], rate: int, absent: np.ndarray) -> list[int]:
    """Those of `rows` that pause in digital silence while another has sound.

    `absent` (row, frame) flags the time that a channel's recorder missed, which is no pause.
    """
    recorded = ~np.repeat(absent[rows], stats.frame // stats.tick, axis=1)
    # The treble is exactly zero in a silent tick, whereas the power has its frame's offset in it.
    power, treble = 10 ** (stats.ticks_db[:, rows].astype(float) / 10)
    shortest, gated = _PAUSE_SECONDS * rate / stats.tick, []
    for n, row in enumerate(rows):
        own, others = power[n], np.delete(power, n, axis=0).sum(axis=0)
        sounding, live = recorded[n] & (others > _SOUNDING * others.mean()), treble[n] > 0
        pauses = sum(sounding[start:stop].sum() >= shortest for start, stop in runs(~live))
        if pauses >= _RECURRING and (both := sounding & live).any():
            beside = own[both] / own[both].sum() / (others[both] / others[both].sum())
            if np.mean(beside < 10 ** (-_DIP_DB / 10)) > _DIPPING:
                gated.append(row)
    return gated
