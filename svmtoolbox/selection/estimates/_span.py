"""Estimates from the span: a support vector's distance to the plane through the free ones."""

import math
from functools import partial

import numpy as np

from ..._support import Array
from ...gram import Gram
from ...kernels import Precomputed
from ...solver import DualProblem, TrainingState
from ...trainers import Automatic
from ._geometry import Geometry
from ._margin_estimate import MarginEstimate


class SpanRule(MarginEstimate):
    """Estimates the leave-one-out error closely, without retraining (Vapnik and Chapelle).

    The span S_p of support vector p is its distance, in the kernel's feature space, to the plane
    through the other free support vectors. Leaving that row out lowers y_p f(x_p) by alpha_p S_p^2,
    provided that no other row enters or leaves `I` or `J`. The estimate is the weighted share of
    the rows that would then be errors: the support vectors with alpha_p S_p^2 >= y_p f(x_p).

    Choose it as a quick stand-in for `LeaveOneOut`. It is the closest of the estimates that need no
    retraining, but it is not a bound.

    For regression it estimates the absolute leave-one-out error, as the weighted mean of |alpha_p|
    S_p^2 + xi_p + epsilon, where xi_p is the row's distance outside the tube (Chang and Lin).

    Examples
    --------
    >>> from svmtoolbox import LeaveOneOut, SpanRule, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(C=10).fit(*datasets.moons())
    >>> abs(SpanRule().estimate(svm) - LeaveOneOut().estimate(svm)) < 0.02
    True
    """

    is_meant_as_bound = False
    suits_regression = True

    def values(self, geometry: Geometry) -> Array:
        alpha, spans = geometry.alpha, geometry.squared_spans
        if not geometry.is_regression:
            return (alpha > 0) & (alpha * spans >= geometry.margins - 1e-9)
        spans[np.isinf(spans)] = geometry.reach  # with no plane, the size of the data stands in
        residuals = geometry.y - geometry.f - geometry.ridge * geometry.coefficients
        return alpha * spans + np.maximum(np.abs(residuals), geometry.tube)


class SpanBound(MarginEstimate):
    """Vapnik and Chapelle's upper bound on a classifier's leave-one-out error.

    It is a weighted mean over the rows. A bounded support vector (in `J`) counts 1, a free one (in
    `I`) counts S max(D, 1 / sqrt(C)) alpha_p, and any other row counts 0. D is the diameter of the
    data in the kernel's feature space. S is the largest span: the distance from a free support
    vector to the combinations of the others that could take over its alpha within their bounds.

    It is a bound for the squared hinge and the hard margin, and for the hinge under the conditions
    of `XiAlpha`. For a close estimate instead of a guarantee, choose `SpanRule`.

    Examples
    --------
    >>> from svmtoolbox import SpanBound, SupportVectorMachine, datasets
    >>> SpanBound().is_bound(SupportVectorMachine().fit(*datasets.moons()))
    True
    """

    def values(self, geometry: Geometry) -> Array:
        free, values = geometry.free, (geometry.alpha > 0).astype(float)
        if len(free) > 1:
            span, stranded = _largest_span(geometry)
            lengths = np.sqrt(np.maximum(4 * geometry.squared_radius, 1 / geometry.bounds[free]))
            values[free] = np.where(stranded, 1.0, span * lengths * geometry.alpha[free])
        return values

    def holds(self, geometry: Geometry) -> bool:
        return self.holds_while_b_is_steady(geometry)


def _has_reached(objective: float, state: TrainingState) -> bool:
    return state.objective >= objective


def _largest_span(geometry: Geometry) -> tuple[float, Array]:
    """The largest box-constrained span on I, and which rows have none: their alpha cannot go."""
    plane = geometry.plane
    beta, bounds = geometry.coefficients[geometry.free], geometry.bounds[geometry.free]
    gram, inverse = Gram(Precomputed(), plane.K), plane.inverse
    spans, stranded = 1 / inverse.diagonal(), np.zeros(len(beta), bool)
    largest, unit = 0.0, geometry.reach or 1.0
    for p in np.argsort(-spans):
        # x_p is replaced by sum(lambda_i x_i), so that beta_i becomes beta_i + beta_p lambda_i.
        others = np.delete(np.arange(len(beta)), p)
        ends = np.array([-beta, np.copysign(bounds, beta) - beta])[:, others] / beta[p]
        lower, upper, nearest = ends.min(axis=0), ends.max(axis=0), -inverse[p, others] * spans[p]
        if ((lower <= nearest) & (nearest <= upper)).all():
            largest = max(largest, spans[p])
        elif geometry.has_bias and upper.sum() < 1 - 1e-10:
            stranded[p] = True
        else:
            totals = [min(upper.sum(), 1)] if geometry.has_bias else []
            box = {"lower": lower, "upper": upper, "totals": totals, "unit": unit}
            problem = DualProblem(gram=gram, rows=others, linear=plane.K[p, others], **box)
            enough = (plane.K[p, p] - largest) / 2  # any feasible point bounds the span from above
            trainer = Automatic(tol=1e-7, callback=partial(_has_reached, enough))
            largest = max(largest, plane.K[p, p] - 2 * trainer.solve(problem, nearest).objective)
    return math.sqrt(largest), stranded
