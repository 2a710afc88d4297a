"""FastMNMF2 (Sekiguchi et al. 2020), started from delays. Sources may outnumber microphones."""

import numpy as np
from numpy.random import Generator

from ..dsp.steering import distances, plane_waves, steered_demixing
from ..engine.fit import Fit
from ..engine.mixture import Mixture
from ..engine.models import FullRank
from ..engine.stages import StageLog
from ..sources.arrivals import dominant_delays
from ..sources.direct_paths import direct_paths
from ..sources.matching import best_matching, with_priors
from ..sources.ranking import SAME_PLACE, rank_rows
from .segment import Estimate, Segment
from .steps.blending import MASK_WINDOW, blended
from .steps.starts import learnt_factors, prior_steering

BLENDED_WINDOWS = (0.5, 0.5, 1, 1)  # multiples of --window-ms; repeats differ by their random start
_ARRIVAL_WINDOW = 1 / 8  # short enough for one source to dominate a frame
_SPILL = 0.02  # every source starts with some share of every row, or it could never gain one


def fastmnmf(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    delays, heard = _delays(segment, rng, log)
    fit = log.run("fastmnmf", _start(segment, 1, rng, delays), segment.settings.iterations)
    return Estimate.logged(segment.images(fit), heard, log)


def fastmnmf_blend(segment: Segment, rng: Generator, log: StageLog) -> Estimate:
    """What `auto` does for more sources than microphones."""
    (delays, heard), estimates = _delays(segment, rng, log), []
    iterations = segment.settings.share(1 / len(BLENDED_WINDOWS))
    for number, window in enumerate(BLENDED_WINDOWS, start=1):
        fit = log.run(f"fastmnmf-{number}", _start(segment, window, rng, delays), iterations)
        estimates.append(segment.images(fit))
    images = blended(estimates, segment.signal[segment.outputs], segment.stft(MASK_WINDOW))
    return Estimate.logged(images, heard, log)


def _delays(segment: Segment, rng: Generator, log: StageLog) -> tuple[np.ndarray, np.ndarray]:
    """Those to start from, which priors overrule, and the same sources' as measured."""
    delays = None
    if segment.sources <= segment.mics:
        delays = direct_paths(segment.signal, segment.rate).delays[:, : segment.sources]
        if delays.shape[1] < segment.sources:
            delays = rank_rows(segment.mixture, rng, log).delays[:, : segment.sources]
    # ILRMA can give two rows the same delays, and the fit would never part them.
    if delays is None or np.sum(distances(delays, delays) < SAME_PLACE) > segment.sources:
        delays = dominant_delays(segment.signal, segment.stft(_ARRIVAL_WINDOW), segment.sources)
    start = with_priors(delays, prior_steering(segment))
    return start, delays[:, best_matching(-distances(start, delays))]


def _start(segment: Segment, window: float, rng: Generator, delays: np.ndarray) -> Fit:
    mixture = segment.mixture_at(window)
    steering = plane_waves(delays, mixture.stft.omega)
    rows = min(mixture.mics, segment.sources)
    spread = np.argsort(delays.mean(axis=0))[
        np.linspace(0, segment.sources - 1, rows).round().astype(int)
    ]
    diagonaliser = steered_demixing(steering[:, :, spread])
    diagonaliser /= np.linalg.norm(diagonaliser, axis=2, keepdims=True)
    passed = np.abs(diagonaliser @ steering) ** 2 + 1e-12
    loadings = (passed / passed.sum(axis=1, keepdims=True)).mean(axis=0).T + _SPILL

    rough = Mixture(_roughly_separated(segment, mixture, steering), mixture.stft)
    model = FullRank(mixture, *learnt_factors(segment, rough, rng), loadings)
    return Fit(mixture, model, diagonaliser)


def _roughly_separated(segment: Segment, mixture: Mixture, steering: np.ndarray) -> np.ndarray:
    """Each point of the spectrogram, shared among the sources by how near its direction is."""
    spectra = mixture.stft.analyse(segment.signal)
    phases = spectra / (np.abs(spectra) + np.float32(1e-30))
    match = np.einsum("imn,mji->nji", steering.conj().astype(np.complex64), phases) / mixture.mics
    nearness = np.maximum(1 - np.abs(match) ** 2, 1e-4) ** -2
    return mixture.stft.synthesise(nearness / nearness.sum(axis=0) * spectra[0], mixture.samples)
