"""Hirata et al.'s blind method: regularised ILRMA whose steering vectors' delays are fitted too."""

import numpy as np
from numpy.random import Generator

from ..dsp.steering import impulse_response_peaks, plane_waves, relative_delays
from ..engine.penalties import DelayPenalty, Schedule
from ..engine.stages import StageLog
from .segment import Estimate, Segment
from .steps.starts import blind_demixing, random_start, steered_start

_RANDOM_DELAY_SECONDS = 5 / 16000  # the paper draws from ±5 samples at 16 kHz


def tdoa_ilrma(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    mixture, settings = segment.mixture, segment.settings
    omega, warmup = mixture.stft.omega, settings.warmup or 0
    fit = random_start(segment, mixture, rng, blind_demixing(segment, rng, log))
    if warmup:
        delays = starting_delays(log.run("warmup", fit, warmup).mixing)
        fit = steered_start(segment, mixture, rng, plane_waves(delays, omega))
    else:
        limit = _RANDOM_DELAY_SECONDS * segment.rate
        delays = rng.uniform(-limit, limit, (segment.mics, segment.sources))
    schedule = Schedule(settings.weight or 0.0, settings.schedule == "decay")
    log.run("tdoa-ilrma", fit, settings.iterations - warmup, DelayPenalty(delays, omega, schedule))
    return Estimate.of_fit(segment, fit, log)


def starting_delays(mixing: np.ndarray) -> np.ndarray:
    """The paper's whole-sample peaks, unless they fail to tell two sources apart."""
    delays = impulse_response_peaks(mixing)
    directions = np.unique(delays - delays[0], axis=1)
    return delays if directions.shape == delays.shape else relative_delays(mixing)
