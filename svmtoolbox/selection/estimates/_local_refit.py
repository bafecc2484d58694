"""Leaving a row out by retraining on the rows near the margin alone.

Removing one row seldom disturbs rows far from the margin. So the change in the nearest few is
solved for, and accepted only if the whole problem's point then passes the `verdict`.
"""

from collections.abc import Callable

import numpy as np

from ...fitting import FitSettings
from ...gram import CHECKED_SIGMAS
from ...solver import DualProblem, verdict
from ._geometry import Geometry


def local_refit(settings: FitSettings, geometry: Geometry) -> Callable[[int], float | None]:
    """A function from a row's place to its f when it is left out.

    It gives None if more than the near rows must move, and where the shortcut does not apply or
    would not save time.
    """
    whole, part, count = geometry.problem, geometry.part, 2 * len(geometry.free) + 128
    is_hinge = geometry.is_margin_problem and whole.ridge is None and whole.unit is not None
    applies = is_hinge and settings.formulation.ignores_idle_rows and part.solution.converged
    if not applies or 3 * count > len(whole):
        return lambda place: None
    rows, beta, gram, trainer = whole.rows, part.coefficients, geometry.gram, settings.trainer
    nearest = np.sort(np.argsort(np.abs(geometry.margins - 1))[:count])
    errors = CHECKED_SIGMAS * part.errors

    def value_without(place: int) -> float | None:
        near, gone = nearest[nearest != place], beta[place]
        lower, upper = whole.lower[near] - beta[near], whole.upper[near] - beta[near]
        if geometry.has_bias and not lower.sum() < gone < upper.sum():
            return None
        column = gram.block(rows[place : place + 1], rows[near])[0]
        linear = whole.linear[near] - part.outputs[near] + gone * column
        box = {"lower": lower, "upper": upper, "totals": whole.totals + gone}
        solution = trainer.solve(
            DualProblem(gram=whole.gram, rows=rows[near], linear=linear, **box)
        )
        change = solution.beta
        if not (solution.converged and ((lower < change) & (change < upper)).any()):
            return None  # with no free variable, b would depend on the other rows too

        moved = np.flatnonzero(change)
        cols, steps = rows[np.append(near[moved], place)], np.append(change[moved], -gone)
        outputs = part.outputs + gram.product(rows, cols, steps)
        new, low, high = beta.copy(), whole.lower.copy(), whole.upper.copy()
        ends = [change == lower, change == upper]
        new[near] = np.select(ends, [low[near], high[near]], beta[near] + change)
        new[place] = low[place] = high[place] = 0.0
        point = whole.linear - outputs, errors, (new, low, high, whole.group), len(whole.totals)
        is_converged = verdict(*point, trainer.tol * (whole.unit or 1.0))[0]
        return float(outputs[place] + solution.multipliers.sum()) if is_converged else None

    return value_without
