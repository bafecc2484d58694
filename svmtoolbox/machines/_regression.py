"""Epsilon and nu regression."""

from collections.abc import Mapping
from typing import Any

from .._support import check_choice, check_number, store_arguments
from ..formulations import EpsilonTube, Formulation, NuTube
from ..kernels import Kernel
from ..trainers import Trainer
from ._base import Machine


class SupportVectorRegression(Machine):
    """The standard support vector regression. Choose it first for predicting numbers.

    It predicts f(x) = sum_i alpha_i k(x_i, x) - b, where k is the kernel and alpha_i may have
    either sign. That equals w.x - b, for a vector w in the kernel's feature space.

    Errors of up to epsilon cost nothing, and that band around f is called the tube. With W_i for a
    row's weight, training minimises 1/2 |w|^2 + C sum_i W_i max(0, |y_i - f(x_i)| - epsilon). See
    Smola and Schoelkopf, "A tutorial on support vector regression" (2004).

    Parameters
    ----------
    C
        The price of lying outside the tube. A larger C follows the training rows more closely.
        Left open, it follows the spread of y and the size of the weights: see `C_`.
    epsilon
        The tube's half-width, in the units of y. With `scale_target`, in standard deviations of y.
        Left open, it is a tenth of the spread of y.
    kernel, trainer, scale, warm_start, categorical, missing, treat, scale_target
        See `Machine`.
    bias
        False fixes b at zero, which removes the constraint sum_i alpha_i = 0.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorRegression
    >>> svr = SupportVectorRegression(kernel=Linear(), C=10, epsilon=0.5).fit([[0], [2]], [0, 5])
    >>> svr.predict([[0], [2]])
    array([0.5, 4.5])
    """

    C: float | None
    epsilon: float | None
    bias: bool

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        C: float | None = None,
        epsilon: float | None = None,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        bias: bool = True,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
        scale_target: bool = False,
    ) -> None:
        store_arguments(locals())

    def formulation(self) -> Formulation:
        check_choice("bias", self.bias, (True, False))
        C = check_number("C", 1.0 if self.C is None else self.C)
        epsilon = check_number("epsilon", 0.1 if self.epsilon is None else self.epsilon, closed="[")
        return EpsilonTube(C, epsilon, self.bias)


class NuSupportVectorRegression(Machine):
    """Support vector regression that finds its own epsilon, from a share of the rows, nu.

    The tube is the band around f within which an error costs nothing, as in
    `SupportVectorRegression`. Choose this machine when the level of noise is unknown. `epsilon_`
    gives the half-width that it found.

    With W_i for a row's weight, the multipliers for each side of the tube sum to C nu sum(W) / 2.
    See Schoelkopf, Smola, Williamson and Bartlett (2000).

    Parameters
    ----------
    C
        The price of lying outside the tube. A larger C follows the training rows more closely.
        Left open, it is as in `SupportVectorRegression`.
    nu
        Above 0 and at most 1. By weight, at most this share of the training rows lie outside the
        tube, and at least this share are support vectors.
    kernel, trainer, scale, warm_start, categorical, missing, treat, scale_target
        See `Machine`.

    Examples
    --------
    >>> from svmtoolbox import NuSupportVectorRegression, datasets
    >>> svr = NuSupportVectorRegression(nu=0.2).fit(*datasets.sinc(100))
    >>> len(svr.J) <= 20 and svr.epsilon_ > 0
    True
    """

    C: float | None
    nu: float

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        C: float | None = None,
        nu: float = 0.5,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
        scale_target: bool = False,
    ) -> None:
        store_arguments(locals())

    def formulation(self) -> Formulation:
        return NuTube(
            check_number("C", 1.0 if self.C is None else self.C),
            check_number("nu", self.nu, 0, 1, closed="]"),
        )
