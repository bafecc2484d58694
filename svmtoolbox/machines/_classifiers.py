"""C and nu classification."""

import math
from collections.abc import Mapping
from typing import Any

from .._support import check_choice, check_number, store_arguments
from ..formulations import Formulation, HardMargin, NuMargin, SoftMargin
from ..kernels import Kernel
from ..trainers import Trainer
from ._classifier import Classifier


class SupportVectorMachine(Classifier):
    """The standard support vector classifier. Choose it first for predicting labels.

    With two classes, labelled y_i = +1 and -1, it predicts by the sign of f(x) = sum_i alpha_i y_i
    k(x_i, x) - b, where k is the kernel. That equals w.x - b, for a vector w in the kernel's
    feature space.

    Training minimises 1/2 |w|^2 + sum_i C_i xi_i. The first term widens the margin. The slack xi_i
    = max(0, 1 - y_i f(x_i)) is how far row i falls short of that margin, and its price C_i is C
    times the row's weight times its class's weight. See Cortes and Vapnik (1995).

    Parameters
    ----------
    C
        The price of violating the margin. A larger C fits the training rows more closely, and a
        smaller one gives a smoother f. ``float("inf")`` is the hard margin, which allows no
        violation. If it is left open it is 1, unless the weights call for another: see `C_`.
    loss
        "hinge" is the sum above. "squared_hinge" uses 1/2 sum_i C_i xi_i^2 instead. Then alpha has
        no upper bound, so `J` is empty.
    class_weight
        A dict that gives labels a factor on their rows' weights, such as ``{"ill": 5}``. Or
        "balanced", to give every class the same total weight.
    multiclass
        How three or more classes are told apart. "one-vs-one" trains a machine for each pair of
        classes, and they vote. "dag" trains the same machines, and lets each that it asks eliminate
        one class. "one-vs-rest" trains a machine for each class, and takes the largest f. Left
        open, it is one-vs-rest for wide data with some far rarer classes, and else one-vs-one.
    probability
        Also learn to turn f into a probability, for `predict_proba`, by fitting a sigmoid to
        cross-validated values of f. `predict` then gives the likeliest class. With True the class
        weights shift the probabilities. With "natural" they do not, so the probabilities follow the
        classes' real frequencies.
    threshold, positive
        With two classes, the value of f above which the second is predicted. Or "error",
        "balanced_error" or "f1", to choose the value with the least such loss on held-out rows.
        `positive` names the class that f1 is about, as in `CrossValidation`.
    kernel, trainer, scale, warm_start, categorical, missing, treat
        See `Machine`.
    bias
        False fixes b at zero, which removes the constraint sum_i alpha_i y_i = 0.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorMachine
    >>> svm = SupportVectorMachine(kernel=Linear(), C=10).fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> svm.alpha, svm.b, svm.I
    (array([0. , 0.5, 0.5, 0. ]), 2.0, array([1, 2]))
    """

    C: float | None
    loss: str
    bias: bool

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        C: float | None = None,
        loss: str = "hinge",
        class_weight: Mapping[Any, float] | str | None = None,
        multiclass: str | None = None,
        probability: bool | str = False,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        bias: bool = True,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
        threshold: float | str | None = None,
        positive: Any = None,
    ) -> None:
        store_arguments(locals())

    def formulation(self) -> Formulation:
        check_choice("loss", self.loss, ("hinge", "squared_hinge"))
        check_choice("bias", self.bias, (True, False))
        C = check_number("C", 1.0 if self.C is None else self.C, closed="]")
        if math.isfinite(C):
            return SoftMargin(C, self.loss == "squared_hinge", self.bias)
        if not self.bias:
            raise ValueError("bias=False needs a finite C. A large one gives the hard margin.")
        return HardMargin()


class NuSupportVectorMachine(Classifier):
    """A support vector classifier that takes a share of the rows, nu, in place of C.

    Choose it to control the share of support vectors directly.

    With W_i for a row's weight times its class's weight, training keeps 0 <= alpha_i <= W_i, and
    makes each class's alphas sum to nu sum(W) / 2. `alpha` and `b` are then rescaled so that the
    margin is at f = +-1, as in `SupportVectorMachine`. See Schoelkopf, Smola, Williamson and
    Bartlett (2000).

    Parameters
    ----------
    nu
        Above 0, and at most twice the lighter class's share of the weight. By weight, at most this
        share of the rows violate the margin, and at least this share are support vectors.
    class_weight, multiclass, probability, threshold, positive
        As in `SupportVectorMachine`.
    kernel, trainer, scale, warm_start, categorical, missing, treat
        See `Machine`.

    Examples
    --------
    >>> from svmtoolbox import NuSupportVectorMachine, datasets
    >>> svm = NuSupportVectorMachine(nu=0.3).fit(*datasets.moons(200))
    >>> len(svm.J) <= 60 <= len(svm.support)
    True
    """

    nu: float

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        nu: float = 0.5,
        class_weight: Mapping[Any, float] | str | None = None,
        multiclass: str = "one-vs-one",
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

    def formulation(self) -> Formulation:
        return NuMargin(check_number("nu", self.nu, 0, 1, closed="]"))
