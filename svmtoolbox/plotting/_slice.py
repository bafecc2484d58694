"""A line or plane through the space of features."""

import numbers
import textwrap
from collections.abc import Callable, Mapping
from itertools import chain, compress, islice
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, check_number, dense, dense_column, listed, warn
from ..data import NumberColumn, as_time, column_number
from ..fitting import Data
from ._style import label, name_ticks

_MOST_NAMED = 6
_BATCH = 2**20  # values in the rows that are evaluated at once


class Slice:
    """The chosen features vary. The others are held `at` given values, or at typical ones: the
    weighted median of numbers, and the commonest of categories.

    Attributes
    ----------
    points, other_points
        The chosen features of the training rows, and of the `others`. A gap lies at the mean, and
        categories at 0, 1, 2, ...
    """

    def __init__(self, data: Data, features: Any, at: Any, others: Rows | None = None) -> None:
        self._data, width, self._categories = data, data.X.shape[1], data.schema.categories
        if at is not None and not isinstance(at, Mapping):
            if np.shape(at) != (width,):
                raise ValueError(f"at must be a dict by feature, or a row of {width} values.")
            at = dict(enumerate(at))
        self._given = {column_number(key, data.names, width): key for key in at or {}}
        pinned = self._given if len(self._given) < width else {}  # a whole row leaves any to vary
        unused = data.schema.unused
        if features is None:
            numbers_first = (k for k in range(width) if k not in self._categories)
            in_order = chain(numbers_first, self._categories)
            free = (k for k in in_order if k not in pinned and k not in unused)
            features = list(islice(free, 2))
        elif isinstance(features, str | numbers.Integral):
            features = [features]
        self.features = [column_number(feature, data.names, width) for feature in features]
        if len(self.features) not in (1, 2) or len(set(self.features)) < len(self.features):
            raise ValueError(f"features must name one or two different columns, not {features!r}.")
        for k in set(self.features) & set(unused):
            raise ValueError(
                f"The machine leaves {name_of(self._data, k)} out, so f does not vary with it."
            )
        self._codes = {  # those that have weight, and NaN last
            k: np.unique(dense_column(data.X, k)[data.weights > 0])
            for k in self.features
            if k in self._categories
        }
        self.points, self.other_points = (
            np.column_stack([self._places(rows, k) for k in self.features])
            for rows in (data.X, data.X[:0] if others is None else others)
        )
        for k in self._codes if others is not None else ():
            codes = np.nan_to_num(dense_column(others, k), nan=-1)
            if not np.isin(codes, np.nan_to_num(self._codes[k], nan=-1)).all():
                raise ValueError(
                    f"test has a category of {name_of(self._data, k)} that no training row has."
                )
        self._held = _typical(data) if width > len(self.features) else np.zeros(width)
        for k, key in self._given.items():
            self._held[k] = self._as_read(k, f"at[{key!r}]", at[key])
            if k in pinned and k in self.features:
                warn(f"at[{key!r}] is not used, since that is among the features that vary.")
        self._held[self.features] = 0.0

    def _places(self, rows: Rows, k: int) -> Array:
        column, trained = dense_column(rows, k), dense_column(self._data.X, k)
        if k in self._codes:  # spread a little, so that they do not hide each other
            spread = np.random.default_rng(k).uniform(-0.3, 0.3, len(column))
            return np.asarray(self._codes[k].searchsorted(column) + spread)
        weights = _without_gaps(self._data.weights, trained)
        return np.where(
            np.isnan(column), np.average(np.nan_to_num(trained), weights=weights), column
        )

    def _as_read(self, k: int, name: str, value: Any) -> float:
        if k in self._data.schema.dates and isinstance(time := as_time(value), np.datetime64):
            return float((time - np.datetime64(0, "D")) / np.timedelta64(1, "D"))
        if k not in self._categories:
            return check_number(name, value, -np.inf)
        if value not in self._categories[k]:
            known = listed(np.array(self._categories[k], object))
            raise ValueError(f"{name} must be one of its categories, {known}, not {value!r}.")
        return self._categories[k].index(value)

    @property
    def labels(self) -> list[str]:
        columns = self._data.schema.columns
        kinds = (columns.get(k, NumberColumn()).description() for k in self.features)
        units = (f" ({unit})" if kind == "duration" else "" for kind, unit in kinds)
        return [name_of(self._data, k) + unit for k, unit in zip(self.features, units)]

    @property
    def tick_labels(self) -> list[list[str]]:
        """For each chosen feature, its categories, if it has any."""
        return [
            [text_of(self._data, k, code) for code in self._codes.get(k, ())] for k in self.features
        ]

    @property
    def are_dates(self) -> list[bool]:
        """For each chosen feature, whether it counts days since 1970, as matplotlib does."""
        return [k in self._data.schema.dates for k in self.features]

    @property
    def title(self) -> str | None:
        hidden = [*self.features, *self._data.schema.unused]
        count = len(self._held) - len(hidden)
        if count == 0:
            return None
        named = range(len(self._held)) if count <= _MOST_NAMED else self._given
        others = [k for k in named if k not in hidden]
        if len(others) > _MOST_NAMED:
            rest = " or their medians" * (len(others) < count)
            return f"Slice with the other {count} features held at given values{rest}"
        held = [
            f"{name_of(self._data, k)}\0=\0{text_of(self._data, k, self._held[k])}" for k in others
        ]
        if len(others) < count:
            how = "medians or modes" if self._categories else "medians"
            held.append(f"the {how} of the other {count - len(others)} features")
        return textwrap.fill(f"Slice at {', '.join(held)}", 60).replace("\0", " ")

    def label_axes(self, ax: Any) -> None:
        """Name the features, and their categories or dates."""
        from matplotlib import dates

        for axis, names in zip((ax.xaxis, ax.yaxis), self.tick_labels):
            if names:
                name_ticks(axis, names)
        for axis in compress((ax.xaxis, ax.yaxis), self.are_dates):
            axis.set_major_locator(days := dates.AutoDateLocator(minticks=3, maxticks=7))
            axis.set_major_formatter(dates.ConciseDateFormatter(days))
        label(ax, *self.labels)

    def ticks(self, count: int) -> list[Array]:
        """`count` values of each chosen feature, reaching a little past the rows with weight."""
        shown = np.vstack([self.points[self._data.weights > 0], self.other_points])
        low, high = shown.min(axis=0), shown.max(axis=0)
        room = np.where(high > low, 0.08 * (high - low), np.maximum(1.0, 1e-6 * np.abs(low)))
        low, high = low - room, high + room
        for place, k in enumerate(self.features):
            if k in self._codes:
                low[place], high[place] = -0.5, len(self._codes[k]) - 0.5
        return list(np.linspace(low, high, count).T)

    def evaluate(self, function: Callable[[Rows], Array], ticks: list[Array]) -> Array:
        """A function of whole rows at every combination of `ticks`, laid out as by `meshgrid`."""
        mesh = np.meshgrid(*ticks)
        values = self.evaluate_at(function, np.column_stack([grid.ravel() for grid in mesh]))
        return values.reshape(mesh[0].shape + values.shape[1:])

    def evaluate_at(self, function: Callable[[Rows], Array], points: Array) -> Array:
        """A function of whole rows at some points of the picture."""
        columns = [
            self._codes[k].take(at.round().astype(int), mode="clip") if k in self._codes else at
            for k, at in zip(self.features, points.T)
        ]
        stored = np.count_nonzero(self._held) if sparse.issparse(self._data.X) else len(self._held)
        size = _BATCH // (stored + 2) + 1
        batches = np.split(np.column_stack(columns), range(size, len(points), size))
        return np.concatenate([function(self._rows(batch)) for batch in batches])

    def _rows(self, chosen: Array) -> Rows:
        """Whole rows, with these values of the chosen features."""
        n, held = len(chosen), np.flatnonzero(self._held)
        if not sparse.issparse(self._data.X):
            rows = np.tile(self._held, (n, 1))
            rows[:, self.features] = chosen
            return rows
        columns = np.append(held, self.features)
        values = np.hstack([np.tile(self._held[held], (n, 1)), chosen])
        parts = values.ravel(), np.tile(columns, n), np.arange(n + 1) * len(columns)
        return sparse.csr_array(parts, shape=(n, len(self._held))).sorted_indices()


