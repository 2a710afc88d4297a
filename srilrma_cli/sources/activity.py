"""When each place sounds, overlaps included, over a whole recording."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span, bridged, overlapping, runs, sampled
from ..dsp.steering import spread_mics, whitener
from ..dsp.stft import Stft
from ..dsp.threads import in_turn
from ..prepare.repaired import RepairedRecording
from .angular_mixture import class_covariance, class_weights, directions
from .source import PAUSE_SECONDS, Source

_WINDOW_MS, _HOP_MS = 128, 64  # long enough to hold the early echo, which tells seats apart
_BAND = slice(16, 768)  # 125 Hz to 6 kHz, where voices are above the noise
_MICS = 4  # more have too many unknowns for a block's frames
_BLOCK_SECONDS, _EXAMPLE_SECONDS = 20, 20
_ABOVE_NOISE = 5  # times the noise's power: quieter points say little about a talker
_GOES_ON, _SOMEONE = 0.03, 0.12  # shares of the bins; a remark under a loud talker has little more
# Shares summed over a sound's frames. A pair of microphones mistakes more echo for a talker.
_BEGINS, _BEGINS_AT_A_PAIR = 0.15, 0.5
_MASKED, _MASKED_PAUSE_SECONDS = 0.5, 1.5  # under so much of others' speech, soft words are missed
_LOUD = 30  # times the noise's power: 15 dB


@dataclass(frozen=True)
class Activity:
    """Spans are in active time."""

    turns: list[tuple[Span, ...]]  # for each place
    quiet: tuple[Span, ...]  # where only noise sounds
    unplaced: tuple[Span, ...]  # where something loud comes from none of the places


def find_activity(
    recording: RepairedRecording, places: list[Source], regular: int, quiet: tuple[Span, ...]
) -> Activity:
    """Places after the first `regular` are looked for only near where they were heard."""
    rate, length = recording.original.rate, recording.plan.time_map.length
    stft = Stft.from_ms(recording.plan.working_rate, _WINDOW_MS, _HOP_MS)
    step, mics = stft.hop * rate / recording.plan.working_rate, spread_mics(recording.mics, _MICS)

    def spectra(signal: np.ndarray) -> np.ndarray:
        return stft.analyse(signal[mics])[..., _BAND].transpose(2, 0, 1)

    def example(spans: tuple[Span, ...]) -> np.ndarray:
        return recording.working(sampled(spans, _EXAMPLE_SECONDS * rate))

    def usual_covariance(signal: np.ndarray) -> np.ndarray:
        heard = spectra(signal)
        power = np.abs(heard[:, 0]) ** 2
        return class_covariance(directions(white @ heard), power / (power + _ABOVE_NOISE * floor))

    white, noise = whitener(spectra(example(((0, length),))))[0], spectra(example(quiet))
    floor = np.mean(np.abs(noise[:, 0]) ** 2, axis=1, keepdims=True) + np.float32(1e-12)
    usual = list(in_turn(partial(usual_covariance, example(place.active)) for place in places))
    usual.append(class_covariance(directions(white @ noise), np.ones(noise.shape[::2], "f4")))

    frames = int(np.ceil(length / step))
    shares, loud = np.zeros((len(usual), frames), np.float32), np.zeros(frames, bool)
    size = -(-frames // max(1, round(length / rate / _BLOCK_SECONDS)))

    def job(block: Span) -> Callable[[], None]:
        first, last = block
        span = round(first * step), min(round(last * step), length)
        near = [n for n, p in enumerate(places) if n < regular or overlapping(p.active, *span)]
        signal = recording.working([span])

        def run() -> None:
            heard = spectra(signal)[..., : last - first]  # frame j is centred on j hops
            classes = np.stack([usual[n] for n in [*near, -1]], axis=1)
            shares[[*near, -1], first:last] = class_weights(directions(white @ heard), classes)
            power = np.sum(np.abs(heard[:, 0]) ** 2, axis=0)
            loud[first:last] = power > _LOUD * floor.sum()
            # Digital silence has no direction.
            shares[:-1, first:last] *= power > 1e-3 * floor.sum()

        return run

    list(in_turn(map(job, stretches(0, frames, size))))

    def in_samples(found: list[Span]) -> tuple[Span, ...]:
        edges = np.clip(np.round((np.array(found) - 0.5) * step), 0, length).astype(int)
        return tuple((start, stop) for start, stop in edges.tolist())

    begins = _BEGINS if len(mics) > 2 else _BEGINS_AT_A_PAIR
    others = shares[:-1].sum(axis=0) - shares[:-1]
    turns = [_turns(*pair, begins, rate / step) for pair in zip(shares[:-1], others, strict=True)]
    nobody = shares[:-1].sum(axis=0) < _SOMEONE
    unplaced = nobody & loud
    for start, stop in (turn for own in turns for turn in own):
        unplaced[max(start - 2, 0) : stop + 4] = False  # with its echo
    silences = [(a + 2, b - 1) for a, b in runs(nobody & ~loud) if b - a > 4]
    return Activity(
        [in_samples(own) for own in turns],
        in_samples(silences) or quiet,
        in_samples(runs(unplaced)),
    )


def _turns(share: np.ndarray, others: np.ndarray, begins: float, frame_rate: float) -> list[Span]:
    heard = [(a, b) for a, b in runs(share > _GOES_ON) if share[a:b].sum() > begins]
    masked = [
        (start, stop)
        for (_, start), (stop, _) in pairwise(heard)
        if stop - start < _MASKED_PAUSE_SECONDS * frame_rate and others[start:stop].mean() > _MASKED
    ]
    return list(bridged(heard + masked, round(PAUSE_SECONDS * frame_rate)))
