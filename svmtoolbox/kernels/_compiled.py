"""A kernel from a function of two rows, which numba compiles."""

import inspect
from collections.abc import Callable

from .._support import Array
from ._base import Kernel
from .engine import Form, KernelTraits


class CompiledKernel(Kernel):
    """A kernel made from your own formula for one value, and run as machine code on threads.

    Choose it for a formula that NumPy is slow at, or cannot put as a whole matrix. The first use
    takes about a second to compile. `save` refuses it, since it is code. `pickle` takes a function
    from a top-level ``def``. To search
    for the formula's parameters, subclass `Kernel` and return `Form.pairs`.

    Parameters
    ----------
    f
        ``f(u, v)`` gives the value for two dense rows, and must not change them. It may use loops,
        `math`, what numba supports of NumPy, and functions that have ``@numba.njit``, but no
        generator expression. It may read numbers, tuples and arrays from outside. Each `fit` reads
        them anew, and so do `kernel_` and a loaded pickle: leave them unchanged for those.

    Examples
    --------
    >>> import numpy as np
    >>> from svmtoolbox import CompiledKernel
    >>> intersection = CompiledKernel(lambda u, v: np.minimum(u, v).sum())
    >>> intersection([[1, 2]], [[3, 1]])
    array([[2.]])
    """

    traits = KernelTraits(is_thread_safe=True, rows="numbers", needs_all_columns=True)

    def __init__(self, f: Callable[[Array, Array], float]) -> None:
        self.f = f
        self.check_parameters()

    def check_parameters(self) -> None:
        if not inspect.isfunction(getattr(self.f, "py_func", self.f)):
            raise TypeError(f"f must be a function written with def or lambda, not {self.f!r}.")

    def compiled_form(self) -> Form:
        return Form.pairs(self.f)
