"""The Python interface for sound that is still arriving."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .arguments import FileName, checked_rate, configured, settings_of
from .errors import InputError, SettingsError
from .files.priors import load_knowledge
from .jobs.config import NO_RAW
from .keywords import given_keywords, in_keywords, keyword_interface
from .live.events import Event
from .live.separator import Listener, LiveSeparator, warm_up
from .option_kinds import Number
from .prepare.selection import select_channels
from .resolving import for_live

_CHANNELS = Number(int, 1, 1024)


class Stream:
    """Separates sound as it arrives, with a delay of `latency_s`.

    `sources` is the number of outputs. Each source gets the next free one when it first sounds,
    and keeps it. With priors, the outputs are in their order. The other keywords are as for
    `separate`. Raises `SettingsError` or `InputError`.

    By default `process` waits for a refit that is due, so the result does not depend on the size
    of the chunks or the speed of the machine. With `realtime=True` it never waits, and can be
    called from an audio callback. `on_event` is called from `process`, with each `Event`.
    If it raises, the samples are still taken, and the next call also returns what was ready.
    """

    @keyword_interface(refusals={"raw": NO_RAW})
    def __init__(
        self,
        rate: float,
        channels: int,
        sources: int | None = None,
        *,
        realtime: bool = False,
        on_event: Callable[[Event], object] | None = None,
        ref_channel: int | None = None,
        steering: FileName | Sequence[FileName] | np.ndarray | None = None,
        array: FileName | Sequence[Sequence[float]] | np.ndarray | None = None,
        azimuths: Sequence[float] | np.ndarray | str | None = None,
        elevations: Sequence[float] | np.ndarray | str | None = None,
        speed_of_sound: float | None = None,
        seed: int | None = None,
        config: FileName | None = None,
    ) -> None:
        given = given_keywords(locals(), but=("self", "rate", "channels", "realtime", "on_event"))
        settings = settings_of(for_live(configured(given)))
        if on_event is not None and not callable(on_event):
            raise SettingsError(f"on_event= is {on_event!r}; give a function of one event")
        self.rate, self.channels = checked_rate(rate), _CHANNELS.checked("channels", channels)
        selection = select_channels(self.channels, self.rate, settings, load_knowledge(settings))
        self._events: deque[Event] = deque()
        self._on_event, listener = on_event or Listener().on_event, Listener(self._events.append)
        self._ready: list[np.ndarray] = []
        warm_up()
        patience = 0.0 if realtime else None
        self._live = LiveSeparator(self.rate, selection, settings, lambda _: patience, listener)
        self._finished = False

    @property
    def sources(self) -> int:
        """The number of outputs, whether or not each has an owner yet."""
        return self._live.outputs

    @property
    def latency_s(self) -> float:
        """The most sound that `process` holds back."""
        return self._live.latency_s

    @property
    def late_refits(self) -> int:
        """How many refits were not ready in time, so that the old filters went on."""
        return self._live.late_refits

    @property
    def warnings(self) -> list[str]:
        return [in_keywords(warning) for warning in self._live.warnings.values()]

    def process(self, samples: np.ndarray) -> np.ndarray:
        """Takes any number of samples (sample, channel). Returns those that are ready, as float32
        (source, sample)."""
        self._refuse_if_finished()
        selected = self._checked(samples).T[self._live.selection.channels]
        self._ready.append(self._live.process(selected))
        return self._handed_over()

    def finish(self) -> np.ndarray:
        """Returns the rest. Joined, the returned samples have the input's length and timing."""
        if not (self._finished and self._ready):
            self._refuse_if_finished()
            self._finished = True
            self._ready.append(self._live.finish())
        return self._handed_over()

    def _handed_over(self) -> np.ndarray:
        """Events are told only now, so that the caller's function cannot break off a chunk."""
        while self._events:
            self._on_event(self._events.popleft())
        ready, self._ready = self._ready, []
        return np.hstack(ready)[:-1]

    def _refuse_if_finished(self) -> None:
        if self._finished:
            raise InputError("this stream is finished; make a new Stream for more sound")

    def _checked(self, given: Any) -> np.ndarray:
        way_out = f"give real numbers as (samples, {self.channels})"
        try:
            samples = np.asarray(given)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"the samples do not make an array ({error}); {way_out}") from error
        if samples.shape[1:] != (self.channels,) or samples.dtype.kind not in "fiu":
            raise InputError(
                f"the samples have shape {samples.shape} and type {samples.dtype}; {way_out}"
            )
        return samples
