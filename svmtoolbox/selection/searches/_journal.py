"""What a search has done, so that after Ctrl-C the next `fit` can carry on.

That `fit` runs the search from its beginning. While it asks for the same things in the same order,
it is handed the earlier answers. So a search of any class carries on, with no state of its own.
"""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ..._support.jit import clock

Answer = TypeVar("Answer")

_CHUNK = 2**24  # bytes that are hashed between two chances for Ctrl-C


class Stopped(NamedTuple):
    """What is kept of the `Journal` of an interrupted fit."""

    settings: Any
    steps: list[tuple[Any, Any]]
    seconds: float


class Journal:
    """The steps of one `fit`, each as the fingerprint of its question, and its answer.

    It replays the journal of a `stopped` fit, if that had the same `settings`.
    """

    def __init__(self, stopped: Stopped | None, settings: Any) -> None:
        self._steps: list[tuple[Any, Any]] = []
        self._earlier: list[tuple[Any, Any]] = []
        self._began, self._seconds_before = clock(), 0.0
        if stopped is not None and stopped.settings == _fingerprint(settings):
            self._earlier, self._seconds_before = stopped.steps, stopped.seconds

    def answer(self, question: Any, work: Callable[[], Answer]) -> Answer:
        """The earlier answer, if this question and all before it are the same. Else work()."""
        key, number = _fingerprint(question), len(self._steps)
        if self.is_replaying and self._earlier[number][0] == key:
            answer: Answer = self._earlier[number][1]
        else:
            if self.is_replaying:  # this is another search
                self._earlier, self._seconds_before = [], 0.0
            answer = work()
        self._steps.append((key, answer))
        return answer

    @property
    def is_replaying(self) -> bool:
        """Whether it has yet to get as far as the stopped `fit`."""
        return len(self._steps) < len(self._earlier)

    @property
    def seconds(self) -> float:
        """The time taken, with that of the fits that it carries on from."""
        return self._seconds_before + clock() - self._began

    def stop(self, settings: Any) -> Stopped:
        """The settings are noted now, since a user's part may have changed itself as it worked."""
        return Stopped(_fingerprint(settings), self._steps, self.seconds)


class _Hasher(pickle.Pickler):
    """Hashes a value's pickle, but for its functions and classes, which it lists in `code`.

    A pickle has only their names, which stay the same when a notebook defines them anew.
    """

    def __init__(self) -> None:
        self.hash, self.code = hashlib.sha256(), list[Any]()
        super().__init__(self, protocol=5)
        self.fast = True  # so that it does not matter which equal parts are one object

    def write(self, chunk: Any) -> None:
        raw = pickle.PickleBuffer(chunk).raw()
        for start in range(0, len(raw), _CHUNK):
            self.hash.update(raw[start : start + _CHUNK])

    def persistent_id(self, value: Any) -> int | None:
        if not (inspect.isfunction(value) or inspect.isclass(value)):
            return None
        self.code.append(value)
        return len(self.code)


def _fingerprint(value: Any) -> Any:
    """Something small that is equal for equal values. If it cannot tell, it equals nothing."""
    hasher = _Hasher()
    try:
        hasher.dump(value)
    except Exception:  # a user's object may refuse to be pickled in any way
        return object()
    return hasher.hash.digest(), hasher.code
