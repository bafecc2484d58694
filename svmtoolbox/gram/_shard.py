"""The gradient as a backend holds it: following moves, and naming the worst violators.

It is written in the array API, so it serves a device's arrays and a Dask worker's NumPy alike.

A variable at a bound can leave it in one direction, and so stands at one *end* of its group's KKT
conditions: 2 group if it can rise, and 2 group + 1 if it can fall. Any other has the end -1.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from .._support import Array, scatter


class Move(NamedTuple):
    """What has changed since a holder last heard.

    Attributes
    ----------
    variables, ends, drops
        Those that moved, in rising order; their new ends; and how far the ridge lowers their
        gradients.
    columns, change, float32
        Every gradient falls by K[:, columns] @ change, which may be taken in float32.
    """

    variables: Array
    ends: Array
    drops: Array
    columns: Any
    change: Array
    float32: bool


class Request(NamedTuple):
    """The variables `kept`, in rising order, and `each` others at each end of each group.

    `levels` estimates each group's multiplier, and `seed` varies the sample.
    """

    kept: Array
    each: int
    levels: Array
    seed: int


class RemoteGradient(ABC):
    """Keeps the gradient of a problem's variables, and their ends."""

    @abstractmethod
    def assign(self, gradient: Array, ends: Array) -> None:
        """Start from these values, one for each variable."""

    @abstractmethod
    def follow(self, move: Move) -> None:
        """Bring them up to date."""

    @abstractmethod
    def violators(self, request: Request) -> tuple[Array, Array]:
        """The variables that `choose` picks, in rising order, and their gradient."""

    @abstractmethod
    def gradient(self) -> Array:
        """The gradient of every variable."""

    def close(self) -> None:  # noqa: B027
        """Leave nothing behind."""


class Arrays(NamedTuple):
    """A namespace of the array API, and a device of it."""

    xp: Any
    device: Any = None

    def current(self) -> AbstractContextManager[Any]:
        """The context in which to compute on the device's arrays."""
        return nullcontext()

    def send(self, values: Array) -> Any:
        return self.xp.asarray(values, device=self.device, copy=True)

    def fetch(self, values: Any) -> Array:
        return np.array(values if self.xp is np else np.from_dlpack(values, device="cpu"))


class Shard(RemoteGradient):
    """Some variables, by their rising `numbers`.

    times(columns, change, float32) is K[rows, columns] @ change on the variables' distinct rows,
    and `spread` gives each variable's place among those.
    """

    def __init__(
        self,
        arrays: Arrays,
        times: Callable[[Any, Array, bool], Any],
        numbers: Array,
        spread: Array,
    ) -> None:
        self._arrays, self._times = arrays, times
        self._numbers, self._spread = arrays.send(numbers), arrays.send(spread)
        self._draws = arrays.send(scatter(numbers))

    def assign(self, gradient: Array, ends: Array) -> None:
        self._gradient, self._ends = map(self._arrays.send, (gradient, ends))

    def follow(self, move: Move) -> None:
        xp, send = self._arrays.xp, self._arrays.send
        with self._arrays.current():
            g, (has_moved, place) = self._gradient, _find(xp, self._numbers, send(move.variables))
            if len(move.change):
                g = g - xp.take(self._times(move.columns, move.change, move.float32), self._spread)
            if move.drops.any():
                g = xp.where(has_moved, g - xp.take(send(move.drops), place), g)
            self._ends = xp.where(has_moved, xp.take(send(move.ends), place), self._ends)
            self._gradient = g

    def violators(self, request: Request) -> tuple[Array, Array]:
        xp, fetch = self._arrays.xp, self._arrays.fetch
        known = self._numbers, self._gradient, self._ends, self._draws
        with self._arrays.current():
            places = choose(self._arrays, *known, request)
            return fetch(xp.take(self._numbers, places)), fetch(xp.take(self._gradient, places))

    def gradient(self) -> Array:
        return self._arrays.fetch(self._gradient)


def choose(
    arrays: Arrays, numbers: Any, gradient: Any, ends: Any, draws: Any, request: Request
) -> Any:
    """The places of the variables that are kept, and at each end, of the worst and a sample.

    While violators abound, the very worst are outliers that lie together, and steps on them alone
    bend f too far. So each is drawn with a chance that follows its excess (priority sampling). Once
    they are few, all are taken, and then the variables that are nearest to violating.

    `draws` holds a fixed fraction in [0, 1) for each variable, which stands in for a random number.
    A choice among several shards' choices is the choice among all their variables.
    """
    xp, draws = arrays.xp, (draws + request.seed * math.sqrt(2) % 1) % 1 + 2.0**-32
    is_kept = _find(xp, numbers, arrays.send(request.kept))[0]
    chosen = [xp.nonzero(is_kept)[0]]
    for end in range(2 * len(request.levels)):
        at_end = xp.nonzero((ends == end) & ~is_kept)[0]
        if at_end.shape[0]:
            pull = xp.take(gradient, at_end) * (-1.0 if end % 2 else 1.0)
            excess = pull - float(request.levels[end // 2]) * (-1.0 if end % 2 else 1.0)
            priority = xp.where(excess > 0, excess / xp.take(draws, at_end), excess)
            first = xp.argsort(-priority, stable=True)[: min(request.each, at_end.shape[0])]
            chosen.append(xp.take(at_end, xp.concat([first, xp.argmax(pull)[None]])))
    return xp.sort(xp.unique_values(xp.concat(chosen)))


def _find(xp: Any, numbers: Any, listed: Any) -> tuple[Any, Any]:
    """Whether each number is in a rising list, and if so where."""
    if listed.shape[0] == 0:
        return numbers < 0, None
    place = xp.searchsorted(listed[:-1], numbers)
    return xp.take(listed, place) == numbers, place
