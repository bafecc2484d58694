"""Rows in a feature space of finite dimension: the matrix F with K = F F'."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..._support import Array, Rows, dense, parallel_map
from ..._support.jit import row_arrays
from . import _sums as sums
from ._tiles import times_transposed

_BLOCK_VALUES = 2**19  # that are computed at a time
_PART_OPERATIONS = 2e6  # in one thread's turn


def slices(count: int, length: float) -> list[slice]:
    """range(count), cut into pieces of about `length`."""
    length = max(int(length), 1)
    return [slice(start, start + length) for start in range(0, count, length)]


class Features:
    """The data in a kernel's feature space: the matrix F with K = F F'.

    K is the kernel matrix, and F' is the transpose of F. Row i of F holds the features of row i of
    the data; with the linear kernel, F is the data itself. A trainer uses F to work on the weight
    vector w, which is quicker than working on K if the rows far outnumber the features.

    `Gram.features` makes one. F is computed a block at a time, and is in memory only if it is the
    data itself, or if `subset` has stored it. ``features[rows]`` gives those rows of F, as a dense
    or a CSR matrix.

    Attributes
    ----------
    dimension
        The number of columns of F.
    stored_values
        How many values are stored for a row, on average. It is None if F is not in memory.

    Examples
    --------
    >>> from svmtoolbox import Gram, Linear
    >>> F = Gram(Linear(), [[1, 0], [-1, 1], [0, 2]]).features()
    >>> F.project(F.combine([0, 1], [1.0, -1.0]))
    array([ 2., -3., -2.])
    """

    stored_values: float | None = None

    def __init__(self, dimension: int, matrix: Callable[[Array], Rows]) -> None:
        """`matrix` gives F on some rows of the data. `on` says which rows this object has."""
        self.dimension, self._matrix, self._rows = dimension, matrix, np.zeros(0, int)
        self._threads: int | None = 1

    def on(self, rows: Array, threads: int | None) -> Self:
        """The features of these rows of the data, numbered from 0, with so many threads."""
        other: Self = copy.copy(self)
        other._rows, other._threads = rows, threads
        return other

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Features: {len(self)} rows by {self.dimension}>"

    def __getitem__(self, rows: Any) -> Any:
        return self._matrix(np.atleast_1d(self._rows[rows]))

    def subset(self, rows: Any, memory: float = 0.0) -> "Features":
        """Some rows of F, renumbered from 0, and stored if they fit in `memory` bytes."""
        rows = self._rows[rows]
        if self.stored_values is None and 8 * len(rows) * self.dimension <= memory:
            return self._stored(rows)
        return self.on(rows, self._threads)

    def project(self, w: Any) -> Array:
        """F @ w: each row's dot product with the weight vector w."""
        return self._project(_vector(w, self.dimension))

    def combine(self, rows: Any, factors: Any) -> Array:
        """factors @ F[rows]: the sum of these rows, each times its factor."""
        rows = self._rows[rows]
        return self._combine(rows, _vector(factors, len(rows)))

    def add_squares(self, rows: Any, factors: Any, out: Array) -> None:
        """Add F[rows].T @ diag(factors) @ F[rows] to the lower triangle of the matrix `out`.

        `out` may have more than `dimension` rows and columns. Its upper triangle may change.
        """
        rows, flags = self._rows[rows], out.flags
        if not (out.ndim == 2 and out.dtype == float and flags.carray):
            raise TypeError("out must be a C-ordered float64 matrix.")
        if min(out.shape) < self.dimension:
            raise ValueError(f"out has shape {out.shape}, but there are {self.dimension} features.")
        self._add_squares(rows, _vector(factors, len(rows)), out)

    # From here on, `rows` are those of the data.

    def _blocks(self, count: int) -> list[slice]:
        return slices(count, _BLOCK_VALUES / self.dimension)

    def _block(self, rows: Array) -> "Features":
        return StoredFeatures(self._matrix(rows)).on(np.arange(len(rows)), 1)

    def _stored(self, rows: Array) -> "Features":
        F = np.empty((len(rows), self.dimension))

        def fill(at: slice) -> None:
            F[at] = dense(self._matrix(rows[at]))

        parallel_map(fill, self._blocks(len(rows)), self._threads)
        return StoredFeatures(F).on(np.arange(len(rows)), self._threads)

    def _project(self, w: Array) -> Array:
        def part(at: slice) -> Array:
            return self._block(self._rows[at]).project(w)

        return np.concatenate([w[:0], *parallel_map(part, self._blocks(len(self)), self._threads)])

    def _combine(self, rows: Array, factors: Array) -> Array:
        def part(at: slice) -> Array:
            return self._sum_of(rows[at], factors[at])

        parts = parallel_map(part, self._blocks(len(rows)), self._threads)
        return sum(parts, np.zeros(self.dimension))

    def _sum_of(self, rows: Array, factors: Array) -> Array:
        return self._block(rows).combine(slice(None), factors)

    def _add_squares(self, rows: Array, factors: Array, out: Array) -> None:
        for at in slices(len(rows), 2 * _BLOCK_VALUES / self.dimension):
            self._stored(rows[at]).add_squares(slice(None), factors[at], out)


class StoredFeatures(Features):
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

    def _project(self, w: Array) -> Array:
        out = np.empty((len(self), 1))

        def fill(at: slice) -> None:
            sums.project(self.arrays, self._rows[at], w[None], out[at])

        parallel_map(fill, self._blocks(len(self)), self._threads)
        return out[:, 0]

    def _sum_of(self, rows: Array, factors: Array) -> Array:
        w = np.zeros((1, self.dimension))
        sums.combine(self.arrays, rows, factors[None], w)
        return w[0]

    def _add_squares(self, rows: Array, factors: Array, out: Array) -> None:
        if self._is_sparse or len(rows) * self.dimension < 4096 or len(rows) < 16:
            for at in slices(len(rows), 25 * _PART_OPERATIONS / (self.stored_values + 4) ** 2):
                sums.add_squares(self.arrays, rows[at], factors[at], out)
            return
        # Many dense rows go through the tiles, a band of the triangle at a time.
        d = self.dimension
        for at in slices(len(rows), max(256, 2**16 / d)):
            U = np.ascontiguousarray(self._matrix(rows[at]).T)
            V = U * factors[at]

            def add_band(band: slice, U: Array = U, V: Array = V) -> None:
                out[:d, :d][band, : band.stop] += times_transposed(V[band], U[: band.stop])

            parallel_map(add_band, slices(d, 64)[::-1], self._threads if d > 128 else 1)


def _vector(values: Any, length: int) -> Array:
    """Numbers that compiled code, which checks no bounds, can trust."""
    vector = np.require(values, np.float64, ["C", "W"])
    if vector.shape != (length,):
        raise ValueError(f"Expected {length} numbers, not an array of shape {vector.shape}.")
    return vector
