"""Convergence curves: how far each fit was from the optimum as its costs grew."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import Array, Table
from ..fitting import Model
from ..machines import Machine
from ..pickles import Storable
from ..solver import Solution
from ._optimum import COSTS, Optimum, final_objectives, find_optimum

# A curve for several problems samples each at these shares of its iterations.
_SHARES = np.append(0, np.geomspace(0.01, 1, 80))
_MOST_POINTS = 1000


@dataclass(frozen=True)
class Curve(Storable):
    """One trainer's progress on one machine.

    Attributes
    ----------
    points
        The costs so far, the relative `distance` from the optimum, and whether the work
        `is_handed_on` from the algorithm that began it.
    helpers
        The algorithms to which the trainer handed on, in order.
    status
        The referee's.
    is_exact
        Whether the distances are from the optimum itself, and not from a bound on it.
    """

    points: Table
    helpers: list[str]
    status: str
    is_exact: bool


def curves(
    machines: Mapping[str, Machine], rows: Iterable[Mapping[str, Any]], optimum: Optimum | None
) -> dict[str, Curve]:
    """By name, from a race's machines and rows. The optimum is found if it is not given."""
    models = {name: machine.model_ for name, machine in machines.items()}
    if not models:
        return {}
    optimum = optimum or find_optimum(list(models.values()))
    statuses = {row["trainer"]: row["status"] for row in rows}
    return {
        name: Curve(_points(model, optimum), helpers(model), statuses[name], optimum.is_exact)
        for name, model in models.items()
    }


def work(model: Model) -> dict[str, Array]:
    """The iterations and seconds of each algorithm that worked on a fit, if its trainer handed
    on."""
    solutions = [part.solution for part in model.binary_models]
    done: dict[str, Array] = {}
    for solution in solutions if any(each.stages for each in solutions) else []:
        history, before = solution.history, np.zeros(2)
        for name, end in solution.stages or [(solution.algorithm, solution.iterations)]:
            row = history["iterations"].searchsorted(end, "right") - 1
            after = np.array([end, history["seconds"][row]])
            done[name], before = done.get(name, 0) + after - before, after
    return done


def helpers(model: Model) -> list[str]:
    return [name for name in work(model) if name != type(model.settings.trainer).__name__]


def _rows(solution: Solution) -> Array:
    """The costs, the objective and `is_handed_on`, for each row of the history."""
    history, first_ends = solution.history, solution.stages[0][1] if solution.stages else np.inf
    columns = [history[name] for name in (*COSTS, "objective")]
    return np.column_stack([*columns, history["iterations"] > first_ends])


def _points(model: Model, optimum: Optimum) -> Table:
    """Several problems are shown as if they had advanced side by side.

    Solved one after another, they would leave the total far from its optimum until the very end.
    """
    if len(model.binary_models) == 1:
        totals = _rows(model.solution)
        if len(totals) > _MOST_POINTS:
            kept = np.geomspace(1, len(totals), _MOST_POINTS).round().astype(int) - 1
            totals = totals[np.union1d(kept, np.flatnonzero(np.diff(totals[:, -1])))]
    else:
        totals = np.zeros((len(_SHARES), len(COSTS) + 2))
        for part in model.binary_models:
            steps = part.solution.history["iterations"]
            reached = np.maximum(steps.searchsorted(_SHARES * steps[-1], "right") - 1, 0)
            totals += _rows(part.solution)[reached]
        totals[:, 0] *= model.seconds / max(totals[-1, 0], 1e-9)
        totals = totals[np.append(True, np.diff(totals, axis=0).any(axis=1))]
    *costs, objective, handed = totals.T
    if not model.status.startswith("broken"):  # float32 leaves a trainer's own figure a little off
        objective[-1] = final_objectives(model).sum()
    rest = {"distance": optimum.distance(objective), "is_handed_on": handed > 0}
    return Table(dict(zip(COSTS, costs)) | rest)
