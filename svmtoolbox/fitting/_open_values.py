"""The values that the data give to the parameters that the caller has left open."""

from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, deviation
from ..data import holds_vectors
from ._data import Data
from ._settings import FitSettings

#: The parameters that None leaves open, and what they are on targets and weights of size 1.
USUAL: dict[str, Any] = {"C": 1.0, "epsilon": 0.1, "multiclass": "one-vs-one"}

_MOST_COPIES = 3.0  # the mean weight of a distinct row, up to which C is left at its usual value
_LONG_TAIL = 4.0  # the heaviest class's weight over the lightest's
_GLANCE = 100_000  # rows, among which distinct ones are first counted by a few columns
_WIDE = 100  # features


def open_values(settings: FitSettings, data: Data) -> dict[str, Any]:
    """A value for each name in `settings.open`, from encoded data. That of "tol" is its unit."""
    values, has_spread = dict[str, Any](), settings.task.is_regression and not settings.scale_target
    spread = _spread(data.y, data.weights) if settings.open and has_spread else 1.0
    if "C" in settings.open:
        weight = _weight_of_a_distinct_row(data)
        values["C"] = USUAL["C"] * spread * (min(max(weight, 1.0), _MOST_COPIES) / weight)
    if "epsilon" in settings.open:
        values["epsilon"] = USUAL["epsilon"] * spread
    if "tol" in settings.open:
        values["tol"] = spread
    if "multiclass" in settings.open:
        is_like_text = not settings.kernel_traits.is_matrix and _is_wide_with_a_long_tail(data)
        values["multiclass"] = "one-vs-rest" if is_like_text else USUAL["multiclass"]
    return values


def _spread(y: Array, weights: Array) -> float:
    """The deviation of y, but at most 3 times what it is with 1% at each end clipped."""
    spread, tame = _deviations(y, weights)
    return min(spread, 3 * tame or spread) or 1.0


def has_wild_targets(data: Data) -> bool:
    """Whether the 1% at each end of y hold over half of its variance."""
    spread, tame = _deviations(data.y, data.weights)
    return 0 < 2**0.5 * tame < spread


def _deviations(y: Array, weights: Array) -> tuple[float, float]:
    y, weights = y[weights > 0], weights[weights > 0]
    ends = np.quantile(y, [0.01, 0.99], weights=weights, method="inverted_cdf")
    return deviation(y, weights), deviation(y.clip(*ends), weights)


def _weight_of_a_distinct_row(data: Data) -> float:
    """Their mean weight, or anything in the range from 1 to `_MOST_COPIES` if it is surely there.

    Equal rows count as one, with their weights summed, since weights must equal copies.
    """
    rows, total = np.flatnonzero(data.weights), float(data.weights.sum())
    if total >= len(rows) and holds_vectors(data.X) and not sparse.issparse(data.X):
        at_least = max(len(np.unique(column)) for column in data.X[rows[:_GLANCE], :3].T)
        if total <= _MOST_COPIES * at_least:
            return 1.0
    return total / int(np.count_nonzero(np.bincount(data.duplicates()[rows])))


def _is_wide_with_a_long_tail(data: Data) -> bool:
    """There, a pair's machine that knows few rows of its rare class gives them to the other."""
    totals = data.class_totals()
    if len(totals) < 3 or totals.max() < _LONG_TAIL * totals.min() or not holds_vectors(data.X):
        return False
    X = data.X[np.flatnonzero(data.weights)]
    used = len(np.unique(X.indices)) if sparse.issparse(X) else np.count_nonzero(X.any(axis=0))
    return bool(used >= _WIDE)
