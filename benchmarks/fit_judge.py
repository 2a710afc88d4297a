"""Fits the judge's networks on drawn scenes, and writes srilrma_cli/judge/weights.npz.

Each stage depends on the weights as they stand. Its examples are kept in the cache folder, so clear
that after changing a feature or a separator. training_scenes.py draws the scenes. Never give this
the seeds that survey.py is run on.
    python benchmarks/fit_judge.py SCENES CACHE
"""

import pickle
from collections import defaultdict
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import over_scenes, scene_parser
from drawn import Drawn, find_drawn
from edit_examples import edit_examples
from judge_examples import hidden_examples, result_examples, rival_examples
from networks import averaged, fit_networks

from srilrma_cli import InputError
from srilrma_cli.dsp.threads import using_threads
from srilrma_cli.judge import model

WEIGHTS = Path(model.__file__).with_name("weights.npz")
# Each stage's examples, and how many scenes of a kind it gets. One that separates takes long.
STAGES = {
    "edits": (edit_examples, {"talk": 170, "background": 50, "moving": 110}, None),
    "hidden": (hidden_examples, {}, None),
    "rivals": (rival_examples, {}, None),
    "results": (
        result_examples,
        {
            "talk": 80,
            "at_once": 90,
            "clip": 90,
            "band": 70,
            "solo": 70,
            "plain": 50,
            "close": 24,
            "crowd": 8,
            "walking": 0,
            "clean": 0,
        },
        30,
    ),
}
# For each question: a member's hidden units, the steps of its fit, and the decay of its weights.
SHAPES = defaultdict(
    lambda: (0, 3000, 1e-2),
    edit=(40, 24000, 4e-4),
    active=(8, 8000, 1e-4),
    quality=(16, 2000, 4e-3),
    hidden=(8, 2000, 8e-3),
)
FOLDS = 5  # Each member of a network is fitted without one fold of the scenes.


def fold_of(name):
    return int(name.rpartition("_")[2]) // 26 % FOLDS  # Every kind comes up within 26 seeds.


def store_examples(stage, cache, scene, _):
    """Later stages see the judge as it is on new scenes: by the member that never saw this one."""
    path = cache / stage / f"{scene.suite}_{scene.folder.name}"
    if not path.exists():
        fitted, unseen = model._network, {}
        if stage != "edits":
            unseen["edit"] = pickle.loads((cache / "edit_members").read_bytes())[fold_of(path.name)]
        with (
            using_threads(1),
            patch.object(model, "_network", lambda q: unseen.get(q) or fitted(q)),
        ):
            try:
                examples = STAGES[stage][0](Drawn(scene.folder))
            except InputError:  # A clip may be too short for so many microphones.
                examples = []
        path.write_bytes(pickle.dumps(list(map(tuple, examples))))


def stacked(examples):
    """Of (fold, names, table, answers, importance). A feature that an example lacks is NaN."""
    names = list(dict.fromkeys(name for _, own, *_ in examples for name in own))
    tables = []
    for _, own, table, *_ in examples:
        columns = [own.index(name) if name in own else -1 for name in names]
        tables.append(np.c_[table, np.full(len(table), np.nan, "f4")][:, columns])
    folds = np.hstack([np.full(len(table), fold) for fold, _, table, *_ in examples])
    return folds, names, np.vstack(tables), *(np.vstack([e[n] for e in examples]) for n in (3, 4))


def fit_stage(stage, cache):
    by_question = defaultdict(list)
    for path in sorted((cache / stage).iterdir()):
        for question, *example in pickle.loads(path.read_bytes()):
            by_question[question].append((fold_of(path.name), *example))
    weights = dict(np.load(WEIGHTS))
    for question, examples in by_question.items():
        folds, names, table, answers, importance = stacked(examples)
        subsets = [folds != fold for fold in range(FOLDS)]
        members = fit_networks(names, table, answers, importance, subsets, *SHAPES[question])
        (cache / f"{question}_members").write_bytes(pickle.dumps(members))
        weights |= {f"{question}.{k}": v for k, v in averaged(members)._asdict().items()}
        odds = np.zeros(answers.shape)
        for member, subset in zip(members, subsets, strict=True):
            odds[~subset] = member.log_odds(table[~subset])
        wrong = np.average((odds > 0) != answers, weights=importance)
        misfit = np.average(np.logaddexp(0, odds) - answers * odds, weights=importance)
        print(
            f"{question}: {len(table)} examples; held out, {wrong:.1%} wrong, loss {misfit:.3f}",
            flush=True,
        )
    np.savez_compressed(WEIGHTS, **weights)


def main():
    parser = scene_parser(__doc__, suites=None)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=list(STAGES))
    arguments = parser.parse_args()
    scenes = find_drawn(arguments.scenes, arguments.suites)
    for stage in arguments.stages:
        (arguments.cache / stage).mkdir(parents=True, exist_ok=True)
        _, most, otherwise = STAGES[stage]
        chosen = []
        for kind, own in groupby(scenes, key=lambda scene: scene.suite):
            # Seeds are read backwards, so that the first few come from every generator.
            chosen += islice(
                sorted(own, key=lambda s: s.folder.name[::-1]), most.get(kind, otherwise)
            )
        over_scenes(partial(store_examples, stage, arguments.cache), chosen, 1)
        fit_stage(stage, arguments.cache)


if __name__ == "__main__":
    main()
