"""Ctrl-C and SIGTERM unwind the command, so that workers stop and drafts are removed.

A handler's exception is raised in whatever code is running, which may drop it (a finaliser, a
callback from C) or turn it into another (an import). So the signal is also remembered.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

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
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a background job
                restore.callback(signal.signal, number, signal.signal(number, stop))
        try:
            yield
        finally:
            stop_if_signalled()
