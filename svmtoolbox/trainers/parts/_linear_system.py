"""Positive definite systems, by a Cholesky factorisation in panels of columns.

No BLAS is used, so no number of threads changes a result, and Ctrl-C is seen between the panels.
"""

from math import sqrt

import numpy as np

from ..._support import Array, checkpoint, parallel_map, row_blocks
from ..._support.jit import compiled, dot
from ...kernels.engine import times_transposed
from ._cholesky import solve_backward, solve_forward

_ONE_PANEL = 384  # a matrix this small is factorised in one go
_PANEL, _BAND = 64, 256  # the columns of a panel, and the rows in one thread's turn


class LinearSystem:
    """(matrix + diag(extra)) x = values. Only the matrix's lower triangle is read."""

    def __init__(self, matrix: Array, extra: Array, threads: int | None) -> None:
        n, diagonal = len(matrix), matrix.diagonal() + extra
        self._L = L = np.empty((n, n))
        width = _PANEL if n > _ONE_PANEL else _ONE_PANEL
        for first in range(0, n, width):
            checkpoint()
            columns = slice(first, first + width)
            panel = matrix[first:, columns].copy()
            np.fill_diagonal(panel, diagonal[columns])
            if first:
                _subtract_earlier_columns(panel, L[first:, :first], threads)
            _factorise(panel, diagonal[columns])
            for at in row_blocks(L[first:]):  # the first panel touches all of L's memory
                L[first:][at, columns] = panel[at]

    def solve(self, values: Array) -> Array:
        x = np.array(values, float)
        _substitute(self._L, x)
        return x


def _subtract_earlier_columns(panel: Array, earlier: Array, threads: int | None) -> None:
    top = earlier[: panel.shape[1]].copy()

    def subtract(start: int) -> None:
        band = slice(start, start + _BAND)
        panel[band] -= times_transposed(earlier[band].copy(), top)

    parallel_map(subtract, range(0, len(panel), _BAND), threads)


@compiled
def _factorise(panel: Array, diagonal: Array) -> None:
    """Turn a panel into its part of the factor. A pivot that is lost to rounding becomes tiny."""
    for j in range(len(panel)):
        row = panel[j]
        solve_forward(panel, row, min(j, len(row)))
        if j < len(row):
            row[j] = sqrt(max(row[j] - dot(row, row, j), 1e-14 * abs(diagonal[j]), 1e-300))


@compiled
def _substitute(L: Array, x: Array) -> None:
    solve_forward(L, x, len(x))
    solve_backward(L, x, len(x))
