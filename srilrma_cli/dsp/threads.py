"""Shares GIL-free work (kernels, FFTs) among threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

_AT_ONCE = 2  # each takes a block's memory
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
    runs = min(pool[0], items) if pool and items else 1
    edges = [run * items // runs for run in range(runs + 1)]
    others = [pool[1].submit(task, *edges[run : run + 2]) for run in range(1, runs) if pool]
    try:
        task(0, edges[1])
    finally:
        wait(others)  # they write to memory that the caller owns
    for other in others:
        other.result()


def in_turn(jobs: Iterable[Callable[[], Result]], small: bool = True) -> Iterator[Result]:
    """Their results in order, from `_AT_ONCE` jobs at a time that divide the threads among them.

    Much of a block's work is NumPy's, which `share` cannot spread. `jobs` is drawn from in this
    thread, so it may read files; the jobs themselves may not. Jobs that are not `small` run one
    at a time.
    """
    pool, jobs = _pool.get(), iter(jobs)
    first = list(islice(jobs, _AT_ONCE if small and pool and pool[0] >= _AT_ONCE else 0))
    if pool is None or len(first) < _AT_ONCE:
        yield from (job() for job in chain(first, jobs))
        return

    def run(job: Callable[[], Result], threads: int = pool[0] // _AT_ONCE) -> Result:
        with using_threads(threads):
            return job()

    with ThreadPoolExecutor(_AT_ONCE) as workers:
        running = deque(workers.submit(run, first.pop(0)) for _ in range(_AT_ONCE))
        for job in jobs:
            running.append(workers.submit(run, job))  # it waits, so that no worker has to
            yield running.popleft().result()
        while running:
            yield running.popleft().result()
