"""The kernel matrix as users see it."""

from typing import Any

import numpy as np

from ..common import Array
from ..kernels import FeatureSpace, Kernel, check_training_rows
from ..pickles import Storable
from ._features import Features
from ._matrix import KernelMatrix


class Gram(Storable):
    """The kernel matrix of a data set: K[i, j] = k(x_i, x_j), where x_i is row i of X.

    K is never stored whole: each method computes just the part that it needs. A `DualProblem` takes
    one, so you meet it when you write a formulation or a trainer of your own. `rows` and `cols` are
    lists or arrays of row numbers.

    Parameters
    ----------
    kernel
        The kernel k. A default gamma is taken from X.
    X
        The data, with a row for each point.

    Examples
    --------
    >>> from svmtoolbox import Gram, Linear
    >>> K = Gram(Linear(), [[1, 0], [1, 1], [0, 2]])
    >>> K.block([0, 1], [2])
    array([[0.],
           [2.]])
    >>> K.product([0, 1, 2], [0, 1], [1.0, -1.0])
    array([ 0., -1., -2.])
    """

    def __init__(self, kernel: Kernel, X: Any) -> None:
        X = check_training_rows(kernel, X)
        self._matrix = KernelMatrix(FeatureSpace.around(kernel, X, np.ones(X.shape[0])), X)

    def __len__(self) -> int:
        return len(self._matrix)

    def __repr__(self) -> str:
        return f"<Gram of {self._matrix.space.kernel!r} on {len(self)} rows>"

    @property
    def evaluations(self) -> int:
        """How many kernel values have been computed."""
        return self._matrix.evaluations

    @evaluations.setter
    def evaluations(self, count: int) -> None:
        self._matrix.evaluations = count

    def diagonal(self, rows: Any = None) -> Array:
        """K[i, i] for each i in `rows`, or by default for every row."""
        rows = np.arange(len(self)) if rows is None else rows
        return self._matrix.diagonal(self._matrix.checked(rows))

    def block(self, rows: Any, cols: Any) -> Array:
        """The submatrix of K on these rows and columns, in float64."""
        return self._matrix.block(*map(self._matrix.checked, (rows, cols)))

    def product(self, rows: Any, cols: Any, coefficients: Any) -> Array:
        """``block(rows, cols) @ coefficients`` in float64, without storing the whole block."""
        rows, cols = map(self._matrix.checked, (rows, cols))
        coefficients = np.array(coefficients, dtype=np.float64)
        if coefficients.shape != cols.shape:
            raise ValueError(
                f"{len(cols)} columns need as many coefficients: {coefficients.shape}."
            )
        return self._matrix.product(rows, cols, coefficients)

    def features(self) -> Features | None:
        """The `Features` F with K = F F', or None if the kernel has none.

        `Linear` and `Polynomial` (if coef0 >= 0) have them, as do their sums and `Nystroem`.
        """
        found = self._matrix.feature_map()
        return (
            None if found is None else Features(found, np.arange(len(self)), self._matrix.threads)
        )

    def _state(self) -> dict[str, Any]:
        return {"space": self._matrix.space, "X": self._matrix.X, "evaluations": self.evaluations}

    def _restore(self, state: dict[str, Any]) -> None:
        self._matrix = KernelMatrix(state["space"], state["X"])
        self.evaluations = state["evaluations"]


def matrix_of(gram: Gram) -> KernelMatrix:
    return gram._matrix  # noqa: SLF001


def gram_of(matrix: KernelMatrix) -> Gram:
    gram = Gram.__new__(Gram)
    gram._matrix = matrix  # noqa: SLF001
    return gram
