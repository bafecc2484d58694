"""From rows of codes and gaps to the features that a kernel sees, and the scale of the targets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..common import Array, Rows, deviation, listed
from ..pickles import Storable
from ._notices import notice
from ._schema import Schema

_GAP = -1  # the code of a missing category
_MOST_DENSE = 64  # indicators. More are kept as a sparse matrix.


@dataclass(frozen=True, eq=False)
class Encoding(Storable):
    """What was learnt from the rows that have weight. The default changes nothing.

    The features are the numeric columns in their order, and then the *indicators*: a feature of
    0 or 1 for each category of each other column.

    Attributes
    ----------
    codes
        For each column of categories, the rising codes that have an indicator.
    fills
        What takes the place of a gap in each numeric column, if gaps are allowed.
    target
        The targets' mean and deviation, if they are standardised.
    """

    codes: Mapping[int, Array] = field(default_factory=dict)
    fills: Array | None = None
    target: tuple[float, float] | None = None

    @classmethod
    def around(
        cls, X: Rows, y: Array, weights: Array, schema: Schema, fill: bool, scale_target: bool
    ) -> Self:
        codes = {j: np.unique(_codes(X, j)[weights > 0]) for j in schema.categories}
        fills = np.delete(_means(X, weights), list(codes)) if fill else None
        return cls(codes, fills, _moments(y, weights) if scale_target else None)

    @property
    def keeps_rows(self) -> bool:
        return not self.codes and self.fills is None

    @property
    def is_identity(self) -> bool:
        return self.keeps_rows and self.target is None

    @property
    def indicators(self) -> int:
        return sum(map(len, self.codes.values()))

    def rows(self, X: Rows) -> Rows:
        """The features. A category that has no indicator leaves them all zero. May be X itself."""
        if self.keeps_rows:
            return X
        numeric = X[:, self._numeric(X.shape[1])] if self.codes else X
        numeric = numeric if self.fills is None else _filled(numeric, self.fills)
        if not self.codes:
            return numeric
        blocks = [numeric, *(_one_hot(_codes(X, j), own) for j, own in self.codes.items())]
        if sparse.issparse(X) or self.indicators > max(_MOST_DENSE, numeric.shape[1]):
            return sparse.hstack(list(map(sparse.csr_array, blocks)), "csr").sorted_indices()
        return np.ascontiguousarray(np.hstack([numeric, *(b.toarray() for b in blocks[1:])]))

    def _numeric(self, width: int) -> Array:
        return np.delete(np.arange(width), list(self.codes))

    def nearest_rows(self, features: Rows) -> Rows:
        """The rows whose features are nearest to these."""
        if not self.codes:
            return features
        start = features.shape[1] - self.indicators
        X = np.empty((features.shape[0], start + len(self.codes)))
        numeric = features[:, :start]
        X[:, self._numeric(X.shape[1])] = numeric.toarray() if sparse.issparse(numeric) else numeric
        for j, own in self.codes.items():
            codes = own[features[:, start : start + len(own)].argmax(axis=1)]
            X[:, j], start = np.where(codes == _GAP, np.nan, codes), start + len(own)
        return X

    def feature_names(self, schema: Schema, names: Array) -> Array:
        """Given the columns' names. An indicator is called "column=category"."""
        indicators = [
            f"{names[j]}={_category(schema, j, code)}"
            for j, own in self.codes.items()
            for code in own
        ]
        return np.array([*map(str, names[self._numeric(len(names))]), *indicators], object)

    def notice_new_categories(self, X: Rows, schema: Schema, names: Array | None) -> None:
        for j, own in self.codes.items():
            if len(new := np.setdiff1d(_codes(X, j), own)):
                values = np.array([_category(schema, j, code) for code in new], object)
                notice(
                    f"Column {j if names is None else names[j]!r} has categories that fit did not "
                    f"see: {listed(values)}. Such a row is taken to be in none of the known ones."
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


def _category(schema: Schema, column: int, code: int) -> Any:
    return "(missing)" if code == _GAP else schema.categories[column][code]


def _codes(X: Rows, column: int) -> Array:
    own = X[:, [column]].toarray()[:, 0] if sparse.issparse(X) else X[:, column]
    return np.nan_to_num(own, nan=_GAP).astype(np.int64)


def _one_hot(codes: Array, known: Array) -> Any:
    rows = np.flatnonzero(np.isin(codes, known))
    at = rows, known.searchsorted(codes[rows])
    return sparse.csr_array((np.ones(len(rows)), at), (len(codes), len(known)))


def _means(X: Rows, weights: Array) -> Array:
    """Each column's weighted mean over its values, or zero if it has none."""
    shares = weights / weights.sum()
    if sparse.issparse(X):
        each, gaps = np.repeat(shares, np.diff(X.indptr)), np.isnan(X.data)
        sums = np.bincount(X.indices, each * np.where(gaps, 0.0, X.data), X.shape[1])
        present = 1 - np.bincount(X.indices, each * gaps, X.shape[1])
    else:
        sums = np.einsum("i,ij->j", shares, np.nan_to_num(X))
        present = np.einsum("i,ij->j", shares, ~np.isnan(X))
    return np.divide(sums, present, np.zeros(len(sums)), where=present > 0)


def _filled(X: Rows, fills: Array) -> Rows:
    if not sparse.issparse(X):
        gaps = np.isnan(X)
        return np.where(gaps, fills, X) if gaps.any() else X
    gaps = np.isnan(X.data)
    if gaps.any():
        X = X.copy()
        X.data[gaps] = fills[X.indices[gaps]]
        X.eliminate_zeros()
    return X


def _moments(y: Array, weights: Array) -> tuple[float, float]:
    y, weights = y[weights > 0], weights[weights > 0]
    return float(y[0] + np.average(y - y[0], weights=weights)), deviation(y, weights) or 1.0
