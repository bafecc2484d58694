"""The points that the explorer edits."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .. import datasets
from .._support import Array, dense
from ..data import check_labels, check_numbers, check_rows, check_weights, column_names, target_name
from ._style import NO_LABELS

TWO, THREE, REGRESSION, ONE = TASKS = "two classes", "three classes", "regression", "one class"

_EXAMPLES = {
    TWO: lambda: datasets.moons(60),
    THREE: lambda: datasets.gaussian_mixture(60, classes=3, components=1, noise=0.7),
    REGRESSION: lambda: datasets.sinc(40),
    ONE: lambda: (datasets.moons(60)[0], None),
}
_UNEVEN = 10  # a ratio of scales beyond which the machine must standardise them


@dataclass
class Points:
    """Points on the screen. In regression, the second coordinate is y.

    Attributes
    ----------
    classes
        Each point's place among `labels`.
    columns, target
        The names of X's columns and of y, where a table or a series gave them.
    scaling
        The machine's arguments that put the coordinates on one scale, if they began far apart.
    """

    task: str
    places: Array
    classes: Array
    weights: Array
    labels: Array
    columns: Array | None
    target: str | None
    scaling: dict[str, bool] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        across, up = self.places.std(axis=0)
        if self.task == REGRESSION and not 1 / _UNEVEN < (up or 1) < _UNEVEN:
            self.scaling["scale_target"] = True
        if self.task != REGRESSION and max(across, up) > _UNEVEN * min(across, up) > 0:
            self.scaling["scale"] = True

    @classmethod
    def example(cls, task: str) -> Self:
        return cls.of(*_EXAMPLES[task](), None)

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any) -> Self:
        """The arguments of `explore`, whose shapes tell the task."""
        columns = column_names(X)
        if len(getattr(X, "shape", ())) == 1:  # one feature, such as a pandas Series
            name, X = target_name(X), np.asarray(X)[:, None]
            columns = None if name is None else np.array([name], object)
        X = _numbers(X, columns)
        (n, width), names = X.shape, (columns, target_name(y))
        weights, none = check_weights(sample_weight, n).copy(), np.zeros(n, int)
        if width <= 2:
            X = dense(X)
        if width == 1 and y is not None:
            places = np.column_stack([X, check_numbers(y, "y", n)])
            return cls(REGRESSION, places, none, weights, NO_LABELS, *names)
        if width == 2 and y is None:
            return cls(ONE, X, none, weights, NO_LABELS, *names)
        labels, classes = np.unique([] if y is None else check_labels(y, n), return_inverse=True)
        if width != 2 or len(labels) not in (2, 3):
            raise ValueError(
                "explore needs rows of two features, in two or three classes or with no y; or rows "
                f"of one feature, for regression. X has {width}, and y has {len(labels)} values."
            )
        return cls(TWO if len(labels) == 2 else THREE, X, classes, weights, labels, *names)

    @property
    def X(self) -> Array:
        return self.places[:, :1] if self.task == REGRESSION else self.places

    @property
    def y(self) -> Array | None:
        if self.labels is NO_LABELS:
            return self.places[:, 1] if self.task == REGRESSION else None
        return np.asarray(self.labels[self.classes])

    @property
    def axis_names(self) -> list[str]:
        """What is drawn across and upwards. A name that is not known is empty."""
        names = [""] * self.X.shape[1] if self.columns is None else list(map(str, self.columns))
        return [*names, self.target or ""][:2]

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


def _numbers(X: Any, names: Array | None) -> Any:
    try:
        return check_rows(X, copy=True, names=names)
    except (TypeError, ValueError) as error:  # its advice is for a machine's arguments
        cause = str(error).split(". ")[0].rstrip(".")
        raise type(error)(f"{cause}. explore takes rows of numbers, with no gaps.") from None
