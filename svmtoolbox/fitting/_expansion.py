"""Decision values: sums of kernel values over the support vectors."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows
from ..gram import UNCHECKED_SIGMAS, FeatureSpace
from ..kernels.engine import BadRow
from ..trainers import Trainer
from ._binary_model import BinaryModel
from ._pairs import classes_of_each_pair, pairs_of_each_class

_BATCH_MB = 16
_FEW = 4  # on up to this many rows, the cost of each call matters more than the kernel's
_THIN = 32  # with more classes than this, and fewer vectors for each, one sparse product is quicker
_FLOAT32_NS = 3e5  # less work than this is done in float64 straight away

#: rule(f, error) gives a result per row, and whether an error of that size cannot change it.
Rule = Callable[[Array, float], tuple[Array, Array]]


class Expansion:
    """Evaluates every part's f in float64, with each support vector's kernel values used once.

    `groups` gives each support vector's class, if the parts are pairs of classes. The vectors of
    one class then serve that class's pairs together.
    """

    def __init__(
        self,
        space: FeatureSpace,
        X: Rows,
        support: Array,
        parts: Sequence[BinaryModel],
        groups: Array | None,
        trainer: Trainer,
    ) -> None:
        self._evaluator, self._threads = space.evaluator, trainer.threads and int(trainer.threads)
        if trainer.backend is not None:
            self._evaluator = trainer.backend.engine(space, trainer.memory_mb * 2**20)
        self._batch_bytes = min(trainer.memory_mb / 8, _BATCH_MB) * 2**20
        self._width = len(space.transform.centre) if not space.transform.is_sparse else 0
        self._vectors: Any = self._evaluator.prepare(X[support], support) if len(support) else None
        self._size = len(support)
        self._long_and_sparse = space.transform.is_sparse and space.transform.nonzeros > 32
        self.offsets = np.array([part.offset for part in parts])

        rows, each = [part.rows for part in parts], np.arange(len(parts))
        values = np.concatenate([part.coefficients for part in parts])
        used = np.flatnonzero(values != 0)
        values, numbers = values[used], each.repeat(list(map(len, rows)))[used]
        cols = support.searchsorted(np.concatenate(rows)[used])
        self._entries = values, (numbers, cols)
        served, lines = each[None], numbers
        if groups is not None:  # a class's pairs are in the order of the other class
            served = pairs_of_each_class(round((1 + (1 + 8 * len(parts)) ** 0.5) / 2))
            a, b = classes_of_each_pair(len(served))[:, numbers]
            lines = np.where(groups[cols] == a, b - 1, a)
        table = np.zeros((served.shape[1], len(support)))
        table[lines, cols] = values

        #: For each group: its support vectors, the parts it serves, and their coefficients.
        self.terms: list[tuple[Array, Array, Array]] = []
        for number, its_parts in enumerate(served):
            cols = np.arange(len(support)) if groups is None else (groups == number).nonzero()[0]
            self.terms.append((cols, its_parts, table.take(cols, axis=1)))

    @cached_property
    def _error_growth(self) -> float:
        """The most that any part's sum magnifies the errors of its kernel values."""
        values, (numbers, _) = self._entries
        return math.sqrt(np.bincount(numbers, np.square(values), 1).max())

    def sum(
        self, A: Any, rows: Array, cols: Array, coefficients: Array, float32: bool = False
    ) -> Array:
        operands = A, rows, self._vectors, cols, coefficients
        return self._evaluator.product(*operands, self._threads, float32)

    def diagonal(self, A: Any, count: int) -> Array:
        """k(x, x) on `count` prepared rows."""
        return self._evaluator.diagonal(A, np.arange(count))

    def values(self, A: Any, count: int) -> Array:
        """f of each part on `count` prepared rows."""
        return self._values(A, np.arange(count), False)

    def _values(self, A: Any, rows: Array, float32: bool) -> Array:
        is_thin = self._size < _THIN * len(self.terms) and len(self.terms) > _THIN
        if (len(rows) <= _FEW or is_thin) and self._takes_few_at_once:
            f = (self._matrix @ self._columns(A, rows)).T
            f -= self.offsets
            return np.asarray(f)
        f = -self.offsets[None].repeat(len(rows), axis=0)
        for cols, served, coefficients in self.terms:
            if len(cols):
                columns = served if len(self.terms) > 1 else slice(None)
                f[:, columns] += self.sum(A, rows, cols, coefficients, float32)
        return f

    @cached_property
    def _takes_few_at_once(self) -> bool:
        tiled = self._evaluator.uses_panels and self._size > 0
        return tiled and (self._long_and_sparse or len(self.terms) > 1)

    @cached_property
    def _matrix(self) -> Any:
        """Each part's coefficient of each support vector."""
        return sparse.csr_array(self._entries, (len(self.offsets), self._size))

    def _columns(self, A: Any, rows: Array) -> Array:
        """k(support vectors, rows). Laying long sparse vectors out in panels costs more than a few
        rows repay, so then the rows form the panel."""
        vectors = np.arange(self._size)
        if self._long_and_sparse:
            return self._evaluator.block(self._vectors, vectors, A, rows, self._threads)
        return self._evaluator.block(A, rows, self._vectors, vectors).T

    def decide(self, A: Any, count: int, rule: Rule) -> Array:
        """A decision on each prepared row, exactly as from `values`, but sooner.

        It is taken in float32, and again in float64 wherever rounding could have changed it.
        """
        evaluator, rows, error = self._evaluator, np.arange(count), math.inf
        if count >= 16 and count * self._size * evaluator.cost > _FLOAT32_NS:
            error = evaluator.float32_error(self._vectors, np.arange(self._size))
            error = (
                max(error, evaluator.float32_error(A, rows)) * self._error_growth * UNCHECKED_SIGMAS
            )
        if not 1e-12 < error < 0.2:
            return rule(self.values(A, count), 0.0)[0]
        result, is_sure = rule(self._values(A, rows, True), error)
        if not is_sure.all():
            result[~is_sure] = rule(self._values(A, rows[~is_sure], False), 0.0)[0]
        return result

    def over(self, X: Rows, function: Callable[[Any, int], Array]) -> Array:
        """function(prepared rows, their count), over X in batches of bounded memory."""
        n = X.shape[0]
        stored = 2 * X.nnz / n if sparse.issparse(X) else X.size / n
        size = max(int(self._batch_bytes / 8 / (max(stored, self._width) + len(self.offsets))), 1)
        results = []
        for start in range(0, n, size):
            rows = X if n <= size else X[start : start + size]
            try:
                with np.errstate(over="ignore", invalid="ignore"):
                    results.append(function(self._evaluator.prepare(rows), rows.shape[0]))
            except BadRow as error:
                raise BadRow(error.text, start + error.row) from None
        result = np.concatenate(results)
        if not np.isfinite(result).all():
            row = np.argwhere(~np.isfinite(result))[0, 0]
            raise ValueError(
                f"The kernel overflows on row {row} of X, whose features are too large."
            )
        return result
