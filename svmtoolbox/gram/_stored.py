"""Blocks and products from stored rows, for kernels whose values cost more than a look-up."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import compiled
from ._row_cache import RowCache

_BATCH_VALUES = 2**20
_MIRRORED_ROWS = 512

#: compute(rows, cols, out) writes a block of kernel values into `out`.
Compute = Callable[[Array, Array, Array], object]


@compiled
def _combine(matrix: Array, lines: Array, cols: Array, coefficients: Array, out: Array) -> None:
    """out += coefficients @ matrix[lines][:, cols], summed in float64."""
    for i in range(len(lines)):
        line, coefficient = matrix[lines[i]], coefficients[i]
        for j in range(len(cols)):
            out[j] += coefficient * line[np.uint64(cols[j])]


@compiled
def _copy(
    source: Array, lines: Array, cols: Array, target: Array, to_lines: Array, to_cols: Array
) -> None:
    """target[to_lines][:, to_cols] = source[lines][:, cols]."""
    for i in range(len(lines)):
        line, to_line = source[lines[i]], target[to_lines[i]]
        for j in range(len(cols)):  # unsigned, so that no test for a negative index is compiled in
            to_line[np.uint64(to_cols[j])] = line[np.uint64(cols[j])]


@compiled
def _interleave(
    computed: Array, stored: Array, slots: Array, places: Array, lines: Array, out: Array
) -> None:
    """Column j of out[lines] is stored[slots[j], places], or else the next computed column."""
    for start in range(0, len(lines), 16):  # more lines at once would crowd the processor's cache
        some, taken = range(np.uint64(start), np.uint64(min(start + 16, len(lines)))), 0
        for j in range(len(slots)):
            if slots[j] >= 0:
                source = stored[slots[j]]
                for i in some:
                    out[np.uint64(lines[i]), j] = source[np.uint64(places[i])]
            else:
                for i in some:
                    out[np.uint64(lines[i]), j] = computed[i, taken]
                taken += 1


class StoredRows:
    """A `RowCache` for each *segment* of the matrix's columns.

    With the classes as segments, a pair of classes computes only the columns that it needs, and
    shares them with the other pairs. Sums run in the same order whether a row is stored or not, so
    what other threads have stored changes no result.

    With `is_symmetric`, a new row copies what the stored rows hold in its column. That halves the
    work where most rows become support vectors.

    A product stores the rows that it uses. The dearest kernels are stored in float64, and there a
    row is also stored once blocks have asked for half as many of its values as it has.
    """

    def __init__(self, segments: Array, dtype: type, size: float, is_symmetric: bool) -> None:
        n, self.dtype, self._segments = len(segments), np.dtype(dtype), segments
        lines = int(min(n, size / (n * self.dtype.itemsize)))
        self._members = [np.flatnonzero(segments == k) for k in range(segments.max() + 1)]
        self._caches = [RowCache(np.empty((lines, len(cols)), dtype), n) for cols in self._members]
        self.delay = 0
        self.nbytes = lines * n * self.dtype.itemsize
        self._place = np.empty(n, int)  # of each column, within its segment
        for cols in self._members:
            self._place[cols] = np.arange(len(cols))
        self._owed = np.zeros((len(self._members), n), int) if dtype is np.float64 else None
        self._batch, self._is_symmetric = int(min(size / 32, _BATCH_VALUES)), is_symmetric

    def serves(self, dtype: Any, count: int) -> bool:
        """Whether so many values are to come from here. None does until `delay` were asked for."""
        self.delay -= count
        return bool(self.dtype == dtype and count and self.delay < 0)

    def _by_segment(self, cols: Array) -> Iterator[tuple[int, Array]]:
        """Each segment that some of `cols` are in, and where in `cols` they stand."""
        segments = self._segments[cols]
        for k in np.flatnonzero(np.bincount(segments)).tolist():
            yield k, np.flatnonzero(segments == k)

    def block(self, rows: Array, cols: Array, compute: Compute, out: Array) -> None:
        """out = K[rows, cols]."""
        parts = list(self._by_segment(cols))
        if self._owed is not None:
            for k, where in parts:
                self._owed[k, rows] += len(where)
                repaid = rows[2 * self._owed[k, rows] >= len(self._members[k])]
                self._caches[k].keep(repaid, partial(self._fill, compute, self._members[k]))
        if not any((self._caches[k].slot[rows] >= 0).any() for k, _ in parts):
            self._fill(compute, cols, rows, out)
            return
        for k, where in parts:
            cache, wanted = self._caches[k], cols[where]
            slots = cache.slot[rows]
            stored, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
            _copy(cache.lines, slots[stored], self._place[wanted], out, stored, where)
            values = np.empty((len(missing), len(wanted)), self.dtype)
            self._fill(compute, wanted, rows[missing], values)
            _copy(values, *map(np.arange, values.shape), out, missing, where)

    def product(self, rows: Array, cols: Array, coefficients: Array, compute: Compute) -> Array:
        """K[rows, cols] @ coefficients, by symmetry from the rows that `cols` names."""
        result = np.empty(len(rows))
        for k, where in self._by_segment(rows):
            cache, wanted = self._caches[k], rows[where]
            cache.keep(cols, partial(self._fill, compute, self._members[k]))
            out, batch = np.zeros(len(wanted)), max(self._batch // len(wanted), 1)
            for start in range(0, len(cols), batch):
                part, weights = cols[start : start + batch], coefficients[start : start + batch]
                slots = cache.slot[part]
                if slots.min() >= 0:
                    _combine(cache.lines, slots, self._place[wanted], weights, out)
                else:
                    values = np.empty((len(part), len(wanted)), self.dtype)
                    self.block(part, wanted, compute, values)
                    _combine(values, *map(np.arange, values.shape), weights, out)
            result[where] = out
        return result

    def _fill(self, compute: Compute, cols: Array, rows: Array, out: Array) -> None:
        """out = K[rows, cols], for rows that are not stored."""
        if not self._is_symmetric:
            compute(rows, cols, out)
            return
        for k, lines in self._by_segment(rows):
            cache = self._caches[k]
            slots = cache.slot[cols]
            unknown = cols[slots < 0]
            for part in np.split(lines, range(_MIRRORED_ROWS, len(lines), _MIRRORED_ROWS)):
                computed = np.empty((len(part), len(unknown)), self.dtype)
                compute(rows[part], unknown, computed)
                _interleave(computed, cache.lines, slots, self._place[rows[part]], part, out)
