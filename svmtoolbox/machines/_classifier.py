"""The base of the machines whose targets are labels."""

from collections.abc import Callable, Mapping
from types import MethodType
from typing import Any, Self, cast

import numpy as np

from .._support import Array, store_arguments
from ..fitting import Classification, ClassModel, Task, check_features
from ..formulations import Formulation
from ..kernels import Kernel
from ..trainers import Trainer
from ._adapter import stock
from ._base import Machine
from ._binary_machines import BinaryMachines


class Classifier(Machine):
    """The base class of the machines that predict labels.

    Subclass it to write a classifier of your own, as described under `Machine`. Your formulation is
    given two classes at a time, as y = +1 and -1. The base class handles other labels, class
    weights, three or more classes, and probabilities.

    Parameters
    ----------
    class_weight, multiclass, probability, threshold, positive
        As in `SupportVectorMachine`.
    kernel, trainer, scale, warm_start, categorical, missing, treat
        See `Machine`.

    Examples
    --------
    >>> from svmtoolbox import Classifier, NuSupportVectorMachine
    >>> isinstance(NuSupportVectorMachine(), Classifier)
    True
    """

    class_weight: Mapping[Any, float] | str | None = None
    multiclass: str | None = None
    threshold: float | str | None = None
    positive: Any = None
    probability: bool | str = False

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        multiclass: str | None = None,
        probability: bool | str = False,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
        threshold: float | str | None = None,
        positive: Any = None,
    ) -> None:
        store_arguments(locals())

    _default_task: Task = Classification()

    def _task(self, formulation: Formulation) -> Task:
        rule = self.threshold, self.positive
        return Classification(
            self.class_weight, cast(str, self.multiclass), self.probability, *rule
        )

    @property
    def classes_(self) -> Array:
        """The labels, sorted, apart from any whose total weight is zero.

        With two classes, ``classes_[1]`` has y = +1, and is the class that f > 0 favours.
        """
        return self.model_.classes.copy()

    @property
    def multiclass_(self) -> str:
        """How three or more classes are told apart: as you stated, or else as the data suggest."""
        return str(self.model_.task.multiclass)

    @property
    def threshold_(self) -> float:
        """With two classes, the f above which `predict` gives the second.

        With no `threshold` it is zero, or else where the two classes' probabilities are equal.
        """
        level = self.model_.level
        if level is None:
            raise AttributeError("This machine's classes are not parted by one value of f.")
        return level

    @property
    def machines(self) -> Mapping[Any, Self]:
        """The two-class machines that make up this one, as a mapping.

        Each key is a sorted pair of labels, such as ``("cat", "dog")``, and f > 0 favours the
        second. With one-vs-rest on three or more classes, each key is one label, which f > 0
        favours. The machines number their rows as in the X that you gave to `fit`.
        """
        return BinaryMachines(self.as_at_fit().with_model(self.model_))

    @stock
    def decision_function(self, X: Any) -> Array:
        """f(x) for each row of X. With three or more classes, a score for each row and class.

        `predict` gives the class with the largest score. For "one-vs-one" the score is the class's
        votes, plus a fraction from its summed f that breaks ties. For "one-vs-rest" it is f, and
        for "dag" it is the number of contests that the class survived. With ``probability=True`` it
        is the log of the class's probability instead. A machine from a LIBSVM file breaks ties by
        the file's order of classes.
        """
        model = self.model_
        return np.asarray(model.decision_function(check_features(model, X)))

    @property
    def predict_proba(self) -> Callable[[Any], Array]:
        """``predict_proba(X)`` gives the probability of each of `classes_`, for each row of X.

        Only a machine with ``probability=True`` or ``"natural"`` has this method.
        """
        # It is absent otherwise, since `hasattr` is how scikit-learn asks.
        if not (self.probability if self._model is None else self._model.sigmoids is not None):
            raise AttributeError("predict_proba needs a machine fitted with probability=True.")
        return MethodType(predict_proba, self)


@stock
def predict_proba(self: Classifier, X: Any) -> Array:  # scikit-learn dispatches on this name
    """The probability of each of `classes_`, for each row of X."""
    model = cast(ClassModel, self.model_)
    return np.asarray(model.predict_proba(check_features(model, X)))
