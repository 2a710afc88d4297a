"""Scenes drawn at random, and whether a result on one is good.

A scene is a folder SCENES/<kind>/<seed>/ with mix.wav and, for each source, a mono image_N.wav at
the microphone that `heard_at` names. Its scene.json has `sources`, `heard_at`, `background`
(whether the last source is one), and `ideal_db`: what an ideal Wiener mask gains for each source.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soundfile as sf
from common import Scene
from scipy.fft import irfft, next_fast_len, rfft
from scipy.linalg import solve_toeplitz
from scipy.optimize import linear_sum_assignment

CLEAN_DB, HARMLESS_DB, HARM_DB, WORST_DB = 20, 30, -1, -10
TAPS = 512


def sdr(reference, estimate):
    """BSS Eval's, for one reference."""
    length = next_fast_len(len(reference) + TAPS)
    spectrum = rfft(reference, length)
    auto, cross = (
        irfft(s * spectrum.conj(), length)[:TAPS] for s in (spectrum, rfft(estimate, length))
    )
    auto[0] *= 1 + 1e-10
    share = np.clip(
        cross @ solve_toeplitz(auto, cross) / (estimate @ estimate + 1e-30), 1e-6, 1 - 1e-6
    )
    return 10 * np.log10(share / (1 - share))


def snr(reference, estimate):
    return 10 * np.log10(np.sum(reference**2) / np.sum((estimate - reference) ** 2))


@dataclass
class Outcome:
    """Arrays have an entry for each wanted source."""

    gains_db: np.ndarray
    after_db: np.ndarray
    served: np.ndarray  # it gains half the decibels of the ideal mask, or comes out clean
    harmed: bool
    counted: bool
    whole: np.ndarray  # for each output, 1 if it holds one whole source; NaN for a background

    @property
    def good(self):
        return bool(self.counted and self.served.all() and not self.harmed)


class Drawn(Scene):
    @property
    def wanted(self):
        return self.facts["sources"] - self.facts["background"]

    @cached_property
    def images(self):
        numbers = range(1, self.facts["sources"] + 1)
        return np.stack([sf.read(self.folder / f"image_{n}.wav")[0] for n in numbers])

    @cached_property
    def measure(self):
        """Close tracks go back into an editor, so no filter is forgiven."""
        return snr if len(set(self.facts["heard_at"])) > 1 else sdr

    @cached_property
    def before_db(self):
        heard = self.read()[0].T[np.array(self.facts["heard_at"]) - 1]
        return np.array(list(map(self.measure, self.images[: self.wanted], heard)))

    def outcome(self, estimates):
        estimates, wanted = np.asarray(estimates, float), self.wanted
        likeness = np.abs(self.images @ estimates.T) / (np.linalg.norm(estimates, axis=1) + 1e-12)
        likeness /= np.linalg.norm(self.images, axis=1)[:, None]
        pairs = list(zip(*linear_sum_assignment(likeness, maximize=True), strict=True))
        gains, found = np.zeros(wanted), np.zeros(wanted, bool)
        for n, k in pairs:
            if n < wanted:
                gain = self.measure(self.images[n], estimates[k]) - self.before_db[n]
                gains[n], found[n] = max(gain, WORST_DB), True
        after, ideal = self.before_db + gains, np.array(self.facts["ideal_db"][:wanted])
        harmed = (gains < HARM_DB) & (after < HARMLESS_DB)
        served = found & ((gains >= ideal / 2) | (after >= CLEAN_DB))
        # A source that has no file is in the others' files, so none of those is whole.
        whole = np.zeros(len(estimates))
        for n, k in pairs:
            whole[k] = served[n] and found.all() and not harmed[n] if n < wanted else np.nan
        counted = wanted <= len(estimates) <= self.facts["sources"]
        return Outcome(gains, after, served, bool(harmed.any()), counted, whole)


def find_drawn(root, kinds=None):
    scenes = [Drawn(path.parent) for path in sorted(root.glob("*/*/scene.json"))]
    return [scene for scene in scenes if not kinds or scene.suite in kinds]
