"""The kernel matrix of a data set."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse

from .._support import Array, Rows
from ..kernels import Kernel
from ..kernels.engine import Features
from ..pickles import Storable
from ._backend import Backend, Engine, Operand
from ._shard import RemoteGradient
from ._space import FeatureSpace, check_training_rows
from ._stored import StoredRows

_PANEL_BYTES = 2**21
_LEAST_SERVED_NS = 5e5  # no backend answers sooner


class Gram(Storable):
    """The kernel matrix of a data set: K[i, j] = k(x_i, x_j), where x_i is row i of X.

    K is never stored whole: each method computes just the part that it needs. A `DualProblem` takes
    one, so you meet it when you write a formulation or a trainer of your own. `rows` and `cols` are
    lists or arrays of row numbers.

    Parameters
    ----------
    kernel
        The kernel k. A default gamma is taken from X.
    X
        The data, with a row for each point.

    Examples
    --------
    >>> from svmtoolbox import Gram, Linear
    >>> K = Gram(Linear(), [[1, 0], [1, 1], [0, 2]])
    >>> K.block([0, 1], [2])
    array([[0.],
           [2.]])
    >>> K.product([0, 1, 2], [0, 1], [1.0, -1.0])
    array([ 0., -1., -2.])
    """

    #: How many kernel values have been computed.
    evaluations = 0

    def __init__(self, kernel: Kernel, X: Any) -> None:
        X = check_training_rows(kernel, X)
        self._bind(FeatureSpace.around(kernel, X, np.ones(X.shape[0])), X)

    @classmethod
    def of(
        cls, space: FeatureSpace, X: Rows, cache_mb: float = 0.0, segments: Array | None = None
    ) -> Self:
        """The matrix of checked rows. Folds and pairs of classes are subsets of its rows.

        If the kernel's values are dear, it stores `cache_mb` of them. `segments` has a number for
        each row, the same for rows that are used together.
        """
        gram: Self = object.__new__(cls)
        gram._bind(space, X)
        evaluator = gram.evaluator
        if cache_mb and evaluator.worth_caching:
            segments = np.zeros(len(gram), int) if segments is None else segments
            dtype = np.float32 if evaluator.has_float32 else np.float64
            gram._stored = StoredRows(segments, dtype, cache_mb * 2**20, evaluator.is_symmetric)
            if evaluator.sums_as_stored and evaluator.cost < 7 and not sparse.issparse(X):
                # Cheap values would not repay the memory in one fit: store after n^2 of them.
                gram._stored.delay = len(gram) ** 2
        return gram

    def _bind(self, space: FeatureSpace, X: Rows) -> None:
        self.space, self.X, self.evaluator = space, X, space.evaluator
        self._prepared, self._length = self.evaluator.prepare(X), int(X.shape[0])
        self.threads: int | None = None
        self._stored: StoredRows | None = None
        self._diagonal = np.full(len(self), np.nan) if self.evaluator.is_dear else None
        self._served: tuple[Engine, Operand] | None = None

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"<Gram of {self.space.kernel!r} on {len(self)} rows>"

    def checked(self, rows: Any) -> Array:
        """Row numbers in a form that compiled code, which checks no bounds, can trust."""
        rows = np.asarray(rows)
        if rows.ndim != 1 or (rows.dtype.kind not in "iu" and len(rows)):
            raise TypeError("Rows of a Gram are chosen by a 1d array of row numbers.")
        if rows.dtype != np.int64 or not rows.flags.carray:
            rows = rows.astype(np.int64)
        if len(rows) and not 0 <= rows.item(rows.view(np.uint64).argmax()) < self._length:
            raise IndexError(f"Row numbers must be from 0 to {len(self) - 1}.")
        return np.asarray(rows)

    def diagonal(self, rows: Any = None) -> Array:
        """K[i, i] for each i in `rows`, or by default for every row."""
        rows = np.arange(len(self)) if rows is None else self.checked(rows)
        known = self._diagonal
        missing = rows if known is None else rows[np.isnan(known[rows])]
        self.evaluations += len(missing)
        values = self.evaluator.diagonal(self._prepared, missing) if len(missing) else np.zeros(0)
        if known is None:
            return values
        known[missing] = values
        return np.asarray(known[rows])

    def block(self, rows: Any, cols: Any) -> Array:
        """The submatrix of K on these rows and columns, in float64."""
        rows, cols = self.checked(rows), self.checked(cols)
        self.fill(rows, cols, out := np.empty((len(rows), len(cols))))
        return out

    def fill(self, rows: Array, cols: Array, out: Array) -> None:
        """Write that into `out`, in its precision. The row numbers must be `checked`."""
        if self._stored is not None and self._stored.serves(out.dtype, out.size):
            self._stored.block(rows, cols, self._compute, out)
        else:
            self._compute(rows, cols, out)

    def _compute(self, rows: Array, cols: Array, out: Array) -> None:
        self.evaluations += out.size
        self.evaluator.block(self._prepared, rows, self._prepared, cols, self.threads, out)

    def product(self, rows: Any, cols: Any, coefficients: Any, float32: bool = False) -> Array:
        """``block(rows, cols) @ coefficients``, without storing the whole block.

        It is in float64. With `float32`, the kernel values may be rounded to that.
        """
        rows, cols = self.checked(rows), self.checked(cols)
        coefficients = np.array(coefficients, float)
        if coefficients.shape != cols.shape:
            raise ValueError(
                f"{len(cols)} columns need as many coefficients: {coefficients.shape}."
            )
        if len(rows) == 0 or len(cols) == 0:
            return np.zeros(len(rows))
        dtype = np.float32 if float32 else np.float64
        if self._stored is not None and self._stored.serves(dtype, len(rows) * len(cols)):
            return self._stored.product(rows, cols, coefficients, self._compute)
        self.evaluations += self.evaluator.product_evaluations(len(rows), len(cols))
        evaluator, A = self.evaluator, self._prepared
        if self._served and len(rows) * len(cols) * evaluator.cost > _LEAST_SERVED_NS:
            evaluator, A = self._served
        return evaluator.product(A, rows, A, cols, coefficients[None], self.threads, float32)[:, 0]

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that one kernel value takes. It is reckoned, and not timed."""
        return self.evaluator.cost

    def features(self) -> Features | None:
        """The `Features` F with K = F F', or None if the kernel has none.

        `Linear` and `Polynomial` (if coef0 >= 0) have them, as do their sums and `Nystroem`.
        """
        F = None if self._served else self.evaluator.feature_map(self._prepared)
        threads = self.threads if self.evaluator.threaded else 1
        return None if F is None else F.on(np.arange(len(self)), threads)

    def is_indefinite_on(self, rows: Array) -> bool:
        """Whether the dual is clearly not concave in these rows' variables."""
        if self.space.traits.is_definite or len(rows) < 2:
            return False
        K = self.block(rows, rows)
        values = np.linalg.eigvalsh(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())
        return bool(-values[0] > 1e-5 * max(values[-1], np.abs(K).max()))

    def is_definite_on(self, rows: Array) -> bool:
        """Whether it is surely concave. Past 2,000 rows, only the kernel's traits can tell."""
        return self.space.traits.is_definite or (
            len(rows) <= 2000 and not self.is_indefinite_on(rows)
        )

    # The cache, the threads and the backend

    @property
    def stored_bytes(self) -> int:
        """The size of its cache of rows, which is zero unless the kernel's values are dear."""
        return 0 if self._stored is None else self._stored.nbytes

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
        other: Self = copy.copy(self)
        other._served = other._stored = None
        if backend is not None:
            engine = backend.engine(self.space, memory_mb * 2**20)
            other._served = engine, engine.operand(self.X, self._prepared)
        return other

    def hold(self, rows: Array, exact: Callable[[Array], Array]) -> RemoteGradient:
        """See `Engine.hold`."""
        assert self._served is not None
        engine, A = self._served
        return engine.hold(A.remote(), rows, exact)

    # What follows is the `Evaluator`'s method of the same name, on some rows.

    def panel_operands(self, float32: bool) -> Any:
        return self.evaluator.panel_operands(self._prepared, float32)

    def largest_panel(self, float32: bool) -> int:
        """The most rows whose panel stays in the processor's cache, or zero if there is none."""
        operands = None if self._served else self.panel_operands(float32)
        return _PANEL_BYTES // max(operands[0][0].nbytes, 1) if operands else 0

    def float32_error(self, rows: Array) -> float:
        return self.evaluator.float32_error(self._prepared, rows)

    def magnitudes(self, rows: Array, diagonal: Callable[[], Array] | None = None) -> Array:
        diagonal = diagonal or cache(lambda: self.diagonal(rows))
        with np.errstate(over="ignore", invalid="ignore"):
            return self.evaluator.magnitudes(self._prepared, rows, diagonal)

    def span(self, rows: Array, most: int) -> Array | None:
        return self.evaluator.span(self._prepared, rows, most)

    def centring_term(self, rows: Array) -> Array:
        return self.evaluator.centring_term(self._prepared, rows)

    def _state(self) -> dict[str, Any]:
        return {"space": self.space, "X": self.X, "evaluations": self.evaluations}

    def _restore(self, state: dict[str, Any]) -> None:
        self._bind(state["space"], state["X"])
        self.evaluations = state["evaluations"]
