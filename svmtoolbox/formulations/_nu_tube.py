"""Nu-regression."""

from dataclasses import dataclass

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation
from ._tube import target_offset, tube_problem


@dataclass(frozen=True)
class NuTube(Formulation):
    """The alphas of each side of the tube sum to C nu sum(W) / 2.

    The two multipliers are the residuals y - w.x on the tube's two edges.
    """

    C: float
    nu: float

    name = "nu-regression"
    ignores_origin = True

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        total, sides = self.C * self.nu * weights.sum() / 2, np.repeat([0, 1], len(rows))
        y, bounds = y - target_offset(y), self.C * weights
        return tube_problem(gram, rows, y, bounds, 0.0, group=sides, totals=[total, -total])

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        above, below = solution.multipliers.tolist()
        return Decision(-(above + below) / 2 - target_offset(y), tube=max((above - below) / 2, 0.0))
