"""C and nu classification."""

import math
from collections.abc import Mapping
from typing import Any

from ..common import check_choice, check_number
from ..formulations import Formulation, HardMargin, NuMargin, SoftMargin
from ..kernels import Kernel
from ..trainers import Trainer
from ._classifier import Classifier


class SupportVectorMachine(Classifier):
    """The support vector classifier, f(x) = sum_i alpha_i y_i k(x_i, x) - b.

    It minimises 1/2 |w|^2 + sum_i C_i max(0, 1 - y_i f(x_i)), where C_i = C W_i, and W_i is the
    row's weight times its class's weight. See Cortes and Vapnik (1995).

    Parameters
    ----------
    C
        The price of violating the margin. ``float("inf")`` is the hard margin.
    loss
        "hinge", or "squared_hinge" for 1/2 sum_i C_i xi_i^2, which leaves J empty.
    class_weight
        A factor on each label's weights, as a dict; or "balanced" to give all classes equal weight.
    multiclass
        "one-vs-one" votes, "one-vs-rest" takes the largest f, and "dag" follows a decision DAG.
    probability
        Also fit sigmoids on cross-validated decision values, for `predict_proba`. `predict` then
        follows the probabilities. With True they count the class weights. With "natural" they
        do not, and so follow the classes' real frequencies.
    kernel, trainer, scale, warm_start, categorical, missing
        See `Machine`.
    bias
        False fixes b at zero, which removes the equality from the dual.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorMachine
    >>> svm = SupportVectorMachine(kernel=Linear(), C=10).fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> svm.alpha, svm.b, svm.I
    (array([0. , 0.5, 0.5, 0. ]), 2.0, array([1, 2]))
    """

    bias = True  # for a pickle from before there was such a parameter

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        C: float = 1.0,
        loss: str = "hinge",
        class_weight: Mapping[Any, float] | str | None = None,
        multiclass: str = "one-vs-one",
        probability: bool | str = False,
        trainer: Trainer | None = None,
        scale: bool = False,
        warm_start: bool = False,
        bias: bool = True,
        categorical: Any = None,
        missing: str = "refuse",
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.loss = loss
        self.class_weight = class_weight
        self.multiclass = multiclass
        self.probability = probability
        self.trainer = trainer
        self.scale = scale
        self.warm_start = warm_start
        self.categorical = categorical
        self.missing = missing
        self.bias = bias

    def formulation(self) -> Formulation:
        check_choice("loss", self.loss, ("hinge", "squared_hinge"))
        check_choice("bias", self.bias, (True, False))
        C = check_number("C", self.C, closed="]")
        if math.isfinite(C):
            return SoftMargin(C, self.loss == "squared_hinge", self.bias)
        if not self.bias:
            raise ValueError("bias=False needs a finite C. A large one gives the hard margin.")
        return HardMargin()


class NuSupportVectorMachine(Classifier):
    """The nu classifier: 0 <= alpha_i <= W_i, with each class's alphas summing to nu sum(W) / 2.

    Choose it to set the share of support vectors directly. `alpha` and `b` are rescaled so that
    the margin is at f = +-1. See Schoelkopf, Smola, Williamson and Bartlett (2000).

    Parameters
    ----------
    nu
        At least the weighted share of margin errors, and at most that of support vectors.
    class_weight
        A factor on each label's weights, as a dict; or "balanced" to give all classes equal weight.
    multiclass
        "one-vs-one" votes, "one-vs-rest" takes the largest f, and "dag" follows a decision DAG.
    probability
        Also fit sigmoids on cross-validated decision values, for `predict_proba`. `predict` then
        follows the probabilities. With True they count the class weights. With "natural" they
        do not, and so follow the classes' real frequencies.
    kernel, trainer, scale, warm_start, categorical, missing
        See `Machine`.

    Examples
    --------
    >>> from svmtoolbox import NuSupportVectorMachine, datasets
    >>> svm = NuSupportVectorMachine(nu=0.3).fit(*datasets.moons(200))
    >>> len(svm.J) <= 60 <= len(svm.support)
    True
    """

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        nu: float = 0.5,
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
        self.nu = nu
        self.class_weight = class_weight
        self.multiclass = multiclass
        self.probability = probability
        self.trainer = trainer
        self.scale = scale
        self.warm_start = warm_start
        self.categorical = categorical
        self.missing = missing

    def formulation(self) -> Formulation:
        return NuMargin(check_number("nu", self.nu, 0, 1, closed="]"))