def name_of(data: Data, column: int) -> str:
    name = column if data.names is None else data.names[column]
    return f"feature {name}" if isinstance(name, numbers.Integral) else str(name)


def text_of(data: Data, column: int, value: float) -> str:
    """A value as it was read, in the caller's terms. One that the machine leaves out has none."""
    if column in data.schema.unused or np.isnan(value):
        return "(missing)" * (column not in data.schema.unused)
    if column in data.schema.dates:
        return str(np.datetime64(int(value // 1), "D"))
    if column in data.schema.categories:
        return str(data.schema.categories[column][int(value)])
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"


def _without_gaps(weights: Array, values: Array) -> Array:
    """The weights of the values. A stripped machine's column may hold nothing but gaps."""
    counted = weights * ~np.isnan(values)
    return np.where(counted.any(axis=0), counted, 1.0)


def _typical(data: Data) -> Array:
    X, weights, typical = data.X, data.weights, np.zeros(data.X.shape[1])
    full = np.arange(len(typical))
    if sparse.issparse(X):  # a column that is mostly zero has a median of zero
        filled = np.bincount(X.indices, np.repeat(weights, np.diff(X.indptr)), len(typical))
        full = np.flatnonzero(2 * filled >= weights.sum())
    if len(full):
        columns = dense(X[:, full])
        counted = _without_gaps(weights[:, None], columns)
        options: Any = {"axis": 0, "weights": counted, "method": "inverted_cdf"}
        values = np.nan_to_num(columns)
        lower, upper = np.quantile(values, 0.5, **options), -np.quantile(-values, 0.5, **options)
        typical[full] = (lower + upper) / 2
    for k in data.schema.categories:
        codes, places = np.unique(dense_column(X, k), return_inverse=True)
        typical[k] = codes[np.bincount(places, weights).argmax()]
    return typical
