"""Work that is spread over threads gives the bytes that one thread does."""

import threading
from functools import partial

import numpy as np
import pytest
from meetings import meeting
from rooms import around, line
from scenes import RATE

from srilrma_cli import separate
from srilrma_cli.dsp.threads import in_turn, using_threads

SCRIPT = [(1, 20, 0.3, 5), (2, 110, 4.5, 9), (1, 20, 9.5, 13), (2, 110, 13.2, 17)]


@pytest.mark.parametrize("mics", [line(2, 0.08), around([20, 110], 0.9)], ids=["array", "close"])
def test_blocks_at_once_change_no_byte(monkeypatch, mics):
    monkeypatch.setattr("srilrma_cli.pipeline.block_sizes._ONE_BLOCK", 10)
    monkeypatch.setattr("srilrma_cli.pipeline.block_sizes._BLOCK", 8)
    monkeypatch.setattr("srilrma_cli.scene.excerpt._WHOLE_SECONDS", 10)
    monkeypatch.setattr("srilrma_cli.scene.excerpt._PIECES_A_CHUNK", 4)
    monkeypatch.setattr("srilrma_cli.scene.frames._BLOCK_SECONDS", 6)
    mix = meeting(SCRIPT, 17.5, mics)[0]
    alone, *others = (separate(mix, RATE, threads=n, iterations=40) for n in (1, 2, 5))
    assert alone.blocks == 3
    for other in others:
        np.testing.assert_array_equal(other.sources, alone.sources)
        assert (other.turns, other.stages) == (alone.turns, alone.stages)


def test_jobs_overlap_and_are_drawn_only_just_ahead():
    both, drawn = threading.Barrier(2, timeout=60), []

    def job(number):
        both.wait()
        return number

    with using_threads(2):
        for done, number in enumerate(
            in_turn(drawn.append(n) or partial(job, n) for n in range(8))
        ):
            assert number == done >= len(drawn) - 3
