"""What a Dask worker holds and runs."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._support import Array, Rows
from ..gram import Arrays, FeatureSpace, Move, Request, Shard
from ._dask_session import Lost, while_wanted


class Factors(NamedTuple):
    """The right-hand side of a product: k(rows, vectors) @ coefficients.T."""

    vectors: Rows
    coefficients: Array
    float32: bool


class WorkerRows:
    """Some rows, which take their products by the kernel's compiled path."""

    def __init__(self, space: FeatureSpace, X: Rows) -> None:
        self._space, self._X = space, X

    def __sizeof__(self) -> int:
        """Dask asks this. The rows are held as they came, placed, and in float32."""
        return int(2.5 * (self._X.data if sparse.issparse(self._X) else self._X).nbytes)

    @cached_property
    def _prepared(self) -> Any:
        self._X = self._X.copy()  # it may arrive read-only, for which numba would compile anew
        return self._space.evaluator.prepare(self._X)

    def product(self, factors: Factors) -> Array:
        evaluator, (vectors, coefficients, float32) = self._space.evaluator, factors
        A, rows = self._prepared, np.arange(self._X.shape[0])
        B, cols = evaluator.prepare(vectors.copy()), np.arange(vectors.shape[0])
        with while_wanted():
            return evaluator.product(A, rows, B, cols, coefficients.copy(), None, float32)

    def times(self, vectors: Rows, change: Array, float32: bool) -> Array:
        return self.product(Factors(vectors, change[None], float32))[:, 0]


class Question(NamedTuple):
    """After the `move` that leads to this `step`, answer a `request`, or else give the gradient."""

    step: int
    move: Move | None
    request: Request | None


class WorkerShard:
    """A shard that counts its moves.

    It changes in place, which Dask does not expect: it may run a task twice, or keep an older copy.
    The count shows either.
    """

    def __init__(self, rows: WorkerRows, numbers: Array, spread: Array) -> None:
        self._rows, self._count = rows, len(numbers)
        self._shard, self._step = Shard(Arrays(np), rows.times, numbers, spread), 0

    def __sizeof__(self) -> int:
        return self._rows.__sizeof__() + 34 * self._count

    def assign(self, step: int, gradient: Array, ends: Array) -> None:
        self._shard.assign(gradient, ends)
        self._step = step

    def answer(self, question: Question) -> Any:
        if question.move is not None and question.step == self._step + 1:
            self._step = -2  # until the move is complete
            self._shard.follow(question.move)
            self._step = question.step
        if question.step != self._step:
            raise Lost("A shard has missed a move")
        if question.request is None:
            return self._shard.gradient()
        return self._shard.violators(question.request)
