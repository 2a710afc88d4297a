"""Word error rate attributed to talkers (cpWER), in per cent. Needs torch and transformers.

Each talker's words are compared with the best-matching output's; a missing output is all deletions
and an extra one all insertions. The scenes have no transcripts, so the scores are model-labelled:
the reference is the recogniser's own reading of each talker's clean early sound, early_N.wav.

Outputs are cut at their own turns, and the rest at the true ones in turns.rttm. That favours the
mixture (microphone 1), which is told who speaks when. "Alone" is each talker's image_N.wav.
    python benchmarks/words.py SCENES --suites meeting --cache FOLDER
"""

import hashlib
from functools import cache, partial
from pathlib import Path

import numpy as np
import soundfile as sf
import torch
from common import find_scenes, print_header, print_row, scene_parser
from scipy.optimize import linear_sum_assignment
from scipy.signal import resample_poly
from transformers import AutoModelForCTC, AutoProcessor

from srilrma_cli import separate
from srilrma_cli.files.rttm import read_turns

MODEL, MODEL_RATE = "facebook/wav2vec2-base-960h", 16000
MARGIN, SHORTEST, LONGEST = 0.25, 0.1, 30  # seconds


def edit_distance(said, heard):
    row = list(range(len(heard) + 1))
    for i, word in enumerate(said, start=1):
        above, row = row, [i]
        for j, other in enumerate(heard):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def word_errors(talkers, outputs):
    """The fewest edits over all pairings of two lists of word lists."""
    size = max(len(talkers), len(outputs))
    talkers, outputs = (texts + [[]] * (size - len(texts)) for texts in (talkers, outputs))
    costs = np.array([[edit_distance(said, heard) for heard in outputs] for said in talkers])
    return costs[linear_sum_assignment(costs)].sum()


@cache
def recogniser():
    return AutoProcessor.from_pretrained(MODEL), AutoModelForCTC.from_pretrained(MODEL)


@torch.inference_mode()
def recognise(clip):
    processor, model = recogniser()
    logits = model(**processor(clip, sampling_rate=MODEL_RATE, return_tensors="pt")).logits
    return processor.batch_decode(logits.argmax(dim=-1))[0]


def recognise_cached(folder, clip):
    path = folder / f"{hashlib.sha256(MODEL.encode() + clip.tobytes()).hexdigest()}.txt"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(recognise(clip))
    return path.read_text()


def clips(signal, turns, talker):
    """The talker's turns with margins, joined where they meet so that no word counts twice."""
    active = np.zeros(len(signal), bool)
    for name, *span in turns:
        if name == talker:
            start, stop = np.maximum(0, np.add(span, [-MARGIN, MARGIN]) * MODEL_RATE).astype(int)
            active[start:stop] = True
    for start, stop in np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2):
        if stop - start >= SHORTEST * MODEL_RATE:
            parts = np.ceil((stop - start) / (LONGEST * MODEL_RATE))
            yield from np.array_split(signal[start:stop], parts)


def trial(scene, transcribe, seconds):
    """The count of reference words, then of errors in each column."""
    mix, rate = scene.read()
    mix = mix[: round(seconds * rate)] if seconds else mix
    (true_turns,) = read_turns(scene.folder / "turns.rttm").values()
    numbers = range(1, scene.facts["sources"] + 1)

    def words(signals, turns=true_turns, prefix="image"):
        texts = []
        for number, signal in enumerate(signals, start=1):
            signal = resample_poly(signal, MODEL_RATE, rate).astype(np.float32)
            cut = clips(signal, turns, f"{prefix}_{number}")
            texts.append(" ".join(map(transcribe, cut)).split())
        return texts

    def from_files(kind):
        paths = (scene.folder / f"{kind}_{number}.wav" for number in numbers)
        return words(sf.read(path, len(mix), always_2d=True)[0][:, 0] for path in paths)

    def separated(**options):
        result = separate(mix, rate, threads=1, **options)
        return words(result.sources, result.turns, "source")

    said, mixture = from_files("early"), words(mix[:, 0] for _ in numbers)
    columns = mixture, separated(), separated(linear=True), from_files("image")
    return sum(map(len, said)), *(word_errors(said, heard) for heard in columns)


def print_rates(label, words, *errors):
    print_row(label, words, *(f"{100 * count / words:.1f}" if words else "" for count in errors))


def main():
    parser = scene_parser(__doc__, suites=["meeting"])
    parser.add_argument("--cache", type=Path, help="folder that keeps transcripts between runs")
    parser.add_argument("--seconds", type=float, help="use only the start of each scene")
    arguments = parser.parse_args()
    scenes = find_scenes(arguments.scenes, arguments.suites)
    torch.set_num_threads(1)
    transcribe = partial(recognise_cached, arguments.cache) if arguments.cache else recognise
    print_header("Scene", "Words", "Mixture", "Default", "Linear", "Alone")
    counts = []
    for scene in scenes:
        counts.append(trial(scene, transcribe, arguments.seconds))
        print_rates(scene, *counts[-1])
    print_rates("pooled", *np.sum(counts, axis=0))


if __name__ == "__main__":
    main()
