"""Kernel values, a tile at a time.

Every built-in kernel is  link(scale * (metric(u, v) + offset(u) + offset(v)) + shift).  A few
columns v are transposed into a *panel*, one pack of columns per feature. The rows u stream past
it, and each *tile* of results is stored, or summed against coefficients, while still in L1.

Each row's result is independent of the other rows in the call, so splitting the rows between
threads changes nothing.
"""

from typing import Any

import numpy as np

from ..._support import Array
from ..._support.jit import (
    PADDING,
    absolute,
    compiled,
    exp2,
    fma,
    helper,
    if_greater,
    keep_order,
    lanes,
    load,
    maximum,
    splat,
    store,
    total,
)

DOT, SQUARED_DISTANCE, MANHATTAN = range(3)
POWER, EXP2, TANH, DISTANCE = range(4)  # the last is a power of 1, with care for cancellation

#: Packs of columns in a panel of sparse data, unless all the columns fit into one.
SPARSE_PACKS = 4

#: Beyond this size of exponent, a distance between sparse rows is checked for cancellation.
CANCELLATION = 64.0

#: In place of coefficients, to have the values themselves stored.
NO_COEFFICIENTS = np.zeros((0, 0))

#: Dense rows with more features than this are *long*, and are summed so many at a time. That keeps
#: float32's error small. Between long rows, k(u, v) and k(v, u) also have the same bits.
STRETCH = 128

_PANEL_BYTES = 16_384  # half of an L1 cache

#: (metric, link, scale, shift, degree). For EXP2 and TANH the scale is in powers of two.
Formula = tuple[int, int, float, float, int]


