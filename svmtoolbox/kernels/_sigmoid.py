"""The sigmoid kernel."""

import math

from .._support import check_number
from ..pickles import Default
from ._base import Kernel
from .engine import Form, KernelTraits

_GAMMA = Default(1.0)


class Sigmoid(Kernel):
    """The sigmoid kernel, k(u, v) = tanh(gamma u.v + coef0), where u.v is the dot product.

    For most parameters it is not positive semi-definite, so training may end at a local optimum.
    `fit` warns if that shows on the data. A small `gamma` with a negative `coef0` is safest, and
    `RBF` is usually the better choice.

    Parameters
    ----------
    gamma
        A positive factor on the dot product.
    coef0
        A constant that is added inside the tanh.

    Examples
    --------
    >>> from svmtoolbox import Sigmoid
    >>> Sigmoid(gamma=0.1)([[1, 2]], [[3, 4]]).round(4)
    array([[0.8005]])
    """

    def __init__(self, *, gamma: float = _GAMMA, coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0
        self.check_parameters()

    def check_parameters(self) -> None:
        check_number("gamma", self.gamma)
        check_number("coef0", self.coef0, -math.inf)

    @property
    def traits(self) -> KernelTraits:
        is_open = isinstance(self.gamma, Default)
        return KernelTraits(
            is_thread_safe=True, rows="numbers", allows_scaling=is_open, gamma=self.gamma
        )

    def compiled_form(self) -> Form:
        return Form.tanh(self.gamma, self.coef0)
