"""Where the sources are as the array sees them: priors before the fit, and azimuths after it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..dsp.geometry import angle_between, fitting_azimuths
from ..dsp.steering import plane_waves, relative_delays
from ..errors import InputError
from ..options import Settings
from ..prepare.plan import Plan
from .ranking import RankedRows


@dataclass(frozen=True)
class Directions:
    """The priors and the geometry, as far as they hold for the repaired signals."""

    steering: np.ndarray | None  # (bin, mic, source) for the settings' window
    positions: np.ndarray | None  # (mic, xyz)
    skew: np.ndarray  # seconds left in each microphone's delays, beyond what geometry predicts
    warnings: tuple[str, ...] = ()


def settle_directions(
    settings: Settings, plan: Plan, trial_fit: Callable[[], RankedRows]
) -> Directions:
    """Taking out a lag lines up the loudest source, which is only within an aperture of the true
    skew. Only known azimuths can tell the rest of it from a direction."""
    steering, positions, no_skew = plan.steering, plan.positions, np.zeros(len(plan.rows))
    if positions is None or not plan.repairs.lags.any():
        return Directions(steering, positions, no_skew)
    if settings.azimuths == "auto":
        raise InputError(
            "its channels lag each other by more than this --array allows, so directions "
            "cannot be found; check the array, or give the --azimuths or leave them out"
        )
    if steering is None or settings.azimuths is None:
        warning = "no azimuths: the channels lag by more than this --array allows"
        return Directions(steering, None, no_skew, (warning,))
    expected = relative_delays(steering)
    heard = trial_fit().delays[:, : expected.shape[1]]
    skew = heard.mean(axis=1) - expected[:, : heard.shape[1]].mean(axis=1)
    skewed = steering * plane_waves(skew[:, None], np.linspace(0, np.pi, len(steering)))
    return Directions(skewed, positions, skew / plan.working_rate)


def source_azimuths(
    positions: np.ndarray | None, seconds: np.ndarray, settings: Settings
) -> list[list[float]]:
    """The azimuths that fit each source's delays (mic, source), those on its prior's side first."""
    if positions is None:
        return [[] for _ in seconds.T]
    found = [fitting_azimuths(positions, column, settings.speed) for column in seconds.T]
    if isinstance(settings.azimuths, tuple):
        for mirrors, prior in zip(found, settings.azimuths, strict=False):
            mirrors[:] = [mirrors[n] for n in np.argsort(angle_between(np.array(mirrors), prior))]
    return found
