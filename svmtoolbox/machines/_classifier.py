"""The base of the machines whose targets are labels."""

from collections.abc import Callable, Mapping
from types import MethodType
from typing import Any, Self

import numpy as np

from ..common import Array
from ..fitting import Classification, Model, Task, check_features, stock
from ..kernels import Kernel
from ..trainers import Trainer
from ._base import Machine
from ._binary_machines import BinaryMachines


class Classifier(Machine):
    """The base of a machine whose targets are labels.

    Its formulation sees two classes at a time, as y = +1 and -1.

    Parameters
    ----------
    class_weight, multiclass, probability, kernel, trainer, scale, warm_start, categorical, missing
        As in `SupportVectorMachine`.

    Examples
    --------
    >>> from svmtoolbox import Classifier, NuSupportVectorMachine
    >>> isinstance(NuSupportVectorMachine(), Classifier)
    True
    """

    class_weight: Mapping[Any, float] | str | None = None
    multiclass = "one-vs-one"
    probability: bool | str = False

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        multiclass: str = "one-vs-one",
        probability: bool | str = False,
        trainer: Trainer | None = None,
        scale: bool = False,
        warm_start: bool = False,
        categorical: Any = None,
        missing: str = "refuse",
    ) -> None:
        self.kernel = kernel
        self.trainer = trainer
        self.scale = scale
        self.warm_start = warm_start
        self.categorical = categorical
        self.missing = missing
        self.class_weight = class_weight
        self.multiclass = multiclass
        self.probability = probability

    _default_task: Task = Classification()

    def _task(self) -> Task:
        return Classification(self.class_weight, self.multiclass, self.probability)

    def _fitted_task(self) -> tuple[Model, Any]:
        model = self._fitted
        return model, model.recipe.task

    @property
    def classes_(self) -> Array:
        """The sorted labels that have weight. With two, y = +1 is ``classes_[1]``."""
        return self._fitted.classes.copy()

    @property
    def machines(self) -> Mapping[Any, Self]:
        """The binary machine of each pair of labels (a, b), where f > 0 favours b; or with
        one-vs-rest, of each label. Their rows are numbered as the caller's."""
        return BinaryMachines(self._fitted)

    @stock
    def decision_function(self, X: Any) -> Array:
        """f(x) for two classes. For more, a score per class, whose argmax is `predict`.

        The score is the votes, with ties broken by summed f (one-vs-one); f (one-vs-rest); the
        rounds survived (dag); or with ``probability=True``, the log-probability.
        """
        model, task = self._fitted_task()
        return np.asarray(task.decision_function(model, check_features(model, X)))

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """A method of X for the probability of each of `classes_`, if ``probability=True``."""
        # It is absent otherwise, since `hasattr` is how scikit-learn asks.
        if not (self.probability if self._model is None else self._model.sigmoids is not None):
            raise AttributeError("predict_proba needs a machine fitted with probability=True.")
        return MethodType(predict_proba, self)


@stock
def predict_proba(self: Classifier, X: Any) -> Array:  # scikit-learn dispatches on this name
    """The probability of each of `classes_`, for each row of X."""
    model, task = self._fitted_task()
    return np.asarray(task.predict_proba(model, check_features(model, X)))
