"""Quantile regression."""

from dataclasses import dataclass

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation
from ._tube import target_offset


@dataclass(frozen=True)
class Pinball(Formulation):
    """Maximise y.alpha - 1/2 |w|^2 over C W_i (quantile - 1) <= alpha_i <= C W_i quantile."""

    C: float
    quantile: float
    bias: bool

    name = "quantile regression"

    @property
    def ignores_origin(self) -> bool:  # type: ignore[override]
        return self.bias

    @property
    def target_quantile(self) -> float:  # type: ignore[override]
        return self.quantile

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        return DualProblem(
            gram=gram,
            rows=rows,
            linear=y - target_offset(y) * self.bias,
            lower=self.C * weights * (self.quantile - 1),
            upper=self.C * weights * self.quantile,
            totals=[0.0] if self.bias else [],
            unit=min(float(np.ptp(y)), 1.0) or 1.0,
        )

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        return Decision(-float(solution.multipliers[0]) - target_offset(y) if self.bias else 0.0)
