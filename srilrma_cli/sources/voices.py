"""The pitch and timbre of a talker's turns: the one clue to who speaks that is not their place."""

from math import ceil

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span
from ..dsp.stft import Stft
from ..prepare.repaired import RepairedRecording

_LOWEST_HZ, _HIGHEST_HZ, _HARMONICS_HZ = 70, 350, 1500
_WINDOW_MS, _HOP_MS = 48, 16  # three periods of a low voice; a high one glides too far in more
_BAND_EDGES_HZ = np.geomspace(850, 7700, 21) - 700  # twenty bands on the mel scale
_VOICED = 0.25  # height of the autocorrelation's peak
_FEWEST_VOICED = 20  # frames; a third of a second
_MOST_TURNS, _LONGEST_SECONDS = 32, 3  # enough to go by, however long the recording
_FEWEST_TURNS = 2  # of each voice, so that one excited remark is not a person
# A lively talker's pitch varies as much as two people's, so the timbre has to change with it.
_PITCH_RATIO, _TIMBRE_ERRORS = 1.2, 2.2
_TRUSTED_TURNS = 6  # of each voice: moods last, so more turns do not make a small change certain


def describe_turns(recording: RepairedRecording, alone: tuple[Span, ...]) -> np.ndarray:
    """A row for each of some pieces: its pitch in Hz, then the shape of its spectrum."""
    rate, longest = recording.plan.working_rate, _LONGEST_SECONDS * recording.original.rate
    stft, turns = Stft.from_ms(rate, _WINDOW_MS, _HOP_MS), []
    lags, hertz = np.arange(rate // _HIGHEST_HZ, rate // _LOWEST_HZ), stft.omega * rate / 2 / np.pi
    edges = np.searchsorted(hertz, _BAND_EDGES_HZ[hertz[-1] > _BAND_EDGES_HZ])
    # One span may hold turns of both voices, so it is cut up.
    pieces = [
        piece
        for start, stop in alone
        for piece in stretches(start, stop, ceil((stop - start) / ceil((stop - start) / longest)))
    ]
    for piece in pieces[:: 1 + len(pieces) // _MOST_TURNS]:
        size = np.abs(stft.analyse(recording.working([piece])[:1])[0])
        # Of the size, not the power, so that formants rule it less.
        correlation = np.fft.irfft(size * (hertz < _HARMONICS_HZ))
        heights = correlation[:, lags] / (correlation[:, :1] + 1e-20)
        voiced = (heights.max(axis=1) > _VOICED) & (correlation[:, 0] > correlation[:, 0].mean())
        if voiced.sum() >= _FEWEST_VOICED:
            bands = np.add.reduceat(size[voiced] ** 2, edges, axis=1)[:, :-1]
            timbre = np.log(bands + 1e-20).mean(axis=0)
            pitch = rate / np.median(lags[heights[voiced].argmax(axis=1)])
            turns.append([pitch, *(timbre - timbre.mean())])
    return np.array(sorted(turns)).reshape(-1, len(edges))


def has_two_voices(turns: np.ndarray) -> bool:
    """Whether `describe_turns` fall into a lower and a higher group that sound unlike."""
    for split in range(_FEWEST_TURNS, len(turns) - _FEWEST_TURNS + 1):
        low, high = turns[:split], turns[split:]
        if pitch_ratio(low, high) < _PITCH_RATIO:
            continue
        within = sum(len(g) * g[:, 1:].var(axis=0).mean() for g in (low, high)) / (len(turns) - 2)
        error = within * sum(1 / min(len(group), _TRUSTED_TURNS) for group in (low, high))
        if np.mean((low.mean(axis=0) - high.mean(axis=0))[1:] ** 2) > _TIMBRE_ERRORS**2 * error:
            return True
    return False


def pitch_ratio(first: np.ndarray, second: np.ndarray) -> float:
    """The higher voice's pitch over the lower's; 1 if either is unknown."""
    if not len(first) or not len(second):
        return 1.0
    low, high = sorted(float(np.median(turns[:, 0])) for turns in (first, second))
    return high / low
