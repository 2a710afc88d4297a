"""The pitch of a talker's turns: the one clue to who speaks that is not their place."""

import numpy as np

from ..dsp.spans import Span
from ..dsp.stft import Stft
from ..prepare.repaired import RepairedRecording

OTHER_VOICE = 1.45  # ratio of pitches; one person's turns differ by less, a man and a woman by more
_LOWEST_HZ, _HIGHEST_HZ, _HARMONICS_HZ = 70, 350, 1500
_WINDOW_MS, _HOP_MS = 64, 16
_VOICED = 0.25  # height of the autocorrelation's peak
_FEWEST_VOICED = 30  # frames; half a second
_MOST_TURNS, _LONGEST_SECONDS = 24, 4  # enough to go by, however long the recording
_FEWEST_TURNS, _LEAST_SHARE = 2, 0.2  # of each voice, so that one excited remark is not a person


def turn_pitches(recording: RepairedRecording, alone: tuple[Span, ...]) -> np.ndarray:
    """The median pitch in Hz of the longest of those spans, in rising order."""
    rate, longest = recording.plan.working_rate, _LONGEST_SECONDS * recording.original.rate
    stft, pitches = Stft.from_ms(rate, _WINDOW_MS, _HOP_MS), []
    lags = np.arange(rate // _HIGHEST_HZ, rate // _LOWEST_HZ)
    for start, stop in sorted(alone, key=lambda span: span[0] - span[1])[:_MOST_TURNS]:
        spectra = stft.analyse(recording.working([(start, min(stop, start + longest))])[:1])[0]
        size = np.abs(spectra) * (stft.omega * rate < 2 * np.pi * _HARMONICS_HZ)
        correlation = np.fft.irfft(size)  # of the size, not the power, so formants rule it less
        heights = correlation[:, lags] / (correlation[:, :1] + 1e-20)
        voiced = (heights.max(axis=1) > _VOICED) & (correlation[:, 0] > correlation[:, 0].mean())
        if voiced.sum() >= _FEWEST_VOICED:
            pitches.append(rate / np.median(lags[heights[voiced].argmax(axis=1)]))
    return np.sort(pitches)


def has_two_voices(pitches: np.ndarray) -> bool:
    """Whether the turns fall into a low and a high group with a clear gap between them."""
    fewest = max(_FEWEST_TURNS, round(_LEAST_SHARE * len(pitches)))
    return any(
        np.median(pitches[split:]) > OTHER_VOICE * np.median(pitches[:split])
        and pitches[split] > OTHER_VOICE**0.5 * pitches[split - 1]
        for split in range(fewest, len(pitches) - fewest + 1)
    )
