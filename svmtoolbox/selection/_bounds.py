"""Estimates of the leave-one-out error that are read off one fit."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..common import Array, check_number
from ..fitting import Model, follows_f
from ._base import ErrorEstimate
from ._geometry import Geometry, meets_theorems


class MarginEstimate(ErrorEstimate, ABC):
    """An estimate that is a formula on a fitted two-class machine, with no retraining.

    With more classes, a row is predicted correctly if no two-class machine gets it wrong. So each
    row takes the largest of its values.
    """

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
        """A value for each training row, whose weighted mean is the estimate.

        For an estimate that counts rows, it is 1 for a row that is counted and 0 for any other.
        """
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
    """Estimates a classifier's error as the weighted share of rows that are support vectors.

    Leaving out any other row changes nothing, and that row is still classified correctly. So this
    is an upper bound on the leave-one-out error, for any weights. It costs almost nothing, but is
    often far too high.

    The exception is a machine with no free support vector (an empty `I`), where leaving out such a
    row can move b. `is_bound` checks for that.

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
    """Estimates a classifier's error from the rows that only their own term in f keeps correct.

    Row p adds alpha_p k(x_p, x_p) to its own y_p f(x_p). The estimate is the weighted share of the
    rows that are support vectors with alpha_p k(x_p, x_p) >= y_p f(x_p), which includes the
    training errors.

    Choose it for a machine with ``bias=False``. It is then an upper bound on the leave-one-out
    error, for any weights (Jaakkola and Haussler, 1999). For a machine with b it is only an
    estimate.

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
    """Joachims' quick estimate of a classifier's leave-one-out error.

    Row p has the multiplier alpha_p and the slack xi_p = max(0, 1 - y_p f(x_p)). Rd^2 is the
    largest k(x, x) - k(x, z) over pairs of rows, or 1 for `RBF` and `Laplacian`. The estimate is
    the weighted share of the rows with rho alpha_p Rd^2 + xi_p >= 1.

    It is an upper bound if rho >= 2, all rows have the same bound C_i on alpha, and some free
    support vector remains whichever row is left out. Otherwise it can fall below the error.
    `is_bound` checks those conditions.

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
    """The radius-margin bound on a classifier's leave-one-out error.

    R is the radius of the smallest ball around the rows in the kernel's feature space. Row p has
    the multiplier alpha_p and the slack xi_p = max(0, 1 - y_p f(x_p)). The estimate is the weighted
    mean of 4 R^2 alpha_p + xi_p. It often exceeds 1, so use it only to compare machines. It is
    smooth in their parameters, so `GradientSearch` can minimise it.

    For the hinge loss it is an upper bound under the conditions of `XiAlpha`. For the squared hinge
    and the hard margin it is one for any weights. There xi_p is left out, and R is measured with 1
    / C_i added to each k(x_i, x_i), where C_i is C times the row's weight.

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
