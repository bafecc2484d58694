"""Compiling a user's function of two rows into a loop over a block.

The loop takes the columns a *panel* at a time. Short ones are transposed in it, and LLVM then
unrolls the function's own loop and evaluates it for many columns at once. Long ones stay as rows,
and its own loop is vectorised. Every panel is full, so a value's bits do not depend on where it
stands.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache, lru_cache
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, NumbaPerformanceWarning
from numba.parfors import parfor

from .._arrays import Array
from . import _fingerprint as fingerprint
from ._decorators import off_the_clock

PANEL = 32
_SHORT = 32  # features, up to which LLVM unrolls a simple loop
# "parallel" turns np.sum((u - v) ** 2) into one loop with no temporary arrays.
_INLINED = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "parallel": True,
    "forceinline": True,
}
_TAYLOR = tuple(1 / math.factorial(k) for k in range(14))
_ROUNDER = 1.5 * 2**52  # adding it leaves a whole number in the low bits


def pair_loop(given: Callable[..., float], width: int, parameters: Any) -> Any:
    """loop(A, rows, B, cols, parameters, panel, out, factors), which fills `out` with the values.

    Given any `factors`, it adds factors @ values to `out`. `panel` is scratch, (width + 1) by
    PANEL.
    """
    function: Any = getattr(given, "py_func", given)
    # numba freezes what a function reads from outside, so a change there needs new code.
    outside = [cell.cell_contents for cell in function.__closure__ or ()]
    outside += [value for _, value in fingerprint.globals_read(function)]
    frozen = tuple(map(_identity, outside))
    key = function, width, numba.typeof(parameters), frozen
    return off_the_clock(lambda key: _compiled(*key), key)


def _identity(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_identity, value))
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value), callable(
        value
    ) and id(value)


@lru_cache(32)
def _compiled(function: Any, width: int, more: Any, frozen: Any) -> Any:
    is_short = width <= _SHORT
    matrix, numbers, row = numba.float64[:, ::1], numba.int64[::1], numba.float64[::1]
    inline = numba.njit(inline="always")
    given = inline(_with_inlined_exp(function))
    inner = inline(lambda u, v, _: given(u, v)) if more is numba.none else given

    def value(u: Array, v: Array, more: Any) -> Any:
        if is_short and (len(u) != width or len(v) != width or v.strides[0] != 8 * PANEL):
            return 0.0  # never so, but LLVM now knows these numbers
        return inner(u, v, more)

    def loop(
        A: Array,
        rows: Array,
        B: Array,
        cols: Array,
        more: Any,
        panel: Array,
        out: Array,
        factors: Array,
    ) -> None:
        if A.shape[1] != width or B.shape[1] != width:
            return
        if len(panel) != width + 1 or panel.shape[1] != PANEL or panel.strides[0] != 8 * PANEL:
            return
        line = panel[width]
        for start in range(0, len(cols), PANEL):
            count = min(PANEL, len(cols) - start)
            for j in range(PANEL if is_short else 0):
                for k in range(width):
                    panel[k, j] = B[cols[start + min(j, count - 1)], k]
            for i in range(len(rows)):
                u = A[rows[i]]
                for j in range(PANEL if is_short else count):
                    line[j] = compiled_value(
                        u, panel[:width, j] if is_short else B[cols[start + j]], more
                    )
                for k in range(len(factors)):
                    for j in range(count):
                        out[k, np.uint64(start + j)] += factors[k, i] * line[j]
                for j in range(0 if len(factors) else count):
                    out[i, np.uint64(start + j)] = line[j]

    # The flag keeps "parallel" loops off numba's own threads.
    parfor.sequential_parfor_lowering = True
    try:
        with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):
            signature = numba.float64(row, numba.float64[:] if is_short else row, more)
            compiled_value = numba.njit(signature, **_INLINED)(value)
    except NumbaError as error:
        raise TypeError(
            f"numba cannot compile {function.__name__} as a function from two rows to a number. "
            "From outside it can read numbers, tuples and arrays, and call functions that have "
            f"@numba.njit. Mend that, or use FunctionKernel.\n{error}"
        ) from None
    finally:
        parfor.sequential_parfor_lowering = False
    signature = numba.void(matrix, numbers, matrix, numbers, more, matrix, matrix, matrix)
    return numba.njit(signature, nogil=True, _nrt=False)(loop)


def _with_inlined_exp(function: Any) -> Any:
    """The function with `_exp` in place of the C library's, whose call cannot be vectorised."""

    def swapped(value: Any) -> Any:
        if value is np or value is math:
            module = ModuleType(value.__name__)
            vars(module).update(vars(value), exp=_exp())
            return module
        return _exp() if value is np.exp or value is math.exp else value

    names = {name: swapped(value) for name, value in function.__globals__.items()}
    cells = tuple(CellType(swapped(cell.cell_contents)) for cell in function.__closure__ or ())
    return FunctionType(function.__code__, names, function.__name__, function.__defaults__, cells)


@cache
def _exp() -> Any:
    def exp(x: float) -> float:
        """2^k times a polynomial in the rest, to within a unit or two in the last place."""
        shifted = np.float64(x * 1.4426950408889634 + _ROUNDER)
        k = shifted - _ROUNDER
        r, c = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10, _TAYLOR
        s = r * r  # in groups, so that fewer products wait for one another
        low = c[2] + c[3] * r + s * (c[4] + c[5] * r)
        middle = c[6] + c[7] * r + s * (c[8] + c[9] * r)
        high = c[10] + c[11] * r + s * (c[12] + c[13] * r)
        power = 1 + (r + s * (low + s * s * (middle + s * s * high)))
        bits = np.int64(np.float64(power).view(np.int64) + (shifted.view(np.int64) << 52))
        result = bits.view(np.float64) if x > -708 else 0.0
        return result if x < 709.78 else x * math.inf

    return numba.vectorize(["float64(float64)"], fastmath={"contract"})(exp)
