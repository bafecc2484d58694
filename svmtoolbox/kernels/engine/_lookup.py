"""Reading kernel values out of a matrix that the caller has computed."""

from typing import Any

from scipy import sparse

from ..._support import Array, Rows
from ..._support.jit import gather
from ._evaluator import Evaluator
from ._transform import RowTransform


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
