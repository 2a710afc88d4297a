"""What `auto` does where each source has its own microphone: FastMNMF2, started from the tracks.

The tracks are nearly apart already, so W = I, and the order needs no finding.
"""

import numpy as np
from numpy.random import Generator

from ..engine.fit import Fit
from ..engine.mixture import Mixture
from ..engine.models import FullRank
from ..engine.stages import StageLog
from .segment import Estimate, Segment
from .steps.bleed import loudest_parts, without_bleed
from .steps.blending import MASK_WINDOW
from .steps.refitting import guided_fit
from .steps.starts import learnt_factors

WINDOWS = (1, 2)  # multiples of --window-ms
ITERATIONS, LINEAR = 0.1, 0.02  # shares of --iterations; with more, a source takes another's echo
_BLEED = 0.02  # of a source's power, that starts in each of the others' rows
_IN_THE_ROOM = 0.1  # and in that of a microphone that is nobody's


def by_owners(segment: Segment, owners: list[int], rng: Generator, log: StageLog) -> Estimate:
    """The images are at each source's own microphone alone, unless all are asked for."""
    settings, tracks, stft = segment.settings, segment.signal[owners], segment.stft(MASK_WINDOW)
    guide, own = loudest_parts(tracks, stft), np.eye(segment.mics)[owners]
    fits = (
        log.run(
            f"own-{number}", _start(segment, window, own, guide, rng), settings.share(ITERATIONS)
        )
        for number, window in enumerate(WINDOWS, start=1)
    )
    estimates, everywhere = [], []
    for fit in fits:
        estimates.append(fit.own_images(own))
        everywhere += [segment.images(fit)] if settings.images else []
    cleaned = without_bleed(tracks, estimates, stft)
    if settings.linear:
        fit = guided_fit(segment.mixture_at(WINDOWS[-1]), cleaned)
        cleaned = log.run("linear", fit, settings.share(LINEAR)).own_images(own)
        everywhere = [segment.images(fit)] if settings.images else []

    images = cleaned[:, None]
    if settings.images:
        images = np.mean(everywhere, axis=0)
        images[range(len(owners)), owners] = cleaned
    return Estimate.logged(images, None, log)


def _start(
    segment: Segment, window: float, own: np.ndarray, guide: np.ndarray, rng: Generator
) -> Fit:
    mixture = segment.mixture_at(window)
    factors = learnt_factors(segment, Mixture(guide, mixture.stft), rng)
    loadings = own + np.where(own.any(axis=0), _BLEED, _IN_THE_ROOM)
    return Fit(mixture, FullRank(mixture, *factors, loadings))
