"""The share of good results on drawn scenes with default flags, and how well confidence tells.

Use seeds that the judge was not fitted on. See drawn.py for the scenes and for what is good.
    python benchmarks/survey.py SCENES
"""

from itertools import pairwise

import numpy as np
from common import over_scenes, print_header, print_row, scene_parser
from drawn import Drawn, find_drawn

from srilrma_cli import separate

CONFIDENCES = 0, 0.25, 0.5, 0.75, 0.9, 1.001


def trial(scene, seed):
    result = separate(*scene.read(), seed=seed, threads=1)
    outcome = Drawn(scene.folder).outcome(result.sources)
    return {"outcome": outcome, "confidence": result.confidence, "warnings": result.warnings}


def print_kind(kind, rows):
    outcomes = [row["outcome"] for row in rows]
    good, warned = np.array([[row["outcome"].good, bool(row["warnings"])] for row in rows]).T
    counts = [sum(each.counted for each in outcomes), sum(each.harmed for each in outcomes)]
    gain = float(np.mean([each.gains_db.mean() for each in outcomes]))
    print_row(
        kind, len(rows), good.sum(), *counts, (~good & ~warned).sum(), (good & warned).sum(), gain
    )


def main():
    arguments = scene_parser(__doc__, suites=None).parse_args()
    scenes = find_drawn(arguments.scenes, arguments.suites)
    rows = over_scenes(trial, scenes, 1)[:, 0]
    kinds = np.array([scene.suite for scene in scenes])
    print_header(
        "Kind", "Scenes", "Good", "Counted", "Harmed", "Bad, unwarned", "Good, warned", "Gain"
    )
    for kind in np.unique(kinds):
        print_kind(kind, rows[kinds == kind])
    print_kind("all", rows)

    confidence = np.hstack([row["confidence"] for row in rows])
    whole = np.hstack([row["outcome"].whole for row in rows])
    print_header("Confidence", "Files", "Mean confidence", "Share that is good")
    for low, high in pairwise(CONFIDENCES):
        if (chosen := (low <= confidence) & (confidence < high) & ~np.isnan(whole)).any():
            means = (float(each[chosen].mean()) for each in (confidence, whole))
            print_row(f"{low:g} to {min(high, 1):g}", chosen.sum(), *means)
    print("Not good:", *(s for s, row in zip(scenes, rows, strict=True) if not row["outcome"].good))


if __name__ == "__main__":
    main()
