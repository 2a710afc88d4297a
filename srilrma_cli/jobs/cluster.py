"""Runs tasks on a Dask cluster whose workers see the same files."""

import dataclasses
import logging
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed, get_worker

from ..errors import SettingsError, SrilrmaError
from ..version import __version__
from .batch import died, run_one
from .task import BatchOptions, Outcome, Task

_LOG = logging.getLogger(__name__)
_CONNECT_SECONDS, _LOOK_SECONDS = 5, 1
_IN_FLIGHT = 4096  # enough for any cluster, and keeps the client's memory flat


def run_on_cluster(
    tasks: list[Task], batch: BatchOptions, address: str, worker_wait: float
) -> Iterator[Outcome]:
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
        watch = _Watch(client, address, worker_wait)
        sent: dict[Any, Task] = {}
        waiting, finished = iter(tasks), as_completed()

        def send(count: int) -> None:
            for task in islice(waiting, count):
                future = client.submit(_run_there, task, Path.cwd(), batch, __version__, pure=False)
                sent[future] = task
                finished.add(future)

        send(_IN_FLIGHT)
        while sent:
            while not finished.has_ready():
                watch.pause()
            future = next(finished)
            if future.status == "cancelled":
                raise SrilrmaError(
                    f"lost the Dask scheduler at {address}; restart it and run this again to resume"
                )
            yield _outcome(future, sent.pop(future))
            send(1)


class _Watch:
    """Says when the cluster has no workers, and ends the run if those that left stay away.

    The first ones are awaited for ever: they may be in a long queue, and no work is stranded.
    """

    def __init__(self, client: Client, address: str, patience: float) -> None:
        self.client, self.address, self.patience = client, address, patience
        self.looked = time.monotonic()
        self.staffed = self._has_workers()
        self.deadline = float("inf")
        if not self.staffed:
            _LOG.info("waiting for workers to join %s", address)

    def pause(self) -> None:
        time.sleep(0.02)
        if time.monotonic() < self.looked + _LOOK_SECONDS:
            return
        was_staffed, self.staffed, self.looked = self.staffed, self._has_workers(), time.monotonic()
        if self.staffed:
            return
        if was_staffed:
            self.deadline = self.looked + self.patience
            _LOG.warning(
                "warning: every worker has left %s; waiting %d s for another",
                self.address,
                self.patience,
            )
        if self.looked >= self.deadline:
            raise SrilrmaError(
                f"no worker came back to {self.address}; start some and run this again to resume, "
                "or raise --worker-wait"
            )

    def _has_workers(self) -> bool:
        return bool(self.client.scheduler_info()["workers"])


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
    absolute = dataclasses.replace(
        task, paths=tuple(origin / path for path in task.paths), folder=origin / task.folder
    )
    worker = get_worker()
    running = worker.state.tasks[worker.get_current_task()]

    def stop_if_unwanted(_: float) -> None:
        """When the client goes, however it goes, Dask marks a running task but lets it run on."""
        if running.state == "cancelled":
            raise SrilrmaError("the run was stopped")

    batch = dataclasses.replace(batch, threads=batch.threads or 1)
    return run_one(absolute, batch, stop_if_unwanted)
