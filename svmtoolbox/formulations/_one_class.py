"""Novelty detection by a plane that parts the rows from the origin."""

from dataclasses import dataclass

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation


@dataclass(frozen=True)
class OneClass(Formulation):
    """Minimise |w|^2 over 0 <= alpha_i <= W_i, with sum(alpha) = nu sum(W)."""

    nu: float

    name = "one-class"

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        total = self.nu * weights.sum()
        unit = min(total * float(np.abs(gram.diagonal(rows)).max()), 1.0) or 1.0
        return DualProblem(
            gram=gram, rows=rows, linear=0.0, lower=0.0, upper=weights, totals=total, unit=unit
        )

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        # Of the values of b that the tolerance allows, take one that leaves every row below its
        # bound inside. Otherwise rounding would call half of the margin's rows outliers.
        inside = (solution.beta < problem.upper) & solution.converged
        g = solution.gradient + 2 * solution.gradient_errors
        level = g.max(initial=solution.multipliers[0], where=inside)
        return Decision(-float(level + 1e-14 * abs(level)))
