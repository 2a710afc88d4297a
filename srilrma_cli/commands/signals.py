"""Ctrl-C, SIGTERM and SIGHUP unwind the command, so that workers stop and drafts are removed.

A handler's exception is raised in whatever code is running, which may drop it (a finaliser, a
callback from C) or turn it into another (an import). So the signal is also remembered.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

_ASKED = signal.SIGINT, signal.SIGTERM
_HANG_UP = (signal.SIGHUP,) if hasattr(signal, "SIGHUP") else ()  # Windows has none
_received: list[int] = []


def stop_if_signalled() -> None:
    for number in _received:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        _received.append(number)
        stop_if_signalled()

    def show_unless_a_stop(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, KeyboardInterrupt | SystemExit):
            show(dropped)

    with ExitStack() as restore:
        restore.callback(_received.clear)
        show, sys.unraisablehook = sys.unraisablehook, show_unless_a_stop
        restore.callback(setattr, sys, "unraisablehook", show)
        restore.enter_context(_handling(stop))
        try:
            yield
        finally:
            stop_if_signalled()


@contextmanager
def ending_on_signals() -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """For a stream, whose ordinary end is a signal. It yields a context for waiting on a pipe,
    and only there does the first signal raise, as `EOFError`. A second one stops the command."""
    received: list[int] = []
    waiting: list[bool] = []

    def end(number: int, _: object) -> None:
        received.append(number)
        # A terminal that closes may send SIGHUP twice, and nobody means that as "stop at once".
        if sum(each in _ASKED for each in received) > 1:
            _received.append(number)
            stop_if_signalled()
        if waiting:
            waiting.clear()
            raise EOFError

    @contextmanager
    def interruptible() -> Iterator[None]:
        waiting.append(True)
        try:
            if received:
                raise EOFError
            yield
        finally:
            waiting.clear()

    with _handling(end):
        try:
            yield interruptible
        except EOFError:  # before the stream had begun
            _received.extend(received)
            stop_if_signalled()
            raise


@contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    with ExitStack() as restore:
        for number in (*_ASKED, *_HANG_UP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a background job
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield
