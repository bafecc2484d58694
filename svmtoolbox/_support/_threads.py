"""One pool of threads for the whole package.

numba's own threading layers abort when two Python threads enter them, or after a fork. Compiled
functions here release the GIL instead, and run on this pool. Only the outermost call fans out.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_UNLIMITED = sys.maxsize

_local = threading.local()
_cap: ContextVar[int] = ContextVar("cap", default=_UNLIMITED)
_is_alone: ContextVar[bool] = ContextVar("is_alone", default=False)
_check: ContextVar[Callable[[], Any]] = ContextVar("check", default=lambda: None)
_turn = threading.RLock()


@cache
def _pool() -> ThreadPoolExecutor:
    pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="svmtoolbox")
    shielded(pool.submit, int)  # Ctrl-C while a pool starts its first thread hangs Python's exit
    return pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def available(threads: int | None) -> int:
    """How many threads a call may use from here, if `threads` were asked for."""
    if getattr(_local, "failures", None) is not None:
        return 1
    return min(_default_threads() if threads is None else threads, _cap.get())


@contextmanager
def assigned(variable: ContextVar[Item], value: Item) -> Iterator[None]:
    """Give a context variable this value within the block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def at_most(threads: int | None) -> AbstractContextManager[None]:
    """Keep every call in the block to this many threads. None adds no limit."""
    return assigned(_cap, min(threads or _UNLIMITED, _cap.get()))


@contextmanager
def alone() -> Iterator[None]:
    """Run the block while no other such block runs in this process. On a Dask worker, the tasks
    that wait for their turn leave it their threads."""
    with _turn, assigned(_is_alone, True):
        yield


def _limit_in(variable: str) -> int:
    """The count in an environment variable. In a list such as "4,2", the first is the outermost."""
    first = os.environ.get(variable, "").partition(",")[0].strip()
    return int(first) if first.isdecimal() and int(first) > 0 else _UNLIMITED


# Read once, as OpenMP does. Starting a local Dask cluster sets OMP_NUM_THREADS=1 in the process
# that starts it, which is meant for the workers alone.
_OMP_LIMIT = _limit_in("OMP_NUM_THREADS")
_NUMBA_LIMIT = _limit_in("NUMBA_NUM_THREADS")


def _default_threads() -> int:
    # Dask gives its workers OMP_NUM_THREADS=1 whatever their size, so there the share replaces it.
    limit = min(_share_of_dask_worker() or _OMP_LIMIT, _NUMBA_LIMIT)
    if limit == 1:
        return 1
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
    return min(limit, _usable_cores(affinity))


@cache
def _usable_cores(affinity: int | None) -> int:
    """The cores within the CPU affinity and a container's quota.

    Reading the quota is slow, so it is read again only when `affinity` changes.
    """
    from joblib import cpu_count

    return cpu_count()


def _share_of_dask_worker() -> int | None:
    """In a Dask task, the worker's threads divided among the tasks that it is running."""
    get_worker = getattr(sys.modules.get("distributed"), "get_worker", None)
    if get_worker is None:
        return None
    try:
        state = get_worker().state
    except ValueError:  # Dask is imported, but this is not one of its tasks
        return None
    tasks = 1 if _is_alone.get() else max(state.executing_count, 1)
    return max(state.nthreads // tasks, 1)


def checking(check: Callable[[], Any]) -> AbstractContextManager[None]:
    """Call `check` at every `checkpoint` in the block. It may raise, to end the work."""
    return assigned(_check, check)


def checkpoint() -> None:
    """Give up the current task if another of the same `parallel_map` has failed."""
    _check.get()()
    if getattr(_local, "failures", None):
        raise KeyboardInterrupt  # no `except Exception` stops it, and the first failure is reported


def shielded(function: Callable[[Item], Result], item: Item) -> Result:
    """function(item), off the main thread, so that Ctrl-C ends the wait but not the work."""
    if threading.current_thread() is not threading.main_thread():
        return function(item)
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(item))
        except BaseException as failure:
            outcome.set_exception(failure)

    threading.Thread(target=work, name="svmtoolbox").start()
    return outcome.result()


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None
) -> list[Result]:
    """[function(item) for item in items], with the calling thread as one of the workers."""
    workers = min(available(threads), len(items)) if len(items) > 1 else 1
    results: list[Any] = [None] * len(items)
    queue = iter(range(len(items)))
    failures: list[BaseException] = []

    def drain() -> None:
        for k in queue:
            checkpoint()
            results[k] = function(items[k])

    def work() -> None:
        _local.failures = failures
        try:
            drain()
        except BaseException as failure:
            failures.append(failure)
        finally:
            _local.failures = None

    if workers == 1:
        drain()
        return results
    helpers = [_pool().submit(copy_context().run, work) for _ in range(workers - 1)]
    try:
        work()
        wait([helper for helper in helpers if not helper.cancel()])
    except BaseException as interruption:
        failures.append(interruption)
        raise
    if failures:
        raise failures[0]
    return results
