"""The chi-square kernel."""

import math

import numpy as np
from scipy import sparse

from .._support import Array, check_number
from ._base import Kernel, Term
from .engine import Form, KernelTraits, TrainingRows, require_width


class ChiSquare(Kernel):
    """The chi-square kernel, k(u, v) = exp(-gamma sum_k (u_k - v_k)^2 / (u_k + v_k)).

    Choose it for histograms, where a difference matters more in a bin that is nearly empty. No
    value may be negative, and a bin that is empty in both rows adds nothing. See Zhang, Marszalek,
    Lazebnik and Schmid (2007).

    Parameters
    ----------
    gamma
        A larger gamma makes the kernel narrower. By default `fit` takes 1 over the weighted mean of
        that sum between a row and the mean row.

    Examples
    --------
    >>> from svmtoolbox import ChiSquare
    >>> ChiSquare(gamma=0.5)([[3, 1, 0]], [[1, 3, 0]]).round(4)
    array([[0.3679]])
    """

    def __init__(self, gamma: float | None = None) -> None:
        self.gamma = gamma
        self.check_parameters()

    def check_parameters(self) -> None:
        if self.gamma is not None:
            check_number("gamma", self.gamma)

    @property
    def traits(self) -> KernelTraits:
        return KernelTraits(
            is_definite=True,
            is_similarity=True,
            is_thread_safe=True,
            rows="counts",
            width="gamma",
            has_open_width=self.gamma is None,
            gamma=self.gamma,
        )

    def set_defaults(self, rows: TrainingRows) -> None:
        if self.gamma is None:
            X, shares = sparse.coo_array(abs(rows.X)), rows.weights / rows.weights.sum()
            columns = np.unique_inverse(X.col)[1]
            means = np.bincount(columns, shares[X.row] * X.data)
            # A zero adds its bin's mean m. A value x adds (x - m)^2 / (x + m) in place of that.
            x, m = X.data, means[columns]
            spread = means.sum() + (shares[X.row] * ((x - m) / (x + m) * (x - m) - m)).sum()
            self.gamma = float(1 / spread) if spread > 1e-12 * means.sum() else 1.0

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        distances = (U - V) ** 2 / np.where(U + V > 0, U + V, 1.0)
        return [(1.0, "exp", -require_width(self.gamma) * distances)]

    def compiled_form(self) -> Form:
        return Form.pairs(_value, require_width(self.gamma))


def _value(u: Array, v: Array, gamma: float) -> float:
    distance = 0.0
    for k in range(len(u)):
        difference, total = u[k] - v[k], u[k] + v[k]
        distance += difference * difference / (total if total > 0 else 1.0)
    return math.exp(-gamma * distance)
