"""The record of a fit's progress, and the clock that it is kept by."""

from collections.abc import Callable
from typing import Any

from .._support import Table
from .._support.jit import clock
from ..gram import Gram
from ._solution import history_table


class History:
    """The rows of `Solution.history` so far, for a fit that `began` at that time."""

    def __init__(self, gram: Gram, began: float, is_warm: bool = False) -> None:
        self._gram, self.began = gram, began
        self._least_spacing = 1000 if is_warm else 2  # refits are brief, and come by the thousand
        self._uncounted = 0.0
        self._rows: list[tuple[float, ...]] = []

    def add(self, iterations: int, objective: float, violation: float) -> None:
        seconds = clock() - self.began - self._uncounted
        self._rows.append((iterations, seconds, self._gram.evaluations, objective, violation))

    def spacing(self, iterations: int) -> int:
        """How many steps to take, after so many, before the next row."""
        return self._least_spacing + iterations // 3

    def untimed(self, function: Callable[[Any], Any], argument: Any) -> Any:
        """function(argument), with the clock stopped."""
        began = clock()
        result = function(argument)
        self._uncounted += clock() - began
        return result

    def ending_at(self, iterations: int, objective: float, violation: float) -> Table:
        """The table, with the certificate's figures in place of the last round's."""
        del self._rows[-1:]
        self.add(iterations, objective, violation)
        return history_table(self._rows)
