"""Mixtures and meetings in random simulated rooms, from dry speech at 16 kHz."""

import json
from dataclasses import dataclass

import numpy as np
import pyroomacoustics as pra
import soundfile as sf

from srilrma_cli.dsp.turns import Turn
from srilrma_cli.files.rttm import write_turns

RATE, NOISE_DB = 16000, -45
FRAME = RATE // 50
PAUSE_DB, LONGEST_PAUSE = -30, 15  # below the loud frames; in frames


@dataclass
class Rendered:
    mix: np.ndarray  # (frame, mic)
    images: np.ndarray  # (source, frame, mic)
    facts: dict
    turns: list | None

    def write(self, folder):
        """As a scene of common.py."""
        folder.mkdir(parents=True, exist_ok=True)
        sf.write(folder / "mix.wav", self.mix, RATE, "FLOAT")
        for number, image in enumerate(self.images, start=1):
            sf.write(folder / f"image_{number}.wav", image, RATE, "FLOAT")
        (folder / "scene.json").write_text(json.dumps(self.facts))
        if self.turns:
            write_turns(folder, folder.name, self.turns)


def mixture(speech, mics, rng):
    """All of `speech`, (talker, frame), at once, on one side of a small array."""
    step = rng.uniform(70, 110) / max(len(speech) - 1, 1.4)
    azimuths = 20 + rng.uniform(0, 30) + step * np.arange(len(speech))
    return _in_a_room(speech, mics, azimuths, rng, None)


def meeting(speech, mics, rng):
    """The talkers sit around the array, and take turns that may overlap by up to a second."""
    talkers, frames = speech.shape
    left = [_without_long_pauses(row) for row in speech]
    dry, turns, waiting, talker, start = np.zeros_like(speech), [], [], None, RATE // 2
    while start < frames - 2 * RATE:
        # Everyone speaks once in each round, and no one twice running.
        waiting = waiting or sorted(rng.permutation(talkers), key=lambda n: n == talker)
        talker = waiting.pop(0)
        length = min(round(RATE * rng.uniform(2.5, 5)), frames - start)
        words, left[talker] = np.split(left[talker], [length])
        edge = np.minimum(np.arange(len(words)), np.arange(len(words))[::-1])
        dry[talker, start : start + len(words)] += words * np.minimum(1, edge / FRAME)
        turns.append(Turn(f"talker_{talker + 1}", start / RATE, (start + len(words)) / RATE))
        start += length + round(RATE * rng.uniform(-1, 0.6))
    seats = (np.arange(talkers) + rng.uniform(-0.2, 0.2, talkers)) / talkers
    return _in_a_room(dry, mics, 360 * (seats + rng.uniform()) % 360, rng, turns)


def _without_long_pauses(speech):
    """So that a turn is speech from end to end, as its line in the RTTM file says."""
    frames = speech.reshape(-1, FRAME)
    power = np.mean(frames**2, axis=1)
    loud = power > np.percentile(power, 95) * 10 ** (PAUSE_DB / 10)
    return frames[np.convolve(loud, np.ones(LONGEST_PAUSE), "same") > 0].ravel()


def _in_a_room(dry, mics, azimuths, rng, turns):
    size = rng.uniform([5, 4.5, 2.5], [8, 7, 3.2])
    absorption, order = pra.inverse_sabine(rng.uniform(0.2, 0.5), size)
    room = pra.ShoeBox(size, fs=RATE, materials=pra.Material(absorption), max_order=order)
    centre = np.array([*(size[:2] / 2 + rng.uniform(-0.3, 0.3, 2)), 1.2])
    around = 2 * np.pi * np.arange(mics) / mics
    positions = rng.uniform(0.02, 0.08) * np.stack([np.cos(around), np.sin(around), 0 * around], 1)
    room.add_microphone_array((centre + positions).T)
    for azimuth, signal in zip(np.radians(azimuths), dry, strict=True):
        offset = rng.uniform(0.9, 1.7) * np.array([np.cos(azimuth), np.sin(azimuth), 0.1])
        room.add_source(centre + offset, signal=signal)
    images = room.simulate(return_premix=True)[:, :, : dry.shape[1]].swapaxes(1, 2)
    images *= 0.03 / images[:, :, 0].std(axis=1)[:, None, None]
    mix = images.sum(axis=0)
    mix += rng.standard_normal(mix.shape) * mix.std() * 10 ** (NOISE_DB / 20)
    facts = {
        "sources": len(dry),
        "mic_positions_m": positions.tolist(),
        "azimuths_deg": azimuths.tolist(),
    }
    return Rendered(mix, images, facts, turns)
