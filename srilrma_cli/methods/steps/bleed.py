"""The steps before and after a fit in cleaning close microphones' tracks (source, sample)."""

import numpy as np

from ...dsp.smoothing import locally, smoothed
from ...dsp.spans import widened
from ...dsp.stft import Stft

_SHARPNESS = 1.5  # of a track's share of a point; a harder mask misleads where a band overlaps
_DOMINANT = 4  # times a point's power in any other track: echo alone seldom gives so much
_SOME_BINS = 0.02  # a source sounds if it dominates this much of the usual frame
_LEAD_SECONDS, _TAIL_SECONDS, _ECHO_SECONDS = 0.06, 0.4, 0.6  # the last is in the others' tracks
_MOSTLY_BLEED = 0.25  # of a frame's power, that a fit leaves
# The least bleed is what a track has at the clearest 3% of another's loudest 2% of points. Echo
# prolongs it from frame to frame.
_CLEAREST, _LOUDEST, _DECAY = 3, 98, 0.6
_FIT_ERROR = 2e-3  # beside a point's power: a least bleed below this cannot be told from it
_TINY = np.float32(1e-12)


class Tracks:
    """What the levels of tracks with even gains say by themselves."""

    def __init__(self, signal: np.ndarray, rate: float, stft: Stft) -> None:
        self._signal, self._stft, self._frame_rate = signal, stft, rate / stft.hop
        self._spectra = stft.analyse(signal)
        self._power = power = _power(self._spectra)
        total = power.sum(axis=0)
        loudness = np.sqrt(total / total.mean(axis=0))

        # Each point goes to the loudest track, and more so in frames of which that has the most.
        shares = _normalised((power / total) ** np.float32(_SHARPNESS))
        held = np.sum(np.square(shares**2) * loudness, axis=2, keepdims=True) + _TINY
        self._shares = _normalised(shares * np.sqrt(held / held.max(axis=0)) + np.float32(1e-6))

        dominant = power > _DOMINANT * np.partition(power, -2, axis=0)[-2]
        bins = smoothed(np.sum(dominant * loudness, axis=2), axis=1) / 2
        self.sounding = self._widened(
            bins > _SOME_BINS * loudness.sum(axis=1).mean(), _TAIL_SECONDS
        )

    def roughly_apart(self) -> np.ndarray:
        return self._signal_of(self._shares * self._spectra)

    def cleaned(self, estimates: list[np.ndarray]) -> np.ndarray:
        """The tracks less the bleed that two estimates agree on.

        A fit gives a silent source some of the others' echo. So a track is left as it is while no
        other sounds, and while only others do, it gets the rough mask too.
        """
        first, second = (self._stft.analyse(self._signal - estimate) for estimate in estimates)
        kept = self._spectra - (first + second) / 2

        left = _power(kept)
        silent = ~self.sounding & (left.sum(axis=2) < _MOSTLY_BLEED * self._power.sum(axis=2))
        most = self._power * (1 - _faded(silent) * (1 - self._shares**2))
        kept *= np.sqrt(np.minimum(most / left, 1))
        others = self._widened(self.sounding.sum(axis=0) > self.sounding, _ECHO_SECONDS)
        bleed, trust = self._spectra - kept, self._credibility()
        trust *= _agreement(trust * bleed, first - second, ~silent)
        bleed *= _faded(others) * (1 - _faded(~silent) * (1 - trust))
        return self._signal - self._signal_of(bleed)

    def _credibility(self) -> np.ndarray:
        """A fit errs by some −25 dB, so where tracks are better apart than that, it does harm."""
        power, echoing = self._power, self._power.copy()
        for frame in range(1, power.shape[1]):
            np.maximum(power[:, frame], _DECAY * echoing[:, frame - 1], out=echoing[:, frame])
        ungated = np.where(power > 2 * _TINY, power, power.max(axis=0))
        loudest = [own >= np.percentile(own, _LOUDEST) for own in power]
        coupling = np.array(
            [
                np.percentile(ungated[:, at] / own[at], _CLEAREST, axis=1).clip(max=1)
                for own, at in zip(power, loudest, strict=True)
            ]
        )
        coupling *= 1 - np.eye(len(power))
        least = np.tensordot(coupling.T.astype(np.float32), echoing, 1)
        return least / (least + _FIT_ERROR * power)

    def _widened(self, flags: np.ndarray, after: float) -> np.ndarray:
        return widened(flags, *(round(s * self._frame_rate) for s in (_LEAD_SECONDS, after)))

    def _signal_of(self, spectra: np.ndarray) -> np.ndarray:
        return self._stft.synthesise(spectra, self._signal.shape[1])


def _agreement(bleed: np.ndarray, difference: np.ndarray, playing: np.ndarray) -> np.ndarray:
    """(source, 1, bin), from 0 to 1. Fits differ where they take a track's own notes for bleed.

    Some of that error is common to both, so a track that is doubtful as a whole loses trust in
    every bin.
    """
    size, doubt = (np.einsum("nji,nj->ni", _power(s), playing) for s in (bleed, difference))
    size += _TINY
    overall = doubt.sum(axis=1, keepdims=True) / size.sum(axis=1, keepdims=True)
    return 1 / (1 + doubt / size + overall**2)[:, None]


def _power(spectra: np.ndarray) -> np.ndarray:
    return locally(spectra.real**2 + spectra.imag**2) + _TINY


def _normalised(shares: np.ndarray) -> np.ndarray:
    return shares / shares.sum(axis=0)


def _faded(flags: np.ndarray) -> np.ndarray:
    """(source, frame) as gains for a spectrogram."""
    gains = np.pad(flags, ((0, 0), (1, 1)), "edge").astype(np.float32)
    return smoothed(gains, axis=1)[:, 1:-1, None] / 2
