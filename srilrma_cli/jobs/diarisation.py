"""Diarisation error: how far the turns found are from the true ones."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..dsp.turns import COLLAR_S, Turn, talker_names
from ..errors import InputError

PARTS = ("der", "missed", "false_alarm", "confusion")
_TICKS = 100  # a second


def diarisation_error(
    truth: Sequence[Turn], found: Sequence[Turn], seconds: float, collar: float = COLLAR_S
) -> dict[str, float]:
    """The error and its parts, in percent of the true speech, overlaps included.

    `collar` seconds on each side of a true boundary are not scored.
    """
    ticks, reach = round(_TICKS * seconds), round(_TICKS * collar)
    true, guessed = _speaking(truth, ticks), _speaking(found, ticks)
    scored = np.ones(ticks, bool)
    for boundary in np.flatnonzero(np.diff(true, axis=1, prepend=False).any(axis=0)):
        scored[max(0, boundary - reach) : boundary + reach] = False
    true, guessed = true[:, scored].astype(float), guessed[:, scored].astype(float)
    if not true.any():
        raise InputError("no speech is left outside the collar; check the turns, or lower --collar")
    agreed = true @ guessed.T
    right = agreed[linear_sum_assignment(agreed, maximize=True)].sum()
    due, given = true.sum(axis=0), guessed.sum(axis=0)
    paired = np.minimum(due, given).sum()
    errors = due.sum() - paired, given.sum() - paired, paired - right
    return {
        name: float(100 * error / due.sum())
        for name, error in zip(PARTS, (sum(errors), *errors), strict=True)
    }


def _speaking(turns: Sequence[Turn], ticks: int) -> np.ndarray:
    """(talker, tick)."""
    talkers = talker_names(turns)
    table = np.zeros((len(talkers), ticks), bool)
    for talker, start, end in turns:
        table[talkers.index(talker), round(_TICKS * start) : round(_TICKS * end)] = True
    return table
