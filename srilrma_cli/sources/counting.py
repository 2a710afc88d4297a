"""How many sources a recording is separated into."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..dsp.steering import distances
from ..dsp.stft import Stft
from ..dsp.turns import talker_names
from ..errors import InputError
from ..options import Settings
from ..prepare.plan import Plan
from ..prepare.repaired import RepairedRecording
from .coincident import is_coincident
from .direct_paths import direct_paths
from .echoes import FOLLOWS, envelope_likeness
from .lone import is_lone
from .noise import is_noisy
from .places import SAME_SEAT, delay_distances
from .ranking import RankedRows

_STFT = Stft(2048, 512)  # syllables show at any working rate
_BLURRED = 0.63  # directness of a row that follows another: a source's is higher, an echo's lower
_EVEN = 10 ** (-4 / 10)  # of two rows: the room's echo alone leaves less in the lesser
_DIRECT_PAIR, _APART = 0.75, 0.5  # directness and samples that an echo's row does not both reach
_COINCIDENT = 1.5  # `delay_scales` of microphones at one point, where only levels can differ
# Noise and echo fill rows that are quieter than this, or vaguer, or that follow another.
_LOUD_DB, _DIRECT_IN_NOISE = -5.7, 0.68
_LOUD_IF_COINCIDENT_DB = -8  # the first microphone may face away from it
_AUDIBLE_DB, _AS_DIRECT, _INDEPENDENT = -14, 0.8, 0.3
# The least level in dB and directness of a source beside a lone talker: it may be loud or direct.
_BESIDE_ONE = (-5, 0), (-8, 0.45), (-20, 0.75)


class Count(NamedTuple):
    written: int
    fitted: int
    estimated: bool


def count_sources(
    settings: Settings, recording: RepairedRecording, trial_fit: Callable[[], RankedRows]
) -> Count:
    plan = recording.plan
    mics, priors = len(plan.rows), 0 if plan.steering is None else plan.steering.shape[2]

    def heard() -> int:
        rows, signal, rate = trial_fit(), recording.excerpt, plan.working_rate
        if is_coincident(signal, rate):
            paths, evident = 0, _evident_by_level(rows)
        else:
            paths = len(direct_paths(signal, rate).weights)
            evident = len(_evident(rows, is_noisy(signal, rate)))
        evident = max(evident, 1 + _two_at_a_pair(rows))
        if paths < 2 <= evident and is_lone(signal, rate):  # a held note's echo fills a row too
            return 1
        return max(evident, paths if settings.masks else min(paths, mics))

    wanted = settings.sources
    if owners := len(plan.owners):
        if (wanted := wanted or len(talker_names(plan.selection.turns))) not in (0, owners):
            raise InputError(
                f"its {mics} channels share no sound, so each is one source and they cannot give "
                f"{wanted}; drop --sources and --turns, or check that they are of the same take"
            )
        return Count(owners, owners, not wanted and not plan.isolated)
    if wanted is None and settings.method == "auto" and priors < mics:
        found = max(priors, heard())
        return Count(found, found, True)
    if wanted is None:
        wanted = priors if priors > 1 and settings.regularizer != "target" else mics
    if wanted > mics and not settings.masks:
        culprit = "--linear" if settings.linear else f"--method {settings.method}"
        raise InputError(
            f"{culprit} cannot find {wanted} sources with {mics} usable channels; "
            "use --method fastmnmf, or --method auto without --linear"
        )
    # To pick out the talkers with priors, those who are not wanted have to be fitted too.
    picking = settings.sources and priors and wanted < mics
    return Count(wanted, max(wanted, heard()) if picking else wanted, False)


def check_priors(settings: Settings, plan: Plan) -> None:
    priors = 0 if plan.steering is None else plan.steering.shape[2]
    wanted = settings.sources or (len(plan.rows) if settings.regularizer == "target" else priors)
    if priors > wanted:
        raise InputError(
            f"there are {priors} priors for {wanted} sources; give one a source, or raise --sources"
        )


def hides_a_source(rows: RankedRows, scales: np.ndarray) -> bool:
    """Whether a trial fit finds a second source in what was taken for one talker alone."""
    first, *others = _distinct(rows)
    # A fit splits a swaying talker in two, but puts both halves in one place.
    apart = delay_distances(rows.delays[:, [first]], rows.delays, scales)[0] > SAME_SEAT
    if np.median(scales) < _COINCIDENT:  # a figure-of-eight that faces away hears only echo
        apart |= ~rows.same_levels[first]
    return any(
        apart[row]
        and rows.power[row] > 10 ** (decibels / 10) * rows.power[first]
        and rows.directness[row] > direct
        for row in others
        for decibels, direct in _BESIDE_ONE
    )


def _evident(rows: RankedRows, noisy: bool) -> list[int]:
    """Rows that are sources even if they have no onsets of their own, as a bass has not."""
    (first, _), *others = _distinct(rows).items()
    decibels = 10 * np.log10(rows.power + 1e-20)
    decibels -= decibels.max()
    evident = [first]
    for row, follows in others:
        direct = rows.directness[row]
        # Noise fills loud rows too.
        loud = decibels[row] > _LOUD_DB and (not noisy or direct > _DIRECT_IN_NOISE)
        if loud or (decibels[row] > _AUDIBLE_DB and direct > _AS_DIRECT and follows < _INDEPENDENT):
            evident.append(row)
    return evident


def _evident_by_level(rows: RankedRows) -> int:
    """The count at coincident microphones, where a source on a negative lobe is no plane wave."""
    power, likeness = rows.power, envelope_likeness(rows.signals, _STFT)
    loud = power > 10 ** (_LOUD_IF_COINCIDENT_DB / 10) * power.max()
    independent = np.tril(likeness, -1).max(axis=1) < _INDEPENDENT
    direct = (rows.directness > _AS_DIRECT) & (np.arange(len(power)) < rows.sources)
    return int(np.sum(loud & (independent | direct)))


def _two_at_a_pair(rows: RankedRows) -> bool:
    """Whether a pair's rows are two sources, even if they keep one rhythm.

    They share the sound evenly, whatever their delays say, or are plane waves from two places.
    """
    if len(rows.power) != 2:
        return False
    share, apart = rows.power.min() / rows.power.max(), distances(rows.delays, rows.delays)[0, 1]
    waves = rows.directness.min() > _DIRECT_PAIR and apart > _APART
    return bool(share >= (10 ** (_AUDIBLE_DB / 10) if waves else _EVEN))


def _distinct(rows: RankedRows) -> dict[int, float]:
    """The rows that look like sources and are no echo, with how far each follows a better one."""
    likeness = envelope_likeness(rows.signals[: rows.sources], _STFT)
    return {
        row: follows
        for row, follows in enumerate(np.tril(likeness, -1).max(axis=1))
        if rows.directness[row] > _BLURRED or follows < FOLLOWS
    }
