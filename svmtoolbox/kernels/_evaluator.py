"""How kernel values are computed: by the block, from prepared rows."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from ..common import Array, Rows, available, parallel_map
from ._array_forms import ArrayForm, CombinedForm
from ._feature_maps import FeatureMap
from ._transform import RowTransform

_THREAD_NS = 1.5e5  # less work than this does not repay waking a thread
_CALL_NS = 3e7  # Ctrl-C waits for one call, so none is longer
_TILE = 512


class Evaluator(ABC):
    """A kernel's compiled form, for rows that have gone through one `RowTransform`.

    A *centred* evaluator may move the origin of the feature space to lie among the rows. If the
    data has a huge offset, that drops terms which would swamp the rest. It then gives k~, where
    k(u, v) = k~(u, v) + h(u) + h(v).

    Attributes
    ----------
    cost
        Rough nanoseconds per value.
    threaded
        Whether several threads may use it at once.
    worth_caching
        Whether a value costs more to compute than to look up.
    is_symmetric
        Whether k(u, v) and k(v, u) have the same bits, so that a stored one may serve for both.
    has_float32
        Whether there is a float32 path.
    rank
        A bound on the rank of any kernel matrix.
    drops_terms, dropped_level
        Whether h is other than zero, and h at the new origin. `dropped` gives the rest of h.
    uses_panels
        Whether each call first copies its columns into another layout, which a few rows do not
        repay.
    """

    cost = 5.0
    threaded = True
    worth_caching = False
    is_symmetric = False
    has_float32 = False
    rank: float = math.inf
    dropped_level = 0.0
    drops_terms = False
    uses_panels = False

    @abstractmethod
    def prepare(self, X: Rows, numbers: Array | None = None) -> Any:
        """Rows in the form that the other methods take. `numbers` says which training rows."""

    @abstractmethod
    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        """Write k(A[rows], B[cols]) into `out`, in its precision."""

    def diagonal(self, A: Any, rows: Array) -> Array:
        """k(u, u) for u in A[rows]."""
        parts = np.split(rows, range(16, len(rows), 16))
        return np.concatenate([self.block(A, part, A, part).diagonal() for part in parts])

    def float32_error(self, A: Any, rows: Array) -> float:
        """The typical error of a value in float32, or infinity if there is no such path."""
        return math.inf

    def dropped(self, A: Any, rows: Array) -> Array:
        """h(u) - `dropped_level`, for u in A[rows]."""
        return np.zeros(len(rows))

    def weights(self, B: Any, cols: Array, coefficients: Array) -> Array | None:
        """coefficients @ B[cols], if the kernel is the plain dot product of placed rows."""
        return None

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        """A[rows] in feature space, up to each feature's scale and offset; or None if the features
        are not known, or are more than `most`."""
        return None

    def feature_map(self, A: Any) -> FeatureMap | None:
        """The matrix F with k(A, A) = F F', if the feature space has a finite dimension."""
        return None

    def array_form(self) -> ArrayForm | None:
        """The kernel in the array API, if it has such a form. Its rows must be placed as dense."""
        return None

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        """m for each of A[rows], such that k(u, v) is computed to within about m(u) m(v) units in
        float64's last place. `diagonal` gives their k(u, u), if that is needed."""
        sizes, not_positive = np.abs(diagonal()), np.flatnonzero(diagonal() <= 0)
        if len(not_positive):  # an indefinite kernel's diagonal says nothing of its other values
            others = self.block(A, rows[not_positive], A, rows[[0, -1]])
            sizes[not_positive] += np.abs(others).max(axis=1)
        return np.sqrt(sizes)

    def magnitudes_of(self, A: Any, rows: Array) -> Array:
        """`magnitudes`, where no diagonal is at hand."""
        return self.magnitudes(A, rows, cache(lambda: self.diagonal(A, rows)))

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
        """out += k(A[rows], B[cols]) @ coefficients.T."""
        for i in range(0, len(rows), _TILE):
            for j in range(0, len(cols), _TILE):
                K = self.block(A, rows[i : i + _TILE], B, cols[j : j + _TILE])
                out[i : i + _TILE] += np.einsum("ij,kj->ik", K, coefficients[:, j : j + _TILE])

    def product_evaluations(self, rows: int, cols: int) -> int:
        """How many kernel values a product of this shape computes."""
        return rows * cols

    def _is_brief(self, rows: int, cols: int) -> bool:
        return rows * max(cols, 16) * self.cost <= _THREAD_NS

    def _in_parts(
        self, work: Callable[[slice], None], rows: int, cols: int, threads: int | None
    ) -> None:
        ns = rows * max(cols, 16) * self.cost
        workers = available(threads) if self.threaded else 1
        if workers == 1 and ns <= _CALL_NS:
            return work(slice(None))
        # Parts get smaller towards the end, so that the threads finish together. Each part lays
        # out the columns anew, which a few hundred rows repay.
        longest = rows * _CALL_NS / ns
        shortest = min(max(rows * 2 * _THREAD_NS / ns, 400), rows / workers)
        parts, start = [], 0
        while start < rows:
            size = min(max((rows - start) / (1.5 * workers), shortest), longest)
            parts.append(slice(start, start := start + math.ceil(size / 4) * 4))
        parallel_map(work, parts, workers)

    def block(
        self,
        A: Any,
        rows: Array,
        B: Any,
        cols: Array,
        threads: int | None = 1,
        out: Array | None = None,
    ) -> Array:
        """k(A[rows], B[cols])."""
        K = np.empty((len(rows), len(cols))) if out is None else out
        if K.size and self._is_brief(len(rows), len(cols)):
            self.fill(A, rows, B, cols, K)
        elif K.size:
            self._in_parts(
                lambda at: self.fill(A, rows[at], B, cols, K[at]), len(rows), len(cols), threads
            )
        return K

    def product(
        self,
        A: Any,
        rows: Array,
        B: Any,
        cols: Array,
        coefficients: Array,
        threads: int | None = 1,
        float32: bool = False,
    ) -> Array:
        """k(A[rows], B[cols]) @ coefficients.T, without storing the block."""
        out = np.zeros((len(rows), len(coefficients)))

        def work(at: slice) -> None:
            self.accumulate(A, rows[at], B, cols, coefficients, float32, out[at])

        if len(rows) and len(cols) and self._is_brief(len(rows), len(cols)):
            self.accumulate(A, rows, B, cols, coefficients, float32, out)
        elif len(rows) and len(cols):
            self._in_parts(work, len(rows), len(cols), threads)
        return out


