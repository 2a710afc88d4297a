"""What each step of the ensemble is worth: SDR improvement in dB with that one step taken out."""

from functools import partial
from unittest.mock import patch

import numpy as np
from common import CORE, find_scenes, over_scenes, print_header, print_row, scene_parser
from quality import trial

from srilrma_cli.judge.outputs import Tally
from srilrma_cli.separators import ensemble


def unlengthened(segment, mixture, rng, sources):
    """A fresh start from the short fit's delays alone, which keep its sources in order."""
    places = Tally.of(segment.signal, sources, segment.rate).places.modelled
    return ensemble.steered(segment, mixture, rng, places)[0]


# Name: what replaces which part of the recipe, and options.
ABLATIONS = {
    "nothing": ({}, {}),
    "the restart that corrects the delays": (
        {"corrected": lambda _, places, *__: (places, [False] * places.size)},
        {},
    ),
    "the penalty": ({"SCHEDULE": ensemble.Schedule(0)}, {}),
    "alignment": ({"align": lambda fit, _: fit.demixing}, {}),
    "the hand-over to long windows": ({"lengthened": unlengthened}, {}),
    "the second chain": ({"CHAINS": ensemble.CHAINS[:1]}, {}),
    "the guided fits": ({"GUIDED_WINDOWS": ()}, {}),
    "the mask (`--linear`)": ({}, {"linear": True}),
    "microphone subsets": ({"SPARE_MICS": 16}, {}),
}


def ablated(name, scene, seed):
    replacements, options = ABLATIONS[name]
    with patch.dict(vars(ensemble), replacements):
        return trial(options, scene, seed)[0]


def main():
    parser = scene_parser(__doc__, suites=CORE, seeds=1)
    parser.add_argument("--only", nargs="+", choices=ABLATIONS, default=list(ABLATIONS)[:-1])
    arguments = parser.parse_args()
    scenes = find_scenes(arguments.scenes, arguments.suites)
    print_header("Without", "Mean", "10th percentile")
    for name in arguments.only:
        scores = over_scenes(partial(ablated, name), scenes, arguments.seeds)
        print_row(name, scores.mean(), np.percentile(scores, 10))


if __name__ == "__main__":
    main()
