"""Evaluators that call a function: on blocks, on pairs of rows, or on the rows' distances."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._support import Array, Rows, dense
from ..._support.jit import PANEL, aligned, pair_loop
from . import _tiles as tiles
from ._evaluator import Evaluator
from ._features import slices
from ._tiled import DistanceEvaluator, row_sums
from ._traits import KernelTraits
from ._transform import RowTransform

_LONGEST_SIDE = 2048  # of a block that a function is called on
_MOST_DENSE_VALUES = 2**22  # in sparse rows that are made dense at once


class BadRow(ValueError):
    """A kernel cannot take some row of X. `row` is its number, which stands for {} in `text`."""

    def __init__(self, text: str, row: int) -> None:
        super().__init__(text, row)
        self.text, self.row = text, row

    def __str__(self) -> str:
        return self.text.format(self.row)


class Prepared(NamedTuple):
    """Rows as an evaluator's function takes them, and their numbers in X."""

    rows: Any
    numbers: Array


class _Called(Evaluator):
    """Checks what goes into a function that the toolbox knows nothing of, and what comes out."""

    worth_caching = is_dear = True

    def __init__(self, transform: RowTransform, traits: KernelTraits) -> None:
        self._transform, self._traits, self.threaded = transform, traits, traits.is_thread_safe

    def prepare(self, X: Rows, numbers: Array | None = None) -> Prepared:
        numbers = np.arange(X.shape[0]) if numbers is None else numbers
        if self._traits.rows == "counts":
            for row in (self._transform.scaled(X) < 0).nonzero()[0][:1]:
                is_centred = self._transform.mean is not None and self._transform.mean.any()
                raise BadRow(
                    "This kernel takes counts, but row {} of X has a negative value."
                    + " Scaling has centred the columns: leave scale out." * bool(is_centred),
                    int(numbers[row]),
                )
        return Prepared(self._lay_out(X), numbers)

    @abstractmethod
    def _lay_out(self, X: Rows) -> Any: ...

    @abstractmethod
    def _fill(self, U: Any, rows: Array, V: Any, cols: Array, out: Array) -> None: ...

    def fill(self, A: Prepared, rows: Array, B: Prepared, cols: Array, out: Array) -> None:
        self._fill(A.rows, rows, B.rows, cols, out)
        if not np.isfinite(out).all():  # blame the row that has the largest share of such values
            by_row, by_col = (1 - np.isfinite(out).mean(axis=k) for k in (1, 0))
            is_col = by_col.max() > by_row.max() and A is B
            row = B.numbers[cols[by_col.argmax()]] if is_col else A.numbers[rows[by_row.argmax()]]
            raise BadRow("The kernel returned NaN or infinity for row {} of X.", int(row))


class BlockEvaluator(_Called):
    """function(U, V) on sets of rows, which `prepare` has first been applied to if there is one."""

    cost = 100.0

    def __init__(
        self,
        function: Callable[..., Any],
        prepare: Callable[[Any], Any] | None,
        transform: RowTransform,
        traits: KernelTraits,
    ) -> None:
        super().__init__(transform, traits)
        self._function, self._prepare = function, prepare

    def _as_seen(self, X: Rows) -> Rows:
        X = self._transform.scaled(X)
        return X if self._traits.takes_sparse else dense(X)

    def _stays_raw(self, X: Any) -> bool:
        """Sparse rows that must be made dense are made so a block at a time."""
        is_centred = self._transform.mean is not None and self._transform.mean.any()
        is_made_dense = is_centred or not self._traits.takes_sparse
        return self._prepare is None and sparse.issparse(X) and bool(is_made_dense)

    def _lay_out(self, X: Rows) -> Any:
        if self._prepare is None:
            return X if self._stays_raw(X) else self._as_seen(X)
        prepared = self._prepare(self._as_seen(X))
        if isinstance(prepared, list | tuple):
            prepared = np.fromiter(prepared, object, len(prepared))
        if prepared.shape[0] != X.shape[0]:
            raise ValueError(f"prepare returned {prepared.shape[0]} rows for {X.shape[0]}.")
        return sparse.csr_array(prepared) if sparse.issparse(prepared) else prepared

    def _pieces(self, X: Any, rows: Array) -> Iterator[tuple[slice, Any]]:
        is_raw = self._stays_raw(X)
        most = min(_MOST_DENSE_VALUES / X.shape[1], _LONGEST_SIDE) if is_raw else _LONGEST_SIDE
        for at in slices(len(rows), most):
            yield at, self._as_seen(X[rows[at]]) if is_raw else X[rows[at]]

    def _fill(self, U: Any, rows: Array, V: Any, cols: Array, out: Array) -> None:
        for i, some in self._pieces(U, rows):
            for j, others in self._pieces(V, cols):
                out[i, j] = self._block(some, others)

    def _block(self, U: Any, V: Any) -> Array:
        try:
            K = np.asarray(dense(self._function(U, V)), np.float64)
        except (TypeError, ValueError) as error:
            if U.ndim == 2 and U.dtype == object:
                error.add_note(
                    "The kernel was given a table's text. categorical=[] encodes it first."
                )
            raise
        if K.shape != (shape := (U.shape[0], V.shape[0])):
            raise ValueError(
                f"The kernel returned shape {K.shape} for {shape[0]} rows against {shape[1]}. It "
                f"must return the whole block, of shape {shape}."
            )
        return K


