"""Priors describe the file as given. This turns them into priors on the repaired signals."""

import numpy as np

from ..dsp.steering import plane_waves, unit_gain
from ..dsp.stft import Stft
from ..options import Settings
from .repairs import Repairs
from .selection import Selection


def working_steering(
    selection: Selection,
    rows: list[int],
    repairs: Repairs,
    settings: Settings,
    rate: int,
    working_rate: int,
) -> np.ndarray | None:
    """The priors for the microphones in use, at the working rate."""
    if selection.steering is None:
        return None
    given, working = (Stft.from_ms(r, *settings.analysis) for r in (rate, working_rate))
    omega = working.omega * working_rate / rate
    nearest = np.minimum(np.round(omega / given.omega[1]).astype(int), given.bins - 1)
    steering = selection.steering[nearest][:, rows]
    if selection.has_levels:  # these priors heard the channels' faults too
        gains = repairs.gains if selection.has_signs else np.abs(repairs.gains)
        steering = steering * gains[:, None]
    if not isinstance(settings.azimuths, tuple):  # only geometry knows nothing of the lags
        steering = steering * plane_waves(-repairs.lags[:, None], omega)
    return unit_gain(steering)
