"""The record of a fit's progress: its clock, whose rounds they were, and a race's finish line."""

import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from .._support import Table
from .._support.jit import clock
from ..gram import Gram
from ._problem import DualProblem
from ._solution import history_table

#: In a race to a gap, it gives the objective at which training on a problem ends.
GOAL: ContextVar[Callable[[DualProblem], float] | None] = ContextVar("goal", default=None)


class History:
    """The rows of `Solution.history` so far, for a fit that `began` at that time.

    Attributes
    ----------
    goal
        The objective at which the fit ends, even if it has not converged.
    stages
        As in `Solution`.
    """

    def __init__(
        self, gram: Gram, began: float, is_warm: bool = False, goal: float = math.inf
    ) -> None:
        self._gram, self.began, self.goal = gram, began, goal
        self._least_spacing = 1000 if is_warm else 2  # refits are brief, and come by the thousand
        self._uncounted = 0.0
        self._rows: list[tuple[float, ...]] = []
        self.stages: list[tuple[str, int]] = []
        self._worker = ""  # who took the present round, if it was handed on

    def add(self, iterations: int, objective: float, violation: float) -> None:
        seconds = clock() - self.began - self._uncounted
        self._rows.append((iterations, seconds, self._gram.evaluations, objective, violation))

    def spacing(self, iterations: int) -> int:
        """How many steps to take, after so many, before the next row."""
        return self._least_spacing + iterations // (3 if self.goal == math.inf else 10)

    def credited(self, name: str, rounds: Iterator[int]) -> Iterator[int]:
        """The rounds, which count as the work of `name` unless it hands them on in turn."""
        for taken in rounds:
            self._worker = self._worker or name
            yield taken

    def end_round(self, trainer: str, iterations: int) -> None:
        """Add the round to `stages`, as the trainer's own unless it was `credited` to another."""
        name, self._worker = self._worker or trainer, ""
        last, before = self.stages[-1] if self.stages else ("", 0)
        if last and iterations == before:  # the round was idle
            return
        if name == "crossover" and not last:  # the trainer's own work came with no round
            self.stages.append((trainer, 0))
        if name == last:
            del self.stages[-1]
        self.stages.append((name, iterations))

    def untimed(self, function: Callable[[Any], Any], argument: Any) -> Any:
        """function(argument), with the clock stopped."""
        began = clock()
        result = function(argument)
        self._uncounted += clock() - began
        return result

    def ending_at(self, iterations: int, objective: float, violation: float) -> Table:
        """The table, with the certificate's figures in place of the last round's.

        With a goal they come after it, since the cost of reaching the goal excludes the
        certificate.
        """
        if self.goal == math.inf:
            del self._rows[-1:]
        self.add(iterations, objective, violation)
        return history_table(self._rows)
