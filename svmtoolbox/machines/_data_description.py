"""Support vector data description."""

import math
from collections.abc import Mapping
from typing import Any

from .._support import check_number, store_arguments
from ..formulations import Formulation, SmallestBall
from ..kernels import Kernel
from ..trainers import Trainer
from ._detector import Detector


class DataDescription(Detector):
    """Finds unusual rows: those outside the smallest ball that holds most of the training rows.

    The ball lies in the kernel's feature space, with its centre at sum_i alpha_i x_i. f(x) is
    `radius` squared, minus the squared distance from x to the centre. That is 2 (sum_i alpha_i
    k(x_i, x) - b) - k(x, x). `predict` gives +1 inside and -1 outside.

    With an RBF kernel it finds the same region as `OneClassMachine`. Choose it for a kernel such as
    the linear one, since the ball does not depend on where the origin is. See Tax and Duin (2004).

    Parameters
    ----------
    nu
        Above 0 and at most 1. By weight, at most this share of the training rows lie outside the
        ball, and at least this share are support vectors.
    kernel, trainer, scale, warm_start, categorical, missing, treat
        See `Machine`. The kernel cannot be `Precomputed` or `Nystroem`, since f needs the true
        k(x, x) of each new row.

    Examples
    --------
    >>> from svmtoolbox import DataDescription, Linear
    >>> ball = DataDescription(kernel=Linear(), nu=0.1).fit([[1, 0], [7, 0], [4, 1]])
    >>> round(ball.radius, 6), ball.predict([[4, 2.9], [4, 3.1]])
    (3.0, array([ 1, -1]))
    """

    nu: float

    def __init__(
        self,
        *,
        kernel: Kernel | None = None,
        nu: float = 0.5,
        trainer: Trainer | None = None,
        scale: bool | str = "auto",
        warm_start: bool = False,
        categorical: Any = None,
        missing: str = "mean",
        treat: Mapping[Any, str] | None = None,
    ) -> None:
        store_arguments(locals())

    def formulation(self) -> Formulation:
        return SmallestBall(check_number("nu", self.nu, 0, 1, closed="]"))

    @property
    def radius(self) -> float:
        """The ball's radius, in the kernel's feature space."""
        # Twice the objective is the support vectors' mean squared distance, weighted by alpha.
        f = self.model_.values(self.model_.data.X[self.support])[:, 0]
        return math.sqrt(max(2 * self.solution.objective + (self.alpha[self.support] * f).sum(), 0))

    @property
    def w(self) -> Any:
        """With the linear kernel, the ball's centre, in the units of X."""
        w, model = super().w, self.model_
        is_scaled = model.space.transform.deviation is not None
        return self.alpha[self.support] @ model.data.X[self.support] if is_scaled else w

    @property
    def margin(self) -> float:
        """A ball has no margin, so this raises AttributeError. See `radius`."""
        raise AttributeError("A ball has no margin. Its size is `radius`.")
