"""The one rule for "converged". `variables` is the tuple (beta, lower, upper, group)."""

from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import compiled
from ._problem import DualProblem
from ._solution import Solution

#: Times tol: the most that the violation and all its possible errors may come to.
ALLOWED = 1.4


@compiled
def verdict(
    g: Array, errors: Array, variables: Any, equalities: int, target: float
) -> tuple[bool, float]:
    """Whether a feasible point is converged, if each of its gradients g is off by up to its error.

    The second result is the largest KKT violation that it can have. `target` is tol, in the units
    of g. Every alpha is judged here: a trainer's, a batch's, one with a row left out, one from the
    path or another library, and last the one that a machine shows.
    """
    beta, lower, upper, group = variables
    worst = 0.0
    for number in range(max(equalities, 1)):
        # The two highest that can rise and the two lowest that can fall, since a variable forms no
        # pair with itself. With no equality, a variable can also pair with zero.
        top, bottom = (-inf, inf) if equalities else (0.0, 0.0)
        second_top, second_bottom, highest, lowest = -inf, inf, -1, -2
        for i in range(len(beta)):
            high, low = g[i] + errors[i], g[i] - errors[i]
            if high != high:
                return False, high
            if (high > second_top) & (beta[i] < upper[i]) & (group[i] == number):
                highest = i if high > top else highest
                top, second_top = max(top, high), min(top, high)
            if (low < second_bottom) & (beta[i] > lower[i]) & (group[i] == number):
                lowest = i if low < bottom else lowest
                bottom, second_bottom = min(bottom, low), max(bottom, low)
        if highest == lowest:
            worst = max(worst, max(top - second_bottom, second_top - bottom))
        else:
            worst = max(worst, top - bottom)
    return worst <= ALLOWED * target, worst


def with_further_errors(
    solution: Solution, problem: DualProblem, errors: Array, tol: float
) -> Solution:
    """The solution as it is judged once rounding has moved its gradient by up to `errors` more."""
    if not solution.converged:
        return solution
    variables = solution.beta.copy(), problem.lower, problem.upper, problem.group
    g, errors = solution.gradient.copy(), solution.gradient_errors + errors
    target = tol * (problem.unit or float(np.ptp(solution.multipliers)) / 2)
    is_converged, worst = verdict(g, errors, variables, len(problem.totals), target)
    return solution if is_converged else replace(solution, status="precision", kkt_violation=worst)
