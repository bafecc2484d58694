"""CV+ (Barber, Candes, Ramdas and Tibshirani 2021): from held-out scores to intervals and sets.

A *score* says how odd a y is for its row. Each training row has one from the fold that held it out.
A candidate y for a new row is kept unless, fold by fold, it is odder than nearly all of those.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support import Array
from ..data import without_notices
from ..fitting import check_features
from ..machines import Machine, is_stock
from ..pickles import Storable
from ._outcomes import in_columns, outputs

_HALVINGS = 64


@dataclass(frozen=True, eq=False)
class Calibration(Storable):
    """The folds' machines, and the scores of the rows that they held out.

    Attributes
    ----------
    machines
        For each fold: one, or those for a low and a high quantile.
    scores, shares
        For each fold: its scores in rising order, and each one's share of all the weight. What the
        shares leave over is the new row's own.
    coverage
        The share of new rows to cover.
    """

    machines: list[list[Machine]]
    scores: list[Array]
    shares: list[Array]
    coverage: float

    def _is_usual(self, candidates: list[Array]) -> Array:
        """Given their scores under each fold: whether the rows that are less odd fall short."""
        below = sum(
            np.append(0, shares.cumsum())[scores.searchsorted(each)]
            for scores, shares, each in zip(self.scores, self.shares, candidates)
        )
        return np.asarray(below < self.coverage - 1e-12)

    def label_sets(self, X: Any, labels: Array) -> Array:
        with without_notices():
            return self._is_usual([label_scores(each[0], X, labels) for each in self.machines])

    def interval(self, X: Any) -> Array:
        with without_notices():
            bands = [band([machine.predict(X) for machine in each]) for each in self.machines]
        low = -self._highest([-low for low, _ in bands])
        high = self._highest([high for _, high in bands])
        middle = (low + high) / 2  # negative scores narrow a band, and might turn it inside out
        return np.column_stack([np.minimum(low, middle), np.maximum(high, middle)])

    def _highest(self, ends: list[Array]) -> Array:
        """The highest y that is usual, given the upper end of each fold's band. By bisection."""
        every = np.concatenate(self.scores)
        low, high = np.min(ends, axis=0) + every.min(), np.max(ends, axis=0) + every.max()
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_usual = self._is_usual([middle - each for each in ends])
            low, high = np.where(is_usual, middle, low), np.where(is_usual, high, middle)
        return np.asarray(high)


def band(predictions: list[Array]) -> tuple[Array, Array]:
    """The lower and the higher of a fold's predictions. Two quantiles may cross."""
    return np.min(predictions, axis=0), np.max(predictions, axis=0)


def label_scores(machine: Machine, X: Any, labels: Array) -> Array:
    """How odd each label is for each row: minus its probability, or else minus its margin.

    A threshold comes before both, as it does in `predict`.
    """
    model = machine.model_
    if model.threshold is not None and is_stock(machine):
        usual = model.values(check_features(model, X), model.scores)  # type: ignore[attr-defined]
    elif hasattr(machine, "predict_proba"):
        usual = machine.predict_proba(X)
    elif is_stock(machine):  # unlike a count of votes, margins have no ties
        f, classes = model.values(check_features(model, X)), range(len(model.classes))
        usual = np.column_stack([model.margins(f, np.full(len(f), k)) for k in classes])
    else:
        usual = outputs(machine, X, model.classes)["evidence"]
    return -in_columns(usual, machine, labels, -np.inf)
