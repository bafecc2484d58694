"""The feature matrix as trainers see it."""

from typing import Any

import numpy as np

from ..common import Array
from ..kernels import FeatureMap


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

    def __init__(self, feature_map: FeatureMap, rows: Array, threads: int | None) -> None:
        self._map, self._rows, self._threads = feature_map, rows, threads
        self.dimension, self.stored_values = feature_map.dimension, feature_map.stored_values

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Features: {len(self)} rows by {self.dimension}>"

    def __getitem__(self, rows: Any) -> Any:
        return self._map.matrix(np.atleast_1d(self._rows[rows]))

    def subset(self, rows: Any, memory: float = 0.0) -> "Features":
        """Some rows of F, renumbered from 0, and stored if they fit in `memory` bytes."""
        rows = self._rows[rows]
        if 8 * len(rows) * self.dimension <= memory:
            return Features(*self._map.stored(rows, self._threads), self._threads)
        return Features(self._map, rows, self._threads)

    def project(self, w: Any) -> Array:
        """F @ w: each row's dot product with the weight vector w."""
        return self._map.project(self._rows, _vector(w, self.dimension), self._threads)

    def combine(self, rows: Any, factors: Any) -> Array:
        """factors @ F[rows]: the sum of these rows, each times its factor."""
        rows = self._rows[rows]
        return self._map.combine(rows, _vector(factors, len(rows)), self._threads)

    def add_squares(self, rows: Any, factors: Any, out: Array) -> None:
        """Add F[rows].T @ diag(factors) @ F[rows] to the lower triangle of the matrix `out`.

        `out` may have more than `dimension` rows and columns. Its upper triangle may change.
        """
        rows, flags = self._rows[rows], out.flags
        if not (out.ndim == 2 and out.dtype == float and flags.carray):
            raise TypeError("out must be a C-ordered float64 matrix.")
        if min(out.shape) < self.dimension:
            raise ValueError(f"out has shape {out.shape}, but there are {self.dimension} features.")
        self._map.add_squares(rows, _vector(factors, len(rows)), out, self._threads)


def _vector(values: Any, length: int) -> Array:
    """Numbers that compiled code, which checks no bounds, can trust."""
    vector = np.require(values, np.float64, ["C", "W"])
    if vector.shape != (length,):
        raise ValueError(f"Expected {length} numbers, not an array of shape {vector.shape}.")
    return vector
