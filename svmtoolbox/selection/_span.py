"""Estimates from the span: a support vector's distance to the plane through the free ones."""

import math
from functools import partial

import numpy as np
from scipy import linalg

from ..common import Array, checkpoint
from ..gram import Gram
from ..kernels import Precomputed
from ..trainers import Automatic, DualProblem, TrainingState
from ._bounds import MarginEstimate
from ._geometry import Geometry, batches


class FreePlane:
    """The affine hull of the free vectors. One factorisation gives every distance to it.

    With H = K_II bordered by ones, S_p^2 = 1 / (H^-1)_pp on I and k_pp - v' H^-1 v elsewhere. The
    border is removed here by measuring from the free vectors' mean, which leaves a definite matrix.

    A machine without b has no border: its plane passes through the origin too.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, free = geometry, geometry.free
        if 32 * len(free) ** 2 > geometry.trainer.memory_mb * 2**20:
            raise ValueError(
                f"The spans of {len(free)} free vectors do not fit in memory_mb. Raise the "
                "trainer's memory_mb, or use XiAlpha or CrossValidation."
            )
        self.K = geometry.block(free, free)
        self._has_border = geometry.has_bias
        self._means = self.K.mean(axis=0) * self._has_border
        G = self.K - self._means - self._means[:, None] + self._means.mean()
        size = max(np.abs(G).max(), 1e-3 * np.abs(self.K).max()) or 1.0
        G += size / len(free) * self._has_border
        self._root = _inverse_root(G, size)
        self._root -= self._root.mean(axis=1, keepdims=True) * self._has_border

    @property
    def inverse(self) -> Array:
        """(H^-1)_II."""
        return self._root.T @ self._root

    def solve(self, values: Array, total: float) -> tuple[Array, float]:
        """The u and c with K_II u + c = values and sum(u) = total; or with no border, c = 0."""
        if not self._has_border:
            return self._root.T @ (self._root @ values), 0.0
        u = self._root.T @ (self._root @ (values - total * self._means)) + total / len(values)
        return u, float(values.mean() - self._means @ u)

    def free_spans(self) -> Array:
        with np.errstate(divide="ignore"):
            return 1 / np.einsum("ij,ij->j", self._root, self._root)

    def spans(self, others: Array) -> Array:
        """S^2 for rows outside I."""
        checkpoint()
        V = self._geometry.block(self._geometry.free, others)
        to_mean = self._geometry.diagonal[others] - 2 * V.mean(axis=0) * self._has_border
        to_mean += self._means.mean()
        within = self._root @ (V - self._means[:, None])
        return np.maximum(to_mean - np.einsum("ij,ij->j", within, within), 0)


def _inverse_root(G: Array, size: float) -> Array:
    """R with R' R = (G + ridge)^-1. The tiny ridge gives duplicates a span of about zero."""
    ridge = 1e-13 * size * math.sqrt(len(G))
    while True:
        G[np.diag_indices(len(G))] += ridge
        L, failed = linalg.lapack.dpotrf(G, lower=True)
        if not failed:
            return np.asarray(linalg.lapack.dtrtri(L, lower=True, overwrite_c=True)[0])
        ridge *= 30


def squared_spans(geometry: Geometry) -> Array:
    """S_p^2 of each support vector: infinite if there is no plane. Zero for the other rows."""
    spans = np.where(geometry.alpha != 0, np.inf if geometry.has_bias else geometry.diagonal, 0.0)
    if len(geometry.free):
        plane = FreePlane(geometry)
        spans[geometry.free] = plane.free_spans()
        for some in batches(geometry.bounded, len(geometry.free)):
            spans[some] = plane.spans(some)
    return spans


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
    _suits_regression = True

    def _values(self, geometry: Geometry) -> Array:
        alpha, part, spans = geometry.alpha, geometry.part, squared_spans(geometry)
        if geometry.has_classes:
            return (alpha > 0) & (alpha * spans >= geometry.margins - 1e-9)
        spans[np.isinf(spans)] = geometry.reach  # with no plane, the size of the data stands in
        residuals = part.targets - geometry.f - geometry.ridge * part.coefficients
        return alpha * spans + np.maximum(np.abs(residuals), part.tube)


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

    def _values(self, geometry: Geometry) -> Array:
        free, values = geometry.free, (geometry.alpha > 0).astype(float)
        if len(free) > 1:
            span, stranded = _largest_span(geometry)
            lengths = np.sqrt(np.maximum(4 * geometry.ball[0], 1 / geometry.part.bounds[free]))
            values[free] = np.where(stranded, 1.0, span * lengths * geometry.alpha[free])
        return values

    def _holds(self, geometry: Geometry) -> bool:
        return self._holds_while_b_is_held(geometry)


def _has_reached(objective: float, state: TrainingState) -> bool:
    return state.objective >= objective


def _largest_span(geometry: Geometry) -> tuple[float, Array]:
    """The largest box-constrained span on I, and which rows have none: their alpha cannot go."""
    plane, part = FreePlane(geometry), geometry.part
    beta, bounds = part.coefficients[geometry.free], part.bounds[geometry.free]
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
