"""The base of the machines that tell usual rows from unusual."""

from collections.abc import Mapping
from typing import Any, Self

from .._support import Array, store_arguments
from ..fitting import Detection, Task, check_features
from ..kernels import Kernel
from ..trainers import Trainer
from ._adapter import stock
from ._base import Machine


class Detector(Machine):
    """The base class of the machines that learn, without targets, which rows are usual.

    `predict` gives +1 for a usual row, which lies inside the region f(x) >= 0, and -1 for an
    unusual one. Subclass it to write such a machine of your own, as described under `Machine`.

    Parameters
    ----------
    kernel, trainer, scale, warm_start, categorical, missing, treat
        See `Machine`.

    Examples
    --------
    >>> from svmtoolbox import Detector, OneClassMachine
    >>> isinstance(OneClassMachine(), Detector)
    True
    """

    _default_task: Task = Detection()

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
    ) -> None:
        store_arguments(locals())

    @stock
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train on the rows X, and return self. y is ignored."""
        return super().fit(X, y, sample_weight, groups)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Train on X, and predict its rows."""
        return self.fit(X, y, sample_weight).predict(X)

    @stock
    def decision_function(self, X: Any) -> Array:
        """f(x) for each row of X. It is negative for an unusual row."""
        model = self.model_
        return model.values(check_features(model, X))[:, 0]

    def score_samples(self, X: Any) -> Array:
        """f(x) + `offset_`: the higher, the more usual the row."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> float:
        """The threshold `b`, under scikit-learn's name for it."""
        return self.b

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The weighted accuracy against y, which is +1 for a usual row and -1 for an unusual one.

        Without y, it is the weighted share of the rows that are predicted to be usual.
        """
        return super().score(X, y, sample_weight)
