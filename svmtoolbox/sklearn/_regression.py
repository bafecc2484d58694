"""SVR and NuSVR."""

import math
from typing import Any

from sklearn.base import RegressorMixin

from .._support import Array, store_arguments
from ..machines import NuSupportVectorRegression, SupportVectorRegression
from ._base import Estimator

_FOR_INFINITY = 1e12  # the toolbox's regressions need a finite C


class RegressorBase(RegressorMixin, Estimator):
    C: float

    @property
    def _finite_C(self) -> float:
        return _FOR_INFINITY if self.C == math.inf else self.C

    def predict(self, X: Any) -> Array:
        """The prediction for each row of X."""
        return self._f(X)[:, 0]


class SVR(RegressorBase):
    """A replacement for ``sklearn.svm.SVR``, which trains a `SupportVectorRegression`."""

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        store_arguments(locals())

    def _machine(self, y: Any, **parts: Any) -> Any:
        return SupportVectorRegression(C=self._finite_C, epsilon=self.epsilon, **parts)


class NuSVR(RegressorBase):
    """A replacement for ``sklearn.svm.NuSVR``, which trains a `NuSupportVectorRegression`."""

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        store_arguments(locals())

    def _machine(self, y: Any, **parts: Any) -> Any:
        return NuSupportVectorRegression(C=self._finite_C, nu=self.nu, **parts)
