"""Our methods beside the peers, on seeded mixtures and meetings made from LibriSpeech.

FOLDER holds <speaker>/<chapter>/<speaker>-<chapter>-<n>.flac, as dev-clean and test-clean do:
    python benchmarks/librispeech.py LibriSpeech/dev-clean
"""

import argparse
import hashlib
import sys
import time
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import simulate
import soundfile as sf
from common import print_header, print_row
from peers import PEERS, run_peer
from recordings import improvements
from simulate import RATE
from threadpoolctl import threadpool_limits

from srilrma_cli import separate
from srilrma_cli.jobs.diarisation import diarisation_error

# How each is rendered, its seconds, and the (microphones, talkers) of one set.
SUITES = {
    "mixtures": (simulate.mixture, 10, [(2, 2), (2, 2), (3, 3), (2, 2)]),
    "meetings": (simulate.meeting, 20, [(3, 3), (2, 2)]),
}
MOST_TALKERS = max(talkers for *_, shapes in SUITES.values() for _, talkers in shapes)
PEER_ITERATIONS = 100


def find_speakers(folder):
    """Each speaker's utterances, in an order that the file system has no part in."""
    speakers = {}
    for path in sorted(folder.glob("*/*/*-*-*.flac"), key=lambda path: path.name):
        speaker, chapter = path.parts[-3:-1]
        if path.name.startswith(f"{speaker}-{chapter}-"):
            speakers.setdefault(speaker, []).append(path)
    if len(speakers) < MOST_TALKERS:
        raise SystemExit(
            f"{folder}: {len(speakers)} speakers found, and {MOST_TALKERS} are needed; name a "
            "folder such as dev-clean, with <speaker>/<chapter>/<speaker>-<chapter>-<n>.flac"
        )
    return list(speakers.values())


def read_speech(utterances, frames, rng):
    """16-bit samples from a random utterance on, round again if they run out."""
    first, parts = rng.integers(len(utterances)), []
    for path in cycle(utterances[first:] + utterances[:first]):
        try:
            samples, rate = sf.read(path, dtype="int16")
        except sf.LibsndfileError:
            raise SystemExit(f"{path}: not readable as FLAC; unpack the corpus again") from None
        if rate != RATE or samples.ndim > 1 or not samples.any():
            raise SystemExit(f"{path}: not mono speech at 16 kHz; use LibriSpeech as published")
        parts.append(samples)
        if sum(map(len, parts)) >= frames:
            return np.concatenate(parts)[:frames]


def scenes(speakers, sets, digest):
    """Each has its own seed, so more sets leave the earlier ones as they are."""
    for number, (suite, (render, seconds, shapes)) in enumerate(SUITES.items()):
        for index, (mics, talkers) in enumerate(shapes * sets):
            rng = np.random.default_rng([number, index])
            chosen = rng.permutation(len(speakers))[:talkers]
            speech = np.stack([read_speech(speakers[n], seconds * RATE, rng) for n in chosen])
            digest.update(speech.astype("<i2").tobytes())
            yield suite, f"{index + 1}_{talkers}_of_{mics}", render(speech / 2**15, mics, rng)


def ours(method, mix, talkers):
    """`auto` is told nothing, and the others the count."""
    options = {} if method == "auto" else {"method": method, "sources": talkers}
    result = separate(mix, RATE, threads=1, **options)
    return result.sources.astype(float), result.turns


def peer(name, mix, talkers):
    """One output a microphone, of which the best are scored."""
    return run_peer(name, mix, PEER_ITERATIONS), None


OURS = ("auto", "tdoa-ilrma", "ilrma", "auxiva", "fastmnmf")
METHODS = {f"srilrma {method}": partial(ours, method) for method in OURS}
METHODS |= {name: partial(peer, name) for name in PEERS}


def trial(method, scene):
    """SDR improvement, processor seconds, whether the count is right, and diarisation error."""
    started = time.process_time()
    estimates, turns = method(scene.mix, len(scene.images))
    seconds = time.process_time() - started
    gain = improvements(scene.images[:, :, 0], scene.mix[:, 0], estimates).mean()
    if turns is None:  # the method neither counts nor says who speaks when
        return gain, seconds, np.nan, np.nan
    error = np.nan
    if scene.turns:
        error = diarisation_error(scene.turns, turns, len(scene.mix) / RATE)["der"]
    return gain, seconds, len(estimates) == len(scene.images), error


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", type=int, default=1, help="of four mixtures and two meetings")
    parser.add_argument("--keep", type=Path, metavar="SCENES", help="also write the scenes here")
    arguments = parser.parse_args()
    if arguments.sets < 1:
        parser.error("--sets must be 1 or more")
    speakers, digest = find_speakers(arguments.folder), hashlib.sha256()
    figures = {}
    for suite, name, scene in scenes(speakers, arguments.sets, digest):
        print(f"{suite}/{name}", file=sys.stderr)
        if arguments.keep:
            scene.write(arguments.keep / suite / name)
        if suite not in figures:  # compiling and loading the kernels is not timed
            for method in OURS:
                ours(method, scene.mix, len(scene.images))
        figures.setdefault(suite, []).append([trial(run, scene) for run in METHODS.values()])

    print(f"Speech from a folder of {len(speakers)} speakers, SHA-256 {digest.hexdigest()[:16]}\n")
    print_header("Scenes", "Method", "SDRi", "Seconds", "Count right", "Diarisation error, %")
    for suite, table in figures.items():
        for name, rows in zip(METHODS, np.array(table).swapaxes(0, 1), strict=True):
            gain, seconds, right, error = rows.mean(axis=0)
            count = "" if np.isnan(right) else f"{rows[:, 2].sum():g} of {len(rows)}"
            print_row(suite, name, gain, seconds, count, "" if np.isnan(error) else error)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
