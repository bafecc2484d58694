"""The Nystroem kernel: its settings, its feature space, and its evaluator.

With the landmarks L, and M such that M k(L, L) M' = I, a row's features are phi(x) = M k(L, x).
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..common import Array, Rows, check_count, check_number, parallel_map, snapshot
from ._base import Kernel, Traits, check_pair, evaluator_of, resolved, traits
from ._evaluator import Evaluator
from ._feature_maps import FeatureMap, slices
from ._landmarks import draw, pivots, whitening
from ._space import FeatureSpace
from ._tiles import times_transposed

_MOST_LANDMARKS = 8192
_CHECKED_ROWS = 1000  # that the error is measured on
_BLOCK_VALUES = 2**19


class Nystroem(Kernel):
    """An approximation to another kernel, for data with too many rows for the exact one.

    `fit` chooses some training rows L, the *landmarks*, and replaces the kernel k(u, v) by
    k(u, L) k(L, L)^-1 k(L, v). In feature space, that projects each row on to the span of the
    landmarks. Training then takes time in proportion to the number of rows, and prediction needs
    only the landmarks. ``solution.converged`` refers to the approximate kernel, and the machine's
    summary says how far that is from the exact one. See Williams and Seeger (2001).

    Parameters
    ----------
    kernel
        The kernel to approximate, which must be positive semi-definite.
    rank
        The greatest number of landmarks, up to 8,192. More are slower and more accurate. Fewer are
        taken if they already span all the rows.
    seed
        Fixes the random choice of landmarks.

    Attributes
    ----------
    landmarks
        The landmark rows, standardised if ``scale=True``. Read it from a fitted machine's
        `kernel_`.
    error
        The share of the sum of k(x, x) over the training rows x that the approximation loses, from
        0 (exact) to 1. On many rows it is estimated from a sample. Read it from `kernel_` too.

    Examples
    --------
    >>> from svmtoolbox import RBF, Nystroem, SupportVectorMachine, datasets
    >>> kernel = Nystroem(RBF(gamma=1), rank=64)
    >>> svm = SupportVectorMachine(kernel=kernel).fit(*datasets.moons(5000))
    >>> svm.kernel_.error < 1e-3, len(svm.strip().support_vectors)
    (True, 64)
    """

    landmarks: Rows | None = None
    error: float | None = None

    def __init__(self, kernel: Kernel, rank: int = 512, seed: int = 0) -> None:
        self.kernel = kernel
        self.rank = rank
        self.seed = seed
        self._check_parameters()

    def _check_parameters(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"Nystroem needs a Kernel, such as RBF(), not {self.kernel!r}.")
        inner = traits(self.kernel)
        if inner.is_matrix or inner.has_landmarks:
            raise ValueError(f"Nystroem needs a kernel with a formula, not {self.kernel!r}.")
        check_number("rank", check_count("rank", self.rank), 1, _MOST_LANDMARKS, closed="[]")
        check_count("seed", self.seed, 0)

    def set_params(self, **params: Any) -> Self:
        """Change arguments, and forget any landmarks."""
        super().set_params(**params)
        self.landmarks = self.error = None
        return self

    def __call__(self, A: Any, B: Any) -> Array:
        """The matrix of kernel values. If there are no `landmarks`, they are chosen from B."""
        A, B = check_pair(A, B, self._traits().takes_objects)
        fitted: Any = self
        if self.landmarks is None:
            fitted = FeatureSpace.around(self, B, np.ones(B.shape[0])).fitted_kernel()
        L = fitted.landmarks
        M = whitening(fitted.kernel(L, L))
        U, V = (times_transposed(fitted.kernel(rows, L), M) for rows in (A, B))
        return times_transposed(U, V)

    def _traits(self) -> Traits:
        inner = traits(self.kernel)
        return inner._replace(has_landmarks=True, is_definite=True, is_similarity=False)

    def _resolved(self, features: int, variances: Array | None) -> Kernel:
        return copy.copy(self).set_params(kernel=resolved(self.kernel, features, variances))

    def _space(self, plain: FeatureSpace, X: Rows, weights: Array) -> FeatureSpace:
        rank, seed, candidates = int(self.rank), int(self.seed), 2 * int(self.rank) + 512
        rows, totals = draw(X, weights, candidates + _CHECKED_ROWS, seed)
        exact, drawn = evaluator_of(self.kernel, plain.transform, False), X[rows]
        A, each = exact.prepare(drawn), np.arange(len(rows))
        chosen = pivots(exact, A, min(candidates, len(rows)), rank, seed)
        space = LandmarkSpace(self, plain.transform, plain.centred, drawn[chosen], 0.0)
        if len(rows) == candidates + _CHECKED_ROWS:  # a fair sample, with no landmark in it
            each, totals = each[candidates:], np.ones(_CHECKED_ROWS)
        whole, kept = ((e.diagonal(A, each) * totals).sum() for e in (exact, space.evaluator))
        return replace(space, error=float(max(1 - kept / whole, 0.0)) if whole else 0.0)


@dataclass(frozen=True, eq=False)
class LandmarkSpace(FeatureSpace):
    """The space of a `Nystroem` kernel. The landmarks are rows of X, as they were given."""

    kernel: Nystroem
    landmarks: Rows
    error: float

    @cached_property
    def exact(self) -> FeatureSpace:
        return FeatureSpace(self.kernel.kernel, self.transform, False)

    @cached_property
    def evaluator(self) -> "NystroemEvaluator":
        return NystroemEvaluator(self.exact.evaluator, self.landmarks)

    def fitted_kernel(self, raw_width: int | None = None) -> Kernel:
        kernel: Nystroem = snapshot(self.kernel)
        kernel.kernel, kernel.error = self.exact.fitted_kernel(raw_width), self.error
        rows = self.landmarks.copy()
        kernel.landmarks = self.transform.scaled(rows) if raw_width is None else rows
        return kernel

    def facts(self) -> dict[str, Any]:
        count = self.landmarks.shape[0]
        text = f"{count} landmarks, which miss {100 * self.error:.2g}% of the kernel's trace"
        return super().facts() | {"approximation": text}

    def for_predicting_from(self, kept: Array, X: Rows) -> Self:
        return replace(self, landmarks=X)  # a sum over landmarks needs only those that are in it

    def matches(self, other: FeatureSpace) -> bool:
        return self is other

    def on_landmarks(self, X: Rows, coefficients: Array) -> tuple[Rows, Array]:
        A, each = self.evaluator.prepare(X), np.arange(X.shape[0])
        w = self.evaluator.combine(A, each, coefficients, None)
        return self.landmarks, self.evaluator.coefficients_of(w)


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
        return self._exact.prepare(X)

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

    def feature_map(self, A: Any) -> FeatureMap:
        return _LandmarkFeatures(self, A)

    def span(self, A: Any, rows: Array, most: int) -> Array | None:
        return self.features(A, rows) if self.rank <= most else None

    def magnitudes(self, A: Any, rows: Array, diagonal: Callable[[], Array]) -> Array:
        """The exact kernel's errors are magnified by M."""
        own = self._exact.magnitudes_of(self._landmarks, self._each)
        growth = math.sqrt(np.square(self._M * own).sum())
        return self._exact.magnitudes_of(A, rows) * math.sqrt(1 + 2 * growth)


class _LandmarkFeatures(FeatureMap):
    """Products with F take one kernel value for each row and landmark, and no whitening."""

    def __init__(self, evaluator: NystroemEvaluator, A: Any) -> None:
        super().__init__(int(evaluator.rank), partial(evaluator.features, A))
        self._evaluator, self._A, self.threaded = evaluator, A, evaluator.threaded

    def project(self, rows: Array, w: Array, threads: int | None) -> Array:
        return self._evaluator.project(self._A, rows, w[None], threads)[:, 0]

    def combine(self, rows: Array, factors: Array, threads: int | None) -> Array:
        return np.asarray(self._evaluator.combine(self._A, rows, factors[None], threads)[0])
