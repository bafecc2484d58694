"""A kernel from a function on blocks of rows."""

from collections.abc import Callable
from typing import Any

from ._base import Kernel
from .engine import Form


class FunctionKernel(Kernel):
    """A kernel made from a function of your own.

    Choose it to try a formula quickly, or for rows that are not numbers. If a search should tune
    the formula's parameters, subclass `Kernel` instead.

    Parameters
    ----------
    function
        Takes two arrays of rows, A and B, and returns the matrix of k(A[i], B[j]). The rows may be
        any objects, such as strings.

    Examples
    --------
    >>> from svmtoolbox import FunctionKernel
    >>> shared = FunctionKernel(lambda A, B: [[len(set(a) & set(b)) for b in B] for a in A])
    >>> shared(["cat", "dog"], ["coat"])
    array([[3.],
           [1.]])
    """

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function
        self.check_parameters()

    def check_parameters(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable, not {self.function!r}.")

    def compiled_form(self) -> Form:
        return Form.blocks(self.function)
