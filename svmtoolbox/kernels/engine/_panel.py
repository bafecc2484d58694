"""One row of a square kernel matrix at a time, for a compiled loop that finds it missing.

All the matrix's dense rows are laid out once, as one wide panel. See `_tiles`.
"""

from typing import Any

import numpy as np

from ..._support import Array
from ..._support.jit import helper, keep_order, lanes, load, store
from ._tiles import add_term, finish


@helper
def lay_out_panel(operands: Any, rows: Array, panel: Array) -> None:
    """Each pack of these rows gets a line for their offsets, and one for each feature."""
    (U, offsets, _), step = operands, lanes(panel)
    for j in range(len(rows) + -len(rows) % step):
        row = np.uint64(rows[min(j, len(rows) - 1)])
        u, at = U[row], np.uint64(j // step * step * (U.shape[1] + 1) + j % step)
        panel[at] = offsets[row]
        for k in range(np.uint64(len(u))):
            panel[at + (k + np.uint64(1)) * np.uint64(step)] = u[k]


@helper
def panel_row(operands: Any, row: int, count: int, panel: Array, out: Array) -> None:
    """out[:count] = k(that row, the panel's rows). It may write up to the end of the last pack."""
    (U, offsets, formula), step = operands, lanes(panel)
    u, metric, last, height = U[row], formula[0], count - 1 - (count - 1) % step, U.shape[1] + 1
    for j0 in range(0, count, 4 * step):  # four sums at once, since each waits for its last term
        j1, j2, j3 = min(j0 + step, last), min(j0 + 2 * step, last), min(j0 + 3 * step, last)
        p0, p1, p2, p3 = j0 * height, j1 * height, j2 * height, j3 * height
        s0, s1, s2, s3 = load(panel, p0), load(panel, p1), load(panel, p2), load(panel, p3)
        for k in range(np.uint64(len(u))):
            at = (np.int64(k) + 1) * step
            s0 = add_term(metric, u[k], load(panel, p0 + at), s0)
            s1 = add_term(metric, u[k], load(panel, p1 + at), s1)
            s2 = add_term(metric, u[k], load(panel, p2 + at), s2)
            s3 = add_term(metric, u[k], load(panel, p3 + at), s3)
            keep_order()
        store(out, j0, s0)
        store(out, j1, s1)
        store(out, j2, s2)
        store(out, j3, s3)
    finish(out, count, offsets[row], formula, out[:0], (out, offsets[:0]), 0)
