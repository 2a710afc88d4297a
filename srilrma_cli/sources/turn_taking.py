"""Whether the turns that were heard can be trusted, or the sources really all sound throughout."""

from collections.abc import Callable

import numpy as np

from ..dsp.spans import Span, joined, sampled, total
from ..dsp.steering import spread_mics
from ..prepare.repaired import RepairedRecording
from .accompaniment import is_accompanied
from .bearings import Bearings
from .counting import hides_a_source
from .direct_paths import direct_paths
from .hearing import BRIEF_SECONDS, QUIETEST, SOLID_SECONDS, Hearing
from .noise import is_noisy
from .places import delay_scales
from .ranking import RankedRows

TrialFit = Callable[[np.ndarray], RankedRows]

_SHORT_SECONDS = 30  # beyond this, lone speech adds up to enough to learn each talker from
# Shares of the time in which anyone sounds, past which a blind fit does better.
_SOME_OVERLAP, _MOSTLY_OVERLAP = 0.3, 0.5
# A sound that is clear for this share of the time, within this range of `Bearings.loudness`
# (12 dB), has no pauses in which the noise could be told from it.
_CEASELESS, _NO_PAUSES = 0.85, 2.8
_TRIAL_SECONDS, _TRIAL_MICS = 15, 4  # it may be only a second, too few frames for more


def take_turns(
    recording: RepairedRecording, bearings: Bearings, heard: Hearing, wanted: int, fit: TrialFit
) -> bool:
    rate, length = recording.original.rate, recording.plan.time_map.length
    regular, short = heard.regular, length <= _SHORT_SECONDS * rate
    if not any(seat.active for seat in heard.seats[:regular]):
        return False
    if (short or sum(heard.talking) == 1) and _ceaseless(bearings, heard.clearly_heard):
        return False

    anyone = total(joined(span for seat in heard.seats for span in seat.active))
    overlap = 1 - sum(map(total, heard.alone)) / anyone
    mics = spread_mics(recording.mics, _TRIAL_MICS)

    def sample(spans: tuple[Span, ...]) -> np.ndarray:
        return recording.working(sampled(spans, _TRIAL_SECONDS * rate))[mics]

    lone = heard.alone[:regular]
    two = regular == 2 and min(map(total, lone)) > BRIEF_SECONDS * rate
    if two and is_accompanied(list(map(sample, lone)), recording.plan.working_rate):
        return False
    solid = sum(total(spans) > SOLID_SECONDS * rate for spans in lone) > 1
    if solid:
        return not (short and overlap > _MOSTLY_OVERLAP)
    if overlap > _SOME_OVERLAP or wanted > sum(heard.talking) or _drowned(recording, heard):
        return False

    # A bass, or a band behind a singer, is never the loudest where bearings are taken.
    if regular > 2 or total(heard.alone[0]) <= BRIEF_SECONDS * rate:
        return True
    scales = np.r_[1, delay_scales(bearings)][mics[1:]]
    return not hides_a_source(fit(sample(lone[0])), scales)


def _ceaseless(bearings: Bearings, clearly_heard: int) -> bool:
    """Silence before the start and after the end is no pause."""
    loud = np.flatnonzero(bearings.loudness > np.median(bearings.loudness) - _NO_PAUSES)
    playing = bearings.loudness[loud[0] : loud[-1] + 1]
    low, high = np.percentile(playing, [QUIETEST, 90])
    return bool(
        clearly_heard > _CEASELESS * len(playing) * bearings.step and high - low < _NO_PAUSES
    )


def _drowned(recording: RepairedRecording, heard: Hearing) -> bool:
    """Whether someone is never heard alone, for other talkers, or a lone talker's turns are lost
    in noise."""
    excerpt, rate = recording.excerpt, recording.plan.working_rate
    ever_alone = sum(map(bool, heard.alone))
    if len(direct_paths(excerpt, rate).weights) > ever_alone:
        return True
    return ever_alone == 1 and is_noisy(excerpt, rate)
