"""OneClassSVM."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from .._support import Array, store_arguments
from ..machines import OneClassMachine
from ._base import Estimator


class OneClassSVM(OutlierMixin, Estimator):
    """A replacement for ``sklearn.svm.OneClassSVM``, which trains a `OneClassMachine`."""

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        store_arguments(locals())

    def _machine(self, y: Any, **parts: Any) -> Any:
        return OneClassMachine(nu=self.nu, **parts)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on the rows X, and return self. y is ignored."""
        super().fit(X, None, sample_weight)
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """f(x) for each row of X. It is negative for an unusual row."""
        return self._f(X)[:, 0]

    def score_samples(self, X: Any) -> Array:
        """f(x) + `offset_`: the higher, the more usual the row."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Array:
        """+1 for each usual row of X, and -1 for each unusual one."""
        return np.where(self.decision_function(X) >= 0, 1, -1).astype(np.intp)
