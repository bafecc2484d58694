"""The Matern kernel."""

import copy
import math
from typing import Any

import numpy as np

from .._support import Array, check_number
from ._base import Kernel
from ._distance import check_width, check_width_count
from .engine import Form, KernelTraits, TrainingRows, require_width


class Matern(Kernel):
    """The Matern kernel, which is as smooth as you choose. With r = sqrt(2 nu) |u - v| / sigma, it
    is exp(-r), (1 + r) exp(-r) or (1 + r + r^2 / 3) exp(-r), for nu of 0.5, 1.5 or 2.5.

    |u - v| is the Euclidean distance. Choose it for a target that is rougher than `RBF` assumes,
    which is its limit as nu grows. See Rasmussen and Williams (2006), section 4.2.

    Parameters
    ----------
    nu
        0.5, 1.5 or 2.5. The fitted function can be differentiated 0, 1 or 2 times.
    sigma
        The length scale: one number, or one per feature. By default it is that of ``RBF()``.

    Examples
    --------
    >>> from svmtoolbox import Matern
    >>> Matern(nu=0.5, sigma=5)([[0, 0]], [[0, 0], [3, 4]]).round(4)
    array([[1.    , 0.3679]])
    """

    def __init__(self, nu: float = 1.5, sigma: Any = None) -> None:
        self.nu = nu
        self.sigma = sigma
        self.check_parameters()

    def check_parameters(self) -> None:
        if check_number("nu", self.nu, closed="]") not in (0.5, 1.5, 2.5):
            raise ValueError(f"nu must be 0.5, 1.5 or 2.5, not {self.nu!r}. RBF is its limit.")
        check_width("sigma", self.sigma)

    @property
    def traits(self) -> KernelTraits:
        is_open = self.sigma is None
        return KernelTraits(
            is_definite=True,
            is_similarity=True,
            is_thread_safe=True,
            rows="numbers",
            width=None if np.ndim(self.sigma) else "sigma",
            has_open_width=is_open,
            allows_scaling=is_open,
            gamma=None if is_open else 0.5 / np.square(np.asarray(self.sigma, float)),
        )

    def set_defaults(self, rows: TrainingRows) -> None:
        if self.sigma is None:
            self.sigma = math.sqrt(rows.variances.sum() / 2) or 1.0
        check_width_count(self, self.sigma, rows)

    def in_raw_units(self, scaling: Any) -> Kernel:
        if scaling.divisors is None:
            return super().in_raw_units(scaling)
        return copy.copy(self).set_params(sigma=self.sigma * scaling.divisors)

    def compiled_form(self) -> Form:
        def of_squared_r(squares: Array) -> Array:
            r = np.sqrt(np.minimum(squares, 1e6))  # beyond, it is zero, and r might overflow
            factor = 1 if self.nu == 0.5 else 1 + r if self.nu == 1.5 else 1 + r + r * r / 3
            return np.asarray(factor * np.exp(-r))

        return Form.of_distance(of_squared_r, 4 * self.nu * require_width(self.traits.gamma))
