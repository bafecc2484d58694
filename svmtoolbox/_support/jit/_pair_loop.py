"""Compiling a user's function of two rows into a loop over a block."""

import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError, NumbaPerformanceWarning
from numba.parfors import parfor

from .._arrays import Array
from . import _fingerprint as fingerprint
from ._decorators import off_the_clock

_INLINED = {"error_model": "numpy", "fastmath": {"reassoc"}, "parallel": True, "forceinline": True}


def pair_loop(given: Callable[..., float], width: int, constants: int) -> Any:
    """loop(A, rows, B, cols, constants, out), which fills `out` with the function's values."""
    function: Any = getattr(given, "py_func", given)
    # numba freezes the numbers that a function reads from outside, so new ones need new code.
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    outside = [each.tobytes() if isinstance(each, np.ndarray) else each for each in cells]
    return _compiled(function, width, constants, repr((outside, fingerprint.constants(function))))


@lru_cache(32)
def _compiled(function: Callable[..., float], width: int, constants: int, outside: str) -> Any:
    def build(_: None) -> Any:
        row, matrix, numbers = numba.float64[::1], numba.float64[:, ::1], numba.int64[::1]
        extra = [numba.float64] * constants
        # "parallel" turns np.sum((u - v) ** 2) into one loop with no temporary arrays, which is
        # five times quicker. The flag keeps that loop off numba's own threads.
        parfor.sequential_parfor_lowering = True
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):
                value = numba.njit(numba.float64(row, row, *extra), **_INLINED)(function)
        except NumbaError as error:
            raise TypeError(
                f"numba cannot compile {function.__name__} as a function from two rows to a "
                f"number. Mend that, or use FunctionKernel.\n{error}"
            ) from None
        finally:
            parfor.sequential_parfor_lowering = False

        def loop(A: Array, rows: Array, B: Array, cols: Array, more: Any, out: Array) -> None:
            if A.shape[1] == width and B.shape[1] == width:  # known now, so that loops unroll
                for i in range(len(rows)):
                    u, line = A[rows[i]], out[i]
                    for j in range(len(cols)):
                        line[j] = value(u, B[np.uint64(cols[j])], *more)

        entry = numba.njit(nogil=True, _nrt=False)(loop)
        entry.compile((matrix, numbers, matrix, numbers, numba.typeof((0.0,) * constants), matrix))
        return entry

    return off_the_clock(build, None)
