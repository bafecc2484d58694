"""Stored rows of a kernel matrix."""

import threading
from collections.abc import Callable

import numpy as np

from .._support import Array
from .._support.jit import gather

#: compute(rows, out) writes these rows of the matrix into `out`.
Compute = Callable[[Array, Array], object]


class RowCache:
    """As many rows of a matrix as fit in `lines`.

    Attributes
    ----------
    lines
        The stored rows. Compiled loops read them here.
    slot
        The line that holds each row of the matrix, or -1.
    owner, cursor
        The row that each line holds, or -1; and the line to fill next, in an array of one.
    """

    def __init__(self, lines: Array, rows: int) -> None:
        self.lines, self.slot = lines, np.full(rows, -1)
        self.owner, self.cursor = np.full(len(lines), -1), np.zeros(1, int)
        self._lock = threading.Lock()

    def keep(self, rows: Array, compute: Compute) -> None:
        """Store these rows while there is room. None is evicted, so threads may share the cache."""
        missing = np.unique(rows[self.slot[rows] < 0])
        with self._lock:
            missing, first = missing[: len(self.lines) - self.cursor[0]], self.cursor[0]
            self.cursor[0] += len(missing)
        self._fill(missing, first, compute)

    def fetch(self, rows: Array, compute: Compute) -> None:
        """Store a few rows. The oldest rows make way."""
        if self.cursor[0] + len(rows) > len(self.lines):
            self.cursor[0] = 0
        first, self.cursor[0] = self.cursor[0], self.cursor[0] + len(rows)
        for evicted in self.owner[first : self.cursor[0]].tolist():
            if evicted >= 0:
                self.slot[evicted] = -1
        self._fill(rows, first, compute)

    def _fill(self, rows: Array, first: int, compute: Compute) -> None:
        if len(rows):
            span = slice(first, first + len(rows))
            compute(rows, self.lines[span])
            self.owner[span], self.slot[rows] = rows, np.arange(span.start, span.stop)

    def narrowed(self, kept: Array, lines: Array) -> "RowCache":
        """The cache of the square matrix on the rows and columns `kept`, which must be rising.

        `lines` may be a view of this cache's memory, since every value moves towards the front.
        """
        cache, stored = RowCache(lines, len(kept)), np.flatnonzero(self.slot[kept] >= 0)
        stored = stored[np.argsort(self.slot[kept[stored]])]
        old, columns = self.slot[kept[stored]], np.resize(kept, lines.shape[1])
        for start in range(0, len(old), 256):
            gather(self.lines, old[start : start + 256], columns, lines[start:])
        cache.slot[stored] = np.arange(len(stored))
        cache.owner[: len(stored)], cache.cursor[0] = stored, len(stored)
        return cache
