"""`demix` beside ssspy's ILRMA, from the same start and on the same spectrogram.

python benchmarks/agreement.py SCENES --suites sisec
"""

import numpy as np
from common import find_scenes, print_header, print_row, scene_parser
from scipy.signal import istft, stft
from ssspy.bss.ilrma import GGDILRMA, TILRMA, GaussILRMA

from srilrma_cli import demix

WINDOW, BASES = {"nperseg": 4096, "noverlap": 3072}, 4
PEERS = {
    "gauss": (GaussILRMA, {}),
    "t:4": (TILRMA, {"dof": 4}),
    "t:100": (TILRMA, {"dof": 100}),
    "ggd:1": (GGDILRMA, {"beta": 1}),
    "ggd:1.9": (GGDILRMA, {"beta": 1.9}),
}


def scores(scene, distribution, iterations):
    mix, rng = scene.read()[0].T, np.random.default_rng(0)
    x = stft(mix, **WINDOW)[2]
    x /= (level := np.sqrt(np.mean(np.abs(x) ** 2)))  # so that both libraries' floors are far down
    t, v = rng.random((len(x), x.shape[1], BASES)), rng.random((len(x), BASES, x.shape[2]))
    start = {"bases": t.swapaxes(0, 1), "activations": v}
    ours = demix(x, distribution=distribution, iterations=iterations, **start).spectrograms
    peer, shape = PEERS[distribution]
    theirs = peer(n_basis=BASES, record_loss=False, **shape)(x, iterations, basis=t, activation=v)
    return [
        scene.score(istft(level * y, **WINDOW)[1][:, : mix.shape[1]])[0] for y in (ours, theirs)
    ]


def main():
    parser = scene_parser(__doc__, suites=["sisec"])
    parser.add_argument("--iterations", type=int, default=50)
    arguments = parser.parse_args()
    scenes = find_scenes(arguments.scenes, arguments.suites)
    print_header("Distribution", "srilrma, SDRi", "ssspy", "Greatest difference")
    for distribution in PEERS:
        table = np.array([scores(scene, distribution, arguments.iterations) for scene in scenes])
        print_row(distribution, *table.mean(axis=0), np.ptp(table, axis=1).max())


if __name__ == "__main__":
    main()
