"""How well the clocks are found: on scenes that are put out of step, and over an hour at 48 kHz.

`accuracy` gives each scene's last channel a recorder of its own, with a random offset, rate and
lost buffer, and also counts the scenes that are touched although they are on one clock.
`hour` needs no scenes. Neither separates anything.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import soundfile as sf
import soxr
from common import find_scenes, print_header, print_row, scene_parser
from scipy.signal import fftconvolve

from srilrma_cli.dsp.recording import InMemory, stretches
from srilrma_cli.files.inputs import Input
from srilrma_cli.prepare.sync.recorders import synchronise

RATE, TURN_SECONDS, LATE_SECONDS = 48000, 10, 130


def trial(mix, rate, rng):
    """Errors in ppm, ms of offset, samples of loss and ms of its time; NaN if it is not found."""
    late, ppm = round(rng.uniform(-0.2, 0.2) * len(mix)), rng.uniform(-200, 200)
    at, lost = round(rng.uniform(0.4, 0.6) * len(mix)), rng.choice([64, 256, 1024])
    own = soxr.resample(np.delete(mix[:, -1], slice(at, at + lost)), 1, 1 + 1e-6 * ppm, "VHQ")
    own = np.pad(own, (max(-late, 0), len(mix)))[max(late, 0) :][: len(mix)]
    found = synchronise(InMemory(np.c_[mix[:, 0], own], rate), [0, 1])[1].recorders
    if len(found) < 2 or len(found[1].lost) != 1:
        return [np.nan] * 4
    (loss,) = found[1].lost
    offset = 1000 * (found[1].offset_s - late / rate)
    return [found[1].ppm - ppm, offset, loss.seconds * rate - lost, 1000 * (loss.at_s - at / rate)]


def accuracy(arguments):
    scenes = find_scenes(arguments.scenes, arguments.suites)
    errors = ("ppm", "offset ms", "loss samples", "its time ms")
    print_header(
        "Suite", "Touched", "ms to decide", "Found", *(f"Error, {e}: median, most" for e in errors)
    )
    for suite in dict.fromkeys(scene.suite for scene in scenes):
        touched, seconds, rows = [], [], []
        for number, scene in enumerate(scene for scene in scenes if scene.suite == suite):
            mix, rate = scene.read()
            recording, started = InMemory(mix, rate), time.perf_counter()
            touched.append(synchronise(recording, list(range(mix.shape[1])))[0] is not recording)
            seconds.append(time.perf_counter() - started)
            rngs = (np.random.default_rng([number, seed]) for seed in range(arguments.seeds))
            rows += [trial(mix, rate, rng) for rng in rngs]
        found = np.abs([row for row in rows if np.isfinite(row[0])])
        print_row(
            suite,
            f"{sum(touched)} of {len(touched)}",
            round(1000 * np.median(seconds)),
            f"{len(found)} of {len(rows)}",
            *(f"{np.median(column):.2f}, {column.max():.2f}" for column in found.T),
        )


def ppm_at(seconds):
    """A recorder that warms up, in a room whose heating comes and goes."""
    return 80 + 6 * np.exp(-seconds / 600) + 2 * np.sin(2 * np.pi * seconds / 1500)


def turns(minutes):
    """Two talkers of noise bursts at two lapel microphones. A head is elsewhere in every turn."""
    rng, taps, length = np.random.default_rng(0), RATE // 4, TURN_SECONDS * RATE
    rooms = 0.004 * rng.standard_normal((2, taps, 2)) * np.exp(-np.arange(taps) / 2500)[:, None]
    for _ in range(minutes * 60 // TURN_SECONDS):
        talker, responses = rng.integers(2), rng.standard_normal(rooms.shape) * np.abs(rooms)
        response = 0.7 * (rooms + responses)[talker]
        response[20, talker], response[rng.integers(150, 160), 1 - talker] = 1, 0.2
        syllables = np.repeat(rng.random(4 * TURN_SECONDS) ** 3, RATE // 4)
        voice = fftconvolve(syllables * rng.standard_normal(length), 0.8 ** np.arange(40), "same")
        heard = fftconvolve(0.05 * voice[:, None], response, axes=0)[:length]
        yield heard + 1e-4 * rng.standard_normal(heard.shape)


def record(minutes, scratch):
    """The second recorder starts late. `truth.wav` is its microphone on the first one's clock."""
    stream = soxr.ResampleStream(1.001, 1, 1, vr=True)
    with ExitStack() as cleanup:
        first, second, truth = (
            cleanup.enter_context(sf.SoundFile(scratch / f"{name}.wav", "w", RATE, 1, "PCM_24"))
            for name in ("first", "second", "truth")
        )
        for heard in turns(minutes):
            if first.frames >= LATE_SECONDS * RATE:
                stream.set_io_ratio(1, 1 + 1e-6 * ppm_at(first.frames / RATE))
                second.write(stream.resample_chunk(heard[:, 1].astype(np.float32)))
            first.write(heard[:, 0])
            truth.write(heard[:, 1])


def align(scratch):
    """Seconds to measure and to resample, peak MB, and the error in ms every ten seconds."""
    with ExitStack() as cleanup:
        recording = Input((scratch / "first.wav", scratch / "second.wav"), cleanup)
        recording.prepare()
        started = time.perf_counter()
        synced, timing = synchronise(recording, [0, 1])
        measured = time.perf_counter()
        for span in stretches(0, synced.frames, 10 * RATE):
            synced.read(*span)
        resampled, errors = time.perf_counter(), []
        for start in range(timing.covered[1][0] + RATE, recording.frames - RATE, 10 * RATE):
            truth = sf.read(scratch / "truth.wav", RATE, start)[0]
            match = fftconvolve(synced.read(start, start + RATE)[1], truth[::-1])
            errors.append(1000 * (match.argmax() - RATE + 1) / RATE)
    # Linux's figure for this program alone; getrusage would count the one that started it.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return measured - started, resampled - measured, round(peak), np.array(errors)


def hour(_):
    print_header("Minutes", "Measuring s", "Resampling s", "Peak MB", "Most ms off", "Its range")
    for minutes in (6, 60):
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, get_context("spawn")) as fresh,  # for a peak of its own
        ):
            record(minutes, Path(scratch))
            *costs, errors = fresh.submit(align, Path(scratch)).result()
        print_row(minutes, *costs, np.abs(errors).max(), np.ptp(errors))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(required=True)
    kinds.add_parser("hour").set_defaults(run=hour)
    on_scenes = scene_parser(None, None, seeds=3)
    kinds.add_parser("accuracy", parents=[on_scenes], add_help=False).set_defaults(run=accuracy)
    arguments = parser.parse_args()
    arguments.run(arguments)
