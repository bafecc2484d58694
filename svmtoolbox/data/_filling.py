"""Filling the gaps in numeric columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from .._support import Array, Rows, has_gaps
from ..pickles import Storable


@dataclass(frozen=True, eq=False)
class Fills(Storable):
    """Each column's weighted mean over its values, or zero if it has none.

    For sparse rows with more columns than entries, only the `columns` that occur have a mean.
    """

    means: Array
    columns: Array | None = None

    @classmethod
    def around(cls, X: Rows, weights: Array) -> Self:
        shares, columns = weights / weights.sum(), None
        if sparse.issparse(X) and X.shape[1] > X.nnz:
            columns, places = np.unique(X.indices.astype(np.int64), return_inverse=True)
            X = sparse.csr_array((X.data, places, X.indptr), (X.shape[0], len(columns)))
        if not has_gaps(X):
            return cls(_weighted_sums(X, shares), columns)
        if sparse.issparse(X):
            gaps = np.isnan(X.data)
            X, absent = (
                sparse.csr_array((values, X.indices, X.indptr), X.shape)
                for values in (np.where(gaps, 0.0, X.data), 1.0 * gaps)
            )
            present = 1 - _weighted_sums(absent, shares)
        else:
            X, present = np.nan_to_num(X), _weighted_sums(~np.isnan(X), shares)
        sums = _weighted_sums(X, shares)
        return cls(np.divide(sums, present, np.zeros(len(sums)), where=present > 0), columns)

    def of(self, columns: Array) -> Array:
        """The means of some columns."""
        if self.columns is None:
            return np.asarray(self.means[columns])
        places = np.where(np.isin(columns, self.columns), self.columns.searchsorted(columns), -1)
        return np.asarray(np.append(self.means, 0.0)[places])

    def put_into(self, X: Rows) -> Rows:
        """A filled copy of X, or X itself if it has no gap."""
        if not has_gaps(X):
            return X
        if not sparse.issparse(X):
            return np.where(np.isnan(X), self.of(np.arange(X.shape[1])), X)
        X, gaps = X.copy(), np.isnan(X.data)
        X.data[gaps] = self.of(X.indices[gaps])
        X.eliminate_zeros()
        return X


def _weighted_sums(X: Rows, shares: Array) -> Array:
    """Of each column. BLAS is avoided, since its sums depend on the number of threads."""
    return np.asarray(shares @ X if sparse.issparse(X) else np.einsum("i,ij->j", shares, X))
