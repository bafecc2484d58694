"""Evaluators of dot products.

A row x is placed as u = x - c, where c is the transform's origin. So x.z = u.v + h(u) + h(v), with
the *offset* h(u) = c.u + c.c / 2.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..._support import Array, Rows, dense
from . import _sums as sums
from . import _tiles as tiles
from ._array_forms import ArrayForm, DotForm, ExtendedForm
from ._evaluator import Evaluator
from ._features import Features, StoredFeatures
from ._tiled import FLOAT32_EPSILON, PlacedRows, TiledEvaluator
from ._transform import RowTransform


def _project(A: PlacedRows, rows: Array, w: Array) -> Array:
    out = np.empty((len(rows), len(w)))
    sums.project(A.float64, rows, w, out)
    return out


def _along(origin: Array, A: PlacedRows, rows: Array) -> Array:
    return _project(A, rows, np.array([origin]))[:, 0] if origin.any() else np.zeros(len(rows))


@lru_cache(4)
def _terms(inputs: int, degree: int) -> tuple[Array, Array]:
    """Which inputs each monomial multiplies, and the root of its multinomial coefficient."""
    terms = list(itertools.combinations_with_replacement(range(inputs), degree))
    repeats = (math.prod(map(math.factorial, Counter(term).values())) for term in terms)
    return np.array(terms), np.sqrt([math.factorial(degree) / each for each in repeats])


class DotEvaluator(TiledEvaluator):
    """(gamma x.z + coef0)^degree, or with no degree, tanh(gamma x.z + coef0)."""

    def __init__(
        self, transform: RowTransform, gamma: float, coef0: float, degree: int | None
    ) -> None:
        self._gamma, self._coef0, self._degree = gamma, coef0, degree
        if degree is None:
            formula = tiles.DOT, tiles.TANH, gamma / math.log(2), coef0 / math.log(2), 1
        else:
            formula = tiles.DOT, tiles.POWER, gamma, coef0, degree
            self.rank = min(math.comb(len(transform.centre) + degree, degree), 2**62)
        super().__init__(transform, formula)

    def prepare(self, X: Rows, numbers: Array | None = None) -> PlacedRows:
        A, origin = PlacedRows(self._transform.place(X)), self._transform.origin
        with np.errstate(over="ignore", invalid="ignore"):
            A.offsets = _along(origin, A, np.arange(X.shape[0])) + np.sum(origin**2) / 2
        return A

    def diagonal(self, A: PlacedRows, rows: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            inner = self._gamma * (A.squared_norms[rows] + 2 * A.offsets[rows]) + self._coef0
            return np.tanh(inner) if self._degree is None else inner**self._degree

    def array_form(self) -> ArrayForm:
        return DotForm(self.prepare, len(self._transform.centre), self._formula)

    def span(self, A: PlacedRows, rows: Array, most: int) -> Array | None:
        if self._degree is None or self._coef0 < 0 or self.rank > most:
            return None
        U = dense(A.matrix[rows])
        if self._coef0 > 0:  # all polynomials of the degree, wherever the origin is
            U = np.column_stack([U, np.ones(len(U))])
        elif self._degree > 1:
            U = U + self._transform.origin
        terms = itertools.combinations_with_replacement(range(U.shape[1]), self._degree)
        return np.column_stack([U[:, term].prod(axis=1) for term in terms])

    def feature_map(self, A: PlacedRows) -> Features | None:
        if self._degree is None or self._coef0 < 0:
            return None
        return Features(int(self.rank), partial(self._monomials, A, self._degree))

    def _monomials(self, A: PlacedRows, degree: int, rows: Array) -> Array:
        """Each product of `degree` entries of (x sqrt(gamma), sqrt(coef0)), times the root of the
        number of orders that it can be written in."""
        U = (dense(A.matrix[rows])) + self._transform.origin
        U = np.column_stack([U * self._gamma**0.5, np.full(len(U), self._coef0**0.5)])
        terms, factors = _terms(U.shape[1], degree)
        F = factors * U.take(terms[:, 0], axis=1)
        for column in terms.T[1:]:
            F *= U.take(column, axis=1)
        return F

    def magnitudes(self, A: PlacedRows, rows: Array, diagonal: Callable[[], Array]) -> Array:
        lengths = np.sqrt(A.squared_norms[rows]) + math.sqrt(np.sum(self._transform.origin**2))
        inner = self._gamma * lengths**2 + abs(self._coef0)
        return np.sqrt(1 + inner if self._degree is None else self._degree * inner**self._degree)

    def float32_error(self, A: PlacedRows, rows: Array) -> float:
        norms = A.squared_norms[rows] + 2 * np.abs(A.offsets[rows])
        if not (1e-12 < norms.max() < 1e12 and 1e-12 < self._gamma < 1e12):
            return math.inf
        largest, degree = self._gamma * norms.max() + abs(self._coef0), self._degree or 1
        if not -40 < degree * math.log(largest) < 40:
            return math.inf
        return float(FLOAT32_EPSILON * (degree * largest**degree + (self._degree is None)))


class LinearEvaluator(DotEvaluator):
    """x.z. A product goes through w = sum_j coefficient_j x_j, and needs no block.

    Centred, it gives u.v, and drops h(u) = c.u + c.c / 2.
    """

    def __init__(self, transform: RowTransform, centred: bool) -> None:
        super().__init__(transform, 1.0, 0.0, 1)
        self.worth_caching = self.has_float32 = False
        self._is_plain = centred or not transform.origin.any()  # whether it gives just u.v
        self.is_centred = centred and bool(transform.origin.any())
        with np.errstate(over="ignore"):
            self.centring_level = float(np.sum(transform.origin**2) / 2) if centred else 0.0

    def prepare(self, X: Rows, numbers: Array | None = None) -> PlacedRows:
        return PlacedRows(self._transform.place(X)) if self._is_plain else super().prepare(X)

    def feature_map(self, A: PlacedRows) -> Features:
        if self._is_plain:
            return StoredFeatures(A.matrix, A.float64)
        return Features(A.matrix.shape[1], lambda at: self._transform.from_origin(A.matrix[at]))

    def centring_term(self, A: PlacedRows, rows: Array) -> Array:
        return _along(self._transform.origin, A, rows) if self.is_centred else np.zeros(len(rows))

    def magnitudes(self, A: PlacedRows, rows: Array, diagonal: Callable[[], Array]) -> Array:
        return np.sqrt(diagonal()) if self._is_plain else super().magnitudes(A, rows, diagonal)

    def float32_error(self, A: PlacedRows, rows: Array) -> float:
        return math.inf

    def weights(self, B: PlacedRows, cols: Array, coefficients: Array) -> Array:
        w = np.zeros((len(coefficients), len(self._transform.centre)))
        if len(cols):
            sums.combine(B.float64, cols, coefficients, w)
        return w

    def accumulate(
        self,
        A: Any,
        rows: Array,
        B: Any,
        cols: Array,
        coefficients: Array,
        float32: bool,
        out: Array,
    ) -> None:
        out += self.product(A, rows, B, cols, coefficients)

    def product(
        self,
        A: Any,
        rows: Array,
        B: Any,
        cols: Array,
        coefficients: Array,
        threads: int | None = 1,
        float32: bool = False,
    ) -> Array:
        out = _project(A, rows, self.weights(B, cols, coefficients))
        if not self._is_plain:
            out += A.offsets[rows, None] * coefficients.sum(axis=1)
            out += (coefficients * B.offsets[cols]).sum(axis=1)
        return out

    def product_evaluations(self, rows: int, cols: int) -> int:
        return rows + cols


@np.errstate(over="ignore", invalid="ignore")
def centred_power(s: float, a: Any, b: Any, e: Any, degree: int) -> tuple[Any, Any]:
    """`CentredPolynomial`'s value, and (s + a)^d - s^d, for anything that adds and multiplies."""
    K, P, Q, S = e, a, b, s
    for _ in range(degree - 1):
        K = (a + s + b + e) * K + (e + b) * P + (a + e) * Q + e * S
        P, Q, S = (a + s) * P + a * S, (b + s) * Q + b * S, s * S
    return K, P


