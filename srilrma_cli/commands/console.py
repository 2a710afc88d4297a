"""Messages on standard error, which may share it with a progress bar."""

import logging
import os
import sys
from pathlib import Path

from tqdm import tqdm

LOG = logging.getLogger("srilrma_cli")


def printable(message: str) -> str:
    """File names may hold bytes that are not text, and codes that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in message)


def say(message: str) -> None:
    try:
        tqdm.write(printable(message), file=sys.stderr)
    except OSError:  # the terminal has gone; Python would fail again as it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def complain(message: str) -> None:
    say(f"error: {message}")


def progress_bar(total: int, quiet: bool) -> tqdm:
    """A bar on a terminal, and nothing in a pipe."""
    layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(total=total, disable=quiet or None, bar_format=layout, leave=False)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_log() -> None:
    # If it is closed, tqdm would fail, or write among the data on standard output.
    sys.stderr = sys.stderr or Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    LOG.handlers, LOG.propagate = [_Handler()], False
    LOG.setLevel(logging.INFO)
