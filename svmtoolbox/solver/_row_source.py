"""Kernel rows that a compiled loop fetches for itself, with no return to Python.

A *source* is a tuple of arrays, for one or several problems that share a cache of rows. Take it
from a `Subproblem` or a `Batch`, and pass it to `fetch_row`.
"""

from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import PADDING, aligned, helper, padded
from ..gram import Gram, RowCache
from ..kernels.engine import lay_out_panel, panel_row

# A source's notes: the problem whose rows are laid out, and the kernel values computed so far.
_PROBLEM, _VALUES = range(2)
_CACHE_BYTES = 2**24  # for each nanosecond that a kernel value takes


def cache_bytes(gram: Gram, memory: float) -> float:
    """A cheap row is recomputed about as soon as it is read back from memory, so few are kept."""
    return min(_CACHE_BYTES * gram.cost, memory)


def row_source(operands: Any, cache: RowCache, rows: Array, sizes: Array, ridge: Array) -> Any:
    """The tuple that `fetch_row` takes.

    `rows` and any `ridge` have a line for each problem, and so has `cache.slot` once it is cut up.
    A variable past a problem's size has a row of zeros.
    """
    U, notes = operands[0], np.array([-1, 0])
    panel = aligned(padded(rows.shape[1]) * (U.shape[1] + 1), U.dtype.type)
    stored = cache.lines, cache.slot, cache.owner, cache.cursor
    return notes, operands, panel, (rows, sizes, ridge), stored


def collect_evaluations(source: Any) -> int:
    """How many kernel values the source has computed since the last call."""
    count, source[0][_VALUES] = int(source[0][_VALUES]), 0
    return count


@helper
def fetch_row(source: Any, problem: int, i: int, kept: int) -> bool:
    """In a numba function, compute a missing row of a `Subproblem` or a `Batch`, and return True.

    Variable i's row is then ``K[slot[i]]``. Other rows may be dropped for it, but not that of the
    variable `kept`. `problem` is its place in a batch, or else 0. If `source` is None, as for a
    kernel that is not built in, it returns False: go back to Python, and call `Subproblem.fetch`.

    Examples
    --------
    >>> import numba
    >>> from svmtoolbox import fetch_row
    >>> @numba.njit
    ... def has_row(source, slot, i):
    ...     return slot[i] >= 0 or fetch_row(source, 0, i, i)
    >>> has_row(None, (0, -1), 1)
    False
    """
    if source is None:
        return False
    notes, operands, panel, (rows, sizes, ridge), (lines, slot, owner, cursor) = source
    n, first = sizes[problem], problem * (len(slot) // len(sizes))
    if notes[_PROBLEM] != problem:
        if notes[_PROBLEM] >= 0:  # the last problem's lines are still in the processor's cache
            cursor[0] = 0
        notes[_PROBLEM] = problem
        lay_out_panel(operands, rows[problem, :n], panel)
    line = cursor[0] % len(lines)
    line = (line + (owner[line] == first + kept)) % len(lines)
    if owner[line] >= 0:
        slot[owner[line]] = -1
    slot[first + i], owner[line], cursor[0], out = line, first + i, line + 1, lines[line]
    if i < n:
        panel_row(operands, rows[problem, i], n, panel, out)
        out[i] += ridge[problem, i] if ridge.size else 0.0
        notes[_VALUES] += n
    for j in range(n if i < n else 0, min(n + PADDING, len(out))):
        out[j] = 0.0
    return True
