"""Ten minutes of two talkers. The second is silent from 2:00 to 5:00 and moves at 7:30.

Give two mono 16 kHz talkers and three impulse responses: the first talker's seat, then the second's
before and after the move. Each minute is scored with the outputs in the same, fixed order.
"""

import argparse

import numpy as np
import soundfile as sf
from common import bss, print_header, print_row
from quality import parse_options
from scipy.signal import fftconvolve

from srilrma_cli import separate

RATE, MINUTE = 16000, 60 * 16000


def ten_minutes(path, rng):
    """Stretches of the talker in random order, so that no two minutes are the same mixture."""
    speech, parts = sf.read(path)[0], []
    while sum(map(len, parts)) < 10 * MINUTE:
        length = rng.integers(3 * RATE, 7 * RATE)
        start = rng.integers(len(speech) - length)
        parts.append(speech[start : start + length] * np.minimum(1, 30 * np.hanning(length)))
    return np.concatenate(parts)[: 10 * MINUTE]


def render(talkers, responses, channels):
    rng, minutes = np.random.default_rng(0), np.arange(10 * MINUTE) / MINUTE
    first, second = (ten_minutes(path, rng) for path in talkers)
    before = (minutes < 2) | ((minutes >= 5) & (minutes < 7.5))
    dry = first, second * before, second * (minutes >= 7.5)
    rooms = [sf.read(path)[0][:, np.array(channels) - 1] for path in responses]
    heard = [fftconvolve(s[:, None], h, axes=0)[: len(s)] for s, h in zip(dry, rooms, strict=True)]
    images = np.stack([heard[0], heard[1] + heard[2]])
    return 0.03 * images / images[:, :MINUTE, 0].std(axis=1)[:, None, None]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--talkers", nargs=2, required=True)
    parser.add_argument("--responses", nargs=3, required=True)
    parser.add_argument("--channels", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--run", default="")
    arguments = parser.parse_args()
    images = render(arguments.talkers, arguments.responses, arguments.channels)
    mix, references = images.sum(axis=0), images[:, :, 0]
    sources = separate(mix, RATE, sources=2, **parse_options(arguments.run)).sources.astype(float)
    sources = sources[bss.sdr(references[:, :MINUTE], sources[:, :MINUTE], return_perm=True)[1]]

    def sdr(reference, estimate):
        return bss.sdr(reference[None], estimate[None], clamp_db=99)[0]

    print_header("Minute", "SDRi, dB", "Output 2 over output 1, dB")
    for minute in range(10):
        span = slice(minute * MINUTE, (minute + 1) * MINUTE)
        pairs = zip(references[:, span], sources[:, span], strict=True)
        gain = "one talker"
        if minute not in (2, 3, 4):
            gain = np.mean([sdr(true, found) - sdr(true, mix[span, 0]) for true, found in pairs])
        levels = 10 * np.log10(np.mean(sources[:, span] ** 2, axis=1) + 1e-12)
        print_row(minute + 1, gain, levels[1] - levels[0])


if __name__ == "__main__":
    main()
