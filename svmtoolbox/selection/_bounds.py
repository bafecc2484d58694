"""Estimates of the leave-one-out error that are read off one fit."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..common import Array, check_number
from ..fitting import Model, follows_f
from ._base import ErrorEstimate
from ._geometry import Geometry, meets_theorems


class MarginEstimate(ErrorEstimate, ABC):
    """A formula on one binary machine. With many classes, a row that no binary machine gets wrong
    is predicted correctly, so a row takes the largest of its values."""

    is_meant_as_bound = True
    _suits_regression = False

    @abstractmethod
    def _values(self, geometry: Geometry) -> Array: ...

    def _holds(self, geometry: Geometry) -> bool:
        """Whether the formula is a bound, on a C-classifier with b at its exact optimum."""
        return False

    def _holds_while_b_is_held(self, geometry: Geometry) -> bool:
        """The published bounds assume equal C_i, and free vectors that keep b in place. Any row
        without which b may jump must already count as an error."""
        if not geometry.has_equal_bounds_and_free_vectors:
            return False
        loose = ~geometry.anchored
        return not loose.any() or bool((self._values(geometry)[loose] >= 1).all())

    def _holds_without_b(self, geometry: Geometry) -> bool:
        return bool((self._values(geometry) >= geometry.may_cross_alone).all())

    def _require(self, machine: Any, model: Model) -> None:
        task, name, kind = model.recipe.task, type(self).__name__, type(machine).__name__
        if not (task.has_classes or (task.has_tube and self._suits_regression)):
            raise ValueError(
                f"{name} does not apply to a {kind}. Use {'SpanRule, ' * task.has_tube}"
                "LeaveOneOut or CrossValidation."
            )
        if model.recipe.adjusts_f or not follows_f(machine):
            raise ValueError(
                f"{name} is read off alpha, which does not say what {kind}'s own predictions are. "
                "Use LeaveOneOut or CrossValidation."
            )

    def per_row(self, machine: Any) -> Array:
        """Each training row's share of the estimate. For a count, 1 if it is flagged and else 0."""
        model = self._model(machine)
        self._require(machine, model)
        values = np.zeros(len(model.data))
        if len(model.classes):  # a class whose class weight is zero is never predicted
            values[~np.isin(model.data.y, model.classes) & (model.data.weights > 0)] = 1.0
        for geometry in Geometry.of(model):
            values[geometry.rows] = np.maximum(values[geometry.rows], self._values(geometry))
        return values * model.data.encoding.unit

    def is_bound(self, machine: Any) -> bool:
        """Whether the estimate is a proven upper bound on this machine's leave-one-out error."""
        model = self._model(machine)
        geometries = Geometry.of(model)
        if not (meets_theorems(model, geometries) and follows_f(machine)):
            return False
        return all(
            map(self._holds if geometries[0].has_bias else self._holds_without_b, geometries)
        )


class SupportVectorCount(MarginEstimate):
    """The weighted share of rows with alpha_p > 0.

    Leaving out any other row changes nothing, so this is a bound for any weights. The exception is
    an empty I, where such a row can hold b in place; `is_bound` checks for that.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorCount, SupportVectorMachine
    >>> svm = SupportVectorMachine(kernel=Linear()).fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> SupportVectorCount().estimate(svm)
    0.5
    """

    def _values(self, geometry: Geometry) -> Array:
        return geometry.alpha != 0

    def _holds(self, geometry: Geometry) -> bool:
        margins = geometry.part.targets * geometry.without_idle_rows()
        return bool((margins[geometry.alpha == 0] > 0).all())


class JaakkolaHaussler(MarginEstimate):
    """The weighted share of support vectors with alpha_p k(x_p, x_p) >= y_p f(x_p).

    With ``bias=False`` it is a bound, for any weights (Jaakkola and Haussler, 1999). For a machine
    with b it is an estimate.

    Examples
    --------
    >>> from svmtoolbox import JaakkolaHaussler, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(bias=False).fit(*datasets.moons())
    >>> JaakkolaHaussler().estimate(svm) < 0.5, JaakkolaHaussler().is_bound(svm)
    (True, True)
    """

    def _values(self, geometry: Geometry) -> Array:
        return geometry.may_cross_alone


class XiAlpha(MarginEstimate):
    """Joachims' count of the rows with rho alpha_p Rd^2 + xi_p >= 1, as a weighted share.

    Rd^2 is the largest k(x, x) - k(x, z), or 1 for `RBF` and `Laplacian`. It is a bound for
    rho >= 2, equal C_i and an I that stays non-empty when a row is left out. Otherwise it can fall
    below the error.

    Parameters
    ----------
    rho
        2 gives the bound. 1 is usually closer to the true error.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, XiAlpha, datasets
    >>> svm = SupportVectorMachine().fit(*datasets.moons())
    >>> XiAlpha().is_bound(svm), XiAlpha(rho=1).is_bound(svm)
    (True, False)
    """

    def __init__(self, *, rho: float = 2) -> None:
        self.rho = rho
        self._check_parameters()

    def _check_parameters(self) -> None:
        check_number("rho", self.rho)

    def _values(self, geometry: Geometry) -> Array:
        return self.rho * geometry.alpha * geometry.kernel_range + geometry.slacks >= 1 - 1e-9

    def _holds(self, geometry: Geometry) -> bool:
        return self.rho >= 2 and self._holds_while_b_is_held(geometry)


class RadiusMargin(MarginEstimate):
    """The weighted mean of 4 R^2 alpha_p + xi_p, where R is the data's radius in feature space.

    For the squared hinge and the hard margin xi is absent, R is taken on K + diag(1 / C_i), and it
    is a bound for any weights. For the hinge it is one under the conditions of `XiAlpha`. It often
    exceeds 1, but it is smooth, so `GradientSearch` can minimise it.

    Examples
    --------
    >>> from svmtoolbox import Linear, RadiusMargin, SupportVectorMachine
    >>> svm = SupportVectorMachine(kernel=Linear()).fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> round(RadiusMargin().estimate(svm), 3)
    4.0
    """

    def _values(self, geometry: Geometry) -> Array:
        return geometry.radius_margin

    def _holds(self, geometry: Geometry) -> bool:
        return self._holds_while_b_is_held(geometry)
