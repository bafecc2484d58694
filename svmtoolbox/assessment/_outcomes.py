"""What machines gave for rows that they were not trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import Array
from ..machines import Machine
from ..pickles import Storable
from ..selection.estimates import by_rank


@dataclass(frozen=True, eq=False)
class Outcomes(Storable):
    """An entry for each time that a row with weight was tested.

    Attributes
    ----------
    rows, folds, units
        The row's number, that of the fold, and that of its group or else its own.
    y, weights, predictions
        What it should have been predicted as, its weight, and what it was.
    labels, sought
        The classes in rising order, and the places of those that f1 and the like are averaged over.
    evidence, probabilities
        `decision_function` and any `predict_proba`, with a column for each of the labels.
    """

    rows: Array
    folds: Array
    units: Array
    y: Array
    weights: Array
    predictions: Array
    labels: Array
    sought: range
    evidence: Array | None = None
    probabilities: Array | None = None

    @property
    def codes(self) -> Array:
        return np.asarray(self.labels.searchsorted(self.y))

    def ranked_folds(self, k: int) -> list[Array]:
        """The entries of each fold that has rows in class k and outside it."""
        is_in, folds = self.codes == k, (self.folds == fold for fold in np.unique(self.folds))
        return [np.flatnonzero(at) for at in folds if is_in[at].any() and not is_in[at].all()]

    def ranking(self, k: int, at: Array) -> tuple[Array, Array, Array]:
        """`by_rank` of some entries, for class k."""
        assert self.evidence is not None
        return by_rank(self.y[at] == self.labels[k], self.evidence[at, k], self.weights[at])


def outputs(machine: Any, X: Any, labels: Array) -> dict[str, Array]:
    """The fields of `Outcomes` that a machine gives. A class that it lacks gets the least score."""
    found = {"predictions": np.asarray(machine.predict(X))}
    if len(labels):
        f = np.asarray(machine.decision_function(X))
        f = f if f.ndim == 2 else np.column_stack([-f, f])
        found["evidence"] = in_columns(f, machine, labels, min(f.min(), -1.0))
    if hasattr(machine, "predict_proba"):
        found["probabilities"] = in_columns(machine.predict_proba(X), machine, labels, 0.0)
    return found


def in_columns(values: Array, machine: Machine, labels: Array, unknown: float) -> Array:
    """Values for a machine's own classes, spread over the columns of all these labels."""
    if values.shape[1] == len(labels):
        return values
    wide = np.full((len(values), len(labels)), unknown)
    wide[:, labels.searchsorted(machine.model_.classes)] = values
    return wide
