"""A clock that stands still while any thread is inside `paused`. It never runs backwards."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from numba.core import event

_lock = threading.RLock()
_pauses = 0
_counted = 0.0  # seconds, up to the last time that a pause began
_resumed = perf_counter()

if hasattr(os, "register_at_fork"):  # a child must not inherit the lock from a reader
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def clock() -> float:
    """Seconds, like `time.perf_counter`, less any time spent on compiling, or on loading our
    code."""
    with _lock:
        return _counted + (0.0 if _pauses else perf_counter() - _resumed)


def _add_pauses(count: int) -> None:
    global _counted, _pauses, _resumed
    with _lock:
        _counted, _resumed, _pauses = clock(), perf_counter(), _pauses + count


@contextmanager
def paused() -> Iterator[None]:
    _add_pauses(1)
    try:
        yield
    finally:
        _add_pauses(-1)


class _PauseToCompile(event.Listener):
    """Leaves out the compilation of a user's own loops too."""

    def on_start(self, _: Any) -> None:
        _add_pauses(1)

    def on_end(self, _: Any) -> None:
        _add_pauses(-1)


event.register("numba:compile", _PauseToCompile())
