"""A choice of rows, as `remove` takes it."""

from typing import Any

import numpy as np

from .._support import Array


def check_row_choice(rows: Any, n: int) -> Array:
    """A mask of n rows, from row numbers, a slice or a mask."""
    numbers = np.atleast_1d(np.arange(n)[rows] if isinstance(rows, slice) else rows)
    if numbers.dtype == bool and numbers.shape == (n,):
        return numbers
    if numbers.dtype.kind not in "iu" and numbers.size:
        raise TypeError(f"rows must be row numbers, or a mask of length {n}.")
    outside = numbers[(numbers < -n) | (numbers >= n)]
    if len(outside):
        raise ValueError(f"There is no row {outside[0]}: the machine has {n} rows.")
    mask = np.zeros(n, bool)
    mask[numbers.astype(int)] = True
    return mask
