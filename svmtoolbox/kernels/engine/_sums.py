"""Sums over the rows of a matrix, which is given as its `row_arrays`.

They run in a fixed order, which no BLAS and no number of threads can change.
"""

from typing import Any

from ..._support import Array
from ..._support.jit import add_row, add_square, compiled, row_dot


@compiled
def combine(B: Any, cols: Array, coefficients: Array, w: Array) -> None:
    """w += coefficients @ B[cols]."""
    for k in range(len(coefficients)):
        for j in range(len(cols)):
            add_row(B, cols[j], coefficients[k, j], w[k])


@compiled
def project(A: Any, rows: Array, w: Array, out: Array) -> None:
    """out = A[rows] @ w.T."""
    for i in range(len(rows)):
        for k in range(len(w)):
            out[i, k] = row_dot(A, rows[i], w[k])


@compiled
def add_squares(A: Any, rows: Array, factors: Array, out: Array) -> None:
    """Add A[rows].T @ diag(factors) @ A[rows] to the lower triangle of `out`."""
    for i in range(len(rows)):
        add_square(A, rows[i], factors[i], out)