class CallEvaluator(Evaluator):
    """Calls a user's kernel on dense blocks. Their code may not be thread-safe."""

    cost = 100.0
    threaded = False
    worth_caching = True

    def __init__(self, kernel: Callable[[Any, Any], Any], transform: RowTransform) -> None:
        self._kernel, self._transform = kernel, transform

    def prepare(self, X: Rows, numbers: Array | None = None) -> Rows:
        return X

    def fill(self, A: Rows, rows: Array, B: Rows, cols: Array, out: Array) -> None:
        width = max(X.shape[1] if sparse.issparse(X) else 1 for X in (A, B))
        size = min(max(2**22 // width, 1), 4 * _TILE)
        for i in range(0, len(rows), size):
            U = self._transform.standardise(A[rows[i : i + size]])
            for j in range(0, len(cols), size):
                V = self._transform.standardise(B[cols[j : j + size]])
                out[i : i + size, j : j + size] = checked_block(self._kernel, U, V)


def checked_block(kernel: Callable[[Any, Any], Any], A: Any, B: Any) -> Array:
    """Call a user's kernel, and check what it returns."""
    try:
        K = kernel(A, B)
    except (TypeError, ValueError) as error:
        if A.ndim == 2 and A.dtype == object:
            error.add_note("The kernel was given a table's text. categorical=[] encodes it first.")
        raise
    K = np.asarray(K.toarray() if sparse.issparse(K) else K, dtype=np.float64)
    if K.shape != (len(A), len(B)):
        raise ValueError(
            f"The kernel returned shape {K.shape} for {len(A)} rows against {len(B)}. It must "
            f"return the whole block, of shape {(len(A), len(B))}."
        )
    if not np.isfinite(K).all():
        raise ValueError("The kernel returned NaN or infinity. Check it on the rows of X.")
    return K


def _combined(combine: Callable[..., Any], *parts: Evaluator) -> ArrayForm | None:
    forms = [form for part in parts if (form := part.array_form())]
    return CombinedForm(combine, *forms) if len(forms) == len(parts) else None


class SumEvaluator(Evaluator):
    """A sum of multiples of kernels, each on its own fast path."""

    def __init__(self, *terms: tuple[float, Evaluator]) -> None:
        self._terms = terms
        self.cost = sum(part.cost for _, part in terms)
        self.rank = sum(part.rank for _, part in terms)
        self.threaded = all(part.threaded for _, part in terms)
        self.worth_caching = not self.threaded
        self.drops_terms = any(part.drops_terms for _, part in terms)
        self.dropped_level = sum(c * part.dropped_level for c, part in terms)

    def feature_map(self, A: Any) -> FeatureMap | None:
        maps = [(c, F) for (c, part), U in zip(self._terms, A) if (F := part.feature_map(U))]
        if len(maps) < len(self._terms):
            return None

        def side_by_side(rows: Array) -> Array:
            blocks = (c**0.5 * F.matrix(rows) for c, F in maps)
            return np.hstack([each.toarray() if sparse.issparse(each) else each for each in blocks])

        return FeatureMap(sum(F.dimension for _, F in maps), side_by_side)

    def array_form(self) -> ArrayForm | None:
        factors, parts = zip(*self._terms)
        return _combined(lambda *blocks: sum(map(operator.mul, factors, blocks), 0.0), *parts)

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        each = [part.span(U, rows, most) for (_, part), U in zip(self._terms, A)]
        known = [features for features in each if features is not None]
        return np.hstack(known) if len(known) == len(each) else None

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        squares = [c * part.magnitudes_of(U, rows) ** 2 for (c, part), U in zip(self._terms, A)]
        return np.sqrt(np.sum(squares, axis=0))

    def prepare(self, X: Rows, numbers: Array | None = None) -> list[Any]:
        return [part.prepare(X, numbers) for _, part in self._terms]

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        out[:] = sum(c * part.block(U, rows, V, cols) for (c, part), U, V in zip(self._terms, A, B))

    def diagonal(self, A: Any, rows: Array) -> Array:
        return np.sum([c * part.diagonal(U, rows) for (c, part), U in zip(self._terms, A)], axis=0)

    def dropped(self, A: Any, rows: Array) -> Array:
        return np.sum([c * part.dropped(U, rows) for (c, part), U in zip(self._terms, A)], axis=0)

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
        for (c, part), U, V in zip(self._terms, A, B):
            part.accumulate(U, rows, V, cols, c * coefficients, False, out)


class ProductEvaluator(Evaluator):
    """The product of two kernels, neither of them centred."""

    def __init__(self, left: Evaluator, right: Evaluator) -> None:
        self._left, self._right = left, right
        self.cost = left.cost + right.cost + 3
        self.rank = left.rank * right.rank
        self.threaded = left.threaded and right.threaded
        self.worth_caching = not self.threaded

    def array_form(self) -> ArrayForm | None:
        return _combined(operator.mul, self._left, self._right)

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        return self._left.magnitudes_of(A[0], rows) * self._right.magnitudes_of(A[1], rows)

    def prepare(self, X: Rows, numbers: Array | None = None) -> tuple[Any, Any]:
        return self._left.prepare(X, numbers), self._right.prepare(X, numbers)

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        self._left.fill(A[0], rows, B[0], cols, out)
        with np.errstate(over="ignore", invalid="ignore"):
            out *= self._right.block(A[1], rows, B[1], cols)

    def diagonal(self, A: Any, rows: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._left.diagonal(A[0], rows) * self._right.diagonal(A[1], rows)
