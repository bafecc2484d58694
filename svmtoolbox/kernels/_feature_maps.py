"""Rows in a feature space of finite dimension: the matrix F with K = F F'."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..common import Array, Rows, parallel_map
from ..jit import row_arrays
from . import _sums as sums
from ._tiles import times_transposed

_BLOCK_VALUES = 2**19  # that are computed at a time
_PART_OPERATIONS = 2e6  # in one thread's turn


def slices(count: int, length: float) -> list[slice]:
    """range(count), cut into pieces of about `length`."""
    length = max(int(length), 1)
    return [slice(start, start + length) for start in range(0, count, length)]


class FeatureMap:
    """F, computed a block of rows at a time. Row numbers are not checked.

    Parameters
    ----------
    dimension
        The number of columns.
    matrix
        A function from row numbers to those rows of F, dense or CSR.
    """

    #: How many values a row holds, if all of F is in memory; or else None.
    stored_values: float | None = None

    #: Whether several threads may call `matrix` at once.
    threaded = True

    def __init__(self, dimension: int, matrix: Callable[[Array], Rows]) -> None:
        self.dimension, self.matrix = dimension, matrix

    def _blocks(self, count: int) -> list[slice]:
        return slices(count, _BLOCK_VALUES / self.dimension)

    def _block(self, rows: Array) -> tuple["StoredFeatures", Array]:
        return StoredFeatures(self.matrix(rows)), np.arange(len(rows))

    def stored(self, rows: Array, threads: int | None) -> tuple["StoredFeatures", Array]:
        """A map that holds these rows in memory, and their numbers in it."""
        F = np.empty((len(rows), self.dimension))

        def fill(at: slice) -> None:
            block = self.matrix(rows[at])
            F[at] = block.toarray() if sparse.issparse(block) else block

        parallel_map(fill, self._blocks(len(rows)), threads if self.threaded else 1)
        return StoredFeatures(F), np.arange(len(rows))

    def project(self, rows: Array, w: Array, threads: int | None) -> Array:
        """F[rows] @ w."""
        out = np.empty(len(rows))

        def fill(at: slice) -> None:
            block, own = self._block(rows[at])
            out[at] = block.project(own, w, 1)

        parallel_map(fill, self._blocks(len(rows)), threads)
        return out

    def combine(self, rows: Array, factors: Array, threads: int | None) -> Array:
        """factors @ F[rows]."""

        def part(at: slice) -> Array:
            block, own = self._block(rows[at])
            return block.combine(own, factors[at], 1)

        return sum(parallel_map(part, self._blocks(len(rows)), threads), np.zeros(self.dimension))

    def add_squares(self, rows: Array, factors: Array, out: Array, threads: int | None) -> None:
        """Add F[rows].T @ diag(factors) @ F[rows] to the lower triangle of `out`."""
        for at in slices(len(rows), 2 * _BLOCK_VALUES / self.dimension):
            block, own = self.stored(rows[at], threads)
            block.add_squares(own, factors[at], out, threads)


class StoredFeatures(FeatureMap):
    """F as a dense or CSR matrix. `arrays` are its `row_arrays`, if they are at hand."""

    stored_values: float

    def __init__(self, F: Rows, arrays: Any = None) -> None:
        super().__init__(F.shape[1], F.__getitem__)
        self.arrays = row_arrays(F) if arrays is None else arrays
        self.stored_values, self._is_sparse = F.size / max(F.shape[0], 1), sparse.issparse(F)

    def _blocks(self, count: int) -> list[slice]:
        return slices(
            count, _PART_OPERATIONS / (self.stored_values + 8) / (1 + 2 * self._is_sparse)
        )

    def stored(self, rows: Array, threads: int | None) -> tuple["StoredFeatures", Array]:
        return self, rows

    def project(self, rows: Array, w: Array, threads: int | None) -> Array:
        out = np.empty((len(rows), 1))

        def fill(at: slice) -> None:
            sums.project(self.arrays, rows[at], w[None], out[at])

        parallel_map(fill, self._blocks(len(rows)), threads)
        return out[:, 0]

    def combine(self, rows: Array, factors: Array, threads: int | None) -> Array:
        def part(at: slice) -> Array:
            w = np.zeros((1, self.dimension))
            sums.combine(self.arrays, rows[at], factors[None, at], w)
            return w[0]

        return sum(parallel_map(part, self._blocks(len(rows)), threads), np.zeros(self.dimension))

    def add_squares(self, rows: Array, factors: Array, out: Array, threads: int | None) -> None:
        if self._is_sparse or len(rows) * self.dimension < 4096 or len(rows) < 16:
            for at in slices(len(rows), 25 * _PART_OPERATIONS / (self.stored_values + 4) ** 2):
                sums.add_squares(self.arrays, rows[at], factors[at], out)
            return
        # Many dense rows go through the tiles, a band of the triangle at a time.
        d = self.dimension
        for at in slices(len(rows), max(256, 2**16 / d)):
            U = np.ascontiguousarray(self.matrix(rows[at]).T)
            V = U * factors[at]

            def add_band(band: slice, U: Array = U, V: Array = V) -> None:
                out[:d, :d][band, : band.stop] += times_transposed(V[band], U[: band.stop])

            parallel_map(add_band, slices(d, 64)[::-1], threads if d > 128 else 1)
