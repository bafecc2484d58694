"""Convergence curves: each fit's progress, and the optimum that it is measured from."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._support import Table
from ..fitting import Fitter, Model
from ..solver import HISTORY, history_table
from ..trainers import Automatic

# The fit that finds the optimum has this tolerance, and this long or the slowest entrant's time.
_TOL, _LEAST_SECONDS = 1e-8, 10.0
# A curve for several problems samples each at these shares of its iterations.
_SHARES = np.append(0, np.geomspace(0.01, 1, 80))


def optimum(models: Sequence[Model]) -> tuple[float, bool]:
    """The optimal objective, and True; or else the least upper bound that is known, and False.

    It comes from a tight solve that starts from the best of these fits of one problem.
    """
    best = max(models, key=lambda model: model.solution.objective)
    limit = max(_LEAST_SECONDS, *(model.seconds for model in models))
    tight = replace(best.settings, trainer=Automatic(tol=_TOL, max_time=limit, progress=False))
    solutions = [model.solution for model in models if not model.status.startswith("broken")]
    with suppress(ValueError):  # the optimum of a nu machine may have no margin
        reference = Fitter(best.data, best).train(tight).solution
        solutions.append(reference)
        if reference.converged or reference.duality_gap <= 1e-7 * abs(reference.objective):
            return max(solution.objective for solution in solutions), True
    bound = min((each.objective + each.duality_gap for each in solutions), default=np.inf)
    return (bound if bound < np.inf else best.solution.objective), False


def curve(model: Model) -> Table:
    """A fit's history. Several problems are shown as if they had advanced side by side.

    Solved one after another, they would leave the total far from its optimum until the very end.
    """
    if len(model.binary_models) == 1:
        return model.solution.history
    totals = np.zeros((len(_SHARES), len(HISTORY)))
    for part in model.binary_models:
        rows = np.column_stack([part.solution.history[name] for name in HISTORY])
        steps = part.solution.history["iterations"]
        reached = rows[np.maximum(steps.searchsorted(_SHARES * steps[-1], "right") - 1, 0)]
        totals[:, :-1] += reached[:, :-1]
        totals[:, -1] = np.maximum(totals[:, -1], reached[:, -1])
    totals[:, 1] *= model.seconds / max(totals[-1, 1], 1e-9)
    return history_table(totals[np.append(True, np.diff(totals, axis=0).any(axis=1))])
