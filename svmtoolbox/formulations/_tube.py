"""What the two tube regressions share."""

from typing import Any

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem
from ._base import signed_box


def tube_problem(
    gram: Gram, rows: Array, y: Array, bounds: Array, epsilon: float, **equalities: Any
) -> DualProblem:
    """Two variables a row: every alpha_i in [0, C_i], and then every -alpha_i* in [-C_i, 0]."""
    sides = np.repeat([1.0, -1.0], len(rows))
    lower, upper = signed_box(sides, np.tile(bounds, 2))
    return DualProblem(
        gram=gram,
        rows=np.tile(rows, 2),
        linear=np.tile(y, 2) - epsilon * sides,
        lower=lower,
        upper=upper,
        unit=min(float(np.ptp(y)), 1.0) or 1.0,
        **equalities,
    )


def target_offset(y: Array) -> float:
    """A middling target if it is huge, and else zero. Measuring from it keeps the digits of y."""
    middle = float(np.partition(y, len(y) // 2)[len(y) // 2])
    return middle if abs(middle) > 1e6 * min(float(np.ptp(y)), 1.0) else 0.0
