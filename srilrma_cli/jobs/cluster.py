"""Runs tasks on a Dask cluster whose workers see the same files."""

import dataclasses
import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from ..errors import SettingsError, SrilrmaError
from ..version import __version__
from .batch import died, run_one
from .task import BatchOptions, Outcome, Task

_CONNECT_SECONDS = 5
_IN_FLIGHT = 4096  # enough for any cluster, and keeps the client's memory flat


def run_on_cluster(tasks: list[Task], batch: BatchOptions, address: str) -> Iterator[Outcome]:
    for name in ("distributed", "distributed.client", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # tracebacks of what is explained below
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except OSError as error:
        raise SrilrmaError(
            f"cannot reach the Dask scheduler at {address}; check the address, and that it runs"
        ) from error
    except ValueError as error:
        raise SettingsError(
            f"--scheduler {address}: give an address like tcp://host:8786"
        ) from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).info("waiting for workers to join %s", address)
        sent: dict[Any, Task] = {}
        waiting, finished = iter(tasks), as_completed()

        def send(count: int) -> None:
            for task in islice(waiting, count):
                future = client.submit(_run_there, task, Path.cwd(), batch, __version__, pure=False)
                sent[future] = task
                finished.add(future)

        send(_IN_FLIGHT)
        for future in finished:
            if future.status == "cancelled":
                raise SrilrmaError(
                    f"lost the Dask scheduler at {address}; restart it and run this again to resume"
                )
            yield _outcome(future, sent.pop(future))
            send(1)


def _outcome(future: Any, task: Task) -> Outcome:
    try:
        return dataclasses.replace(future.result(), task=task)
    except KilledWorker:
        return died(task)
    except Exception as error:  # as when a worker cannot load srilrma
        return Outcome.crashed(
            task, f"the cluster failed ({error!r}); check it, then run this again"
        )


def _run_there(task: Task, origin: Path, batch: BatchOptions, version: str) -> Outcome:
    """A worker has its own working folder, and counts one core for each task."""
    if version != __version__:
        message = f"{task.name}: the worker has srilrma {__version__}; install {version} there"
        return Outcome(task, "failed", error=message)
    absolute = Task(tuple(origin / path for path in task.paths), origin / task.folder)
    return run_one(absolute, dataclasses.replace(batch, threads=batch.threads or 1))
