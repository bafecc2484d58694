"""Operations on whole vectors, and memory that is laid out for them."""

import numpy as np

from .._arrays import Array
from ._decorators import compiled, helper
from ._simd import PADDING, fma, lanes, load, splat, store, total


def padded(count: int) -> int:
    """`count`, rounded up to a whole number of packs on any processor."""
    return count + -count % PADDING


def aligned(count: int, dtype: type) -> Array:
    """An empty array that starts on a cache line, so that no load from it spans two."""
    spare: Array = np.empty(count + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + count]


@helper
def dot(u: Array, v: Array, count: int) -> float:
    """u[:count] . v[:count]."""
    step = lanes(u)
    whole = count - count % step
    partial = splat(u, 0.0)
    for k in range(0, whole, step):
        partial = fma(load(u, k), load(v, k), partial)
    result = total(partial)
    for k in range(whole, count):
        result += u[k] * v[k]
    return result


@helper
def add_multiple(factor: float, u: Array, out: Array, count: int) -> None:
    """out[:count] += factor * u[:count]."""
    step = lanes(u)
    whole = count - count % step
    for k in range(0, whole, step):
        store(out, k, fma(load(u, k), factor, load(out, k)))
    for k in range(whole, count):
        out[k] += factor * u[k]


@compiled
def gather(matrix: Array, lines: Array, cols: Array, out: Array) -> None:
    """out = matrix[lines][:, cols]."""
    for i in range(len(lines)):
        line, target = matrix[lines[i]], out[i]
        for j in range(len(cols)):
            target[j] = line[cols[j]]
