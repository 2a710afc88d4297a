"""How often a harmless change moves the default's score by 2 dB or more."""

from functools import partial

import numpy as np
import soundfile as sf
from common import find_scenes, over_scenes, print_header, print_row, scene_parser
from recordings import improvements
from scipy.signal import butter, sosfilt

from srilrma_cli import separate

LIMIT_DB = 2
# Each is applied to the mixture (frames, mics) and the references alike, and gives a seed.
CHANGES = {
    "nothing": lambda sound, rate: (sound, 0),
    "a 30 Hz high-pass": lambda sound, rate: (
        sosfilt(butter(2, 30, "high", fs=rate, output="sos"), sound, axis=0),
        0,
    ),
    "a gain of -17 dB": lambda sound, rate: (0.14 * sound, 0),
    "half a second of silence first": lambda sound, rate: (
        np.pad(sound, ((rate // 2, 0), (0, 0))),
        0,
    ),
    "another seed": lambda sound, rate: (sound, 1),
}


def trial(change, scene, _):
    mix, rate = scene.read()
    images = [sf.read(p, always_2d=True)[0][:, 0] for p in sorted(scene.folder.glob("image_*"))]
    sound, seed = CHANGES[change](np.column_stack([mix, *images]), rate)
    mix, references = np.split(sound, [mix.shape[1]], axis=1)
    found = separate(mix, rate, seed=seed, threads=1).sources
    return improvements(references.T, mix[:, 0], found.astype(float)).mean()


if __name__ == "__main__":
    arguments = scene_parser(__doc__, suites=None).parse_args()
    scenes = find_scenes(arguments.scenes, arguments.suites)
    usual, *changed = (over_scenes(partial(trial, name), scenes, 1)[:, 0] for name in CHANGES)
    print_header("Change", f"Scenes within {LIMIT_DB} dB", "The others")
    for name, scores in zip(list(CHANGES)[1:], changed, strict=True):
        moves = scores - usual
        others = [f"{s} {m:+.1f}" for s, m in zip(scenes, moves, strict=True) if abs(m) >= LIMIT_DB]
        print_row(name, f"{len(scenes) - len(others)} of {len(scenes)}", ", ".join(others))
