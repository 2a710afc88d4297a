"""Shares GIL-free work (kernels, FFTs) among threads."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from threadpoolctl import threadpool_limits

_pool: ContextVar[tuple[int, ThreadPoolExecutor] | None] = ContextVar("pool", default=None)


class _SerialBlas:
    """Keeps BLAS in the thread that calls it: its own threads would come on top of ours, and their
    number changes its sums. The limit is the whole process's, so the last user lifts it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_serial_blas = _SerialBlas()


def available_cores() -> int:
    """The cores this process may run on, as taskset or a scheduler limited them."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Let `share` use `count` threads, the caller's included; None takes every core."""
    count = count or available_cores()
    with _serial_blas, ThreadPoolExecutor(count) as executor:
        token = _pool.set((count, executor))
        try:
            yield
        finally:
            _pool.reset(token)


def share(task: Callable[[int, int], object], items: int) -> None:
    """Call task(first, last) on runs that cover range(items). No result may depend on the runs."""
    pool = _pool.get()
    runs = min(pool[0], items) if pool else 1
    edges = [run * items // runs for run in range(runs + 1)]
    others = [pool[1].submit(task, *edges[run : run + 2]) for run in range(1, runs) if pool]
    try:
        task(0, edges[1])
    finally:
        wait(others)  # they write to memory that the caller owns
    for other in others:
        other.result()
