"""A kernel whose values the caller supplies."""

from typing import Any

import numpy as np
from scipy import sparse

from ..common import Array, Rows, check_rows
from ..jit import gather
from ._base import Kernel, Traits
from ._evaluator import Evaluator
from ._transform import RowTransform


class Precomputed(Kernel):
    """A kernel whose values you compute yourself, and pass as X in place of the features.

    X[i, j] is the kernel value between row i and training row j. So `fit` takes a square matrix,
    and `predict` takes one with a row for each new point and a column for each training row. It
    takes no arguments.

    Examples
    --------
    >>> from svmtoolbox import RBF, Precomputed, SupportVectorMachine
    >>> X, k = [[0], [1], [3], [4]], RBF(gamma=0.5)
    >>> svm = SupportVectorMachine(kernel=Precomputed()).fit(k(X, X), [0, 0, 1, 1])
    >>> svm.predict(k([[3.5]], X))
    array([1])
    """

    def __call__(self, A: Any, B: Any) -> Array:
        """A itself, whose columns stand for the rows of B."""
        K, count = RowTransform().standardise(check_rows(A, "A")), np.shape(B)[0]
        if K.shape[1] != count:
            raise ValueError(f"A has {K.shape[1]} columns, but needs one per row of B: {count}.")
        return K

    def _traits(self) -> Traits:
        return Traits(is_matrix=True)

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        return LookupEvaluator(transform)


class LookupEvaluator(Evaluator):
    """Reads values out of X. Prepared rows are X, and the column for each training row."""

    cost = 2.0

    def __init__(self, transform: RowTransform) -> None:
        assert transform.columns is not None
        self._columns = transform.columns

    def prepare(self, X: Rows, numbers: Array | None = None) -> tuple[Rows, Array]:
        return X, self._columns if numbers is None else self._columns[numbers]

    def fill(self, A: Any, rows: Array, B: Any, cols: Array, out: Array) -> None:
        if sparse.issparse(A[0]):
            out[:] = A[0][rows][:, B[1][cols]].toarray()
        else:
            gather(A[0], rows, B[1][cols], out)


def check_gram_matrix(K: Rows) -> None:
    """Refuse a training matrix that is not square and symmetric."""
    n = K.shape[0]
    if K.shape[1] != n:
        raise ValueError(
            f"With a precomputed kernel, X must be the square matrix of the training rows, but it "
            f"has shape {K.shape}."
        )
    allowed = 1e-5 * max(K.max(), -K.min())  # room for a matrix that was computed in float32
    for start in range(0, n, 512):
        difference = abs(K[start : start + 512] - K[:, start : start + 512].T)
        if difference.max() > allowed:
            i, j = divmod(int(difference.argmax()), n)
            raise ValueError(
                f"The precomputed kernel is not symmetric: X[{start + i}, {j}] differs from "
                f"X[{j}, {start + i}]. Pass (X + X.T) / 2 if that is rounding."
            )
