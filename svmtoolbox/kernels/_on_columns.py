"""A kernel on some of the columns."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._support import Array
from ._base import Kernel, Term
from .engine import Form, KernelTraits, TrainingRows, require_width


class OnColumns(Kernel):
    """Another kernel, on some columns of X alone. Sums and products of these mix kinds of data.

    A part whose width is left open puts its own columns on one scale, whatever the other parts are.

    Parameters
    ----------
    kernel
        The kernel, which a search reaches as in ``kernel__kernel__gamma``.
    columns
        A column's name or number in the X that you pass to `fit`, or a list of them. A column of
        categories stands for all its indicators.
    features
        `fit` sets this, in a machine's `kernel_`: the columns' places in ``machine.encode(X)``.

    Examples
    --------
    >>> from svmtoolbox import Linear, OnColumns, Tanimoto
    >>> kernel = OnColumns(Linear(), 0) * OnColumns(Tanimoto(), [1, 2])
    >>> kernel([[2, 1, 1]], [[3, 0, 1]])
    array([[3.]])
    """

    def __init__(self, kernel: Kernel, columns: Any, *, features: list[int] | None = None) -> None:
        self.kernel = kernel
        self.columns = columns
        self.features = features
        self.check_parameters()

    def check_parameters(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise TypeError(f"OnColumns needs a Kernel, such as RBF(), not {self.kernel!r}.")
        if self.kernel.traits.is_matrix or self.kernel.traits.has_landmarks:
            raise ValueError(f"OnColumns needs a kernel with a formula, not {self.kernel!r}.")
        if isinstance(self.columns, slice | set | Iterator) or np.size(self.columns) == 0:
            raise ValueError(f"columns must list some names or numbers, not {self.columns!r}.")

    @property
    def traits(self) -> KernelTraits:
        inner = self.kernel.traits
        width = inner.width and f"kernel__{inner.width}"
        return inner._replace(width=width, is_linear=False, picks_columns=True)

    def set_defaults(self, rows: TrainingRows) -> None:
        if self.features is None or rows.are_the_callers:
            self.features = rows.features_of(self.columns)
        chosen = rows.of_features(self.features, self.kernel.traits)
        self.kernel.set_defaults(chosen)
        if chosen.scaling is not None:
            self.kernel = self.kernel.in_raw_units(chosen.scaling)

    def in_raw_units(self, scaling: Any) -> Kernel:
        inner = self.kernel.in_raw_units(scaling.of_features(self.features))
        return copy.copy(self).set_params(kernel=inner)

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        features, terms = require_width(self.features), []
        for factor, link, own in self.kernel.by_feature(U[..., features], V[..., features]) or ():
            terms.append((factor, link, np.zeros(np.broadcast_shapes(U.shape, V.shape))))
            terms[-1][2][..., features] = own
        return terms or None

    def compiled_form(self) -> Form:
        return Form.on_features(self.kernel, require_width(self.features))
