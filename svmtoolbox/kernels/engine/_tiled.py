"""The built-in kernels' fast path: rows laid out for the compiled tiles."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..._support import Array, Rows
from ..._support.jit import PACK_BYTES, PADDING, row_arrays
from . import _tiles as tiles
from ._array_forms import ArrayForm, DistanceForm
from ._evaluator import Evaluator
from ._transform import RowTransform

FLOAT32_EPSILON = 2.0**-23


def row_sums(U: Rows, power: int) -> Array:
    """The sum of |u|^power along each row."""
    with np.errstate(over="ignore"):
        if not sparse.issparse(U):
            return np.einsum("ij,ij->i", U, U) if power == 2 else np.abs(U).sum(axis=1)
        terms = np.square(U.data) if power == 2 else np.abs(U.data)
        sums, filled = np.zeros(U.shape[0]), np.flatnonzero(U.indptr[1:] != U.indptr[:-1])
        sums[filled] = np.add.reduceat(terms, U.indptr[filled])
    return sums


class PlacedRows:
    """Placed rows and their offsets, as the arrays that compiled code takes.

    With a `centre`, float32 rows and norms are measured from it, and float64 rows stay exact.
    """

    def __init__(self, U: Rows, offsets: Array | None = None, centre: Array | None = None) -> None:
        self.matrix, self._centre = U, centre
        self.is_sparse = sparse.issparse(U)
        self.offsets = np.zeros(U.shape[0]) if offsets is None else offsets

    @cached_property
    def float64(self) -> Any:
        return row_arrays(self.matrix)

    @cached_property
    def float32(self) -> Any:
        with np.errstate(over="ignore"):  # rows that overflow are never used in float32
            if self.is_sparse:
                return self.float64[0].astype(np.float32), *self.float64[1:]
            if self._centre is None:
                return self.matrix.astype(np.float32)
            return np.subtract(self.matrix, self._centre, np.empty(self.matrix.shape, np.float32))

    def _centred(self) -> Rows:
        return self.matrix if self._centre is None else self.matrix - self._centre

    @cached_property
    def squared_norms(self) -> Array:
        return row_sums(self._centred(), 2)

    @cached_property
    def minus_half_norms(self) -> Array:
        return -0.5 * self.squared_norms

    @cached_property
    def panel_lines(self) -> int:
        """The most features that one panel of sparse rows can use."""
        longest = np.diff(self.matrix.indptr).max(initial=0)
        return int(min(self.matrix.shape[1], longest * tiles.SPARSE_PACKS * PADDING)) + 1


class TiledEvaluator(Evaluator):
    """Evaluates a `tiles.Formula`."""

    has_float32 = uses_panels = True

    def __init__(self, transform: RowTransform, formula: tiles.Formula) -> None:
        self._transform, self._formula = transform, formula
        terms = 2 * transform.nonzeros if transform.is_sparse else len(transform.centre)
        self.cost = 0.3 + 0.02 * terms
        self.worth_caching = self.cost > 3
        self.is_symmetric = not transform.is_sparse and len(transform.centre) > tiles.STRETCH

    def _run(
        self,
        A: PlacedRows,
        rows: Array,
        B: PlacedRows,
        cols: Array,
        coefficients: Array,
        block: Array,
        sums: Array,
    ) -> None:
        """See `dense_tiles`. The block's precision is that of the work, even if it is empty."""
        size, features = block.itemsize, B.matrix.shape[1]
        layout: Any
        if B.is_sparse:
            width, lines = tiles.SPARSE_PACKS * PACK_BYTES // size, B.panel_lines
            run, layout = tiles.sparse_tiles, [np.zeros(features, np.uint32)]
        else:
            run, layout = tiles.dense_tiles, tiles.dense_layout(features, size)
            width, lines = layout[0], features
        scratch = tiles.scratch_for(width, len(coefficients) + lines, size)
        left, right, formula = self._operands(A, B, size == 4)
        run(*left, rows, *right, cols, formula, coefficients, *layout, scratch, block, sums)

    def _operands(self, A: PlacedRows, B: PlacedRows, float32: bool) -> tuple[Any, ...]:
        """Each side's values and offsets, and the formula for them."""
        U, V = (A.float32, B.float32) if float32 else (A.float64, B.float64)
        return (U, A.offsets), (V, B.offsets), self._formula

    def panel_operands(self, A: PlacedRows, float32: bool) -> tuple[Array, Array, Any] | None:
        if A.is_sparse or A.matrix.shape[1] > tiles.STRETCH:
            return None
        left, _, formula = self._operands(A, A, float32)
        return left[0], left[1], formula

    def fill(self, A: PlacedRows, rows: Array, B: PlacedRows, cols: Array, out: Array) -> None:
        self._run(A, rows, B, cols, tiles.NO_COEFFICIENTS, out, np.empty((len(rows), 0)))

    def accumulate(
        self,
        A: Any,
        rows: Array,
        B: Any,
        cols: Array,
        coefficients: Array,
        float32: bool,
        out: Array,
    ) -> None:
        no_block = np.empty((len(rows), 0), np.float32 if float32 else np.float64)
        self._run(A, rows, B, cols, coefficients, no_block, out)


