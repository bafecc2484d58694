"""Support vector data description."""

from dataclasses import dataclass

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation


@dataclass(frozen=True)
class SmallestBall(Formulation):
    """Maximise (sum_i alpha_i k_ii - |a|^2) / 2, where the centre is a = sum_i alpha_i x_i, over
    0 <= alpha_i <= W_i / (nu sum(W)) with sum(alpha) = 1."""

    nu: float

    name = "data description"
    ignores_origin = True

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        diagonal, outside = gram.diagonal(rows), self.nu * weights.sum()
        return DualProblem(
            gram=gram,
            rows=rows,
            linear=diagonal / 2,
            lower=0.0,
            upper=weights / outside,
            totals=1.0,
            unit=min(float(abs(diagonal).max() / max(outside, 1)), 0.5) or 0.5,  # as for one class
        )

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        # Within the tolerance, make the ball just large enough to hold every row below its bound.
        inside = (solution.beta < problem.upper) & solution.converged
        g = solution.gradient + 2 * solution.gradient_errors
        return Decision(-float(g.max(initial=solution.multipliers[0], where=inside)))

    def f(self, expansion: Array, diagonal: Array) -> Array:
        return 2 * expansion - diagonal
