"""Figures 2 and 3 of Hirata et al., and Figure 3 again with the penalty switched off."""

from functools import partial

import numpy as np
from common import find_scenes, over_scenes, print_header, print_row, scene_parser
from quality import trial

from srilrma_cli.dsp.steering import plane_waves
from srilrma_cli.dsp.stft import Stft
from srilrma_cli.engine.fit import Fit
from srilrma_cli.engine.loop import iterate
from srilrma_cli.engine.mixture import Mixture
from srilrma_cli.engine.models import LowRank, random_factors
from srilrma_cli.engine.penalties import DelayPenalty, Schedule
from srilrma_cli.separators.tdoa_ilrma import starting_delays

SHOWN = [0, 5, 20, 200]
FIGURE_3 = {
    "ILRMA": {"method": "ilrma"},
    "random start": {"method": "tdoa-ilrma", "init_tdoa": "random"},
    "impulse-response start": {"method": "tdoa-ilrma"},
    "random start, weight 0": {"method": "tdoa-ilrma", "init_tdoa": "random", "weight": 0},
    "impulse-response start, weight 0": {"method": "tdoa-ilrma", "weight": 0},
}


def descent(demixing, delays, omega):
    """Eq. (23) at the SHOWN iterations of the delay update alone."""
    penalty, costs = DelayPenalty(delays, omega, Schedule(1)), []
    for iteration in range(SHOWN[-1] + 1):
        if iteration in SHOWN:
            miss = demixing @ plane_waves(penalty.delays, omega) - np.eye(len(delays))
            costs.append(np.sum(np.abs(miss[1:-1]) ** 2))
        penalty.adapt(demixing)
    return np.array(costs)


def figure_2_trial(scene, seed):
    """Each curve over the mean cost at the random starts, as scenes differ widely in scale."""
    mix, rate = scene.read()
    rng, mics = np.random.default_rng(seed), mix.shape[1]
    mixture = Mixture(mix.T, Stft.from_ms(rate, 256, 64, "hamming"))
    fit = Fit(mixture, LowRank(mixture, *random_factors(mixture, mics, 10, rng)))
    list(iterate(fit, 100))
    starts = [starting_delays(fit.mixing), *rng.uniform(-5, 5, (10, mics, mics))]
    informed, *random = (descent(fit.demixing, start, mixture.stft.omega) for start in starts)
    mean = np.mean(random, axis=0)
    return np.array([mean, min(random, key=lambda curve: curve[-1]), informed]) / mean[0]


def main():
    arguments = scene_parser(__doc__, suites=["music"], seeds=3).parse_args()
    scenes = find_scenes(arguments.scenes, arguments.suites)
    curves = over_scenes(figure_2_trial, scenes, arguments.seeds).mean(axis=(0, 1))
    print_header("Figure 2: relative cost at iteration", *SHOWN)
    names = "random, mean of 10", "random, best of 10", "impulse-response start"
    for name, curve in zip(names, curves, strict=True):
        print_row(name, *(f"{value:.3f}" for value in curve))
    print()
    print_header("Figure 3", "SDRi, dB")
    for name, options in FIGURE_3.items():
        print_row(
            name, over_scenes(partial(trial, options), scenes, arguments.seeds)[..., 0].mean()
        )


if __name__ == "__main__":
    main()
