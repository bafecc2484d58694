"""Nu-classification."""

from dataclasses import dataclass

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation
from ._nearest_points import nearest_points, rescaled


@dataclass(frozen=True)
class NuMargin(Formulation):
    """0 <= alpha_i <= W_i, and each class sums to nu sum(W) / 2."""

    nu: float

    name = "nu-classification"
    ignores_origin = True

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        sides = np.bincount(y > 0, weights, 2)
        largest = 2 * sides.min() / sides.sum()
        if self.nu > largest * (1 + 1e-12):
            raise ValueError(
                f"nu={self.nu:g} exceeds the largest feasible value {largest:.6g}, which is twice "
                "the lighter class's share of the weight. Lower nu, or use class_weight='balanced'."
            )
        return nearest_points(gram, rows, y, weights, min(self.nu * sides.sum() / 2, sides.min()))

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        beta, g, multipliers = solution.beta, solution.gradient, solution.multipliers.tolist()
        is_full = np.abs(beta) == problem.upper - problem.lower
        if is_full[y < 0].all() or is_full[y > 0].all():
            # At the largest nu, the margin is not unique. Take its limit from a smaller nu, which
            # passes through the support vector that lies furthest from the boundary.
            for k, sign in enumerate((-1, 1)):
                own = sign * beta > 0
                if own.any() and is_full[own].all():
                    multipliers[k] = sign * (sign * g[own]).min()
        overlapping = (
            f"nu too small: at nu={self.nu:g} the classes overlap and the margin is zero. Raise "
            "nu, or use a more flexible kernel."
        )
        too_thin = (
            f"nu too small for float64: at nu={self.nu:g} the margin is zero, or too thin to "
            "resolve beside the kernel's values. Pass scale=True, raise nu, or use a more "
            "flexible kernel."
        )
        return rescaled(problem, solution, multipliers, overlapping, too_thin)
