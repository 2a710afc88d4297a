"""How many sources a recording is separated into."""

from collections.abc import Callable
from typing import NamedTuple

from ..errors import InputError
from ..options import Settings
from ..prepare.plan import Plan
from .ranking import RankedRows


class Count(NamedTuple):
    written: int
    fitted: int
    estimated: bool


def count_sources(settings: Settings, plan: Plan, trial_fit: Callable[[], RankedRows]) -> Count:
    mics, priors = len(plan.rows), 0 if plan.steering is None else plan.steering.shape[2]

    def heard() -> int:
        return 2 if mics == 2 else trial_fit().sources

    wanted = settings.sources
    if plan.isolated:
        if wanted not in (None, mics):
            raise InputError(
                f"its {mics} channels share no sound, so each is one source and they cannot give "
                f"{wanted}; drop --sources, or line them up if separate recorders made them"
            )
        return Count(mics, mics, False)
    if wanted is None and settings.method == "auto" and priors < mics:
        found = max(priors, heard())
        return Count(found, found, True)
    if wanted is None:
        wanted = priors if priors > 1 and settings.regularizer != "target" else mics
    if priors > wanted:
        raise InputError(
            f"there are {priors} priors for {wanted} sources; give one a source, or raise --sources"
        )
    if wanted > mics and not settings.masks:
        culprit = "--linear" if settings.linear else f"--method {settings.method}"
        raise InputError(
            f"{culprit} cannot find {wanted} sources with {mics} usable channels; "
            "use --method fastmnmf, or --method auto without --linear"
        )
    # To pick out the talkers with priors, those who are not wanted have to be fitted too.
    picking = settings.sources and priors and wanted < mics
    return Count(wanted, max(wanted, heard()) if picking else wanted, False)
