"""Kernels that depend on the distance between two rows."""

import copy
from typing import Any, Self

import numpy as np

from ..common import Array, check_number
from ._base import CompiledKernel, Kernel, Traits
from ._evaluator import Evaluator
from ._tiled import DistanceEvaluator
from ._transform import RowTransform


def _check_width(name: str, value: Any) -> None:
    if value is None:
        return
    widths = np.asarray(value, dtype=object)
    if widths.ndim > 1 or widths.size == 0:
        raise ValueError(f"{name} must be one number, or one per feature.")
    ignorable = "[" if name == "gamma" else "]"  # gamma 0 or sigma inf switches a feature off
    for each in widths.flat:
        check_number(name, each, closed=ignorable if widths.ndim else "")


class DistanceKernel(CompiledKernel):
    """exp(-sum_k gamma_k |u_k - v_k|^order)."""

    _order: int
    gamma: Any

    @property
    def _gamma(self) -> Any:
        return self.gamma

    def _traits(self) -> Traits:
        gamma = self._gamma
        return Traits(
            is_definite=True,
            is_similarity=True,
            needs_variances=gamma is None,
            has_width=np.asarray(gamma).ndim == 0,
            states_width=gamma is not None,
            gamma=gamma,
        )

    def _resolved(self, features: int, variances: Array | None) -> Kernel:
        self._check_parameters()
        if variances is not None and self._gamma is None:
            spread = float(np.sum(variances ** (self._order / 2)))
            return copy.copy(self).set_params(gamma=1 / spread if spread > 1e-300 else 1.0)
        if np.ndim(self._gamma) and len(self._gamma) != features:
            raise ValueError(
                f"{type(self).__name__} has {len(self._gamma)} widths, but X has {features} "
                "features. Give one width, or one per feature."
            )
        return super()._resolved(features, variances)

    def _on_raw_rows(self, transform: RowTransform, width: int) -> Kernel:
        if transform.columns is not None:  # too many columns for a gamma each
            return super()._on_raw_rows(transform, width)
        gamma = self._gamma / transform.deviation_of(width) ** self._order
        return copy.copy(self).set_params(gamma=gamma)

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        return DistanceEvaluator(transform, np.asarray(self._gamma, dtype=float), self._order)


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
        self._check_parameters()

    def set_params(self, **params: Any) -> Self:
        """Change the width. Setting `gamma` clears `sigma`, and the reverse."""
        if any(params.get(name) is not None for name in ("gamma", "sigma")):
            params = {"gamma": None, "sigma": None} | params
        return super().set_params(**params)

    def _check_parameters(self) -> None:
        if self.gamma is not None and self.sigma is not None:
            raise ValueError("Give RBF either gamma or sigma, not both: gamma = 1 / (2 sigma^2).")
        _check_width("gamma", self.gamma)
        _check_width("sigma", self.sigma)

    @property
    def _gamma(self) -> Any:
        return self.gamma if self.sigma is None else 0.5 / np.asarray(self.sigma, dtype=float) ** 2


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
        self._check_parameters()

    def _check_parameters(self) -> None:
        _check_width("gamma", self.gamma)
