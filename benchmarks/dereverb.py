"""WPE beside nara_wpe on one thread, at equal spectrogram, taps, delay and iterations.

The peer's time is its iterations alone; ours includes both transforms.
    python benchmarks/dereverb.py SCENES --suites echoing
"""

from functools import partial

import numpy as np
from common import find_scenes, print_header, print_row, scene_parser, seconds
from nara_wpe.wpe import wpe_v8

from srilrma_cli.dsp.stft import Stft
from srilrma_cli.dsp.threads import using_threads
from srilrma_cli.engine import echo


def times(mix, rate):
    """The taps, the peer's seconds and ours."""
    signal = (mix.T / mix.std()).astype(np.float32)
    spectrogram = Stft.from_ms(rate, echo.WINDOW_MS, echo.HOP_MS).analyse(signal)
    by_bin = np.ascontiguousarray(spectrogram.transpose(2, 0, 1), complex)  # as its own STFT gives
    taps = echo.tap_count(*by_bin.shape[1:])
    peer = partial(wpe_v8, by_bin, taps=taps, delay=echo.DELAY, iterations=echo.ITERATIONS)
    return taps, seconds(peer, repeats=1), seconds(partial(echo.late_echo, signal, rate))


def main():
    arguments = scene_parser(__doc__, suites=["echoing"]).parse_args()
    print_header("Scene", "Microphones", "Taps", "nara_wpe, s", "srilrma, s", "Ratio")
    for scene in find_scenes(arguments.scenes, arguments.suites):
        mix, rate = scene.read()
        with using_threads(1):
            taps, peer, ours = times(mix, rate)
        print_row(scene, mix.shape[1], taps, peer, ours, peer / ours)


if __name__ == "__main__":
    main()
