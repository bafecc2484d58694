"""The base class of the estimates that are read off one fit."""

from abc import ABC, abstractmethod

import numpy as np

from ..._support import Array
from ...fitting import Model
from ...machines import Machine, predicts_from_f
from ._base import ErrorEstimate
from ._geometry import Geometry, meets_theorems


class MarginEstimate(ErrorEstimate, ABC):
    """The base of the estimates that are a formula on one fit, with no retraining.

    With more classes, a row is predicted correctly if no two-class machine gets it wrong. So each
    row takes the largest of its values. To write your own, implement `values`, and `holds` if it is
    a proven bound. Set `suits_regression` to True if it also applies to a regression.

    Examples
    --------
    >>> from svmtoolbox import MarginEstimate, SupportVectorMachine, datasets
    >>> class InsideTheMargin(MarginEstimate):
    ...     def values(self, geometry):
    ...         return geometry.slacks > 0
    >>> svm = SupportVectorMachine().fit(*datasets.moons(100))
    >>> InsideTheMargin().estimate(svm) == len(svm.J) / 100
    True
    """

    is_meant_as_bound = True
    suits_regression = False

    @abstractmethod
    def values(self, geometry: Geometry) -> Array:
        """What each row of the `Geometry` counts."""

    def holds(self, geometry: Geometry) -> bool:
        """Whether the formula is a bound, on a C-classifier with b at its exact optimum."""
        return False

    def holds_while_b_is_steady(self, geometry: Geometry) -> bool:
        """The published bounds assume equal C_i, and free vectors that keep b in place. Any row
        without which b may jump must already count as an error."""
        if not geometry.has_equal_bounds_and_free_vectors:
            return False
        loose = ~geometry.b_stays_if_left_out
        return not loose.any() or bool((self.values(geometry)[loose] >= 1).all())

    def _holds_without_b(self, geometry: Geometry) -> bool:
        return bool((self.values(geometry) >= geometry.may_cross_alone).all())

    def _require(self, machine: Machine, model: Model) -> None:
        task, name, kind = model.task, type(self).__name__, type(machine).__name__
        if not (task.has_classes or (task.is_regression and self.suits_regression)):
            raise ValueError(
                f"{name} does not apply to a {kind}. Use {'SpanRule, ' * task.is_regression}"
                "LeaveOneOut or CrossValidation."
            )
        if model.settings.adjusts_f or not predicts_from_f(machine):
            raise ValueError(
                f"{name} is read off alpha, which does not say what {kind}'s own predictions are. "
                "Use LeaveOneOut or CrossValidation."
            )

    def per_row(self, machine: Machine) -> Array:
        """A value for each training row, whose weighted mean is the estimate.

        For an estimate that counts rows, it is 1 for a row that is counted and 0 for any other.
        """
        model = self._model(machine)
        self._require(machine, model)
        values = np.zeros(len(model.data))
        if len(model.classes):  # a class whose class weight is zero is never predicted
            values[~np.isin(model.data.y, model.classes) & (model.data.weights > 0)] = 1.0
        for geometry in Geometry.each_of(model):
            counts = np.asarray(self.values(geometry))
            if counts.shape != geometry.rows.shape:
                raise ValueError(
                    f"values must give one for each of the geometry's {len(geometry.rows)} rows, "
                    f"not an array of shape {counts.shape}."
                )
            values[geometry.rows] = np.maximum(values[geometry.rows], counts)
        return values * model.data.encoding.unit

    def is_bound(self, machine: Machine) -> bool:
        """Whether the estimate is a proven upper bound on this machine's leave-one-out error."""
        model = self._model(machine)
        geometries = list(Geometry.each_of(model))
        if not (meets_theorems(model, geometries) and predicts_from_f(machine)):
            return False
        return all(map(self.holds if geometries[0].has_bias else self._holds_without_b, geometries))
