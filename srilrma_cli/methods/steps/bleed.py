"""The steps before and after a fit in cleaning close microphones' tracks (source, sample)."""

import numpy as np

from ...dsp.smoothing import locally, smoothed
from ...dsp.spans import widened
from ...dsp.stft import Stft

_SHARPNESS = 1.5  # of a track's share of a point; a harder mask misleads where a band overlaps
_CAUTION = 1.5  # what the estimates' disagreement counts for, against the bleed that they agree on
_DOMINANT = 4  # times a point's power in any other track: echo alone seldom gives so much
# A source sounds if it dominates this much of the usual frame, by bins or (for a bass) by power.
_SOME_BINS, _SOME_POWER = 0.02, 0.03
_LEAD_SECONDS, _TAIL_SECONDS, _ECHO_SECONDS = 0.06, 0.4, 0.6  # the last is in the others' tracks
_MOSTLY_BLEED = 0.25  # of a frame's power, that a fit leaves
# The least bleed is what a track has at the clearest 3% of another's loudest 2% of points. Echo
# prolongs it from frame to frame, and the room's resonances raise it by up to 20 dB.
_CLEAREST, _LOUDEST, _DECAY, _RANGE = 3, 98, 0.6, 100
_FIT_ERROR = 1e-3  # beside a point's power: a least bleed below this cannot be told from it
_WORTH_REMOVING = 0.005  # of a track's power, in the usual frame in which others sound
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
        bins, loud = (
            smoothed(np.sum(dominant * weights, axis=2), axis=1) / 2 / weights.sum(axis=1).mean()
            for weights in (loudness, total)
        )
        self.sounding = self._widened((bins > _SOME_BINS) | (loud > _SOME_POWER), _TAIL_SECONDS)

    def roughly_apart(self) -> np.ndarray:
        return self._signal_of(self._shares * self._spectra)

    def cleaned(self, estimates: list[np.ndarray]) -> np.ndarray:
        """The tracks less the bleed that two estimates agree on.

        A fit gives a silent source some of the others' echo. So a track is left as it is while no
        other sounds, and while only others do, it gets the rough mask too.
        """
        first, second = (self._stft.analyse(self._signal - estimate) for estimate in estimates)
        bleed = (first + second) / 2
        agreed = _power(bleed)
        kept = self._spectra - bleed * (agreed / (agreed + _CAUTION * _power(first - bleed)))

        left = _power(kept)
        silent = ~self.sounding & (left.sum(axis=2) < _MOSTLY_BLEED * self._power.sum(axis=2))
        most = self._power * (1 - _faded(silent) * (1 - self._shares**2))
        kept *= np.sqrt(np.minimum(most / left, 1))
        others = self._widened(self.sounding.sum(axis=0) > self.sounding, _ECHO_SECONDS)
        bleed = self._credible(self._spectra - kept, silent)
        shares = _power(bleed).sum(axis=2) / self._power.sum(axis=2)
        exposed = others & self._spectra.any(axis=2)
        worth = np.sum((shares - _WORTH_REMOVING) * exposed, axis=1, keepdims=True) > 0
        return self._signal - self._signal_of(bleed * _faded(others & worth))

    def _credible(self, bleed: np.ndarray, silent: np.ndarray) -> np.ndarray:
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
        trust = least / (least + _FIT_ERROR * power) * np.minimum(_RANGE * least / _power(bleed), 1)
        return bleed * (1 - _faded(~silent) * (1 - trust))

    def _widened(self, flags: np.ndarray, after: float) -> np.ndarray:
        return widened(flags, *(round(s * self._frame_rate) for s in (_LEAD_SECONDS, after)))

    def _signal_of(self, spectra: np.ndarray) -> np.ndarray:
        return self._stft.synthesise(spectra, self._signal.shape[1])


def _power(spectra: np.ndarray) -> np.ndarray:
    return locally(spectra.real**2 + spectra.imag**2) + _TINY


def _normalised(shares: np.ndarray) -> np.ndarray:
    return shares / shares.sum(axis=0)


def _faded(flags: np.ndarray) -> np.ndarray:
    """(source, frame) as gains for a spectrogram."""
    gains = np.pad(flags, ((0, 0), (1, 1)), "edge").astype(np.float32)
    return smoothed(gains, axis=1)[:, 1:-1, None] / 2
