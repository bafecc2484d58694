"""What a gradient method needs: the projection on to the constraints, and a safe step."""

import bisect
from collections.abc import Callable

import numpy as np

from .._support import Array, checkpoint, scatter
from ._problem import DualProblem

_POWER_STEPS = 30
_HEADROOM = 1.1  # the power method approaches the largest eigenvalue from below


def projected(problem: DualProblem, variables: Array, beta: Array, values: Array) -> Array:
    """The nearest feasible values for some variables, while the others stay as in `beta`."""
    lower, upper = problem.lower[variables], problem.upper[variables]
    nearest, others = values.clip(lower, upper), beta.copy()
    others[variables] = 0.0
    for number, total in enumerate(problem.totals):
        members = problem.group[variables] == number
        if members.any():
            total -= others[problem.group == number].sum()
            nearest[members] = _with_sum(values[members], lower[members], upper[members], total)
    return nearest


def _with_sum(values: Array, lower: Array, upper: Array, total: float) -> Array:
    """clip(values - t, lower, upper), for the t at which that sums to `total`.

    The sum falls as t grows, along straight lines between the knots at which a value meets a bound.
    """
    knots = np.sort(np.concatenate([values - upper, values - lower, [-np.inf, np.inf]]))
    with np.errstate(invalid="ignore"):  # infinite bounds
        k = bisect.bisect(knots, False, key=lambda t: (values - t).clip(lower, upper).sum() < total)
    left, right = knots[np.clip(k, 1, len(knots) - 1) + np.array([-1, 0])]
    is_free = (values - upper <= left) & (values - lower >= right)
    nearest = np.where(is_free, values, np.where(values - lower <= left, lower, upper))
    for _ in range(2 * is_free.any()):  # the second pass mends the rounding of huge values
        nearest[is_free] -= (nearest.sum() - total) / is_free.sum()
    return np.asarray(nearest.clip(lower, upper))


def largest_curvature(problem: DualProblem, times: Callable[[Array], Array]) -> float:
    """By the power method on `times`, which multiplies by K + diag(ridge), within the
    equalities."""
    sizes = np.maximum(np.bincount(problem.group), 1)

    def within_equalities(direction: Array) -> Array:
        means = np.bincount(problem.group, direction) / sizes
        return direction - means[problem.group] * bool(len(problem.totals))

    direction, size = within_equalities(scatter(np.arange(len(problem))) - 0.4), 0.0
    for _ in range(_POWER_STEPS):
        checkpoint()
        length = np.sqrt(np.square(direction).sum())
        direction = within_equalities(times(direction / (length or 1.0)))
        size = float(np.sqrt(np.square(direction).sum()))
    return _HEADROOM * size or 1.0  # with no curvature, any step is safe
