"""A machine's scaling, as a range file for svm-scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Rows
from ..fitting import Model
from ._libsvm_rows import number_text


class Ranges:
    """svm-scale maps each feature from [low, high] to [0, 1], and goes on beyond those ends.

    Attributes
    ----------
    is_centred
        Whether `low` is the point that the machine measures rows from. That keeps the digits of a
        column with an offset, since svm-scale writes only six.
    """

    def __init__(self, model: Model) -> None:
        space, width = model.space, model.data.X.shape[1]
        transform, kernel = space.transform, space.traits
        self.is_centred = kernel.width or (kernel.is_linear and space.centred)
        self._low = transform.centre_of(width) if self.is_centred else transform.mean_of(width)
        self._high = self._low + transform.deviation_of(width)

    def lines(self) -> Iterator[str]:
        yield from ("x", "0 1")
        for j, ends in enumerate(zip(self._low.tolist(), self._high.tolist())):
            yield " ".join([str(j + 1), *map(number_text, ends)])

    def scaled(self, X: Rows) -> Any:
        """As CSR rows."""
        X = sparse.csr_array(X)
        X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self._low[None])
        factors = sparse.diags_array(1 / (self._high - self._low))
        return sparse.csr_array(X @ factors).sorted_indices()

    def as_svm_scale_writes(self, X: Rows) -> Any:
        rows = self.scaled(X)
        rows.data = np.array([float(f"{value:g}") for value in rows.data.tolist()])
        return rows
