"""Writes a stream's events as lines of JSON, in a thread, so that they never hold up its sound."""

import json
import os
import re
import threading
from collections.abc import Callable, Container, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Full, Queue

from ..errors import FileError
from .growing import write_all

_MOST_WAITING = 10_000  # lines: hours of a meeting
_LAST_WAIT_SECONDS = 2  # for a reader, once the stream has ended
_LONGEST_LINE = 200  # bytes
_EVENT = re.compile(
    rb'{"event": "[a-z]+", "source": \d+, "time_s": [-\w.]+, "azimuth_deg": [-\w.]+}'
)


def check_event_file(
    path: Path, folder: Path | None, taken: Container[str], overwrite: bool
) -> None:
    """It may lie in the result `folder`, even before that is made, but not by a `taken` name."""
    if str(path) == "-":
        return
    target = Path(os.path.realpath(path))
    inside = folder is not None and str(target.parent) == os.path.realpath(folder)
    writable = inside or os.access(path if os.path.lexists(path) else path.parent, os.W_OK)
    if not writable or os.path.isdir(path) or (inside and target.name in taken):  # noqa: PTH112
        raise FileError(f"{path}: it cannot be written; choose another --events")
    if _holds_other_data(path):
        raise FileError(
            f"{path}: it is not an events file, so it is never replaced; choose another --events"
        )
    if path.is_file() and path.stat().st_size and not overwrite:
        raise FileError(f"{path}: it is there already; give --overwrite, or another --events")


def _holds_other_data(path: Path) -> bool:
    if not path.is_file():
        return path.is_block_device()
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), b"")):
            # A full disk may have cut the last line short.
            cut = number and b'{"event"'.startswith(line[:8]) and not file.peek(1)
            if not (cut or _EVENT.fullmatch(line.rstrip())):
                return True
    return False


class EventLog:
    """Nothing is opened, and so no earlier file is emptied, until `open` is called."""

    def __init__(self, path: Path, warn: Callable[[str], object]) -> None:
        self._path, self._warn, self._failed = path, warn, False
        self._lines: Queue[bytes] = Queue(_MOST_WAITING)
        self._thread = threading.Thread(target=self._write_all, daemon=True)

    def open(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def add(self, event: Mapping[str, object]) -> None:
        try:
            self._lines.put_nowait(json.dumps(event).encode() + b"\n")
        except Full:
            self._fail("nothing reads them")

    def close(self) -> None:
        if self._thread.is_alive():
            with suppress(Full):
                self._lines.put(b"", timeout=_LAST_WAIT_SECONDS)
            self._thread.join(_LAST_WAIT_SECONDS)
        if self._thread.is_alive():
            self._fail("nothing reads them")

    def _write_all(self) -> None:
        try:
            with ExitStack() as cleanup:
                file = None
                if str(self._path) != "-":  # a named pipe waits here for its reader
                    if _holds_other_data(self._path):  # it may have been filled since the check
                        raise OSError("it is not an events file")
                    file = cleanup.enter_context(self._path.open("wb", buffering=0))
                for line in iter(self._lines.get, b""):
                    write_all(line, file)
        except OSError as error:
            self._fail(error.strerror or str(error))

    def _fail(self, cause: str) -> None:
        if not self._failed:
            self._failed = True
            self._warn(f"some events did not reach {self._path} ({cause}); the sound is unaffected")
