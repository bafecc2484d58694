"""What a machine is for: what its targets are, and which dual problems they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._support import Array, warn
from ..data import check_labels, check_numbers
from ._binary_model import TrainingSet
from ._data import Data
from ._threshold import positive_place


class Split(NamedTuple):
    """A training set for each dual problem; and any classes, with their factors on the weights."""

    sets: Sequence[TrainingSet]
    classes: Array = np.zeros(0)
    class_weights: Array = np.zeros(0)


class Task:
    """Regression: the targets are numbers.

    `Classification` and `Detection` replace what differs for them.

    Attributes
    ----------
    estimator_type
        What scikit-learn calls such a machine.
    losses
        The named losses that suit it, the default first.
    quantile
        The one that the loss "pinball" is for.
    needs_y, has_classes, is_regression
        Whether `fit` takes targets, whether they are labels, and whether they are numbers.
    multiclass, probability, threshold, positive
        As in `SupportVectorMachine`.
    unseen_category
        As `Encoding.unseen`.
    """

    estimator_type = "regressor"
    losses: tuple[str, ...] = "squared_error", "absolute_error", "pinball"
    quantile = 0.5
    needs_y, has_classes, is_regression = True, False, True
    multiclass: str | None = None
    probability: bool | str = False
    threshold: float | str | None = None
    positive: Any = None
    unseen_category = 0.0

    @property
    def has_inner_folds(self) -> bool:
        """Whether a fit also fits something to held-out values of f."""
        return bool(self.probability) or isinstance(self.threshold, str)

    def training_weights(self, data: Data) -> Array:
        """The sample weights, with zero for any row that only serves to judge a fit."""
        return data.weights

    def check_targets(self, y: Any, n: int) -> Array:
        return check_numbers(y, "y", n)

    def training_sets(
        self, data: Data, frozen: Split | None = None, changed: Array | None = None
    ) -> Split:
        """The rows of each dual problem.

        Whatever a `frozen` split took from its own data stays as it is. If only the rows
        `changed` differ from its own, a set of it that has none of them may stand as it is.
        """
        rows = np.flatnonzero(data.weights)
        return Split([TrainingSet(rows, data.y[rows], data.weights[rows])])

    def check_size(self, data: Data, memory_mb: float) -> None:
        """Raise if the fitted model would not fit in the memory that is allowed."""

    def implied_sets(self, data: Data, known: Split) -> Sequence[TrainingSet]:
        """The sets that some data gives, with the classes and their factors as they are `known`."""
        return self.training_sets(data).sets

    def keys(self, classes: Array) -> list[Any]:
        """A name for each of those sets, which stays the same if other classes come or go."""
        return [None]

    def segments(self, data: Data) -> Array | None:
        """A number for each row, the same for rows that the problems use together."""
        return None

    def constant_prediction(self, data: Data) -> Array | None:
        """The one prediction, in an array, if the rows with weight leave no other."""
        return None

    def with_labels(self, data: Data, y: Any) -> Data:
        """The data, with any labels that only serve to judge a fit."""
        return data

    def default_loss(self, data: Data) -> str:
        return self.losses[0]

    def truth(self, y: Array) -> Array:
        """What `predict` should give for training rows with these targets."""
        return y

    def labels(self, data: Data) -> Array:
        """What `predict` can give, in rising order. Regression has none."""
        return np.zeros(0)

    def question_targets(self, data: Data) -> None:
        """Warn if y seems meant for another kind of machine."""

    @property
    def f_method(self) -> str:
        """The machine's method that gives f."""
        return "predict" if self.is_regression else "decision_function"

    def sought(self, data: Data, positive: Any) -> range:
        """The places in `labels` of the classes that f1 and the like are averaged over."""
        return range(0)

    def alpha(self, targets: Array, coefficients: Array) -> Array:
        return coefficients

    def score(self, predicted: Array, y: Any, weights: Array) -> float:
        """R^2."""
        y = check_numbers(y, "y", len(predicted))
        error = np.average((y - predicted) ** 2, weights=weights)
        variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        return float(1 - error / variance if variance else error == 0)


@dataclass(frozen=True)
class QuantileTask(Task):
    """Regression of a quantile, which only the pinball loss can judge."""

    quantile: float = 0.5
    losses = "pinball", "squared_error", "absolute_error"


class Detection(Task):
    """There are no targets, unless a search is given some to judge by."""

    estimator_type = "outlier_detector"
    losses = "error", "balanced_error", "auc", "average_precision", "f1"
    needs_y = is_regression = False
    unseen_category = -100.0  # far from every training row, whose indicators are 0 or 1

    def check_targets(self, y: Any, n: int) -> Array:
        return np.zeros(n)

    def training_sets(
        self, data: Data, frozen: Split | None = None, changed: Array | None = None
    ) -> Split:
        rows = np.flatnonzero(self.training_weights(data))
        return Split([TrainingSet(rows, np.zeros(len(rows)), data.weights[rows])])

    def implied_sets(self, data: Data, known: Split) -> Sequence[TrainingSet]:
        """A stored machine from a search of release 1.1.0 or earlier has trained on every row."""
        has_all = any(
            np.array_equal(each.rows, np.flatnonzero(data.weights)) for each in known.sets
        )
        return self.training_sets(data.with_labels(0 * data.y) if has_all else data).sets

    def training_weights(self, data: Data) -> Array:
        """Training on a row that is known to be unusual would make it usual."""
        weights = np.where(data.y < 0, 0.0, data.weights)
        if not weights.any():
            raise ValueError("Every row to train on is labelled -1. Give +1 to the usual ones.")
        return weights

    def truth(self, y: Array) -> Array:
        return np.where(y < 0, -1, 1)

    def labels(self, data: Data) -> Array:
        return np.array([-1, 1])

    def sought(self, data: Data, positive: Any) -> range:
        place = 0 if positive is None else positive_place(self.labels(data), np.ones(2), positive)
        return range(place, place + 1)

    def with_labels(self, data: Data, y: Any) -> Data:
        labels = np.ravel(0 if y is None else y)
        if labels.dtype.kind in "ifO" and np.isin(labels, (-1, 1)).all():
            return data.with_labels(check_numbers(y, "y", len(data)))
        if labels.any():
            warn(
                "y is not used, since it holds other labels than +1 and -1. To tune a one-class "
                "machine against labels, give +1 for each usual row and -1 for each unusual one."
            )
        return data

    def default_loss(self, data: Data) -> str:
        """Unusual rows are few, so the plain error would be least if none were ever found."""
        return "balanced_error" if (data.y < 0).any() else "error"

    def score(self, predicted: Array, y: Any, weights: Array) -> float:
        expected = 1 if y is None else check_labels(y, len(predicted))
        return float(np.average(predicted == expected, weights=weights))
