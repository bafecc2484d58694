"""What the nu classifier and the hard margin share.

Both minimise |w|^2, with each class's alphas summing to the same total. Then w joins the nearest
points of the two classes' (reduced) convex hulls. On a class's margin, w.x is minus that class's
multiplier, and the result is rescaled to make that f = +1 or -1.
"""

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import REMEDIES, DualProblem, Solution
from ._base import Decision, signed_box
from ._overlap import hulls_meet


class NoMargin(ValueError):
    """The classes' hulls meet, or come too near for float64 to part them."""


def nearest_points(
    gram: Gram, rows: Array, y: Array, bounds: Array | float, total: float
) -> DualProblem:
    lower, upper = signed_box(y, bounds)
    return DualProblem(
        gram=gram,
        rows=rows,
        linear=0.0,
        lower=lower,
        upper=upper,
        group=y > 0,
        totals=[-total, total],
        unit=None,
    )


def rescaled(
    problem: DualProblem,
    solution: Solution,
    multipliers: list[float],
    if_overlapping: str,
    if_too_thin: str,
) -> Decision:
    """The decision, from the two classes' multipliers. With no margin, it raises a message."""
    negative, positive = multipliers
    margin = (negative - positive) / 2
    if not solution.converged:  # the optimum satisfies this, and it keeps f the right way up
        margin = max(margin, -solution.objective / problem.totals[1])
    errors = solution.gradient_errors[solution.beta != 0]
    is_lost = margin <= 30 * (np.quantile(errors, 0.1) if margin <= 30 * errors.max() else 0)
    if is_lost and solution.status.startswith("broken"):
        raise ValueError(REMEDIES[solution.status])
    if (is_lost or solution.status == "precision") and hulls_meet(problem, solution.beta):
        raise NoMargin(if_overlapping)
    if is_lost:
        raise NoMargin(if_too_thin)
    return Decision(b=-(negative + positive) / 2 / margin, scale=margin)
