"""SVC and NuSVC.

With two classes, scikit-learn's f is the toolbox's. With more, f > 0 favours a pair's first class,
and so has the opposite sign.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import sklearn
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from .._support import Array, check_choice, store_arguments, warn
from ..fitting import Model, pairs_of_each_class
from ..formulations import NoMargin
from ..machines import NuSupportVectorMachine, Refitter, SupportVectorMachine
from ._base import Estimator

# The installed scikit-learn's own default. Both mean False.
_VERSION = tuple(map(int, sklearn.__version__.split(".")[:2]))
_NO_PROBABILITY: Any = "deprecated" if _VERSION >= (1, 9) else False


def _has_probabilities(classifier: Any) -> bool:
    return classifier.probability not in (False, "deprecated")


class ClassifierBase(ClassifierMixin, Estimator):
    class_weight: Any
    probability: Any
    decision_function_shape: str
    break_ties: bool

    def _settings(self, y: Any) -> dict[str, Any]:
        """The machine's arguments about classes. "balanced" counts rows, and not their weights."""
        check_classification_targets(y)
        check_choice("probability", self.probability, (True, False, "deprecated"))
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        labels = np.unique(y)
        factors = compute_class_weight(self.class_weight, classes=labels, y=np.ravel(y))
        class_weight = None if self.class_weight is None else dict(zip(labels.tolist(), factors))
        return {
            "class_weight": class_weight,
            "probability": _has_probabilities(self),
            "multiclass": "one-vs-one",
        }

    def _describe(self, model: Model) -> None:
        """A vector of class i has its coefficient against j in row j, or in row j - 1 if j > i."""
        self.classes_, self.class_weight_ = model.classes.copy(), model.class_weights.copy()
        count, codes = len(model.classes), model.classes.searchsorted(model.data.y)
        support = model.support[np.argsort(codes[model.support], kind="stable")]
        coefficients, place = np.zeros((count - 1, len(support))), np.zeros(len(codes), int)
        place[support] = np.arange(len(support))
        for a, b, part in zip(*np.triu_indices(count, 1), model.binary_models):
            used = np.flatnonzero(part.coefficients)
            lines = np.where(part.targets[used] > 0, a, b - 1)
            coefficients[lines, place[part.rows[used]]] = self._sign * part.coefficients[used]
        self._set_vectors(model, support, coefficients)
        self.n_support_ = np.bincount(codes[support], minlength=count).astype(np.int32)
        self.intercept_ = 0.0 - self._sign * np.array([part.b for part in model.binary_models])
        self.n_iter_ = np.array([p.solution.iterations for p in model.binary_models], np.int32)
        sigmoids = np.zeros((0, 2)) if model.sigmoids is None else model.sigmoids
        self.probA_, self.probB_ = -sigmoids[:, 0], sigmoids[:, 1].copy()

    @property
    def _sign(self) -> float:
        return 1.0 if len(self.classes_) == 2 else -1.0

    def decision_function(self, X: Any) -> Array:
        """f(x) for each row of X. With three or more classes, several scores for each row.

        If `decision_function_shape` is "ovr", there is a column for each class. If it is "ovo",
        there is one for each pair of classes, which is positive where it favours the first.
        """
        f = self._f(X)
        if len(self.classes_) == 2:
            return f[:, 0]
        if self.decision_function_shape == "ovo":
            return -f
        summed = self._by_class(f, -f)
        return np.asarray(self._by_class(f > 0, f <= 0) + summed / (np.abs(summed) + 1) / 3)

    def _by_class(self, to_second: Array, to_first: Array) -> Array:
        """Each class's sum of what its pairs give to their second class, or to their first."""
        sums = np.empty((len(to_first), len(self.classes_)))
        for k, pairs in enumerate(pairs_of_each_class(len(self.classes_))):
            sums[:, k] = to_second[:, pairs[:k]].sum(axis=1) + to_first[:, pairs[k:]].sum(axis=1)
        return sums

    def predict(self, X: Any) -> Array:
        """The class with the most votes for each row of X, even with ``probability=True``.

        A tie goes to the first of the classes, or with `break_ties` to the one with the largest
        `decision_function`.
        """
        model = self._model
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False if decision_function_shape is 'ovo'.")
        if len(self.classes_) == 2 and model.sigmoids is None:
            return model.predict(self._input(X))
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])
        f = self._f(X)  # at zero, LIBSVM votes for the second class
        return np.asarray(self.classes_[self._by_class(f >= 0, f < 0).argmax(axis=1)])

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, if ``probability=True``."""
        if self._model.sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return np.asarray(self.machine_.predict_proba(self._input(X)))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))


class SVC(ClassifierBase):
    """A replacement for ``sklearn.svm.SVC``, which trains a `SupportVectorMachine`."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: Any = _NO_PROBABILITY,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        store_arguments(locals())

    def _machine(self, y: Any, **parts: Any) -> Any:
        return SupportVectorMachine(C=self.C, **self._settings(y), **parts)


class NuSVC(ClassifierBase):
    """A replacement for ``sklearn.svm.NuSVC``, which trains a `NuSupportVectorMachine`.

    If nu is so small that the classes overlap and leave no margin, `fit` raises nu, and warns.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: Any = _NO_PROBABILITY,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        store_arguments(locals())

    def _machine(self, y: Any, **parts: Any) -> Any:
        return NuSupportVectorMachine(nu=self.nu, **self._settings(y), **parts)

    def _train(self, refitter: Refitter, machine: Any) -> Model:
        """Where nu leaves no margin, LIBSVM returns rounding noise. A script should still run."""
        while True:
            with suppress(NoMargin):
                model = refitter.model(machine)
                break
            machine.nu *= 1.1  # until there is a margin, or nu is refused as too large
        if machine.nu != self.nu:
            warn(f"At nu={self.nu:g} the classes overlap, so nu={machine.nu:.3g} was used instead.")
        return model
