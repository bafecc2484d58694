"""The values of a Nystroem kernel.

With the landmarks L, and M such that M k(L, L) M' = I, a row's features are phi(x) = M k(L, x).
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._support import Array, Rows, parallel_map
from ._evaluator import Evaluator
from ._features import Features, slices
from ._landmarks import draw, pivots, whitening
from ._tiles import times_transposed

_CHECKED_ROWS = 1000  # that the error is measured on
_BLOCK_VALUES = 2**19


def choose_landmarks(
    exact: Evaluator, X: Rows, weights: Array, rank: int, seed: int
) -> tuple[Rows, float]:
    """Up to `rank` rows of X, and the share of the kernel's trace that they miss."""
    candidates = 2 * rank + 512
    rows, totals = draw(X, weights, candidates + _CHECKED_ROWS, seed)
    drawn, each = X[rows], np.arange(len(rows))
    A = exact.prepare(drawn, rows)
    landmarks = drawn[pivots(exact, A, min(candidates, len(rows)), rank, seed)]
    if len(rows) == candidates + _CHECKED_ROWS:  # a fair sample, with no landmark in it
        each, totals = each[candidates:], np.ones(_CHECKED_ROWS)
    both = exact, NystroemEvaluator(exact, landmarks)
    whole, kept = ((e.diagonal(A, each) * totals).sum() for e in both)
    return landmarks, float(max(1 - kept / whole, 0.0)) if whole else 0.0


class NystroemEvaluator(Evaluator):
    """phi(u) . phi(v). A product passes through w, and so needs no features."""

    def __init__(self, exact: Evaluator, landmarks: Rows) -> None:
        self._exact, self._landmarks = exact, exact.prepare(landmarks)
        self._each = np.arange(landmarks.shape[0])
        self._M = whitening(self._to_landmarks(self._landmarks, self._each))
        self._transposed = np.ascontiguousarray(self._M.T)
        self.rank, self.threaded = len(self._each), exact.threaded
        self.cost = 0.1 * self.rank + exact.cost

    def prepare(self, X: Rows, numbers: Array | None = None) -> Any:
        return self._exact.prepare(X, numbers)

    def _to_landmarks(self, A: Any, rows: Array) -> Array:
        return self._exact.block(A, rows, self._landmarks, self._each)

    def _blocks(self, count: int, values: int = _BLOCK_VALUES) -> list[slice]:
        return slices(count, max(values / self.rank, 4))

    def features(self, A: Any, rows: Array) -> Array:
        """phi of each of A[rows]."""
        return times_transposed(self._to_landmarks(A, rows), self._M)

    def combine(self, B: Any, cols: Array, coefficients: Array, threads: int | None) -> Array:
        """coefficients @ phi(B[cols])."""

        def part(at: slice) -> Array:
            some = np.ascontiguousarray(coefficients[:, at])
            return self._exact.product(self._landmarks, self._each, B, cols[at], some).T

        blocks = self._blocks(len(cols), 4 * _BLOCK_VALUES)
        parts = parallel_map(part, blocks, threads if self.threaded else 1)
        return times_transposed(sum(parts, np.zeros((len(coefficients), len(self._M)))), self._M)

    def coefficients_of(self, w: Array) -> Array:
        """For each row of w, the u with phi(x) . w = k(x, L) @ u."""
        return times_transposed(w, self._transposed)

    def project(self, A: Any, rows: Array, w: Array, threads: int | None) -> Array:
        """phi(A[rows]) @ w.T."""
        u = self.coefficients_of(w)
        return self._exact.product(A, rows, self._landmarks, self._each, u, threads)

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
        return self.project(A, rows, self.combine(B, cols, coefficients, threads), threads)

    def product_evaluations(self, rows: int, cols: int) -> int:
        return (rows + cols) * len(self._M)

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        for i in self._blocks(len(rows)):
            u = self.coefficients_of(self.features(A, rows[i]))
            for j in self._blocks(len(cols)):
                out[i, j] = times_transposed(u, self._to_landmarks(B, cols[j]))

    def diagonal(self, A: Any, rows: Array) -> Array:
        blocks = (self.features(A, rows[at]) for at in self._blocks(len(rows)))
        return np.concatenate([np.zeros(0), *(np.einsum("ij,ij->i", F, F) for F in blocks)])

    def feature_map(self, A: Any) -> Features:
        return _LandmarkFeatures(self, A)

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        return self.features(A, rows) if self.rank <= most else None

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        """The exact kernel's errors are magnified by M."""
        sizes = self._exact.magnitudes_of(self._landmarks, self._each)
        growth = math.sqrt(np.square(self._M * sizes).sum())
        return self._exact.magnitudes_of(A, rows) * math.sqrt(1 + 2 * growth)


class _LandmarkFeatures(Features):
    """Products with F take one kernel value for each row and landmark, and no whitening."""

    def __init__(self, evaluator: NystroemEvaluator, A: Any) -> None:
        super().__init__(int(evaluator.rank), partial(evaluator.features, A))
        self._evaluator, self._A = evaluator, A

    def _project(self, w: Array) -> Array:
        return self._evaluator.project(self._A, self._rows, w[None], self._threads)[:, 0]

    def _combine(self, rows: Array, factors: Array) -> Array:
        return np.asarray(self._evaluator.combine(self._A, rows, factors[None], self._threads)[0])
