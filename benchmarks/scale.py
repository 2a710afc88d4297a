"""Time and memory at scale, with default flags: an hour at 48 kHz, or a batch of short files."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
from commands import measure_separate
from common import print_header, print_row
from scipy.signal import resample_poly


def hour(mix, rate, scratch):
    """The recording, looped. Faint hiss fills the band that resampling leaves empty."""
    loop, rng = resample_poly(mix, 48000, rate), np.random.default_rng(0)
    print_header("Minutes", "Seconds", "Times real time", "Peak MB")
    for minutes in (3, 60):
        with sf.SoundFile(scratch / "long.wav", "w", 48000, mix.shape[1], "PCM_16") as file:
            while (missing := minutes * 60 * 48000 - file.frames) > 0:
                file.write((loop + 1e-4 * rng.standard_normal(loop.shape))[:missing])
        seconds, memory = measure_separate(scratch / "long.wav")
        print_row(minutes, seconds, minutes * 60 / seconds, round(memory))


def batch(mix, rate, scratch):
    """Four-second excerpts of the recording."""
    starts = np.linspace(0, len(mix) - 4 * rate, 200).astype(int)
    files = [scratch / f"{number}.wav" for number in range(200)]
    for path, start in zip(files, starts, strict=True):
        sf.write(path, mix[start : start + 4 * rate], rate)
    cores = sorted(os.sched_getaffinity(0))
    print_header("Files", "Jobs and cores", "Seconds", "Files a second", "Peak MB")
    for count, jobs in (20, 2), (200, 2), (200, 1):
        seconds, memory = measure_separate(*files[:count], "--jobs", jobs, cores=cores[:jobs])
        print_row(count, jobs, seconds, count / seconds, round(memory))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["hour", "batch"])
    parser.add_argument("mix")
    arguments = parser.parse_args()
    measure_separate(arguments.mix)  # fills the compile cache
    with tempfile.TemporaryDirectory() as scratch:
        {"hour": hour, "batch": batch}[arguments.kind](*sf.read(arguments.mix), Path(scratch))
