"""From rows of codes and gaps to the features that a kernel sees, and the scale of the targets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._support import (
    Array,
    Rows,
    dense,
    dense_column,
    dense_columns,
    deviation,
    gap_counts,
    has_gaps,
    listed,
)
from ..pickles import Storable
from ._filling import Fills
from ._notices import notice
from ._schema import GAP, Schema

_MOST_DENSE = 64  # indicators. More are kept as a sparse matrix.


@dataclass(frozen=True, eq=False)
class Encoding(Storable):
    """What was learnt from the rows that have weight. The default changes nothing.

    The features are the numeric columns in their order, and then the *indicators*: a feature of
    0 or 1 for each category of each other column, and for the gaps of each marked column.

    Attributes
    ----------
    codes
        For each column of categories, the rising codes that have an indicator.
    fills
        What takes the place of a gap in each numeric column, if gaps are allowed.
    target
        The targets' mean and deviation, if they are standardised.
    unused
        The columns that give no feature.
    gappy, marks_gaps
        The numeric columns that had gaps, or None if that is unknown; and whether they are marked.
    unseen
        What a category that has no indicator puts in the first of its column's.
    latest
        Columns of dates, each with the day that any later one counts as.
    """

    codes: Mapping[int, Array] = field(default_factory=dict)
    fills: Fills | None = None
    target: tuple[float, float] | None = None
    unused: tuple[int, ...] = ()
    gappy: tuple[int, ...] | None = None
    marks_gaps: bool = False
    unseen: float = 0.0
    latest: tuple[tuple[int, float], ...] = ()

    @classmethod
    def around(
        cls, X: Rows, weights: Array, schema: Schema, missing: str, y: Array | None, unseen: float
    ) -> Self:
        """`missing` is "refuse", "fill" or "mark". Pass the targets `y` to standardise them."""
        codes = {j: np.unique(_codes(X, j)[weights > 0]) for j in schema.categories}
        target, unused = None if y is None else _moments(y, weights), tuple(schema.unused)
        if missing == "refuse":
            return cls(codes, None, target, unused, unseen=unseen)
        gappy = tuple(j for j in gap_counts(X, weights > 0)[0].tolist() if j not in codes)
        fills = Fills.around(_without(X, [*codes, *unused]), weights)
        return cls(codes, fills, target, unused, gappy, missing == "mark", unseen)

    def up_to(self, X: Rows, weights: Array, dates: Iterable[int]) -> Self:
        """The same, with no date in these columns counted as later than the last in these rows.

        New rows are later than the training rows, and a kernel with a width would find them like
        none of those, whatever their other columns say.
        """
        latest = dict(self.latest)
        for j in dates:
            days = dense_column(X, j)[weights > 0]
            latest[j] = float(np.fmax.reduce(days, initial=latest.get(j, -np.inf)))
        return replace(self, latest=tuple(each for each in latest.items() if each[1] > -np.inf))

    @property
    def marked(self) -> tuple[int, ...]:
        return self.gappy or () if self.marks_gaps else ()

    @property
    def keeps_columns(self) -> bool:
        return not (self.codes or self.unused or self.marked)

    @property
    def is_identity(self) -> bool:
        return self.keeps_columns and not (self.fills or self.target or self.latest)

    @property
    def indicators(self) -> int:
        return sum(map(len, self.codes.values())) + len(self.marked)

    def rows(self, X: Rows) -> Rows:
        """The features. May be X itself."""
        numeric = _without(self._capped(X), [*self.codes, *self.unused])
        numeric = numeric if self.fills is None else self.fills.put_into(numeric)
        if not self.indicators:
            return numeric
        blocks = [_one_hot(_codes(X, j), codes, self.unseen) for j, codes in self.codes.items()]
        if self.marked:
            gaps = np.isnan(dense_columns(X, list(self.marked)))
            blocks.append(sparse.csr_array(gaps, dtype=float))
        if sparse.issparse(X) or self.indicators > max(_MOST_DENSE, numeric.shape[1]):
            return sparse.hstack([sparse.csr_array(numeric), *blocks], "csr").sorted_indices()
        return np.ascontiguousarray(np.hstack([numeric, *(block.toarray() for block in blocks)]))

    def _capped(self, X: Rows) -> Rows:
        for j, day in self.latest:
            if (dense_column(X, j) > day).any():
                X = X.copy()
                values, at = (X.data, X.indices == j) if sparse.issparse(X) else (X, np.s_[:, j])
                values[at] = np.minimum(values[at], day)
        return X

    def numeric_columns(self, width: int) -> Array:
        """Of so many columns, those that are the first features."""
        return np.delete(np.arange(width), [*self.codes, *self.unused])

    def columns_of_features(self, width: int) -> Array:
        """For each feature, the one of so many columns that gives it."""
        return np.append(self.numeric_columns(width), self._columns_of_indicators()).astype(int)

    def _columns_of_indicators(self) -> list[int]:
        return [j for j, codes in self.codes.items() for _ in codes] + list(self.marked)

    def features_of(self, column: int, count: int) -> list[int]:
        """Of so many features, those that a column which is used gives."""
        sources = self._columns_of_indicators()
        indicators = [count - len(sources) + k for k, j in enumerate(sources) if j == column]
        place = column - sum(j < column for j in (*self.codes, *self.unused))
        return indicators if column in self.codes else [place, *indicators]

    def nearest_rows(self, features: Rows) -> Rows:
        """The rows whose features are nearest to these, with no gap among their numbers."""
        start = features.shape[-1] - self.indicators
        numeric = features[:, :start] if self.indicators else features
        if not (self.codes or self.unused):
            return numeric
        X = np.zeros((features.shape[0], start + len(self.codes) + len(self.unused)))
        X[:, self.numeric_columns(X.shape[1])] = dense(numeric)
        for j, known in self.codes.items():
            codes = known[np.ravel(features[:, start : start + len(known)].argmax(axis=1))]
            X[:, j], start = np.where(codes == GAP, np.nan, codes), start + len(known)
        return X

    def codes_in(self, features: Rows) -> dict[int, Array]:
        """For each column of categories, the codes whose indicators are not all zero."""
        start, found = features.shape[-1] - self.indicators, {}
        for j, codes in self.codes.items():
            found[j] = codes[np.unique(features[:, start : start + len(codes)].nonzero()[1])]
            start += len(codes)
        return found

    def feature_names(self, schema: Schema, names: Array) -> Array:
        """Given the columns' names. An indicator is called "column=category"."""
        indicated = [(j, code) for j, codes in self.codes.items() for code in codes]
        indicated += [(j, GAP) for j in self.marked]
        indicators = [f"{names[j]}={_category(schema, j, code)}" for j, code in indicated]
        return np.array([*map(str, names[self.numeric_columns(len(names))]), *indicators], object)

    def notice_what_is_new(self, X: Rows, schema: Schema, names: Array | None) -> None:
        """Warn of categories, and of gaps in a column, that training did not have."""

        def name(column: int) -> str:
            return repr(column if names is None else names[column])

        for j, codes in self.codes.items():
            if len(new := np.setdiff1d(_codes(X, j), codes)):
                found = schema.listed_categories(j, new)
                fate = "unusual" if self.unseen else "in none of the known ones"
                notice(
                    f"Column {name(j)} has categories that fit did not see: {found}. "
                    f"Such a row is taken to be {fate}."
                )
        if self.gappy is not None and has_gaps(X):
            new = np.setdiff1d(gap_counts(X)[0], [*self.gappy, *self.codes]).astype(int)
            if len(new):
                where = listed(np.array([name(j) for j in new.tolist()]))
                notice(
                    f"X has gaps where fit saw none, in column {where}. "
                    "Each is filled with its column's mean in training."
                )

    # Targets

    @property
    def unit(self) -> float:
        """The size in the caller's units of a difference of 1 in f."""
        return self.target[1] if self.target else 1.0

    def targets(self, y: Array) -> Array:
        return (y - self.target[0]) / self.target[1] if self.target else y

    def in_callers_units(self, f: Array) -> Array:
        return f * self.target[1] + self.target[0] if self.target else f


def _without(X: Rows, columns: list[int]) -> Rows:
    if not columns:
        return X
    kept = np.delete(np.arange(X.shape[1]), columns)
    return X[:, kept] if sparse.issparse(X) else X.take(kept, axis=1)


def _category(schema: Schema, column: int, code: int) -> Any:
    return "(missing)" if code == GAP else schema.categories[column][code]


def _codes(X: Rows, column: int) -> Array:
    return np.nan_to_num(dense_column(X, column), nan=GAP).astype(np.int64)


def _one_hot(codes: Array, known: Array, unseen: float) -> Any:
    is_known = np.isin(codes, known)
    rows = np.arange(len(codes)) if unseen else np.flatnonzero(is_known)
    at = rows, np.where(is_known, known.searchsorted(codes), 0)[rows]
    return sparse.csr_array((np.where(is_known, 1.0, unseen)[rows], at), (len(codes), len(known)))


def _moments(y: Array, weights: Array) -> tuple[float, float]:
    y, weights = y[weights > 0], weights[weights > 0]
    return float(y[0] + np.average(y - y[0], weights=weights)), deviation(y, weights) or 1.0
