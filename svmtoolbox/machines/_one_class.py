"""Novelty detection."""

from collections.abc import Mapping
from typing import Any

from .._support import check_number, store_arguments
from ..formulations import Formulation, OneClass
from ..kernels import Kernel
from ..trainers import Trainer
from ._detector import Detector


class OneClassMachine(Detector):
    """Finds unusual rows: those outside a region that holds most of the training rows.

    Choose it when you have examples of what is usual, but no labels. The region is where f(x) =
    sum_i alpha_i k(x_i, x) - b is at least zero. `predict` gives +1 inside and -1 outside.

    With W_i for a row's weight, training keeps 0 <= alpha_i <= W_i and sum_i alpha_i = nu sum(W).
    See Schoelkopf, Platt, Shawe-Taylor, Smola and Williamson (2001).

    Parameters
    ----------
    nu
        Above 0 and at most 1. By weight, at most this share of the training rows lie outside the
        region, and at least this share are support vectors.
    kernel, trainer, scale, warm_start, categorical, missing, treat
        See `Machine`.

    Examples
    --------
    >>> from svmtoolbox import OneClassMachine, datasets
    >>> X, _ = datasets.moons()
    >>> OneClassMachine(nu=0.1).fit(X).predict([[0.5, 0.25], [9, 9]])
    array([ 1, -1])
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
        return OneClass(check_number("nu", self.nu, 0, 1, closed="]"))

    @property
    def margin(self) -> float:
        """The distance in feature space from the origin to the boundary, |b| / |w|."""
        return abs(self.b) * super().margin
