"""Speed and memory beside other libraries, in the same run. Run nothing else meanwhile.

On a processor with AVX-512, ours is also timed with numba held to AVX2.
    python benchmarks/speed.py MIX.wav... --meeting MEETING.wav
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import soundfile as sf
from commands import measure, measure_separate
from common import per_iteration, print_header, print_row, seconds
from peers import PEERS, analyse

from srilrma_cli import separate
from srilrma_cli.engine.kernels.lanes import WIDTH

AVX2 = {"NUMBA_CPU_NAME": "znver3", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+sse4.2"}
TARGETS = {"AVX-512": {}, "AVX2": AVX2} if WIDTH == 16 else {"This processor": {}}
# Each peer's counterpart here. Ours log the cost, which pyroomacoustics does not compute.
OURS = {
    "pyroomacoustics ILRMA": {"method": "ilrma", "bases": 10},
    "ssspy ILRMA": {"method": "ilrma", "bases": 10},
    "pyroomacoustics AuxIVA": {"method": "auxiva"},
    "pyroomacoustics FastMNMF2": {"method": "fastmnmf", "bases": 8},
}


def our_iteration(path, name):
    """Prints milliseconds. numba's settings are read once, so this has a process of its own."""
    mix, rate = sf.read(path)
    separate(mix, rate, iterations=1, **OURS[name])
    print(per_iteration(lambda n: separate(mix, rate, iterations=n, **OURS[name]), 200))


def iterations(path):
    """A shared machine's speed wanders, so the sides take turns, and each keeps its best."""
    print_header(f"{path.parent.name}: an iteration, ms", "Peer", *TARGETS)
    X, folder = analyse(sf.read(path)[0]), Path(__file__).parent
    for name in OURS:
        script = f"import speed; speed.our_iteration({str(path.resolve())!r}, {name!r})"
        run = partial(subprocess.check_output, [sys.executable, "-c", script], cwd=folder)
        count, turns = (6, 4) if name == "pyroomacoustics ILRMA" else (2, 1)
        rounds = [
            [per_iteration(partial(PEERS[name], X), count)]
            + [float(run(env=os.environ | target)) for target in TARGETS.values()]
            for _ in range(turns)
        ]
        peer, *ours = map(min, zip(*rounds, strict=True))
        print_row(name, peer, *(f"{time:.2f}: {peer / time:.1f}×" for time in ours))


def commands(path, rows):
    """The peer's time is its iterations alone; ours includes start-up and files."""
    X, script = analyse(sf.read(path)[0]), Path(__file__).with_name("peers.py")
    print_header(f"{path.parent.name}: the command, s", "Peer", *TARGETS, "Peak MB: peer, ours")
    for method, name, count in rows:

        def ours(method=method):
            return [measure_separate(path, "--method", method, **t) for t in TARGETS.values()]

        ours()  # fills the compile cache
        before, peer = ours(), seconds(partial(PEERS[name], X, count), repeats=1)
        runs = [sorted(each)[1] for each in zip(before, ours(), ours(), strict=True)]
        cells = (f"{time:.2f}: {peer / time:.1f}×" for time, _ in runs)
        memory = f"{measure(script, name, 1, path)[1]:.0f}, {runs[0][1]:.0f}"
        print_row(f"`{method}`; {name}, {count}", peer, *cells, memory)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mixes", nargs="*", type=Path)
    parser.add_argument("--meeting", type=Path, help="timed with no flags, and as a first run")
    arguments = parser.parse_args()
    for path in arguments.mixes:
        iterations(path)
        rows = ("ilrma", "pyroomacoustics ILRMA", 200), ("auto", "pyroomacoustics FastMNMF2", 100)
        commands(path, rows)
    if arguments.meeting:
        commands(arguments.meeting, [("auto", "pyroomacoustics ILRMA", 100)])
        with tempfile.TemporaryDirectory() as cache:
            first = measure_separate(arguments.meeting, NUMBA_CACHE_DIR=cache)[0]
        print(f"First run, compiling: {first:.1f} s")


if __name__ == "__main__":
    main()
