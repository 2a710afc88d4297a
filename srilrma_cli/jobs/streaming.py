"""One stream, from its input to a result folder or to standard output, as the sound arrives."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from ..dsp.priors import PriorKnowledge
from ..errors import FileError, InputError
from ..files.arriving import open_arriving
from ..files.event_log import EventLog, check_event_file
from ..files.growing import encoded, write_all
from ..files.inputs import is_pipe
from ..files.report import Report
from ..live.separator import Listener, LiveSeparator, warm_up
from ..options import Settings
from ..prepare.selection import select_channels
from .live_result import LiveResult
from .opening import refuse_unknown_order

_STALLED_SECONDS = 5
_BUFFERED_SECONDS = 1.5  # of sound, that a real stream may have queued before it is first read
_LAST_WAIT_SECONDS = 2  # for the reader of standard output, once the user has ended the stream
_FULL_SCALE = 1.0001  # rounding takes a full-scale input a little past 1


@dataclass(frozen=True)
class LiveJob:
    path: Path
    folder: Path | None  # None for standard output
    settings: Settings
    knowledge: PriorKnowledge
    subtype: str
    events: Path | None  # - for standard output
    overwrite: bool


@dataclass(frozen=True)
class Console:
    warn: Callable[[str], object]
    ready: Callable[[LiveSeparator], object]
    # Within it, the user may end the stream. It then raises EOFError.
    waiting: Callable[[], AbstractContextManager[None]]


def run_stream(job: LiveJob, console: Console) -> tuple[LiveSeparator, Report | None]:
    """Goes on until the input or standard output ends."""
    warnings: list[str] = []

    def warn(message: str) -> None:
        if message not in warnings:
            warnings.append(message)
            console.warn(message)

    warm_up()
    with ExitStack() as cleanup:
        result = LiveResult(job.folder, job.subtype, job.overwrite, cleanup) if job.folder else None
        pace, listener, events = _Pace(is_pipe(job.path)), Listener(on_warning=warn), None
        if job.events:
            check_event_file(job.events, job.folder, LiveResult.NAMES, job.overwrite)
            events = log = cleanup.enter_context(closing(EventLog(job.events, console.warn)))
            listener = listener._replace(on_event=lambda event: log.add(event._asdict()))
        if result:
            listener = listener._replace(on_stages=result.add_stages)
        cleanup.enter_context(pace.watched(warn))
        with console.waiting():
            arriving = open_arriving(job.path, job.settings.raw, cleanup, warn)
        refuse_unknown_order(arriving.order_known, job.settings, job.knowledge, str(job.path))
        selection = select_channels(arriving.channels, arriving.rate, job.settings, job.knowledge)
        live = LiveSeparator(arriving.rate, selection, job.settings, pace.patience, listener)
        console.ready(live)

        def write(outputs: np.ndarray) -> None:
            written = outputs if result else outputs[:-1]
            if job.subtype != "float" and np.abs(written).max(initial=0) > _FULL_SCALE:
                warn(f"the output clips as {job.subtype}; use --subtype float, or a quieter input")
            if result:
                result.append(written, live, arriving.timestamp)
            else:
                _send(encoded(written, job.subtype), console)

        broken: Exception | None = None
        try:
            try:
                for piece in _until_the_end(arriving.pieces, console):
                    pace.note_input()
                    if result:
                        result.digest.update(piece.T.tobytes())
                    write(live.process(piece[selection.channels]))
                    if events:
                        events.open()
            except FileError as error:  # what came before is still a result
                broken = error
                warnings.append(str(error).removeprefix(f"{job.path}: "))
            write(live.finish())
        except BrokenPipeError:
            console.warn("standard output was closed or is not read, so the stream ends here")
        except OSError as error:
            live.chronicle.end_turns(np.inf)
            warnings.append(f"it ends early, since no more could be written ({error.strerror})")
            broken = error
        pace.note_end()
        report = None
        if result and result.frames:
            report = result.finish(live, job.path, arriving.channels, warnings)
        if broken or not live.samples:
            raise broken or InputError("no sound came; check the program that should send it")
        for finding in report["warnings"][len(warnings) :] if report else ():
            console.warn(finding)
        return live, report


def _until_the_end(pieces: Iterator[np.ndarray], console: Console) -> Iterator[np.ndarray]:
    while True:
        try:
            with console.waiting():
                piece = next(pieces)
        except (StopIteration, EOFError):
            return
        yield piece


class _Pace:
    """Tells a real stream, which a refit must never delay, from a file that comes down a pipe."""

    def __init__(self, is_pipe: bool) -> None:
        self._is_pipe, self._last = is_pipe, time.monotonic()
        self._first: float | None = None
        self._over = threading.Event()

    def note_input(self) -> None:
        self._last = time.monotonic()
        self._first = self._first or self._last

    def note_end(self) -> None:
        self._over.set()

    def patience(self, seconds: float) -> float | None:
        """A refit may take as long as the input is ahead of the clock."""
        if not self._is_pipe or self._first is None:
            return None
        return max(seconds - (time.monotonic() - self._first) - _BUFFERED_SECONDS, 0)

    @contextmanager
    def watched(self, warn: Callable[[str], object]) -> Iterator[None]:
        def watch() -> None:
            while self._is_pipe and not self._over.wait(_STALLED_SECONDS / 10):
                if time.monotonic() - self._last > _STALLED_SECONDS:
                    warn(f"no sound has passed for {_STALLED_SECONDS} s; waiting, or press Ctrl-C")
                    return

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            self.note_end()


def _send(content: bytes, console: Console) -> None:
    """In a thread, so that the user can end the stream although its reader has stalled."""
    outcome: SimpleQueue[OSError | None] = SimpleQueue()

    def send() -> None:
        try:
            write_all(content)
            outcome.put(None)
        except OSError as error:
            outcome.put(error)

    threading.Thread(target=send, daemon=True).start()
    try:
        with console.waiting():
            error = outcome.get()
    except EOFError:
        try:
            error = outcome.get(timeout=_LAST_WAIT_SECONDS)
        except Empty:
            error = BrokenPipeError()
    if error:
        raise error
