"""The kernel matrix of a data set, as the layers above work with it."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np

from ..common import Array, Rows
from ..kernels import FeatureMap, FeatureSpace
from ._backend import Backend, Engine, Operand, engine_of
from ._shard import Holder
from ._stored import StoredRows

_LEAST_SERVED_NS = 5e5  # no backend answers sooner


class KernelMatrix:
    """K[i, j] = k(x_i, x_j), computed by the block. Row numbers must have been `checked`.

    It alone knows dense from sparse, the cache, the threads and the backend. Folds and pairs of
    classes are subsets of one matrix's rows.

    Parameters
    ----------
    cache_mb
        The memory for stored rows, if this kernel's values are worth storing.
    segments
        A number for each row, the same for rows that are used together.

    Attributes
    ----------
    evaluations
        How many kernel values have been computed.
    """

    def __init__(
        self, space: FeatureSpace, X: Rows, cache_mb: float = 0.0, segments: Array | None = None
    ) -> None:
        self.space, self.X, self.evaluator = space, X, space.evaluator
        self.evaluations = 0
        self._prepared = self.evaluator.prepare(X)
        self.threads: int | None = None
        self._stored: StoredRows | None = None
        self._served: tuple[Engine, Operand] | None = None
        if cache_mb and self.evaluator.worth_caching:
            segments = np.zeros(len(self), int) if segments is None else segments
            dtype = np.float32 if self.evaluator.has_float32 else np.float64
            size = cache_mb * 2**20
            self._stored = StoredRows(segments, dtype, size, self.evaluator.is_symmetric)

    def __len__(self) -> int:
        return int(self.X.shape[0])

    @property
    def stores_rows(self) -> bool:
        return self._stored is not None

    def view(self, threads: Any) -> Self:
        """The same matrix and cache, with its own threads and count of evaluations."""
        view = copy.copy(self)
        view.threads, view.evaluations = threads and int(threads), 0
        return view

    @property
    def backend(self) -> Backend | None:
        return self._served[0].backend if self._served else None

    def on(self, backend: Backend | None, memory_mb: float) -> Self:
        """The same matrix, with its large products taken on a backend. It then stores no rows."""
        if backend is self.backend:
            return self
        other, served = copy.copy(self), None
        if backend is not None:
            engine = engine_of(backend, self.space, memory_mb)
            served = engine, engine.operand(self.X, self._prepared)
        other._served, other._stored = served, None  # noqa: SLF001
        return other

    def hold(self, rows: Array, exact: Callable[[Array], Array]) -> Holder:
        """See `Engine.hold`."""
        assert self._served is not None
        engine, A = self._served
        return engine.hold(A.remote(), rows, exact)

    def checked(self, rows: Any) -> Array:
        """A user's row numbers, in a form that compiled code, which checks no bounds, can trust."""
        rows = np.asarray(rows)
        if rows.ndim != 1 or (rows.dtype.kind not in "iu" and len(rows)):
            raise TypeError("Rows of a Gram are chosen by a 1d array of row numbers.")
        rows = np.require(rows, np.int64, ["C", "W"])
        if len(rows) and rows.view(np.uint64).max() >= len(self):
            raise IndexError(f"Row numbers must be from 0 to {len(self) - 1}.")
        return np.asarray(rows)

    def diagonal(self, rows: Array) -> Array:
        self.evaluations += len(rows)
        return self.evaluator.diagonal(self._prepared, rows)

    def block(self, rows: Array, cols: Array, out: Array | None = None) -> Array:
        """K[rows, cols], in float64 or else in the precision of `out`."""
        out = np.empty((len(rows), len(cols))) if out is None else out
        if self._stored is not None and self._stored.dtype == out.dtype and out.size:
            self._stored.block(rows, cols, self._compute, out)
        else:
            self._compute(rows, cols, out)
        return out

    def _compute(self, rows: Array, cols: Array, out: Array) -> None:
        self.evaluations += out.size
        self.evaluator.block(self._prepared, rows, self._prepared, cols, self.threads, out)

    def product(
        self, rows: Array, cols: Array, coefficients: Array, float32: bool = False
    ) -> Array:
        """K[rows, cols] @ coefficients. With `float32`, the kernel values may be in float32."""
        if len(rows) == 0 or len(cols) == 0:
            return np.zeros(len(rows))
        if self._stored is not None and (self._stored.dtype == np.float32) == float32:
            return self._stored.product(rows, cols, coefficients, self._compute)
        self.evaluations += self.evaluator.product_evaluations(len(rows), len(cols))
        evaluator, A = self.evaluator, self._prepared
        if self._served and len(rows) * len(cols) * evaluator.cost > _LEAST_SERVED_NS:
            evaluator, A = self._served
        return evaluator.product(A, rows, A, cols, coefficients[None], self.threads, float32)[:, 0]

    # What follows is the `Evaluator`'s method of the same name, on some rows.

    def float32_error(self, rows: Array) -> float:
        return self.evaluator.float32_error(self._prepared, rows)

    def magnitudes(self, rows: Array, diagonal: Callable[[], Array] | None = None) -> Array:
        diagonal = diagonal or cache(lambda: self.diagonal(rows))
        with np.errstate(over="ignore", invalid="ignore"):
            return self.evaluator.magnitudes(self._prepared, rows, diagonal)

    def span(self, rows: Array, most: int) -> Array | None:
        return self.evaluator.span(self._prepared, rows, most)

    def feature_map(self) -> FeatureMap | None:
        return None if self._served else self.evaluator.feature_map(self._prepared)

    def dropped(self, rows: Array) -> Array:
        return self.evaluator.dropped(self._prepared, rows)
