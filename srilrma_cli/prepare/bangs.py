"""A slammed door or a dropped recorder: a moment that outweighs all the rest of the sound."""

import numpy as np

from ..dsp.spans import Span, runs
from .silence import steady_frames
from .statistics import Statistics

_BRIEF_FRAMES, _BRIEF_SHARE = 48, 0.01  # three seconds hold a bang and its echo; an hour has more
_BANG = 10 ** (20 / 10)  # over the loudest lasting sound
_ATTACK_FRAMES, _DYING = 3, 0.1  # a bang peaks at once and dies away; a shout does neither
_FRAMES_A_BANG = 100  # any more often, and they are somebody's drum
_LASTING = 0.3  # share of the rest that must be more than room tone, or the bangs are the sound


def find_bangs(stats: Statistics, rows: list[int]) -> list[Span]:
    """The frames of each bang that every channel hears, until it sinks into the lasting sound."""
    power = stats.power[rows]
    sounding = int(np.count_nonzero(power, axis=1).min())
    loudest = min(max(_BRIEF_FRAMES, int(_BRIEF_SHARE * sounding)), sounding // 4)
    excess = (power / np.sort(power)[:, -1 - loudest, None]).min(axis=0)
    loud = [span for span in runs(excess > 1) if excess[slice(*span)].max() > _BANG]
    bangs = [span for span in loud if _dies_away(excess[slice(*span)])]
    if not bangs or len(loud) > max(1, sounding // _FRAMES_A_BANG):
        return []
    lasting = ~steady_frames(stats, rows, power.max(axis=0) > 0)[excess <= 1]
    return bangs if lasting.mean() > _LASTING or lasting.sum() > _BRIEF_FRAMES else []


def _dies_away(power: np.ndarray) -> bool:
    late = power[max(_ATTACK_FRAMES, len(power) // 2) :]
    return bool(power.argmax() < _ATTACK_FRAMES and late.max(initial=0) < _DYING * power.max())