class DistanceEvaluator(TiledEvaluator):
    """exp(-sum_k gamma_k |u_k - v_k|^order), for order 1 or 2. The link DISTANCE gives the sum."""

    def __init__(
        self, transform: RowTransform, gamma: Array, order: int, link: int = tiles.EXP2
    ) -> None:
        self._order = order
        self._gamma = float(gamma) if gamma.ndim == 0 else 1.0
        self._factors = None if gamma.ndim == 0 else gamma ** (1 / order)
        # Dense tiles subtract row from row, so only float32 needs them centred, which rounds them.
        is_moved = transform.is_sparse and transform.centre.any()
        self._is_exact = self._factors is None and transform.deviation is None and not is_moved
        self._centre = transform.centre if self._is_exact and transform.centre.any() else None
        transform = transform if self._centre is None else transform.uncentred()
        scale = self._gamma / math.log(2) if link == tiles.EXP2 else -self._gamma
        if transform.is_sparse:
            metric, scale = tiles.DOT if order == 2 else tiles.MANHATTAN, 2 * scale
        else:
            metric, scale = tiles.SQUARED_DISTANCE if order == 2 else tiles.MANHATTAN, -scale
        super().__init__(transform, (metric, link, scale, 0.0, 1))
        # In float32, long dense rows use |u|^2 - 2 u.v + |v|^2, which takes half the arithmetic.
        self._expands = order == 2 and self.is_symmetric

    def prepare(self, X: Rows, numbers: Array | None = None) -> PlacedRows:
        A = PlacedRows(self._transform.place(X, self._factors, self._order), centre=self._centre)
        if A.is_sparse:
            A.offsets = -0.5 * (A.squared_norms if self._order == 2 else row_sums(A.matrix, 1))
        return A

    def _operands(self, A: PlacedRows, B: PlacedRows, float32: bool) -> tuple[Any, ...]:
        if not (float32 and self._expands):
            return super()._operands(A, B, float32)
        formula = tiles.DOT, tiles.EXP2, 2 * self._gamma / math.log(2), 0.0, 1
        return (A.float32, A.minus_half_norms), (B.float32, B.minus_half_norms), formula

    def array_form(self) -> ArrayForm:
        return DistanceForm(self.prepare, len(self._transform.centre), self._formula)

    def diagonal(self, A: PlacedRows, rows: Array) -> Array:
        return np.ones(len(rows))

    def magnitudes(self, A: PlacedRows, rows: Array, diagonal: Callable[[], Array]) -> Array:
        sizes = diagonal()  # with the same two sources of error as in `float32_error`
        if not self._is_exact:
            sizes = sizes + self._gamma ** (1 / self._order) * np.sqrt(A.squared_norms[rows]) / 2
        if A.is_sparse:
            sizes = sizes + np.minimum(-2 * self._gamma * A.offsets[rows], tiles.CANCELLATION)
        return np.sqrt(sizes)

    def float32_error(self, A: PlacedRows, rows: Array) -> float:
        largest = float(A.squared_norms[rows].max())
        if not (largest < 1e24 and 1e-24 < self._gamma < 1e24):
            return math.inf
        # Rounding the rows themselves moves the exponent in proportion to their distance from the
        # centre. Expanding a distance, as the sparse tiles do, adds an error that goes as the norm.
        radius = self._gamma ** (1 / self._order) * math.sqrt(largest)
        expansion = -2 * self._gamma * A.offsets[rows].min()
        if self._expands:  # the sum of the stretches is rounded once for each
            growth = 0.25 * math.sqrt(4 + A.matrix.shape[1] / tiles.STRETCH)
            return FLOAT32_EPSILON * (1 + growth * radius**2) if radius < 100 else math.inf
        return FLOAT32_EPSILON * (1 + 0.1 * radius + min(expansion, tiles.CANCELLATION))
