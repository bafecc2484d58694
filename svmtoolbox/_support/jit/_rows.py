"""Operations on one row of a matrix, so that a loop is written once for dense and sparse rows.

In compiled code a matrix is what `row_arrays` gives: a 2d array, or the three arrays of CSR.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .._arrays import Array, Rows
from ._decorators import by_layout
from ._simd import prefetch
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
    p, end, one = np.uint64(starts[i]), np.uint64(starts[i + 1]), np.uint64(1)
    even = odd = 0.0  # two sums, since each waits for its last term
    while p + one < end:
        even += values[p] * w[features[p]]
        odd += values[p + one] * w[features[p + one]]
        p += one + one
    return even + odd + (values[p] * w[features[p]] if p < end else 0.0)


def _prefetch_dense(A: Any, i: int) -> None:
    prefetch(A[i], 0)


def _prefetch_sparse(A: Any, i: int) -> None:
    values, features, starts = A
    for p in range(starts[i], min(starts[i + 1], starts[i] + 256), 8):
        prefetch(values, p)
        prefetch(features, p)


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

#: prefetch_row(A, i) starts to bring A[i] into the cache, for a loop that takes rows in no order.
prefetch_row = by_layout(_prefetch_dense, _prefetch_sparse)

#: add_row(A, i, factor, out) adds factor * A[i] to `out`.
add_row = by_layout(_add_dense, _add_sparse)

#: add_square(A, i, factor, out) adds factor * outer(A[i], A[i]) to the lower triangle of `out`.
add_square = by_layout(_add_dense_square, _add_sparse_square)
