"""The kernel values of subproblems: a working set's whole block, or a cache of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import aligned, padded
from ..gram import RowCache
from ._certificate import Certificate
from ._row_source import cache_bytes, collect_evaluations, row_source
from ._subproblem import Subproblem

#: Up to this many variables, computing the whole matrix is quicker than fetching it row by row.
_ALL_AT_ONCE = 512


class KernelBlocks:
    """Makes subproblems, and keeps the last one's kernel values for the next."""

    def __init__(self, certificate: Certificate, memory: float) -> None:
        self._certificate, self._problem, self._memory = certificate, certificate.problem, memory
        self._gram = self._problem.gram
        self._extra = int(len(self._problem.totals) == 0)  # the variable that takes up the sum
        self._variables: Array = np.zeros(0, int)
        self._columns: Array = self._variables  # their rows of the whole matrix, padded
        self._buffer: Array = np.zeros(0)
        self._block: Array = self._buffer
        self._cache: RowCache | None = None
        self._source: Any = None

    def subproblem(self, variables: Array | None) -> Subproblem:
        if variables is None:
            cache = self._cache_for(active := self._certificate.gradient.active)
            fetching = self._fetch, self._source
            return Subproblem(self._certificate, active, cache.lines, cache.slot, *fetching)
        K = self._block_for(variables)
        return Subproblem(self._certificate, variables, K, np.arange(len(K)))

    def count_evaluations(self) -> None:
        """Add those of the rows that a compiled loop has fetched."""
        if self._source is not None:
            self._gram.evaluations += collect_evaluations(self._source)

    def _follow(self, variables: Array) -> tuple[int, int]:
        """Turn to other variables. Return the height and the width of their matrix."""
        count = len(variables) + self._extra
        self._variables = variables.copy()
        self._columns = self._problem.rows[variables].take(np.arange(padded(count)), mode="wrap")
        return count, padded(count)

    def _reserve(self, count: int, wanted: int, dtype: type) -> None:
        """Have a buffer of at least `count` values. A new one has `wanted`, if that is more."""
        if self._buffer.dtype != dtype or len(self._buffer) < count:
            self._buffer = self._block = np.zeros(0)  # free the old one first
            self._buffer = aligned(max(count, wanted), dtype)

    def _compute(self, places: Array, out: Array) -> None:
        """Write the rows of the variables at these places."""
        count, ridge = len(self._variables), self._problem.ridge
        real = np.minimum(places, count - 1) if self._extra else places
        self._gram.fill(self._columns[real], self._columns, out)
        if ridge is not None:
            out[np.arange(len(real)), real] += ridge[self._variables[real]]
        if self._extra:
            out[:, count] = out[places == count] = 0.0

    def _block_for(self, variables: Array) -> Array:
        dtype = np.float32 if self._certificate.gradient.float32 else np.float64
        is_kept = self._cache is None and self._block.dtype == dtype and self._block.size
        if not (is_kept and np.array_equal(variables, self._variables)):
            self._cache, (height, width) = None, self._follow(variables)
            # Fresh pages are slow, and untouched ones are free, so leave room to grow.
            room = padded(min(len(self._problem), 4 * height)) ** 2
            self._reserve(height * width, min(room, int(self._memory / 12)), dtype)
            self._block = self._buffer[: height * width].reshape(height, width)
            self._compute(np.arange(height), self._block)
        return self._block

    def _cache_for(self, active: Array) -> RowCache:
        """The cache of rows over the active variables. After shrinking, it keeps dear rows."""
        is_rough = self._certificate.gradient.float32 and self.fetches_in_loop(True)
        dtype, old, before = np.float32 if is_rough else np.float64, self._cache, self._variables
        old = old if old is not None and old.lines.dtype == dtype else None
        if old is not None and np.array_equal(active, before):
            return old
        if old is None:
            n, memory = padded(len(self._problem) + self._extra), 0.8 * self._memory
            memory = cache_bytes(self._gram, memory) if self.fetches_in_loop(is_rough) else memory
            self._reserve(int(min(max(memory / dtype().itemsize, 4 * n), n * n)), 0, dtype)
        height, width = self._follow(active)
        lines = self._buffer[: min(len(self._buffer) // width, width) * width].reshape(-1, width)
        is_part = (
            old is not None and len(active) < len(before) and not self.fetches_in_loop(is_rough)
        )
        if old is not None and is_part and np.isin(active, before).all():
            kept = np.append(np.searchsorted(before, active), [len(before)] * self._extra)
            self._cache = old.narrowed(kept.astype(int), lines)
        else:
            self._cache = RowCache(lines, height)
        self.count_evaluations()
        ridge, self._source = self._problem.ridge, None
        if height <= self._gram.largest_panel(is_rough):
            rows, sizes = self._problem.rows[active][None], np.array([len(active)])
            ridge = np.zeros((0, 0)) if ridge is None else ridge[active][None]
            operands = self._gram.panel_operands(is_rough)
            self._source = row_source(operands, self._cache, rows, sizes, ridge)
        return self._cache

    def fetches_in_loop(self, float32: bool) -> bool:
        """Whether a subproblem on all the variables has a `source`."""
        return len(self._problem) + self._extra <= self._gram.largest_panel(float32)

    def _fetch(self, subproblem: Subproblem, wanted: Sequence[int]) -> float:
        """Compute missing rows, and return roughly how many nanoseconds that took."""
        cache, evaluator = self._cache, self._gram.evaluator
        assert cache is not None
        if len(wanted) > len(cache.lines):
            raise ValueError(
                f"memory_mb holds {len(cache.lines)} kernel rows: fetch no more at once."
            )
        missing = np.array([k for k in set(wanted) if cache.slot[k] < 0])
        if len(missing) == 0:
            return 0.0
        is_small = len(self._problem) <= _ALL_AT_ONCE and len(cache.slot) <= len(cache.lines)
        if evaluator.uses_panels and is_small and not evaluator.worth_caching:
            missing = np.flatnonzero(cache.slot < 0)
        elif evaluator.uses_panels and len(self._problem) > _ALL_AT_ONCE and len(cache.lines) > 8:
            # A compiled kernel gives a few rows for the price of one, so guess at the next ones.
            missing = subproblem.violators(2, missing, cache.slot >= 0)[: len(missing) + 4]
        cache.fetch(missing[: len(cache.lines)], self._compute)
        if any(cache.slot[k] < 0 for k in wanted):  # one has made way for another
            cache.fetch(np.unique(wanted), self._compute)
        return len(missing) * len(self._columns) * evaluator.cost
