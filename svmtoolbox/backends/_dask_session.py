"""Talking to Dask's workers, any of which may pause or vanish, and leaving nothing on them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, suppress
from typing import Any

from .._support import checking, checkpoint, shielded

_ATTEMPTS = 6  # in a row, after which the cause is more than bad luck
_WORKER_WAIT = 300  # seconds, for a cluster that has none running
_QUIET_WAIT = 5  # seconds of that, after which the user is told


class Lost(Exception):
    """A worker is gone, takes no more work, or no longer has what it was sent."""


def running(client: Any) -> dict[str, int]:
    """The threads of each worker that takes work. `Client.nthreads` lists paused ones too."""
    if client.status != "running":
        return {}
    return dict(sorted(client.sync(client.scheduler.ncores_running).items()))


class Session:
    """The data and tasks of one piece of work. `close` takes them all off the cluster."""

    def __init__(self, client: Any) -> None:
        self._client, self._is_closed = client, False
        self._futures: dict[str, Any] = {}
        self._lock = threading.Lock()

    def workers(self) -> dict[str, int]:
        """The threads of each running worker, by its address. It waits for there to be one."""
        if found := self._workers_within(0):
            return found
        task = self._kept(self._client.submit(int, pure=False))  # an adaptive cluster then grows
        if not (found := self._workers_within(_QUIET_WAIT)):
            logging.getLogger("svmtoolbox").warning(
                "Waiting for a Dask worker to join the cluster, or to resume."
            )
            if not (found := self._workers_within(_WORKER_WAIT - _QUIET_WAIT)):
                raise RuntimeError(
                    f"The Dask cluster has had no running worker for {_WORKER_WAIT} seconds, and "
                    f"{len(self._client.nthreads())} are paused or closing. Add workers, or give "
                    "them more memory: they pause when it runs short."
                )
        self.drop(task)
        return found

    def _workers_within(self, seconds: float) -> dict[str, int]:
        deadline = time.monotonic() + seconds
        while self._client.status == "running":
            if (found := running(self._client)) or time.monotonic() >= deadline:
                return found
            checkpoint()
            time.sleep(0.1)
        raise RuntimeError(
            "The backend's Dask client is closed. Give it one that is running, or go on in "
            "this process with set_params(trainer__backend=None)."
        )

    def send(self, item: Any, worker: str | None = None) -> Any:
        """Put an item on a worker, and return its future."""

        def scatter(item: Any) -> Any:
            return self._kept(self._client.scatter([item], worker, hash=False, timeout=2)[0])

        try:
            return shielded(scatter, item)  # so that after Ctrl-C it is still taken off again
        except (OSError, CancelledError, KeyError) as error:  # KeyError: the worker has just left
            raise Lost(f"{worker or 'A worker'} could not be sent its data") from error

    def ask(
        self, function: Callable[[Any, Any], Any], items: dict[str, Any], message: Any
    ) -> list[Any]:
        """function(item, message) for each worker's item, or `Lost` in place of a result."""
        sent, tasks = self.send(message), []
        for worker, item in items.items():
            where = {"workers": [worker], "allow_other_workers": True}
            task = None
            with suppress(CancelledError):
                task = self._kept(self._client.submit(function, item, sent, pure=False, **where))
            tasks.append((task, item))
        results = self._results([self._awaited(task, (item, sent)) for task, item in tasks])
        self.drop(sent, *(task for task, _ in tasks if task))
        return results

    def _awaited(self, task: Any, needed: Sequence[Any]) -> Any:
        """The task once it has ended, or None if it is stranded or what it needs is gone."""
        while task and not _is_done(task):
            if any(future.status != "finished" for future in needed) or self._is_stranded(task):
                return task if task.done() else None
        return task

    def _is_stranded(self, task: Any) -> bool:
        """Whether it waits for a paused or closing worker, which ends only what it has begun."""
        workers = running(self._client)
        halted = self._client.nthreads().keys() - workers.keys()
        handed = self._client.processing() if halted else {}
        if not any(task.key in handed.get(worker, ()) for worker in halted):
            return not workers
        with suppress(OSError, KeyError):  # the worker has just left
            return not self._client.call_stack(keys=[task.key])
        return True

    def _results(self, tasks: list[Any]) -> list[Any]:
        """Those of tasks that have ended, in one call if none was lost."""
        from distributed import KilledWorker

        lost = Lost("A worker has paused, or its data is gone")
        if all(task and task.status != "lost" for task in tasks):
            try:
                return list(self._client.gather(tasks))
            except (CancelledError, KilledWorker, Lost) as error:
                lost = Lost(str(error))
        return [lost] if len(tasks) == 1 else [self._results([task])[0] for task in tasks]

    def _kept(self, future: Any) -> Any:
        with self._lock:
            self._futures[future.key] = future
        if self._is_closed:
            self.close()
        return future

    def drop(self, *futures: Any) -> None:
        for future in futures:
            with self._lock:
                self._futures.pop(future.key, None)
            future.release()

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            futures = list(self._futures.values())
        self.drop(*futures)


def attempts() -> Iterator[Any]:
    """Contexts for trying something again while workers are `Lost`, and then giving up."""
    for _ in range(_ATTEMPTS - 1):
        yield suppress(Lost)
    yield _LastAttempt()


class _LastAttempt:
    def __enter__(self) -> None: ...

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if isinstance(error, Lost):
            raise RuntimeError(
                f"Dask's workers were lost {_ATTEMPTS} times in a row. They may be running out of "
                "memory, or have another version of svmtoolbox: see their logs."
            ) from error


def checked(results: list[Any]) -> list[Any]:
    """The results, if none was lost."""
    for result in results:
        if isinstance(result, Lost):
            raise result
    return results


def _is_done(task: Any) -> bool:
    """Wait a moment for a task to end in any way."""
    checkpoint()
    if not task.done():
        with suppress(TimeoutError, CancelledError):
            task.exception(timeout=0.1)
    return bool(task.done())


def while_wanted() -> AbstractContextManager[None]:
    """On a worker: a context whose work ends once the driver no longer wants the task's result."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def check() -> None:
        if task.state == "cancelled":
            raise Lost("The driver has left")

    return checking(check)
