"""The polynomial kernel."""

import math

from .._support import check_count, check_number
from ..pickles import Default
from ._base import Kernel
from .engine import Form, KernelTraits

_GAMMA = Default(1.0)


class Polynomial(Kernel):
    """The polynomial kernel, k(u, v) = (gamma u.v + coef0)^degree, where u.v is the dot product.

    The fitted function is a polynomial in the features, with products of up to `degree` of them.
    Large values are raised to that power. So if you state C or gamma, pass ``scale=True`` too.

    Parameters
    ----------
    degree
        A whole number from 1 to 100.
    gamma
        A positive factor on the dot product.
    coef0
        The weight of the terms of lower degree. If it is negative, the kernel may not be positive
        semi-definite, and training may then end at a local optimum.

    Examples
    --------
    >>> from svmtoolbox import Polynomial
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    def __init__(self, *, degree: int = 3, gamma: float = _GAMMA, coef0: float = 1.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.check_parameters()

    def check_parameters(self) -> None:
        check_number("degree", check_count("degree", self.degree), 1, 100, closed="[]")
        check_number("gamma", self.gamma)
        check_number("coef0", self.coef0, -math.inf)

    @property
    def traits(self) -> KernelTraits:
        return KernelTraits(
            is_definite=bool(self.coef0 >= 0),
            is_thread_safe=True,
            rows="numbers",
            allows_scaling=isinstance(self.gamma, Default),
            gamma=self.gamma,
            complexity=(1, self.degree),
        )

    def compiled_form(self) -> Form:
        return Form.polynomial(self.gamma, self.coef0, self.degree)
