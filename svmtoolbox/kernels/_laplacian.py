"""The Laplacian kernel."""

from typing import Any

from ._distance import DistanceKernel, check_width


class Laplacian(DistanceKernel):
    """The Laplacian kernel, k(u, v) = exp(-gamma |u - v|_1).

    |u - v|_1 is the sum of the absolute differences between the rows u and v. The fitted function
    is less smooth than with `RBF`, and less sensitive to the choice of gamma.

    Parameters
    ----------
    gamma
        One number, or one per feature. A larger gamma makes the kernel narrower. By default `fit`
        takes 1 / (the sum of the features' weighted standard deviations), or 1 if that sum is zero.

    Examples
    --------
    >>> from svmtoolbox import Laplacian
    >>> Laplacian(gamma=0.5)([[0, 0]], [[1, -1]]).round(4)
    array([[0.3679]])
    """

    _order = 1

    def __init__(self, *, gamma: Any = None) -> None:
        self.gamma = gamma
        self.check_parameters()

    def check_parameters(self) -> None:
        check_width("gamma", self.gamma)
