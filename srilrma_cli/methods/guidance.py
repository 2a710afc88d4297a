"""Priors describe the file as given. This turns them into priors on the repaired signals."""

import numpy as np

from ..dsp.steering import plane_waves, relative_delays, unit_gain
from ..dsp.stft import Stft
from ..options import Settings
from .census import Census
from .plan import Plan


def working_steering(plan: Plan, settings: Settings, rate: int) -> np.ndarray | None:
    """The priors for the microphones in use, at the working rate."""
    if plan.layout.steering is None:
        return None
    given, working = (Stft.from_ms(r, *settings.analysis) for r in (rate, plan.working_rate))
    omega = working.omega * plan.working_rate / rate
    nearest = np.minimum(np.round(omega / given.omega[1]).astype(int), given.bins - 1)
    steering = plan.layout.steering[nearest][:, plan.rows]
    if plan.layout.measured:  # these priors heard the channels' faults too
        steering = steering * plan.repairs.gains[:, None]
    if not isinstance(settings.azimuths, tuple):  # only geometry knows nothing of the lags
        steering = steering * plane_waves(-plan.repairs.lags[:, None], omega)
    return unit_gain(steering)


def remaining_skew(steering: np.ndarray, census: Census) -> np.ndarray:
    """Working samples for each microphone, beyond what geometry predicts.

    Taking out a lag lines up the loudest source, which is only within an aperture of the skew.
    """
    expected = relative_delays(steering)
    heard = census.delays[:, : expected.shape[1]]
    return heard.mean(axis=1) - expected[:, : heard.shape[1]].mean(axis=1)
