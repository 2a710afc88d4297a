"""What voices show: whether a sound is speech, two places one person's, or one track two."""

from math import ceil

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span
from ..prepare.repaired import RepairedRecording
from .model import SceneModel
from .voices import Voicing, measure_voicing

_MOST_PIECES, _LONGEST_SECONDS = 32, 3  # enough to go by, however long the recording
_FEWEST_VOICED = 5  # frames; a third of a second
_FEWEST_GLIDING, _GLIDING = (
    4,
    0.35,
)  # Speech has so many loud frames whose pitch glides, and this share.
_RULED = 0.02  # the cube of a frame's share of the bins, under which it is nobody's
_BAND_STARTS_HZ = np.geomspace(825, 6700, 25)[:-1] - 700  # on the mel scale
_NOISE = 0.3  # of the noise's floor, added so that the gaps of a mask do not count as timbre
_PITCH_WEIGHT, _NEIGHBOURS = 6, 5  # for the logarithm of Hz, beside bands of unit spread
_SYLLABLE_FRAMES = 6  # frames nearer than this in time are alike whoever speaks
_PITCHES, _SEMITONE = np.linspace(np.log(70), np.log(350), 33), np.log(2) / 12
# Each of two voices has this many pieces and this share of them, so that a few excited remarks
# are not a person, however long the recording.
_FEWEST_PIECES, _LEAST_SHARE = 2, 0.25
# A lively talker's pitch varies as much as two people's, so the timbre has to change with it.
_OTHER_PITCH, _TIMBRE_ERRORS = np.log(1.3), 2.2
_TRUSTED_PIECES = 6  # of each voice: moods last, so more pieces do not make a change certain


def is_speech(recording: RepairedRecording, spans: tuple[Span, ...]) -> bool:
    voicing = measure_voicing(recording.working(spans)[0], recording.plan.working_rate)
    gliding = voicing.gliding[voicing.size > voicing.size.mean()]
    return bool(gliding.sum() >= _FEWEST_GLIDING and gliding.mean() > _GLIDING)


def describe_voice(recording: RepairedRecording, spans: tuple[Span, ...]) -> np.ndarray:
    """A row for each of some pieces of the spans: its log pitch, then its timbre. Lowest first."""
    longest, rows = _LONGEST_SECONDS * recording.original.rate, []
    # One span may hold turns of two voices, so it is cut up.
    pieces = [
        piece
        for start, stop in spans
        for piece in stretches(start, stop, ceil((stop - start) / ceil((stop - start) / longest)))
    ]
    for piece in pieces[:: 1 + len(pieces) // _MOST_PIECES]:
        voicing = measure_voicing(recording.working([piece])[0], recording.plan.working_rate)
        clear = voicing.voiced & (voicing.size > voicing.size.mean())
        if clear.sum() >= _FEWEST_VOICED:
            rows.append([np.median(voicing.pitch[clear]), *voicing.timbre[clear].mean(axis=0)])
    return np.array(sorted(rows)) if rows else np.zeros((0, 1))


def has_two_voices(pieces: np.ndarray) -> bool:
    """Whether the rows of `describe_voice` fall into a lower and a higher group of timbres."""
    fewest = max(_FEWEST_PIECES, ceil(_LEAST_SHARE * len(pieces)))
    for split in range(fewest, len(pieces) - fewest + 1):
        groups = low, high = pieces[:split], pieces[split:]
        within = sum(len(g) * g[:, 1:].var(axis=0).mean() for g in groups) / (len(pieces) - 2)
        error = within * sum(1 / min(len(group), _TRUSTED_PIECES) for group in groups)
        unlike = (
            np.mean((low.mean(axis=0) - high.mean(axis=0))[1:] ** 2) > _TIMBRE_ERRORS**2 * error
        )
        if unlike and np.median(high[:, 0]) - np.median(low[:, 0]) > _OTHER_PITCH:
            return True
    return False


def voice_neighbours(model: SceneModel, voicing: Voicing) -> np.ndarray:
    """(class, class): how many of one class's voiced frames sound most like the other's.

    Two classes with one voice share their frames' nearest neighbours in timbre and pitch. Unlike
    a mean spectrum, that compares a vowel only with the same vowel.
    """
    weights = model.weights**3 * model.pitched * voicing.voiced[: len(model.pitched)]
    frames = np.flatnonzero(weights.max(axis=0) > _RULED)
    if len(frames) < 2 * _SYLLABLE_FRAMES:
        return np.zeros((len(weights), len(weights)))
    owners = weights[:, frames] / weights[:, frames].sum(axis=0)
    edges = np.searchsorted(
        model.front.hertz, _BAND_STARTS_HZ[model.front.hertz[-1] > _BAND_STARTS_HZ]
    )
    power = model.masks[:, owners.argmax(axis=0), frames] * model.spectra.power[:, frames]
    power += _NOISE * model.front.floor
    timbre = np.log(np.add.reduceat(power, edges)).T
    timbre -= timbre.mean(axis=1, keepdims=True)
    # Half whitened: the tilt of the spectrum must not rule, nor must its noisy detail.
    spreads, axes = np.linalg.eigh(np.cov(timbre.T))
    timbre = timbre @ axes / (spreads + 0.02 * spreads.mean() + 1e-12) ** 0.25
    timbre /= np.sqrt(timbre.var(axis=0).mean()) + 1e-12
    points = np.c_[timbre, _PITCH_WEIGHT * voicing.pitch[frames]]
    distances = np.sum(points**2, axis=1) - 2 * points @ points.T
    distances[np.abs(frames[:, None] - frames) < _SYLLABLE_FRAMES] = np.inf
    nearest = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    return owners @ owners[:, nearest].mean(axis=2).T


def pitch_histograms(model: SceneModel, voicing: Voicing) -> np.ndarray:
    """(class, pitch): smoothed, with clear frames counting most."""
    frames = slice(len(model.pitched))
    nearness = np.exp(-0.5 * ((voicing.pitch[frames, None] - _PITCHES) / _SEMITONE) ** 2)
    return model.speaking * (voicing.voiced * voicing.periodicity**2)[frames] @ nearness
