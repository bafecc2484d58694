"""Classification with C = infinity."""

from dataclasses import replace

import numpy as np

from .._support import Array, Table
from ..gram import Gram
from ..solver import DualProblem, Solution
from ._base import Decision, Formulation
from ._nearest_points import nearest_points, rescaled
from ._overlap import hulls_meet

_NOT_SEPARABLE = (
    "The classes are not separable with this kernel, so the hard margin (C=inf) cannot separate "
    "them. Use a finite C, or a more flexible kernel."
)
_TOO_THIN = (
    "No hard margin (C=inf) was found: it is zero, or too thin for float64 to resolve beside the "
    "kernel's values. Pass scale=True, or use a finite C or a more flexible kernel."
)


class HardMargin(Formulation):
    """No upper bound on alpha, and each class sums to 1.

    If the classes overlap, the usual dual is unbounded. The nearest-point problem still has a
    solution then, so that case is recognised.
    """

    name = "C-classification, hard margin"
    ignores_origin = ignores_idle_rows = True

    def problem(self, gram: Gram, rows: Array, y: Array, weights: Array) -> DualProblem:
        return nearest_points(gram, rows, y, np.inf, 1.0)

    def decision(self, problem: DualProblem, solution: Solution, y: Array) -> Decision:
        distances, multipliers = -y * solution.gradient, solution.multipliers.tolist()  # y w.x
        if solution.converged:
            # The usual dual compares rows across the classes. With each margin midway between its
            # class's extremes, the two classes' violations cannot add up to more than tol.
            for k, sign in enumerate((-1, 1)):
                ends = distances[y == sign].min(), distances[sign * solution.beta > 0].max()
                multipliers[k] = -sign * sum(ends) / 2
        decision = rescaled(problem, solution, multipliers, _NOT_SEPARABLE, _TOO_THIN)
        least_margin = float((distances / decision.scale - y * decision.b).min())
        if least_margin <= 0 and solution.status == "max_iter" and solution.iterations >= 10**7:
            raise ValueError(_NOT_SEPARABLE if hulls_meet(problem, solution.beta) else _TOO_THIN)
        return replace(decision, solution=_in_usual_terms(solution, decision.scale, least_margin))


def _in_usual_terms(solution: Solution, scale: float, least_margin: float) -> Solution:
    """The solution with the objective of the usual dual, sum(alpha) - 1/2 |w|^2."""
    half_norm = -solution.objective / scale / scale
    objective = 2 / scale - half_norm
    gap = half_norm / least_margin**2 - objective if least_margin > 0 else np.inf
    history = {name: solution.history[name] for name in solution.history.columns}
    with np.errstate(divide="ignore"):
        history["objective"] = -1 / history["objective"]  # at the best multiple of each point
    return replace(solution, objective=objective, duality_gap=gap, history=Table(history))
