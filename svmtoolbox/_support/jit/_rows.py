"""Operations on one row of a matrix, so that a loop is written once for dense and sparse rows.

In compiled code a matrix is what `row_arrays` gives: a 2d array, or the three arrays of CSR.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .._arrays import Array, Rows
from ._decorators import by_layout
from ._vectors import add_multiple, dot


def row_arrays(matrix: Rows) -> Any:
    """A matrix as compiled code takes it. numba would compile anew for other kinds of array."""
    if sparse.issparse(matrix):
        values = np.require(matrix.data, requirements=["C", "W"])
        return values, matrix.indices.astype("u4"), matrix.indptr.astype("i8")
    return matrix if matrix.flags.carray else matrix.copy()


def _dense_dot(A: Any, i: int, w: Array) -> float:
    return dot(A[i], w, A.shape[1])


def _sparse_dot(A: Any, i: int, w: Array) -> float:
    values, features, starts = A
    result = 0.0
    for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        result += values[p] * w[np.uint64(features[p])]
    return result


def _add_dense(A: Any, i: int, factor: float, out: Array) -> None:
    add_multiple(factor, A[i], out, A.shape[1])


def _add_sparse(A: Any, i: int, factor: float, out: Array) -> None:
    values, features, starts = A
    for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        out[np.uint64(features[p])] += factor * values[p]


def _add_dense_square(A: Any, i: int, factor: float, out: Array) -> None:
    x = A[i]
    for j in range(len(x)):
        if x[j]:
            add_multiple(factor * x[j], x, out[j], j + 1)


def _add_sparse_square(A: Any, i: int, factor: float, out: Array) -> None:
    values, features, starts = A
    for p in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
        line, scaled = out[np.uint64(features[p])], factor * values[p]
        for q in range(np.uint64(starts[i]), p + np.uint64(1)):
            line[np.uint64(features[q])] += scaled * values[q]


#: row_dot(A, i, w) is A[i] . w.
row_dot = by_layout(_dense_dot, _sparse_dot)

#: add_row(A, i, factor, out) adds factor * A[i] to `out`.
add_row = by_layout(_add_dense, _add_sparse)

#: add_square(A, i, factor, out) adds factor * outer(A[i], A[i]) to the lower triangle of `out`.
add_square = by_layout(_add_dense_square, _add_sparse_square)
