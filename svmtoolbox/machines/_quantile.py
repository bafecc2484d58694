"""Quantile regression."""

from collections.abc import Mapping
from typing import Any

from .._support import check_choice, check_number
from ..formulations import Formulation, Pinball
from ..kernels import Kernel
from ..trainers import Trainer
from ._base import Machine


class QuantileRegression(Machine):
    """Regression of a quantile: a curve that a given share of the targets lie below.

    For a prediction interval, pass it to `Conformal`: the bare quantiles 0.05 and 0.95 hold 90% of
    the training targets, but fewer of the new ones. The curve is f(x) = sum_i alpha_i k(x_i, x) -
    b, which equals w.x - b for a vector w in the kernel's feature space.

    For the quantile q, the row weights W_i and the residuals r_i = y_i - f(x_i), training minimises
    1/2 |w|^2 + C sum_i W_i max(q r_i, (q - 1) r_i). Rows in `I` lie on the curve, and all others
    are in `J`. See Takeuchi, Le, Sears and Smola (2006).

    Parameters
    ----------
    C
        The price of a residual. A larger C follows the training rows more closely. Left open, it
        is as in `SupportVectorRegression`.
    quantile
        Between 0 and 1. By weight, at most this share of the training rows lie below f, and at most
        1 minus this share lie above it.
    kernel, trainer, scale, warm_start, categorical, missing, treat, scale_target
        See `Machine`.
    bias
        False fixes b at zero. The shares above and below then need not hold.

    Examples
    --------
    >>> from svmtoolbox import QuantileRegression, datasets
    >>> X, y = datasets.sinc(200)
    >>> upper = QuantileRegression(quantile=0.9).fit(X, y).predict(X)
    >>> bool(0.85 < (y < upper).mean() < 0.95)
    True
    """

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        C: float | None = None,
        quantile: float = 0.5,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        bias: bool = True,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
        scale_target: bool = False,
    ) -> None:
        self.kernel = kernel
        self.trainer = trainer
        self.scale = scale
        self.warm_start = warm_start
        self.categorical = categorical
        self.missing = missing
        self.treat = treat
        self.scale_target = scale_target
        self.C = C
        self.quantile = quantile
        self.bias = bias

    def formulation(self) -> Formulation:
        check_choice("bias", self.bias, (True, False))
        C = check_number("C", 1.0 if self.C is None else self.C)
        quantile = check_number("quantile", self.quantile, 0, 1)
        return Pinball(C, quantile, self.bias)
