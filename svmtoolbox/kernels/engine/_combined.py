"""Evaluators of sums and products of kernels."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._support import Array, Rows, dense
from ._array_forms import ArrayForm, CombinedForm
from ._evaluator import Evaluator
from ._features import Features


def _combined(combine: Callable[..., Any], *parts: Evaluator) -> ArrayForm | None:
    forms = [form for part in parts if (form := part.array_form())]
    return CombinedForm(combine, *forms) if len(forms) == len(parts) else None


class SumEvaluator(Evaluator):
    """A sum of multiples of kernels, each on its own fast path."""

    def __init__(self, *terms: tuple[float, Evaluator]) -> None:
        self._terms = terms
        self.cost = sum(part.cost for _, part in terms)
        self.rank = sum(part.rank for _, part in terms)
        self.threaded = all(part.threaded for _, part in terms)
        self.worth_caching = self.is_dear = any(part.is_dear for _, part in terms)
        self.is_centred = any(part.is_centred for _, part in terms)
        self.centring_level = sum(c * part.centring_level for c, part in terms)

    def feature_map(self, A: Any) -> Features | None:
        maps = [
            (c, F) for (c, part), U in zip(self._terms, A) if (F := part.feature_map(U)) is not None
        ]
        if len(maps) < len(self._terms):
            return None

        def side_by_side(rows: Array) -> Array:
            return np.hstack([c**0.5 * dense(F.on(rows, 1)[:]) for c, F in maps])

        return Features(sum(F.dimension for _, F in maps), side_by_side)

    def array_form(self) -> ArrayForm | None:
        factors, parts = zip(*self._terms)
        return _combined(lambda *blocks: sum(map(operator.mul, factors, blocks), 0.0), *parts)

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        each = [part.span(U, rows, most) for (_, part), U in zip(self._terms, A)]
        known = [features for features in each if features is not None]
        return np.hstack(known) if len(known) == len(each) else None

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        squares = [c * part.magnitudes_of(U, rows) ** 2 for (c, part), U in zip(self._terms, A)]
        return np.sqrt(np.sum(squares, axis=0))

    def prepare(self, X: Rows, numbers: Array | None = None) -> list[Any]:
        return [part.prepare(X, numbers) for _, part in self._terms]

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        out[:] = sum(c * part.block(U, rows, V, cols) for (c, part), U, V in zip(self._terms, A, B))

    def diagonal(self, A: Any, rows: Array) -> Array:
        return np.sum([c * part.diagonal(U, rows) for (c, part), U in zip(self._terms, A)], axis=0)

    def centring_term(self, A: Any, rows: Array) -> Array:
        return np.sum(
            [c * part.centring_term(U, rows) for (c, part), U in zip(self._terms, A)], axis=0
        )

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
        for (c, part), U, V in zip(self._terms, A, B):
            part.accumulate(U, rows, V, cols, c * coefficients, False, out)


class ProductEvaluator(Evaluator):
    """The product of two kernels, neither of them centred."""

    def __init__(self, left: Evaluator, right: Evaluator) -> None:
        self._left, self._right = left, right
        self.cost = left.cost + right.cost + 3
        self.rank = left.rank * right.rank
        self.threaded = left.threaded and right.threaded
        self.worth_caching = self.is_dear = left.is_dear or right.is_dear

    def array_form(self) -> ArrayForm | None:
        return _combined(operator.mul, self._left, self._right)

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        return self._left.magnitudes_of(A[0], rows) * self._right.magnitudes_of(A[1], rows)

    def prepare(self, X: Rows, numbers: Array | None = None) -> tuple[Any, Any]:
        return self._left.prepare(X, numbers), self._right.prepare(X, numbers)

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        self._left.fill(A[0], rows, B[0], cols, out)
        with np.errstate(over="ignore", invalid="ignore"):
            out *= self._right.block(A[1], rows, B[1], cols)

    def diagonal(self, A: Any, rows: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return self._left.diagonal(A[0], rows) * self._right.diagonal(A[1], rows)
