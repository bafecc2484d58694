"""Names for the array types that the annotations use, and some small operations on them."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]

#: Checked rows: a C-ordered float64 array, a canonical CSR array, or an array of objects.
Rows: TypeAlias = Any

EPSILON = float(np.finfo(np.float64).eps)
MOST_DENSE = 2**22  # features of sparse rows, beyond which nothing is made with an entry for each


def scatter(numbers: Array) -> Array:
    """A fraction in [0, 1) for each whole number: its product with the golden ratio, modulo 1.

    Neighbours land far apart, so this shuffles or samples rows evenly, and the same way each time.
    """
    return np.asarray((numbers.astype(np.uint32) * np.uint32(2654435769)) * 2.0**-32)


def deviation(values: Array, weights: Array) -> float:
    """The weighted standard deviation. It is exactly zero for equal values, and never overflows."""
    shifted, shares = values - values[0], weights / weights.max()
    size = float(np.abs(shifted).max()) or 1.0
    centred = shifted / size - np.average(shifted / size, weights=shares)
    return size * float(np.sqrt(np.average(centred**2, weights=shares)))


def row_blocks(X: Array) -> list[slice]:
    """The rows in blocks that take milliseconds each. NumPy does not see Ctrl-C within a call, and
    merely touching a new gigabyte can take seconds."""
    length = max(2**21 * len(X) // max(X.size, 1), 1)
    return [slice(start, start + length) for start in range(0, len(X), length)]


def blockwise(function: Callable[[Array], Array], X: Array) -> Array:
    """A new float64 array, from a function that keeps the shape of each of the `row_blocks`."""
    out = np.empty(X.shape)
    for at in row_blocks(X):
        out[at] = function(X[at])
    return out


def dense_columns(X: Rows, columns: list[int]) -> Array:
    """Some columns, in rising order. SciPy's indexing would take memory for every column of X."""
    if not sparse.issparse(X):
        return np.asarray(X[:, columns])
    entries, out = np.flatnonzero(np.isin(X.indices, columns)), np.zeros((X.shape[0], len(columns)))
    rows = X.indptr.searchsorted(entries, "right") - 1
    out[rows, np.searchsorted(columns, X.indices[entries])] = X.data[entries]
    return out


def dense_column(X: Rows, column: int) -> Array:
    return dense_columns(X, [column])[:, 0]


def has_gaps(X: Rows) -> bool:
    """Whether rows of numbers hold a NaN."""
    return math.isnan((X.data if sparse.issparse(X) else X).min(initial=0.0))


def gap_counts(X: Rows, counted: Array | None = None) -> tuple[Array, Array]:
    """The columns that hold a NaN, in the `counted` rows or else in any, and how many each has."""
    if not has_gaps(X):
        return np.zeros(0, int), np.zeros(0, int)
    X = X if counted is None else X[np.flatnonzero(counted)]
    gaps = X.indices[np.isnan(X.data)] if sparse.issparse(X) else np.nonzero(np.isnan(X))[1]
    columns, counts = np.unique(gaps, return_counts=True)
    return columns, counts


def stack(upper: Rows, lower: Rows) -> Rows:
    """One set of rows below another, dense or sparse as the first is."""
    if sparse.issparse(upper):
        return sparse.vstack([upper, sparse.csr_array(lower)], format="csr")
    return np.concatenate([upper, dense(lower)])


def is_same_rows(A: Rows, B: Rows) -> bool:
    """Whether two sets of rows are surely equal. Objects cannot be compared."""
    if A is B:
        return True
    if A.shape != B.shape or sparse.issparse(A) != sparse.issparse(B) or A.dtype != np.float64:
        return False
    return bool((A != B).nnz == 0 if sparse.issparse(A) else np.array_equal(A, B))


def dense(X: Rows) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)
