"""What the explorer works on: points that can be edited, and the machine that is fitted to them."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from .. import datasets
from ..common import Array, check_labels, check_numbers, check_rows, check_weights
from ..fitting import model_of
from ..machines import OneClassMachine, SupportVectorMachine, SupportVectorRegression
from ..selection import (
    ErrorEstimate,
    JaakkolaHaussler,
    LeaveOneOut,
    SpanRule,
    SupportVectorCount,
    XiAlpha,
)
from ._style import NO_LABELS

TWO, THREE, REGRESSION, ONE = TASKS = "two classes", "three classes", "regression", "one class"

#: For each task: its machine, and the parameters that have a slider.
MACHINES: dict[str, tuple[Any, tuple[str, ...]]] = {
    TWO: (SupportVectorMachine, ("C",)),
    THREE: (SupportVectorMachine, ("C",)),
    REGRESSION: (SupportVectorRegression, ("C", "epsilon")),
    ONE: (OneClassMachine, ("nu",)),
}
_EXAMPLES = {
    TWO: lambda: datasets.moons(60),
    THREE: lambda: datasets.gaussian_mixture(60, classes=3, components=1, noise=0.7),
    REGRESSION: lambda: datasets.sinc(40),
    ONE: lambda: (datasets.moons(60)[0], None),
}
_COUNTS: dict[str, ErrorEstimate] = {
    "support vectors": SupportVectorCount(),
    "xi-alpha": XiAlpha(),
    "Jaakkola-Haussler": JaakkolaHaussler(),
    "span rule": SpanRule(),
}


@dataclass
class Points:
    """Points on the screen. In regression, the second coordinate is y.

    Attributes
    ----------
    classes
        Each point's place among `labels`.
    """

    task: str
    places: Array
    classes: Array
    weights: Array
    labels: Array

    @classmethod
    def example(cls, task: str) -> Self:
        return cls.of(*_EXAMPLES[task](), None)

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any) -> Self:
        """The arguments of `explore`, whose shapes tell the task."""
        X = check_rows(X, copy=True)
        n, width = X.shape
        weights, none = check_weights(sample_weight, n).copy(), np.zeros(n, int)
        if width <= 2 and sparse.issparse(X):
            X = X.toarray()
        if width == 1 and y is not None:
            places = np.column_stack([X, check_numbers(y, "y", n)])
            return cls(REGRESSION, places, none, weights, NO_LABELS)
        if width == 2 and y is None:
            return cls(ONE, X, none, weights, NO_LABELS)
        labels, classes = np.unique([] if y is None else check_labels(y, n), return_inverse=True)
        if width != 2 or len(labels) not in (2, 3):
            raise ValueError(
                "explore needs rows of two features, in two or three classes or with no y; or rows "
                f"of one feature, for regression. X has {width}, and y has {len(labels)} values."
            )
        return cls(TWO if len(labels) == 2 else THREE, X, classes, weights, labels)

    @property
    def X(self) -> Array:
        return self.places[:, :1] if self.task == REGRESSION else self.places

    @property
    def y(self) -> Array | None:
        if self.labels is NO_LABELS:
            return self.places[:, 1] if self.task == REGRESSION else None
        return np.asarray(self.labels[self.classes])

    @property
    def can_be_fitted(self) -> bool:
        return len(np.unique(self.classes[self.weights > 0])) >= min(len(self.labels), 2)

    def insert(self, row: int, place: Any, number: int, weight: float) -> None:
        self.places = np.insert(self.places, row, place, axis=0)
        self.classes = np.insert(self.classes, row, number)
        self.weights = np.insert(self.weights, row, weight)

    def pop(self, row: int) -> tuple[int, float]:
        """Remove a point, and return its class number and weight."""
        gone, kept = (self.classes[row], self.weights[row]), np.arange(len(self.places)) != row
        self.places, self.classes = self.places[kept], self.classes[kept]
        self.weights = self.weights[kept]
        return gone


def moved_rows(before: Any, after: Any) -> Array:
    """The rows whose alpha differs between two machines. None stands for all zeros."""
    new = model_of(after).parts
    old: Any = (
        [part.coefficients for part in model_of(before).parts] if before else [0.0] * len(new)
    )
    moved = (~np.isclose(part.coefficients, own, rtol=1e-9, atol=0) for part, own in zip(new, old))
    return np.unique(np.concatenate([part.rows[own] for part, own in zip(new, moved)]))


def fit_quietly(machine: Any, points: Points) -> Any:
    """The explorer shows the status itself, so a warning for each move would add nothing."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return machine.fit(points.X, points.y, points.weights)


def estimates(machine: Any, points: Points, with_truth: bool) -> dict[str, float]:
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


def describe_row(machine: Any, points: Points, row: int) -> str:
    """Its alpha and f, in each binary machine that it is in."""
    model, lines = model_of(machine), [f"row {row}, weight {points.weights[row]:.3g}"]
    task, f = model.recipe.task, model.values(model.data.X[[row]])[0]
    for key, part, value in zip(task.keys(model.classes), model.parts, f):
        for place in np.flatnonzero(part.rows == row):
            alpha = task.alpha(part.targets, part.coefficients)[place]
            where = " (J)" if part.at_bound[place] else " (I)" * bool(alpha)
            pair = f"{key[0]} against {key[1]}: " if len(model.parts) > 1 else ""
            lines.append(f"{pair}α = {alpha:.3g}{where}, f = {value:.3g}")
    return "\n".join(lines)
