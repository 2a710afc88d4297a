import tracemalloc

import numpy as np
import soundfile as sf
from scenes import RATE, heard, snr, talker

from srilrma_cli import separate
from srilrma_cli.sources.source import Source
from srilrma_cli.sources.tracking import Tracker

QUICK = {"window_ms": 64, "iterations": 60}


def test_talkers_keep_their_outputs_through_silence_and_a_move():
    seconds = np.arange(170 * RATE) / RATE
    first, second = talker(1, 170), talker(2, 170)
    early = ((seconds > 26) & (seconds < 50)) | ((seconds > 100) & (seconds < 131))
    images = np.stack(
        [
            heard(second * early, [0, -0.5], 2) + heard(second * (seconds >= 131), [0, -2.2], 3),
            heard(first, [0, 1.5], 1),
        ]
    )
    mix = images.sum(axis=0)
    result = separate(mix, RATE, sources=2, **QUICK)
    for start, stop in (28, 48), (102, 122), (142, 170):
        span = slice(start * RATE, stop * RATE)
        assert snr(images[:, span, 0], result.sources[:, span]).min() > 15
    alone = slice(55 * RATE, 95 * RATE)
    assert snr(images[1, alone, 0], result.sources[1, alone]) > 20
    np.testing.assert_allclose(result.sources.sum(axis=0), mix[:, 0], atol=1e-5)
    assert result.warnings == []


def test_one_muddled_block_does_not_swap_the_talkers_for_good():
    tracker = Tracker(2, None)

    def assign(delays, overlap):
        sources = [Source(np.array([0, delay]), np.ones(2), ()) for delay in delays]
        return tracker.assign(sources, overlap)[0]

    assign([-0.8, 1.5], None)
    for _ in range(4):
        assign([-0.8, 1.5], np.eye(2))
    assert assign([-0.8, -2.1], np.eye(2)) == [0, 1]  # both seats of the talker who moves
    assert assign([1.5, -2.1], np.eye(2)) == [1, 0]


def test_memory_does_not_grow_with_length(cli, pair):
    peaks = []
    for repeats in (10, 10, 40):  # the first run also loads the kernels
        sf.write("long.wav", np.tile(pair[0], (repeats, 1)), RATE)
        tracemalloc.start()
        cli("separate", "long.wav", "-o", len(peaks), "--method", "auxiva", "--iterations", 3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert sf.info("2/long/source_1.wav").frames == 40 * len(pair[0])
    assert peaks[2] < 1.2 * peaks[1]
