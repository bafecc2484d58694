"""A machine's own copy of its training data."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._support import Array, Rows
from ..data import Encoding, Schema, check_groups, column_number, table_like, take_rows
from ..gram import find_duplicates
from ..pickles import Storable


@dataclass(frozen=True, eq=False)
class Data(Storable):
    """Checked rows, targets, sample weights and column names.

    A fold is the same data with weight zero on the rows held out, so row numbers never change.
    One class has the target zero, or +1 and -1 if a search was given labels.

    As it is *read*, X has the caller's columns, with a code for each category and NaN for each gap.
    Training takes it `encoded`, as plain features. For plain numbers, the two are the same.

    Attributes
    ----------
    table
        The caller's table, if a subclass's own `fit` or `predict` may need it in that form.
    schema
        What the codes stand for.
    encoding, raw
        In encoded data: how it was made, and from what.
    memo
        What has been worked out from X and y alone, which folds share.
    groups
        In data as it is read: the name of each row's group as text, or "" if it is in none.
    """

    X: Rows
    y: Array
    weights: Array
    names: Array | None = None
    table: Any = None
    schema: Schema = field(default_factory=Schema)
    encoding: Encoding = field(default_factory=Encoding)
    raw: "Data | None" = None
    memo: dict[str, Any] = field(default_factory=dict)
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __sizeof__(self) -> int:
        """Dask sends an argument to each worker just once if it is large, and asks this."""
        return int((self.X.data if sparse.issparse(self.X) else self.X).nbytes + 2 * self.y.nbytes)

    def encoded(self, encoding: Encoding, features: Rows = None) -> "Data":
        """Pass the encoded rows as `features`, if they are known."""
        if encoding.is_identity:
            return self
        X, y = encoding.rows(self.X) if features is None else features, encoding.targets(self.y)
        memo = self.memo if X is self.X and y is self.y else {}
        return Data(X, y, self.weights, encoding=encoding, raw=self, memo=memo)

    @property
    def as_read(self) -> "Data":
        return self if self.raw is None else self.raw

    def of_features(self, X: Rows, y: Array, encoding: Encoding) -> "Data":
        """Other rows, already encoded and of weight 1. As read, they are the nearest possible."""
        read, weights = self.as_read, np.ones(len(y))
        nearest = encoding.nearest_rows(X), encoding.in_callers_units(y), weights
        raw = Data(*nearest, read.names, schema=read.schema)
        return raw if encoding.is_identity else Data(X, y, weights, encoding=encoding, raw=raw)

    def feature_names(self) -> Array:
        read = self.as_read
        names = [f"x{j}" for j in range(read.X.shape[1])] if read.names is None else read.names
        return self.encoding.feature_names(read.schema, np.asarray(names))

    def features_of(self, column: Any) -> list[int]:
        """In encoded data, the features that stand for a caller's column, by name or number."""
        read = self.as_read
        place = column_number(column, read.names, read.X.shape[1], "column")
        if place in self.encoding.unused:
            raise ValueError(
                f"The kernel uses column {column!r}, which was left out as "
                f"{read.schema.columns[place].description()[0]}. Say what it is with treat."
            )
        return self.encoding.features_of(place, self.X.shape[1])

    def reweighted(self, weights: Array) -> Self:
        raw = None if self.raw is None else self.raw.reweighted(weights)
        return replace(self, weights=weights, raw=raw)

    def renamed(self, names: Array | None) -> Self:
        if self.raw is None:
            return replace(self, names=names)
        return replace(self, raw=self.raw.renamed(names))

    def with_labels(self, y: Array) -> Self:
        return replace(
            self, y=y, raw=None if self.raw is None else self.raw.with_labels(y), memo={}
        )

    def subset(self, rows: Array) -> "Data":
        if self.raw is not None:
            return self.raw.subset(rows).encoded(self.encoding)
        table = None if self.table is None else take_rows(self.table, rows)
        chosen = self.X[rows], self.y[rows], self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Data(*chosen, self.names, table, self.schema, groups=groups)

    def grouped(self, groups: Any) -> Self:
        """The same rows in the caller's `groups`, unless that is None."""
        if groups is None:
            return self
        return replace(self, groups=check_groups(groups, len(self)).astype(str))

    def without_groups(self) -> Self:
        return replace(
            self, groups=None, raw=None if self.raw is None else self.raw.without_groups()
        )

    def group_numbers(self) -> Array | None:
        """A number for each row's group, if there are groups. A row in none has its own."""
        groups = self.as_read.groups
        if groups is None:
            return None
        return np.where(groups == "", -1 - np.arange(len(self)), np.unique_inverse(groups)[1])

    def as_given(self, rows: Array) -> Any:
        """Some rows of X, in the form that the caller used."""
        read = self.as_read
        return (
            read.schema.shown(read.X[rows]) if read.table is None else take_rows(read.table, rows)
        )

    def like_given(self, X: Rows) -> Any:
        """Other rows as they are read, in the form that the caller used."""
        shown = self.schema.shown(X)
        return (
            shown if self.table is None else table_like(self.table, self.schema.with_times(shown))
        )

    def followed_by(self, new: "Data", X: Rows) -> "Data":
        """These rows and then `new`, both as read, whose features together are X."""
        y, weights = np.concatenate([self.y, new.y]), np.concatenate([self.weights, new.weights])
        names = self.names if X.shape[1:] == self.X.shape[1:] else None
        groups = None
        if self.groups is not None or new.groups is not None:
            each = (np.full(len(d), "") if d.groups is None else d.groups for d in (self, new))
            groups = np.concatenate(list(each))
        data = Data(X, y, weights, names, schema=new.schema, groups=groups)
        if "labels" in self.memo and y.dtype == self.y.dtype:
            distinct, codes = self.labels()
            places = np.searchsorted(distinct, y[len(self) :]) % len(distinct)
            if np.array_equal(distinct[places], new.y):
                data.memo["labels"] = distinct, np.append(codes, places)
        return data

    def labels(self) -> tuple[Array, Array]:
        """The distinct values of y, and each row's number among them."""
        if "labels" not in self.memo:
            distinct = np.sort(np.unique(self.y))
            self.memo["labels"] = distinct, np.searchsorted(distinct, self.y)
        labels: tuple[Array, Array] = self.memo["labels"]
        return labels

    def class_totals(self) -> Array:
        """The weight of each class that has any, in the order of `labels`."""
        totals = np.bincount(self.labels()[1], self.weights)
        return totals[totals > 0]

    def duplicates(self) -> Array:
        """For each row, the first that has the same features and target."""
        if "duplicates" not in self.memo:
            self.memo["duplicates"] = find_duplicates(self.X, self.labels()[1])
        first_of: Array = self.memo["duplicates"]
        return first_of

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"memo": {}}
