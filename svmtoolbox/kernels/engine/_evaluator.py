"""How kernel values are computed: by the block, from prepared rows."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np

from ..._support import Array, Rows, available, parallel_map
from ._array_forms import ArrayForm
from ._features import Features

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
    is_dear
        Whether it costs so much more that even a sum with it should be stored, in float64.
    sums_as_stored
        Whether a product on dense rows has the same bits as one from stored values.
    is_symmetric
        Whether k(u, v) and k(v, u) have the same bits, so that a stored one may serve for both.
    has_float32
        Whether there is a float32 path.
    rank
        A bound on the rank of any kernel matrix.
    is_centred, centring_level
        Whether h is other than zero, and h at the new origin. `centring_term` gives the rest of h.
    uses_panels
        Whether each call first copies its columns into another layout, which a few rows do not
        repay.
    """

    cost = 5.0
    threaded = True
    worth_caching = False
    is_dear = False
    sums_as_stored = False
    is_symmetric = False
    has_float32 = False
    rank: float = math.inf
    centring_level = 0.0
    is_centred = False
    uses_panels = False

    @abstractmethod
    def prepare(self, X: Rows, numbers: Array | None = None) -> Any:
        """Rows in the form that the other methods take. `numbers` says which training rows."""

    @abstractmethod
    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        """Write k(A[rows], B[cols]) into `out`, in its precision."""

    def after(self, function: Callable[[Rows], Rows]) -> Self:
        """The evaluator of k(function(u), function(v))."""
        other = copy.copy(self)
        vars(other).update(
            prepare=lambda X, numbers=None: self.prepare(function(X), numbers),
            array_form=lambda: None,  # it would lay out the rows without the function
        )
        return other

    def diagonal(self, A: Any, rows: Array) -> Array:
        """k(u, u) for u in A[rows]."""
        parts = np.split(rows, range(16, len(rows), 16))
        return np.concatenate([self.block(A, part, A, part).diagonal() for part in parts])

    def float32_error(self, A: Any, rows: Array) -> float:
        """The typical error of a value in float32, or infinity if there is no such path."""
        return math.inf

    def centring_term(self, A: Any, rows: Array) -> Array:
        """h(u) - `centring_level`, for u in A[rows]."""
        return np.zeros(len(rows))

    def weights(self, B: Any, cols: Array, coefficients: Array) -> Array | None:
        """coefficients @ B[cols], if the kernel is the plain dot product of placed rows."""
        return None

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        """A[rows] in feature space, up to each feature's scale and offset; or None if the features
        are not known, or are more than `most`."""
        return None

    def feature_map(self, A: Any) -> Features | None:
        """The matrix F with k(A, A) = F F', if the feature space has a finite dimension."""
        return None

    def panel_operands(self, A: Any, float32: bool) -> tuple[Array, Array, Any] | None:
        """What `panel_row` takes of A, if the kernel is a tile's formula on short dense rows."""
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
