"""The default method: find the places, fit several windows from them, and blend the results."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from numpy.random import Generator

from ..dsp.steering import relative_delays, spread_mics
from ..engine.fit import Fit
from ..engine.mixture import Mixture
from ..engine.penalties import Schedule, SteeringPenalty
from ..engine.stages import StageLog
from ..sources.placing import Places
from .by_owners import by_owners
from .by_turns import by_turns
from .fastmnmf import fastmnmf_blend
from .segment import Estimate, Segment
from .steps.alignment import align
from .steps.blending import MASK_WINDOW, blended, masked
from .steps.denoising import denoised
from .steps.first_places import guess_places, places_in_noise
from .steps.refitting import guided_fit, imitating_demixing
from .steps.starts import random_start, steered_start

# Windows, as multiples of --window-ms. Short ones have the frames to sort the sources out; long
# ones hold the room's echo. Each chain starts short, and hands its outputs to a long one.
CHAINS = ((1, 2), (1.5, 3))
GUIDED_WINDOWS = (2, 4)
SPARE_MICS = 3  # in one fit, beyond one a source
SCHEDULE = Schedule(0.5)
# Shares of --iterations.
RESTART, SHORT, LONG, GUIDED = 0.1, 0.25, 0.125, 0.025
_SETTLING = 10  # iterations in which random factors learn the outputs that they inherit


def auto(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    if segment.owners is not None:
        return by_owners(segment, segment.owners, rng, log)
    if segment.turns is not None:
        return by_turns(segment, segment.turns, log)
    recipe = fastmnmf_blend if segment.sources > segment.mics else blended_windows
    estimate = recipe(segment, rng, log)
    if segment.noisy:
        return Estimate.logged(denoised(segment, estimate.images, rng, log), estimate.delays, log)
    return estimate


def blended_windows(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    share, places = segment.settings.share, find_places(segment, rng, log)
    estimates, subsets = [], microphone_subsets(segment.mics, segment.sources)
    for number, (short, long) in enumerate(CHAINS, start=1):
        mics = next(subsets)
        fit, penalty = steered(segment, segment.mixture_at(short, mics), rng, places.at(mics))
        log.run(f"short-{number}", fit, share(SHORT), penalty)
        estimates.append(segment.images(Fit(fit.mixture, fit.model, align(fit, places.at(mics)))))
        fit = lengthened(segment, segment.mixture_at(long, mics), rng, estimates[-1][:, 0])
        estimates.append(segment.images(log.run(f"long-{number}", fit, share(LONG))))

    mask_stft = segment.stft(MASK_WINDOW)
    guide = masked(np.mean(estimates, axis=0)[:, 0], mask_stft)
    for number, window in enumerate(GUIDED_WINDOWS, start=1):
        fit = guided_fit(segment.mixture_at(window, next(subsets)), guide)
        log.run(f"guided-{number}", fit, share(GUIDED))
        estimates += 2 * [segment.images(fit)]  # each counts double
    if segment.settings.linear:
        images = np.mean(estimates, axis=0)
    else:
        images = blended(estimates, segment.signal[segment.outputs], mask_stft)
    return Estimate.logged(images, places.delays, log)


def microphone_subsets(mics: int, sources: int) -> Iterator[list[int]]:
    """The reference and an even spread of the others, different each time.

    One fit to many microphones has too many unknowns for its frames; a blend of fits does not.
    """
    for offset in cycle((0.99, 0.0, 0.66, 0.33)):
        yield spread_mics(mics, sources + SPARE_MICS, offset)


def find_places(segment: Segment, rng: Generator, log: StageLog) -> Places:
    """A first guess, put right by a fit that starts from it."""
    if (places := places_in_noise(segment)) is not None:
        return places
    places = guess_places(segment, rng, log)
    log.note_delays(places.delays)
    fit, penalty = steered(segment, segment.mixture, rng, places)
    log.run("restart", fit, segment.settings.share(RESTART), penalty)
    if places.delays.any():
        places = Places.of_delays(relative_delays(fit.mixing))
    log.note_delays(places.delays)
    return places


def steered(
    segment: Segment, mixture: Mixture, rng: Generator, places: Places
) -> tuple[Fit, SteeringPenalty]:
    steering = places.steering(mixture.stft.omega)
    return steered_start(segment, mixture, rng, steering), SteeringPenalty(steering, SCHEDULE)


def lengthened(segment: Segment, mixture: Mixture, rng: Generator, sources: np.ndarray) -> Fit:
    fit = random_start(segment, mixture, rng, imitating_demixing(mixture, sources))
    fit.settle(_SETTLING)
    return fit