class CentredPolynomial(Evaluator):
    """The polynomial kernel on data far from zero, with the huge common terms never formed.

    With s = gamma c.c + coef0, a = gamma c.u, b = gamma c.v and e = gamma u.v, it gives
    (s + a + b + e)^d - (s + a)^d - (s + b)^d + s^d, by a recurrence in d that subtracts nothing.
    """

    def __init__(self, transform: RowTransform, gamma: float, coef0: float, degree: int) -> None:
        self._linear, self._origin = LinearEvaluator(transform, True), transform.origin
        self._gamma, self._degree = gamma, degree
        self._s = gamma * np.sum(transform.origin**2) + coef0
        self.cost = self._linear.cost + 5 * degree
        self._plain = DotEvaluator(transform, gamma, coef0, degree)
        self.rank = self._plain.rank
        with np.errstate(over="ignore"):
            self.is_centred, self.centring_level = True, float(self._s**degree / 2)

    def prepare(self, X: Rows, numbers: Array | None = None) -> tuple[PlacedRows, Array]:
        A = self._linear.prepare(X)
        return A, self._gamma * _along(self._origin, A, np.arange(X.shape[0]))

    def _recur(self, a: Array, b: Array, e: Array) -> tuple[Array, Array]:
        return centred_power(float(self._s), a, b, e, self._degree)

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        e = self._gamma * self._linear.block(A[0], rows, B[0], cols)
        out[:] = self._recur(A[1][rows, None], B[1][cols], e)[0]

    def array_form(self) -> ArrayForm:
        return ExtendedForm(
            lambda a, b, dots: self._recur(a, b, self._gamma * dots)[0],
            lambda X: self.prepare(X)[1],
            self._linear.array_form(),
        )

    def diagonal(self, A: Any, rows: Array) -> Array:
        return self._recur(A[1][rows], A[1][rows], self._gamma * A[0].squared_norms[rows])[0]

    def centring_term(self, A: Any, rows: Array) -> Array:
        return self._recur(A[1][rows], A[1][rows], A[1][rows])[1]

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        return self._plain.span(A[0], rows, most)

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        e = self._gamma * A[0].squared_norms[rows]
        a = np.sqrt(e * self._gamma * np.sum(self._origin**2))  # as if nothing cancelled in c.u
        return np.sqrt(self._degree * np.abs(self._recur(a, a, e)[0]))