class PairEvaluator(BlockEvaluator):
    """function(u, v), or function(u, v, parameters), compiled, on each pair of dense rows."""

    sums_as_stored = True

    def __init__(
        self,
        function: Callable[..., float],
        parameters: Any,
        transform: RowTransform,
        traits: KernelTraits,
    ) -> None:
        super().__init__(function, None, transform, traits._replace(takes_sparse=False))
        self._parameters, self.cost = parameters, 2 + 0.15 * len(transform.centre)
        self._loops: dict[int, Any] = {}

    def _lay_out(self, X: Rows) -> Any:
        if X.shape[1] not in self._loops:
            u = self._as_seen(X[:1])[0].copy()
            with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
                # Compiled, it would not notice an index that is out of range.
                self._function(u, u, *[self._parameters] * (self._parameters is not None))
            self._loops[X.shape[1]] = pair_loop(self._function, X.shape[1], self._parameters)
        return super()._lay_out(X)

    def _fill(self, U: Any, rows: Array, V: Any, cols: Array, out: Array) -> None:
        if sparse.issparse(U) or sparse.issparse(V):
            return super()._fill(U, rows, V, cols, out)
        self._run(U, rows, V, cols, out, tiles.NO_COEFFICIENTS)

    def _run(self, U: Array, rows: Array, V: Array, cols: Array, *results: Array) -> None:
        panel = aligned((U.shape[1] + 1) * PANEL, np.float64).reshape(-1, PANEL)
        self._loops[U.shape[1]](U, rows, V, cols, self._parameters, panel, *results)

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
        if not (sparse.issparse(A.rows) or sparse.issparse(B.rows)):
            sums = np.zeros((len(coefficients), len(rows)))
            self._run(B.rows, cols, A.rows, rows, sums, np.require(coefficients, float, ["C", "W"]))
            if np.isfinite(sums).all():  # or else the blocks say which row is to blame
                out += sums.T
                return
        super().accumulate(A, rows, B, cols, coefficients, float32, out)

    def _block(self, U: Any, V: Any) -> Array:
        K = np.empty((len(U), len(V)))
        self._fill(U, np.arange(len(U)), V, np.arange(len(V)), K)
        return K


class LinkEvaluator(_Called):
    """function(D) on blocks of distances from the tiles; or function(D, |u|, |v|), with norms."""

    def __init__(
        self,
        function: Callable[..., Array],
        gamma: Array,
        order: int,
        with_norms: bool,
        transform: RowTransform,
        traits: KernelTraits,
    ) -> None:
        super().__init__(transform, traits)
        self._function, self._order, self._with_norms = function, order, with_norms
        self._distances = DistanceEvaluator(transform, gamma, order, tiles.DISTANCE)
        self.cost = 2 * self._distances.cost + 6

    def _lay_out(self, X: Rows) -> tuple[Any, list[Array]]:
        norms = [row_sums(self._transform.scaled(X), self._order)] if self._with_norms else []
        return self._distances.prepare(X), norms

    def _fill(self, U: Any, rows: Array, V: Any, cols: Array, out: Array) -> None:
        self._distances.fill(U[0], rows, V[0], cols, out)
        for at in slices(len(rows), 2**14 / len(cols)):  # NumPy is quickest within the cache
            norms = [a[rows[at], None] for a in U[1]] + [b[cols] for b in V[1]]
            with np.errstate(all="ignore"):
                out[at] = self._function(out[at], *norms)

    def diagonal(self, A: Prepared, rows: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._function(np.zeros(len(rows)), *[a[rows] for a in A.rows[1]] * 2)
