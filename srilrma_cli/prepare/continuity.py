"""Whether one recording goes on where another ends, judged by their sound."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..dsp.recording import InMemory, Recording
from .statistics import measure_channels
from .sync.linking import link_tracks
from .sync.resampling import Track

_ORDER = 16  # samples of each channel that predict the next one
_NEAR = 1024  # samples on each side of a seam, from which the predictor is learnt
_SIDE_SECONDS, _FRAME_SECONDS, _SPECTRUM_BINS = 8, 0.024, 128  # the bins reach 5 kHz
_EXCERPT_SECONDS = 30
_AT_ONCE = 0.3  # correlation of two files' changes of level, past which they ran together
_EDGE_TICKS = 8  # of 20 ms; an encoder's padding makes any two files start and end alike
_SAME_SETUP = 0.5  # correlation of two excerpts' spatial fine structure; other setups give 0


def seam_chance(earlier: Recording, later: Recording) -> float:
    """How often a false seam would join as smoothly as the end of one and the start of the other.

    The waveform and the spectrum each rank the true seam among false ones, which are made by
    trimming either side. Fisher's method combines the two ranks.
    """
    length = min(earlier.frames, later.frames, _SIDE_SECONDS * earlier.rate)
    frame = round(_FRAME_SECONDS * earlier.rate)
    if length < max(8 * frame, _NEAR):
        return 1.0
    sides = np.stack([earlier.read(earlier.frames - length, earlier.frames), later.read(0, length)])
    # Digital silence, as in a fade or an encoder's padding, joins on to any other.
    live = sides[0, :, -_ORDER:].any(axis=1) & sides[1, :, :_ORDER].any(axis=1)
    if not np.isfinite(sides).all() or not live.any():
        return 1.0
    sides = sides[:, live] / np.abs(sides).max()
    sides -= sides.mean(axis=(0, 2), keepdims=True)
    product = _waveform_rank(sides) * _spectrum_rank(sides, frame)
    return product * (1 - float(np.log(product)))


def _waveform_rank(sides: np.ndarray) -> float:
    """By how well a linear predictor foretells the samples after the seam."""
    near = np.stack([sides[0, :, -_NEAR:], sides[1, :, :_NEAR]], axis=1)
    foretold, found = (np.hstack(each) for each in zip(*map(_seam_terms, near), strict=True))
    energies = np.sum(foretold**2, axis=1)[:, None] + np.sum(found**2, axis=1)
    agreement = foretold @ found.T / (energies + 1e-300)
    return float(np.mean(agreement >= agreement[0, 0]))


def _spectrum_rank(sides: np.ndarray, frame: int) -> float:
    """By how alike the log spectra of the frames on either side of the seam are."""
    outward = np.stack([sides[0, :, ::-1], sides[1]])
    frames = sliding_window_view(outward, frame, axis=2)[:, :, :: 2 * frame]
    sizes = np.abs(np.fft.rfft(frames * np.hanning(frame)))[..., :_SPECTRUM_BINS]
    before, after = np.log(sizes + 1e-9).swapaxes(1, 2).reshape(2, frames.shape[2], -1)
    apart = np.sum(before**2, axis=1)[:, None] + np.sum(after**2, axis=1) - 2 * before @ after.T
    return float(np.mean(apart <= apart[0, 0]))


def _seam_terms(sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For one channel, two arrays (samples trimmed, sample after the seam) that match at a seam.

    The first is what the samples before the seam add to the prediction, and the second is what
    the samples after it leave to be explained. Both are in units of the prediction error.
    """
    windows = sliding_window_view(sides, _ORDER + 1, axis=1).reshape(-1, _ORDER + 1)
    weights = np.linalg.lstsq(windows[:, :-1], windows[:, -1], rcond=1e-6)[0]
    error = np.std(windows[:, -1] - windows[:, :-1] @ weights) + 1e-12
    taps = np.zeros((2 * _ORDER, _ORDER))
    for step in range(_ORDER):
        taps[step : step + _ORDER + 1, step] = np.r_[weights, -1] / error
    tails = sliding_window_view(sides[0], _ORDER)[: -_NEAR // 4 : -1]
    heads = sliding_window_view(sides[1], _ORDER)[: _NEAR // 4]
    return tails @ taps[:_ORDER], -heads @ taps[_ORDER:]


def ran_together(one: Recording, other: Recording) -> bool:
    """Whether their levels move together from the start."""
    tick = one.rate // 50
    length = min(one.frames, other.frames, _EXCERPT_SECONDS * one.rate) // tick * tick
    if length < (2 * _EDGE_TICKS + 2) * tick:
        return False
    changes = []
    for recording in (one, other):
        treble = np.diff(recording.read(0, length).reshape(recording.channels, -1, tick))
        power = np.nan_to_num(np.abs(treble).mean(axis=(0, 2)))
        levels = np.log(power + 1e-3 * power.mean() + 1e-300)
        changes.append(np.diff(levels[_EDGE_TICKS:-_EDGE_TICKS]))
    return _correlation(*changes) > _AT_ONCE


def same_setup(earlier: Recording, later: Recording) -> bool:
    """Whether the same microphones, in the same places, recorded them.

    A room leaves a fine pattern over frequency in the phase differences between two microphones,
    which no other pair has. This still shows where a lossy codec has blurred the seam.
    """
    if earlier.channels < 2:
        return False
    length = _EXCERPT_SECONDS * earlier.rate
    excerpts = (
        earlier.read(max(earlier.frames - length, 0), earlier.frames),
        later.read(0, min(length, later.frames)),
    )
    if min(excerpt.shape[1] for excerpt in excerpts) < earlier.rate:
        return False
    patterns = []
    for excerpt in excerpts:
        stats = measure_channels(InMemory(excerpt.T, earlier.rate), list(range(len(excerpt))))
        phases = stats.phase_cross[4:256, 0, 1:] / stats.power.shape[1]
        # Second differences remove the smooth part, which two arrays of one make would share.
        patterns.append(np.diff(phases, 2, axis=0).ravel())
    return _correlation(patterns[0], patterns[1], 1e-3 * len(patterns[0])) >= _SAME_SETUP


def span_within(witness: Recording, part: Recording) -> tuple[float, float] | None:
    """When `part` starts and ends, in seconds of `witness`. None if they share no sound."""
    tracks = [Track(recording, 0) for recording in (witness, part)]
    groups = link_tracks(tracks, lambda *_: None)
    if len({group.root for group in groups}) > 1:
        return None
    return tracks[1].on(groups[-1].clock).span


def repeated_frames(earlier: Recording, later: Recording) -> int:
    """How many frames from the end of one are written again, exactly, at the start of the other."""
    length = min(earlier.frames - 1, later.frames - 1, _EXCERPT_SECONDS * earlier.rate)
    if length < _ORDER:
        return 0
    tail, head = earlier.read(earlier.frames - length, earlier.frames), later.read(0, length)
    if len(np.unique(tail[:, -_ORDER:], axis=1).T) < _ORDER // 4:  # Silence matches anywhere.
        return 0
    ends = np.arange(_ORDER, length + 1)
    for back in range(1, _ORDER):  # This spares nearly all of the long comparisons below.
        ends = ends[np.all(head[:, ends - back] == tail[:, [-back]], axis=0)]
    # A loop matches in many places, and so says nothing.
    repeats = len(ends) == 1 and np.array_equal(tail[:, -ends[0] :], head[:, : ends[0]])
    return int(ends[0]) if repeats else 0


def _correlation(one: np.ndarray, other: np.ndarray, floor: float = 1e-300) -> float:
    return float(np.vdot(one, other).real / (np.linalg.norm(one) * np.linalg.norm(other) + floor))
