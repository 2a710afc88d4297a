"""Sources that have their own microphones: whose is which, and when and where each is heard."""

from dataclasses import replace

import numpy as np

from ..dsp.resampling import resampled
from ..dsp.spans import Span, bridged, joined, runs, total
from ..dsp.steering import correlation_peaks
from ..dsp.stft import Stft
from ..dsp.turns import Turn, talker_names
from ..prepare.plan import Plan
from .matching import best_matching
from .source import PAUSE_SECONDS, Source

_TICK_SECONDS, _WINDOW_MS = 0.032, 128
# The thresholds below are ratios of powers in one tick.
_SOFTEST = 10 ** (-25 / 10)  # Sound this far below a source's loud ticks is only reverberation.
_ABOVE_FLOOR = 10 ** (8 / 10)  # A source must also be this far above its track's noise floor.
# A band has no pause in which to measure that floor, so sound this near the mean power of the
# loudest source always counts.
_ALWAYS_HEARD = 10 ** (-10 / 10)
# For `_SHORTEST_TICKS` of a turn, the cleaned track must keep `_KEPT` of the recorded power, and
# have `_LEAK` of the loudest source's. Otherwise the turn is only bleed that was left behind.
_KEPT, _LEAK, _SHORTEST_TICKS = 0.5, 10 ** (-20 / 10), 3


class OwnedSources:
    """Gathers what the cleaned tracks show, a block at a time."""

    def __init__(self, plan: Plan, rate: int) -> None:
        self._plan, self._rate = plan, rate
        self._stft = Stft.from_ms(plan.working_rate, _WINDOW_MS, _WINDOW_MS / 2)
        self._cross = np.zeros((len(plan.owners), len(plan.rows), self._stft.bins), complex)
        self._own = np.zeros((len(plan.owners), 1, self._stft.bins))
        self._powers: list[np.ndarray] = []  # (recorded or kept, source, tick)
        self._edges = [0]

    def add(self, tracks: np.ndarray, cleaned: np.ndarray) -> None:
        """Takes the next stretch of all `tracks`, and of the owners' tracks without bleed."""
        samples = tracks.shape[1]
        starts = np.arange(0, samples, round(_TICK_SECONDS * self._rate))
        both = np.stack([tracks[self._plan.owners], cleaned])
        self._powers.append(np.add.reduceat(both**2, starts, axis=2))
        self._edges += (self._edges[-1] + np.r_[starts[1:], samples]).tolist()
        x, y = (
            self._stft.analyse(resampled(signal, self._rate, self._plan.working_rate))
            for signal in (tracks, cleaned)
        )
        self._cross += (y.conj().transpose(2, 0, 1) @ x.transpose(2, 1, 0)).transpose(1, 2, 0)
        self._own += np.sum(y.real**2 + y.imag**2, axis=1, keepdims=True)

    def sources(self) -> list[Source]:
        plan, (recorded, kept) = self._plan, np.concatenate(self._powers, axis=2).astype(float)
        delays = correlation_peaks(self._cross / (np.abs(self._cross) + 1e-300))[0]
        delays -= plan.repairs.lags * plan.working_rate / self._rate
        levels = np.sqrt(np.sum(np.abs(self._cross) ** 2 / (self._own + 1e-30), axis=2)) + 1e-15
        found = []
        for n, mic in enumerate(plan.owners):
            (group,) = (group for group in plan.groups if mic in group)
            rivals = [k for k, other in enumerate(plan.owners) if other in group]
            ticks = _turns(kept[n], recorded[n], kept[rivals].max(axis=0))
            active = tuple((self._edges[start], self._edges[stop]) for start, stop in ticks)
            shared = np.isin(range(len(plan.rows)), group)
            found.append(Source(delays[n] * shared, levels[n], active, mic))
        return found


def _turns(kept: np.ndarray, recorded: np.ndarray, loudest: np.ndarray) -> tuple[Span, ...]:
    if not kept.any():
        return ()
    loud, floor = np.sum(kept**2) / np.sum(kept), np.percentile(recorded[recorded > 0], 10)
    least = max(_SOFTEST * loud, min(_ABOVE_FLOOR * floor, _ALWAYS_HEARD * loudest.mean()))
    clear = (kept > _KEPT * recorded) & (kept > _LEAK * loudest)
    ticks = [(a, b) for a, b in runs(kept > least) if clear[a:b].sum() >= _SHORTEST_TICKS]
    return bridged(ticks, round(PAUSE_SECONDS / _TICK_SECONDS))


def owners_order(images: np.ndarray) -> np.ndarray:
    """For each owner's microphone, the one of `images` (source, owner, sample) that is its own."""
    return best_matching(np.log(np.square(images, dtype=float).sum(axis=2).T + 1e-30))


def with_given_turns(sources: list[Source], turns: tuple[Turn, ...], rate: int) -> list[Source]:
    """The sources in the order of the talkers whose turns they share most, with those turns."""
    names = talker_names(turns)
    given = [
        joined((round(t.start * rate), round(t.end * rate)) for t in turns if t.talker == name)
        for name in names
    ]
    shared = np.array([[_likeness(spans, source.active) for source in sources] for spans in given])
    return [
        replace(sources[n], active=spans, label=name)
        for n, spans, name in zip(best_matching(shared), given, names, strict=True)
    ]


def _likeness(first: tuple[Span, ...], second: tuple[Span, ...]) -> float:
    either = total(joined([*first, *second]))
    return (total(first) + total(second) - either) / max(either, 1)
