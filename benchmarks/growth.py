"""How an ILRMA iteration's time grows with length, microphones and bases, and with near-silence."""

import numpy as np
from common import per_iteration, print_header, print_row

from srilrma_cli import separate

RATE, START = 16000, {"seconds": 10, "microphones": 2, "bases": 10}
SWEEPS = {"seconds": [5, 10, 20, 30], "microphones": [2, 4, 8, 16], "bases": [2, 10, 30, 100]}


def milliseconds(seconds, microphones, bases, fading=False):
    rng = np.random.default_rng(0)
    bursts = np.repeat(rng.random((seconds * 5, microphones)) ** 2, RATE // 5, axis=0)
    # Mixed, since channels that share no sound would not be fitted at all.
    mix = bursts * rng.standard_normal(bursts.shape) @ (np.eye(microphones) + 0.3)
    if fading:  # every second dies away through float32's denormal range
        mix *= np.tile(10.0 ** np.minimum(0, np.linspace(45, -45, RATE)), seconds)[:, None]
    options = {"method": "ilrma", "bases": bases}
    return per_iteration(lambda n: separate(mix, RATE, iterations=n, **options), 400 // microphones)


if __name__ == "__main__":
    for name, values in SWEEPS.items():
        print_header(name.capitalize(), *values)
        print_row("ms", *(milliseconds(**START | {name: value}) for value in values))
        print()
    print(f"Fading to silence: {milliseconds(**START, fading=True) / milliseconds(**START):.2f}x")
