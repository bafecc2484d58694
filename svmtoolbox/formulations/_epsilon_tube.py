"""Epsilon-regression."""

from dataclasses import dataclass

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation
from ._tube import target_offset, tube_problem


@dataclass(frozen=True)
class EpsilonTube(Formulation):
    """Maximise y.beta - epsilon sum(|beta|) - 1/2 |w|^2 over |beta_i| <= C W_i.

    Here beta_i = alpha_i - alpha_i*. The equality sum(beta) = 0 comes from b, so there is none
    without `bias`.
    """

    C: float
    epsilon: float
    bias: bool = True

    name = "epsilon-regression"
    ignores_idle_rows = True

    @property
    def ignores_origin(self) -> bool:  # type: ignore[override]
        return self.bias

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        y, totals = (y - target_offset(y), [0.0]) if self.bias else (y, [])
        return tube_problem(gram, rows, y, self.C * weights, self.epsilon, totals=totals)

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        b = -float(solution.multipliers[0]) - target_offset(y) if self.bias else 0.0
        return Decision(b, tube=self.epsilon)
