"""The Gaussian kernel."""

from typing import Any, Self

import numpy as np

from ._distance import DistanceKernel, check_width


class RBF(DistanceKernel):
    """The Gaussian kernel, k(u, v) = exp(-gamma |u - v|^2) = exp(-|u - v|^2 / (2 sigma^2)).

    The usual first choice. |u - v| is the Euclidean distance between the rows u and v. A larger
    gamma, or a smaller sigma, makes the kernel narrower and the fitted function more flexible. With
    neither argument, `fit` puts the columns on one scale, and takes gamma = 1 / (the sum of their
    weighted variances), or 1 if that sum is zero.

    Parameters
    ----------
    gamma, sigma
        Two ways to set the width: give at most one. Either is one number, or one per feature.
        Setting one with `set_params` clears the other.

    Examples
    --------
    >>> from svmtoolbox import RBF
    >>> RBF(sigma=1.0)([[0, 0]], [[0, 0], [1, 1]]).round(4)
    array([[1.    , 0.3679]])
    """

    _order = 2

    def __init__(self, *, gamma: Any = None, sigma: Any = None) -> None:
        self.gamma = gamma
        self.sigma = sigma
        self.check_parameters()

    def set_params(self, **params: Any) -> Self:
        """Change the width. Setting `gamma` clears `sigma`, and the reverse."""
        if any(params.get(name) is not None for name in ("gamma", "sigma")):
            params = {"gamma": None, "sigma": None} | params
        return super().set_params(**params)

    def check_parameters(self) -> None:
        if self.gamma is not None and self.sigma is not None:
            raise ValueError("Give RBF either gamma or sigma, not both: gamma = 1 / (2 sigma^2).")
        check_width("gamma", self.gamma)
        check_width("sigma", self.sigma)

    @property
    def _gamma(self) -> Any:
        return self.gamma if self.sigma is None else 0.5 / np.asarray(self.sigma, dtype=float) ** 2
