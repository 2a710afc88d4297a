"""Which tracks are one person, and whether one track is two, as far as their voices show."""

from itertools import combinations
from math import ceil

import numpy as np

from ..dsp.recording import stretches
from ..dsp.spans import Span, total, without
from ..prepare.repaired import RepairedRecording
from .tracks import Source
from .voices import measure_voicing

_MOST_PIECES, _LONGEST_SECONDS = 32, 3  # enough to go by, however long the recording
_FEWEST_VOICED = 5  # frames; a third of a second
_MOST_MOVES = 3  # two seats that speak in turn more often than this are two people
_AT_ONCE = 0.1  # and so are two that sound together for more than this share of the shorter
_OTHER_VOICE = np.log(1.4)  # between pitches, as of a woman and a man
# Each of two voices has this many pieces and this share of them, so that a few excited remarks
# are not a person, however long the recording.
_FEWEST_PIECES, _LEAST_SHARE = 2, 0.25
# A lively talker's pitch varies as much as two people's, so the timbre has to change with it.
_OTHER_PITCH, _TIMBRE_ERRORS = np.log(1.3), 2.2
_TRUSTED_PIECES = 6  # of each voice: moods last, so more pieces do not make a change certain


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
        if unlike and _pitch_gap(low, high) > _OTHER_PITCH:
            return True
    return False


def likeliest_move(
    sources: list[Source], fixed: int, voices: list[np.ndarray]
) -> tuple[int, int] | None:
    """Two sources whose places one person could have used, one after the other.

    The first `fixed` sources are known to be different people.
    """
    candidates = []
    for pair in combinations(range(len(sources)), 2):
        first, second = (sources[n].active for n in pair)
        if pair[1] < fixed or not first:
            continue
        # A word or two are often given to a seat in error, so only longer turns count as moves.
        longest = max(stop - start for start, stop in [*first, *second])
        turns = [(span, n) for n, spans in enumerate((first, second)) for span in spans]
        order = [n for (start, stop), n in sorted(turns) if stop - start > _AT_ONCE * longest]
        moves, unlike = np.count_nonzero(np.diff(order)), _pitch_gap(*(voices[n] for n in pair))
        together = total(first) - total(without(first, second))
        apart = together < _AT_ONCE * min(total(first), total(second))
        if moves <= _MOST_MOVES and apart and unlike < _OTHER_VOICE:
            candidates.append((moves, unlike, pair))
    return min(candidates)[2] if candidates else None


def _pitch_gap(first: np.ndarray, second: np.ndarray) -> float:
    """Zero if either voice is unknown."""
    if not len(first) or not len(second):
        return 0.0
    return float(abs(np.median(first[:, 0]) - np.median(second[:, 0])))
