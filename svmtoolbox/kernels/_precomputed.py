"""A kernel whose values the caller supplies."""

from typing import Any

import numpy as np

from .._support import Array, dense
from ..data import check_rows
from ._base import Kernel
from .engine import Form, KernelTraits, LookupEvaluator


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

    traits = KernelTraits(is_thread_safe=True, rows="numbers", is_matrix=True)

    def __call__(self, A: Any, B: Any) -> Array:
        """A itself, whose columns stand for the rows of B."""
        K, count = dense(check_rows(A, "A")), np.shape(B)[0]
        if K.shape[1] != count:
            raise ValueError(f"A has {K.shape[1]} columns, but needs one per row of B: {count}.")
        return K

    def compiled_form(self) -> Form:
        return Form(lambda transform, *_: LookupEvaluator(transform))