@helper
def _carve(scratch: Array, width: int, outputs: int) -> tuple[Array, Array, Array, Array]:
    """Split the scratch space, from a cache line on, into offsets, tile, weights and panel."""
    at = -int(scratch.ctypes.data // scratch.itemsize) % lanes(scratch)
    tile, weights, panel = at + width, at + 5 * width, at + (5 + outputs) * width
    return scratch[at:tile], scratch[tile:weights], scratch[weights:panel], scratch[panel:]


@helper
def _gather_columns(
    b_offsets: Array, cols: Array, coefficients: Array, start: int, offsets: Array, weights: Array
) -> None:
    """Copy the panel's offsets and coefficients. Spare lanes get weight zero."""
    width = len(offsets)
    for j in range(width):
        used = start + j < len(cols)
        offsets[j] = b_offsets[cols[start + j if used else start]]
        for k in range(len(coefficients)):
            weights[k * width + j] = coefficients[k, start + j] if used else 0.0


@helper
def finish(
    values: Array, count: int, offset: float, formula: Formula, weights: Array, out: Any, at: int
) -> None:
    """Turn one row of a tile into kernel values, and store them or add up their weighted sums."""
    line, sums = out
    _, link, scale, shift, degree = formula
    step, width = lanes(values), len(values)
    shift += scale * offset
    if link == EXP2:
        for j in range(0, count, step):
            store(values, j, exp2(fma(load(values, j), scale, shift)))
    elif link == TANH:
        for j in range(0, count, step):
            x = fma(load(values, j), scale, shift)
            decay = exp2(absolute(x) * -2.0)
            size = (1.0 - decay) / (1.0 + decay)
            store(values, j, if_greater(x, 0.0, size, 0.0 - size))
    else:
        for j in range(0, count, step):
            power = base = fma(load(values, j), scale, shift)
            for _ in range(degree - 1):
                power = power * base
            store(values, j, power)

    if len(weights) == 0:
        whole = count - count % step
        for j in range(0, whole, step):
            store(line, at + j, load(values, j))
        for j in range(whole, count):
            line[at + j] = values[j]
    else:
        for k in range(len(sums)):
            partial = splat(values, 0.0)
            for j in range(0, count, step):
                partial = fma(load(values, j), load(weights, k * width + j), partial)
            sums[k] += total(partial)


@helper
def add_term(metric: int, u: Any, v: Any, partial: Any) -> Any:
    if metric == DOT:
        return fma(u, v, partial)
    difference = v - u
    if metric == SQUARED_DISTANCE:
        return fma(difference, difference, partial)
    return partial + absolute(difference)


@helper
def _four_sums(metric: int, u: Any, panel: Array, at: int, span: Any, start: Any) -> Any:
    """Four rows' sums over a span of features, against one pack of columns. They share its load."""
    s0 = s1 = s2 = s3 = start
    for k in range(np.uint64(span[0]), np.uint64(span[1])):
        pack = load(panel, at + np.int64(k) * lanes(panel))
        s0 = add_term(metric, u[0][k], pack, s0)
        s1 = add_term(metric, u[1][k], pack, s1)
        s2 = add_term(metric, u[2][k], pack, s2)
        s3 = add_term(metric, u[3][k], pack, s3)
        keep_order()
    return s0, s1, s2, s3


@compiled
def dense_tiles(
    A: Array,
    a_offsets: Array,
    rows: Array,
    B: Array,
    b_offsets: Array,
    cols: Array,
    formula: Formula,
    coefficients: Array,
    width: int,
    stretch: int | None,
    scratch: Array,
    block: Array,
    sums: Array,
) -> None:
    """block = K[rows, cols], or sums += K[rows, cols] @ coefficients.T. The other has no columns.

    `stretch` is None unless the rows are long. numba then leaves their code out.
    """
    metric, step, features, last = formula[0], lanes(A), A.shape[1], len(rows) - 1
    offsets, tile, weights, panel = _carve(scratch, width, len(coefficients))
    for start in range(0, len(cols), width):
        count = min(width, len(cols) - start)
        _gather_columns(b_offsets, cols, coefficients, start, offsets, weights)
        for j in range(count + -count % step):
            v, at = B[cols[start + min(j, count - 1)]], j // step * step * features + j % step
            for k in range(features):
                panel[at + k * step] = v[k]

        for i in range(0, len(rows), 4):
            r0, r1 = rows[i], rows[min(i + 1, last)]
            r2, r3 = rows[min(i + 2, last)], rows[min(i + 3, last)]
            u = A[r0], A[r1], A[r2], A[r3]
            for j in range(0, count, step):
                at, of_cols = j * features, load(offsets, j)
                if stretch is None:  # each row's offset is left to `finish`
                    s0, s1, s2, s3 = _four_sums(metric, u, panel, at, (0, features), of_cols)
                else:
                    s0 = s1 = s2 = s3 = zero = splat(A, 0.0)
                    for low in range(0, features, stretch):
                        span = low, min(low + stretch, features)
                        t0, t1, t2, t3 = _four_sums(metric, u, panel, at, span, zero)
                        s0, s1, s2, s3 = s0 + t0, s1 + t1, s2 + t2, s3 + t3
                    s0, s1 = s0 + (of_cols + a_offsets[r0]), s1 + (of_cols + a_offsets[r1])
                    s2, s3 = s2 + (of_cols + a_offsets[r2]), s3 + (of_cols + a_offsets[r3])
                store(tile, j, s0)
                store(tile, width + j, s1)
                store(tile, 2 * width + j, s2)
                store(tile, 3 * width + j, s3)
            for r in range(min(4, len(rows) - i)):
                values = tile[r * width : (r + 1) * width]
                offset = a_offsets[rows[i + r]] if stretch is None else 0.0
                out = block[i + r], sums[i + r]
                finish(values, count, offset, formula, weights, out, start)


def dense_layout(features: int, size: int) -> tuple[int, int | None]:
    """The width of a panel of dense columns, whose values take `size` bytes, and the stretch."""
    fitting = _PANEL_BYTES // (features * size * PADDING)
    width = PADDING * min(max(fitting, 4 if features <= 1024 else 2), 16)
    return width, STRETCH if features > STRETCH else None


def scratch_for(width: int, lines: int, size: int) -> Array:
    """Space for a tile, and for so many more lines of a panel's width."""
    return np.empty((5 + lines) * width + PADDING, f"f{size}")


def times_transposed(U: Array, V: Array) -> Array:
    """U @ V.T for two C-ordered float64 matrices. Unlike BLAS, it always sums in the same order."""
    out, (width, _) = np.empty((len(U), len(V))), dense_layout(U.shape[1], 8)
    left, right = ((M, np.zeros(len(M)), np.arange(len(M))) for M in (U, V))
    scratch = scratch_for(width, U.shape[1], 8)
    formula, no_sums = (DOT, POWER, 1.0, 0.0, 1), np.empty((len(U), 0))
    dense_tiles(*left, *right, formula, NO_COEFFICIENTS, width, None, scratch, out, no_sums)
    return out


@helper
def _merged_distance(A: Any, a: int, B: Any, b: int, metric: int) -> float:
    """The distance between two sparse rows, term by term, in the units of the tile."""
    (u, u_features, u_starts), (v, v_features, v_starts) = A, B
    p, p_end, q, q_end = u_starts[a], u_starts[a + 1], v_starts[b], v_starts[b + 1]
    distance = 0.0
    while p < p_end or q < q_end:
        in_u = q == q_end or (p < p_end and u_features[p] <= v_features[q])
        in_v = p == p_end or (q < q_end and v_features[q] <= u_features[p])
        difference = (u[p] if in_u else 0.0) - (v[q] if in_v else 0.0)
        distance += difference * difference if metric == DOT else abs(difference)
        p += in_u
        q += in_v
    return -0.5 * distance


@helper
def _add_sparse_term(metric: int, u: Any, v: Any, partial: Any) -> Any:
    """u v, or its counterpart (|u| + |v| - |u - v|) / 2, which is also zero where u is."""
    if metric == DOT:
        return fma(u, v, partial)
    return partial + maximum(0.0 - maximum(v * (-1.0 if u > 0 else 1.0), -abs(u)), 0.0)


@helper
def _wide_sums(metric: int, A: Any, row: int, slots: Array, panel: Array) -> Any:
    """A sparse row's sums against a panel of `SPARSE_PACKS` packs."""
    u, features, starts = A
    step = lanes(u)
    s0 = s1 = s2 = s3 = splat(u, 0.0)
    for p in range(starts[row], starts[row + 1]):
        at = slots[features[p]] * (SPARSE_PACKS * step)
        s0 = _add_sparse_term(metric, u[p], load(panel, at), s0)
        s1 = _add_sparse_term(metric, u[p], load(panel, at + step), s1)
        s2 = _add_sparse_term(metric, u[p], load(panel, at + 2 * step), s2)
        s3 = _add_sparse_term(metric, u[p], load(panel, at + 3 * step), s3)
        keep_order()
    return s0, s1, s2, s3


@helper
def _narrow_sums(metric: int, A: Any, row: int, slots: Array, panel: Array) -> Any:
    """The same against one pack, and in the same order: stored rows need the same bits."""
    u, features, starts = A
    sums = splat(u, 0.0)
    for p in range(starts[row], starts[row + 1]):
        sums = _add_sparse_term(metric, u[p], load(panel, slots[features[p]] * lanes(u)), sums)
    return sums


@compiled
def sparse_tiles(
    A: Any,
    a_offsets: Array,
    rows: Array,
    B: Any,
    b_offsets: Array,
    cols: Array,
    formula: Formula,
    coefficients: Array,
    slots: Array,
    scratch: Array,
    block: Array,
    sums: Array,
) -> None:
    """As `dense_tiles`, for CSR triples. Distances are expanded, with -norm / 2 as the offsets.

    The panel has a line only for the features that its columns use. `slots`, all zero on entry,
    maps features to lines, and line 0 stays zero for the rest.
    """
    u, (v, v_features, v_starts) = A[0], B
    metric, link, scale = formula[0], formula[1], formula[2]
    step = lanes(u)
    width = step if len(cols) <= step else SPARSE_PACKS * step
    offsets, tile, weights, panel = _carve(scratch, width, len(coefficients))
    values, zero = tile[:width], splat(u, 0.0)
    for j in range(0, width, step):
        store(panel, j, zero)
    for start in range(0, len(cols), width):
        count, lines = min(width, len(cols) - start), 1
        _gather_columns(b_offsets, cols, coefficients, start, offsets, weights)
        for j in range(count):
            for q in range(v_starts[cols[start + j]], v_starts[cols[start + j] + 1]):
                if slots[v_features[q]] == 0:
                    slots[v_features[q]] = lines
                    for at in range(lines * width, (lines + 1) * width, step):
                        store(panel, at, zero)
                    lines += 1
                panel[slots[v_features[q]] * width + j] = v[q]

        for i in range(len(rows)):
            row = rows[i]
            offset = a_offsets[row]
            if width == step:
                s0 = _narrow_sums(metric, A, row, slots, panel)
                store(values, 0, s0 + load(offsets, 0) + offset)
            else:
                s0, s1, s2, s3 = _wide_sums(metric, A, row, slots, panel)
                store(values, 0, s0 + load(offsets, 0) + offset)
                store(values, step, s1 + load(offsets, step) + offset)
                store(values, 2 * step, s2 + load(offsets, 2 * step) + offset)
                store(values, 3 * step, s3 + load(offsets, 3 * step) + offset)
            if link == DISTANCE or (link == EXP2 and -scale * offset > CANCELLATION):
                for j in range(count):
                    if not values[j] < 0.25 * offset:
                        values[j] = _merged_distance(A, row, B, cols[start + j], metric)
                for j in range(count, width):
                    values[j] = 0.0
            finish(values, count, 0.0, formula, weights, (block[i], sums[i]), start)

        for j in range(count):
            for q in range(v_starts[cols[start + j]], v_starts[cols[start + j] + 1]):
                slots[v_features[q]] = 0
