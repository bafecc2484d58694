"""C-classification."""

from dataclasses import dataclass

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem
from ._base import Formulation, signed_box


@dataclass(frozen=True)
class SoftMargin(Formulation):
    """Maximise sum(alpha) - 1/2 |w|^2 over 0 <= alpha_i <= C W_i, with beta_i = y_i alpha_i.

    The squared hinge trades the upper bound for 1 / (C W_i) on the kernel's diagonal. The equality
    sum(beta) = 0 comes from b, so there is none without `bias`.
    """

    C: float
    squared: bool = False
    bias: bool = True

    ignores_idle_rows = is_row_wise = True

    @property
    def ignores_origin(self) -> bool:  # type: ignore[override]
        return self.bias

    @property
    def name(self) -> str:
        return "C-classification, " + ("squared hinge" if self.squared else "hinge")

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        C_i = self.C * weights
        lower, upper = signed_box(y, np.inf if self.squared else C_i)
        return DualProblem(
            gram=gram,
            rows=rows,
            linear=y,
            lower=lower,
            upper=upper,
            totals=[0.0] if self.bias else [],
            ridge=1 / C_i if self.squared else None,
        )
