"""The machine that is fitted to the explorer's points, and what is shown of it."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from .._support import Array
from ..machines import (
    Machine,
    OneClassMachine,
    SupportVectorMachine,
    SupportVectorRegression,
    check_given,
    fitted_copy,
)
from ..selection.estimates import (
    ErrorEstimate,
    JaakkolaHaussler,
    LeaveOneOut,
    SpanRule,
    SupportVectorCount,
    XiAlpha,
)
from ._points import ONE, REGRESSION, THREE, TWO, Points

#: For each task: its machine, and the parameters that have a slider.
MACHINES: dict[str, tuple[Any, tuple[str, ...]]] = {
    TWO: (SupportVectorMachine, ("C",)),
    THREE: (SupportVectorMachine, ("C",)),
    REGRESSION: (SupportVectorRegression, ("C", "epsilon")),
    ONE: (OneClassMachine, ("nu",)),
}
_COUNTS: dict[str, ErrorEstimate] = {
    "support vectors": SupportVectorCount(),
    "xi-alpha": XiAlpha(),
    "Jaakkola-Haussler": JaakkolaHaussler(),
    "span rule": SpanRule(),
}


def moved_rows(before: Any, after: Any) -> Array:
    """The rows whose alpha differs between two machines. None stands for all zeros."""
    new = after.model_.binary_models
    old: Any = [p.coefficients for p in before.model_.binary_models] if before else [0.0] * len(new)
    moved = (~np.isclose(part.coefficients, was, rtol=1e-9, atol=0) for part, was in zip(new, old))
    return np.unique(np.concatenate([part.rows[mask] for part, mask in zip(new, moved)]))


def fit_briefly(machine: Machine, points: Points, max_iter: int | None) -> Any:
    """A copy that is fitted as if on the caller's table, and in time to follow the mouse.

    The explorer shows the status itself, so a warning for each move would add nothing.
    """
    limited = machine.unfitted().set_params(
        trainer__max_iter=max_iter, trainer__max_time=1, trainer__progress=False
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        data = check_given(limited, points.X, points.y, points.weights)
        schema = replace(data.schema, target=points.target)
        return fitted_copy(limited, replace(data, names=points.columns, schema=schema))


def estimates(machine: Machine, points: Points, with_truth: bool) -> dict[str, float]:
    """Those of the leave-one-out error that are quick enough to follow the mouse."""
    known: dict[str, ErrorEstimate] = {TWO: _COUNTS, THREE: _COUNTS}.get(points.task, {})
    loss = "absolute_error" if points.task == REGRESSION else None
    found = {}
    if points.task == REGRESSION:
        known = {"span rule": SpanRule()}
    elif points.task == ONE:  # any other row is still inside once it is left out
        found["support vectors"] = points.weights[machine.support].sum() / points.weights.sum()
    if with_truth and np.count_nonzero(points.weights) > 2:
        known = known | {"exact": LeaveOneOut(loss=loss)}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return found | {name: each.estimate(machine) for name, each in known.items()}


def describe_row(machine: Machine, points: Points, row: int) -> str:
    """Its alpha and f, in each binary machine that it is in."""
    model, lines = machine.model_, [f"row {row}, weight {points.weights[row]:.3g}"]
    task, f = model.task, model.values(model.data.X[[row]])[0]
    for key, part, value in zip(task.keys(model.classes), model.binary_models, f):
        for place in np.flatnonzero(part.rows == row):
            alpha = task.alpha(part.targets, part.coefficients)[place]
            where = " (J)" if part.at_bound[place] else " (I)" * bool(alpha)
            pair = f"{key[0]} against {key[1]}: " if len(model.binary_models) > 1 else ""
            lines.append(f"{pair}α = {alpha:.3g}{where}, f = {value:.3g}")
    return "\n".join(lines)
