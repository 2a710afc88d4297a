"""One track's clock against another's, from all the sound that they share."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .believing import LEAST_RATE, believed
from .call_echo import is_echo, one_talkers_lags
from .clock import TRAVEL_SECONDS, Clock, Jump
from .fitting import find_jumps, fit_clock, rough_rate, with_sizes_fitted
from .listening import Track
from .locating import located
from .patterns import (
    CENTRE,
    RATE,
    READ,
    SEGMENT,
    Slides,
    correlations,
    longest_travel,
    middle_lag,
    patterns,
    segment_phasors,
    shared_sound,
    slides,
)
from .searching import lags_throughout

# Each segment is compared with these before it: the near ones, and some from earlier turns.
_BACK = np.array([*range(1, 13), 16, 21, 28, 37, 49, 64, 85, 113])
_BATCH = 16  # segments
_BEYOND_SECONDS = 30  # the patterns hear faint sound that the search does not
_FEWEST = 3  # slides: what three seconds of shared sound give
_PLAIN_JUMP = 3 * TRAVEL_SECONDS  # no change of talker gives so much


class Link(NamedTuple):
    clock: Clock
    shared: float  # seconds of sound
    travel: float  # how far off the offset may be, as sound takes time to cross the room


class _Survey(NamedTuple):
    times: np.ndarray  # of the segments that share sound
    lags: np.ndarray  # of their strongest sound
    direct: np.ndarray  # flags
    slides: Slides
    echoes: bool  # whether the slides are those of echoes, which talkers cannot fake


def measure_link(known: Track, other: Track, guess: float | None) -> Link | None:
    """`other`'s clock, given `known`'s. None if they share no sound, or only a call's echo."""
    rough = lags_throughout(known, other, guess)
    if not len(rough):
        return None
    in_step = float(known.clock.lag(0.0)) if known.recording is other.recording else guess or 0.0
    echo = is_echo(known, other, rough, in_step)
    rough, to_midway = one_talkers_lags(known, other, rough)
    link = _fitted_link(known, other, rough)
    # An echo does not drift, so tracks that do are on two clocks, whatever sound they share.
    if link is None or (echo and abs(link.clock.rate - known.clock.rate) < LEAST_RATE):
        return None
    return link._replace(clock=link.clock.shifted(to_midway))


def _fitted_link(known: Track, other: Track, rough: np.ndarray) -> Link | None:
    """Refines the `rough` rows of (time, lag) into a clock. None if they came about by chance."""
    # The middle of three is no stray, yet steps as sharply as a loss does.
    times, lags = rough[:, 0], _running_median(rough[:, 1], 3)
    edges = (times[1:] + times[:-1]) / 2
    span = times[0] - _BEYOND_SECONDS, times[-1] + _BEYOND_SECONDS

    def nearby(time: float) -> Clock:
        return Clock.constant(round(lags[np.searchsorted(edges, time)] * RATE) / RATE)

    survey = _survey(known, other, span, nearby)
    if _by_chance(survey):
        return None
    rate = rough_rate(survey.slides)
    jumps = find_jumps(survey.slides, rate) if survey.echoes else []
    clock = fit_clock(survey.slides, Clock(lags=(0, rate), jumps=tuple(jumps)))
    clock = _centred(_with_plain_jumps(clock, survey), survey)
    clock = located(known, other, clock, survey.times)

    # Read on that clock, a segment is no longer smeared by the drift within it.
    survey = _survey(known, other, span, lambda _: clock)
    if _by_chance(survey):
        return None
    clock = fit_clock(survey.slides, clock)
    apart = known.recording is not other.recording and abs(lags[0]) > 2 * TRAVEL_SECONDS
    if not believed(survey.slides, clock, survey.echoes, apart):
        clock = with_sizes_fitted(survey.slides, Clock(jumps=clock.jumps))
    seconds = len(survey.times) * SEGMENT / RATE
    return Link(_centred(clock, survey), seconds, longest_travel(survey.direct))


def _survey(
    known: Track, other: Track, span: tuple[float, float], clock_at: Callable[[float], Clock]
) -> _Survey:
    """Keeps only the last two minutes' patterns, so that memory hardly grows with length."""
    first, last = max(span[0], known.running[0]), min(span[1], known.running[1])
    starts = np.arange(round(first * RATE), round(last * RATE) - READ + 1, SEGMENT)
    times, guides, arrivals, direct = np.zeros((4, 0))
    recent: dict[bool, np.ndarray] = {}
    found: dict[bool, list[Slides]] = {True: [], False: []}
    for batch in np.array_split(starts, max(1, len(starts) // _BATCH)) if len(starts) else []:
        centres = batch / RATE + CENTRE
        clocks = [clock_at(time) for time in centres]
        heard = [
            segment_phasors(np.stack([track.read(RATE, n, READ) for track, n in reads]))
            for tracks in ([known] * len(batch), map(other.on, clocks))
            for reads in [zip(tracks, batch.tolist(), strict=True)]
        ]
        correlation = correlations(*heard)
        shared, lags, clear = shared_sound(correlation)
        if not (new := int(shared.sum())):
            continue
        guide = np.array([clock.lag(time) for clock, time in zip(clocks, centres, strict=True)])
        times, guides = np.append(times, centres[shared]), np.append(guides, guide[shared])
        arrivals = np.append(arrivals, (guide + lags)[shared])
        direct = np.append(direct, clear[shared])
        for levelled in (True, False)[: 1 if _has_echoes(found[True], len(times)) else 2]:
            spectra = patterns(correlation[shared], levelled)
            if levelled in recent:
                spectra = np.vstack([recent[levelled][-_BACK[-1] :], spectra])
            recent[levelled], count = spectra, len(spectra)
            late = np.repeat(np.arange(count - new, count), len(_BACK))
            pairs = np.stack([late - np.tile(_BACK, new), late])
            pairs = pairs[:, pairs[0] >= 0]
            found[levelled].append(slides(spectra, times[-count:], guides[-count:], pairs))
        if _has_echoes(found[True], len(times)):
            recent.pop(False, None)
    echoes = _has_echoes(found[True], len(times))
    joined = np.hstack([np.zeros((4, 0)), *(np.array(part) for part in found[echoes])])
    return _Survey(times, arrivals, direct, Slides(*joined), echoes)


def _by_chance(survey: _Survey) -> bool:
    """Unrelated voices and notes give a peak now and then, but never one pattern twice."""
    return len(survey.slides.shift) < max(_FEWEST, len(survey.times) / 2)


def _has_echoes(found: list[Slides], segments: int) -> bool:
    return sum(len(part.shift) for part in found) >= segments


def _centred(clock: Clock, survey: _Survey) -> Clock:
    return clock.shifted(middle_lag(survey.lags - clock.lag(survey.times)))


def _with_plain_jumps(clock: Clock, survey: _Survey) -> Clock:
    """Adds those that no pattern spans, if they are too large to be anything else."""
    steps = np.diff(_running_median(survey.lags - clock.lag(survey.times), 5))
    plain = [
        Jump(float(survey.times[n : n + 2].mean()), float(steps[n]))
        for n in np.flatnonzero(np.abs(steps) > _PLAIN_JUMP)
    ]
    return replace(clock, jumps=tuple(sorted([*clock.jumps, *plain])))


def _running_median(values: np.ndarray, count: int) -> np.ndarray:
    return np.median(sliding_window_view(np.pad(values, count // 2, "reflect"), count), axis=1)
