"""Default flags on scenes like real recordings: the count, SDR improvement and diarisation error.

Here image_N.wav is mono, at microphone 1. A scene may also have turns.rttm, and early_N.wav: the
first 50 ms of each source's response. A scene with no images is scored by its count alone.
    python benchmarks/recordings.py SCENES --suites meeting
"""

from functools import partial

import numpy as np
import soundfile as sf
from common import bss, find_scenes, over_scenes, print_header, print_row, scene_parser
from pystoi import stoi
from quality import parse_options
from scipy.optimize import linear_sum_assignment

from srilrma_cli import separate
from srilrma_cli.files.rttm import read_turns
from srilrma_cli.jobs.diarisation import diarisation_error

WORST_DB = -10


def sdr(reference, estimate):
    floor = 1e-9 * np.random.default_rng(0).standard_normal(len(reference))  # for a silent file
    return bss.sdr(reference[None], (estimate + floor)[None], clamp_db=60)[0]


def matches(references, estimates):
    """Each reference with the output most like it, as far as the outputs go."""
    likeness = np.abs(references @ estimates.T) / (np.linalg.norm(estimates, axis=1) + 1e-12)
    likeness /= np.linalg.norm(references, axis=1)[:, None]
    return zip(*linear_sum_assignment(likeness, maximize=True), strict=True)


def improvements(references, heard, estimates):
    """In SDR, for each reference. A missing source gains nothing."""
    gains = np.zeros(len(references))
    for n, k in matches(references, estimates):
        gains[n] = max(WORST_DB, sdr(references[n], estimates[k]) - sdr(references[n], heard))
    return gains


def stoi_improvement(references, heard, estimates, rate):
    gains = np.zeros(len(references))
    for n, k in matches(references, estimates):
        gains[n] = stoi(references[n], estimates[k], rate) - stoi(references[n], heard, rate)
    return gains.mean()


def trial(options, target, with_stoi, scene, seed):
    """The count, the mean and least improvement, diarisation error, and STOI's improvement."""
    mix, rate = sf.read(next(scene.folder.glob("mix.*")))
    result = separate(mix, rate, seed=seed, threads=1, **options)
    gains, error, clearer = np.full(1, np.nan), np.nan, np.nan
    if paths := sorted(scene.folder.glob(f"{target}_*")):
        references = np.stack([sf.read(path, always_2d=True)[0][:, 0] for path in paths])
        gains = improvements(references, mix[:, 0], result.sources.astype(float))
        if with_stoi:
            clearer = stoi_improvement(references, mix[:, 0], result.sources.astype(float), rate)
    if (path := scene.folder / "turns.rttm").exists() and result.turns is not None:
        (truth,) = read_turns(path).values()
        error = diarisation_error(truth, result.turns, len(mix) / rate)["der"]
    return len(result.sources), gains.mean(), gains.min(), error, clearer


def main():
    parser = scene_parser(__doc__, suites=["meeting"], seeds=1)
    parser.add_argument("--run", default="", metavar="KEY=VALUE,...")
    parser.add_argument("--target", choices=["image", "early"], default="image")
    parser.add_argument("--stoi", action="store_true", help="for speech; it is slow")
    arguments = parser.parse_args()
    score = partial(trial, parse_options(arguments.run), arguments.target, arguments.stoi)
    print_header(
        "Scene", "Count right", "SDRi", "Worst source", "Diarisation error, %", "STOI gain"
    )
    for suite in arguments.suites:
        scenes = find_scenes(arguments.scenes, [suite])
        figures = over_scenes(score, scenes, arguments.seeds)
        right = figures[..., 0] == [[scene.facts["sources"]] for scene in scenes]
        for scene, rows in zip(scenes, figures, strict=True):
            counts = f"{' '.join(f'{n:g}' for n in rows[:, 0])} for {scene.facts['sources']}"
            print_row(scene, counts, *rows[:, 1:].mean(axis=0))
        scored = figures[~np.isnan(figures[..., 1])]
        totals = scored[:, 1].mean(), scored[:, 2].min(), *scored[:, 3:].mean(axis=0)
        print_row(f"**{suite}**", f"{right.sum()} of {right.size}", *totals)


if __name__ == "__main__":
    main()
