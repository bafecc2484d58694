"""The rows that a kernel takes its defaults from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..._support import Array, Rows
from ...data import check_rows, column_number, holds_vectors
from ._scaling import scaled_transform
from ._traits import KernelTraits, takes_objects
from ._transform import RowTransform

#: Gives the features that stand for one of the caller's columns.
Locator = Callable[[Any], list[int]]


class TrainingRows:
    """The rows of a fit as the kernel will see them. `Kernel.set_defaults` is given one.

    Rows of weight zero, such as those that a fold holds out, are not among them.

    Attributes
    ----------
    shape
        That of all the rows, whose second entry is the number of features.
    are_the_callers
        Whether they come from a machine's `fit` or from a table, whose columns `features_of` knows.
    scaling
        In the result of `of_features`: how that has scaled them further, or None.

    Examples
    --------
    >>> from svmtoolbox import Laplacian, SupportVectorMachine
    >>> class Telling(Laplacian):
    ...     def set_defaults(self, rows):
    ...         print(rows.X.ravel(), rows.weights, rows.variances)
    ...         super().set_defaults(rows)
    >>> svm = SupportVectorMachine(kernel=Telling()).fit([[0], [2], [9]], [0, 1, 1], [3, 3, 0])
    [0. 2.] [3. 3.] [1.]
    """

    def __init__(
        self,
        X: Rows,
        weights: Array,
        transform: RowTransform,
        locate: Locator | None = None,
        indicators: int = 0,
        may_scale: bool = False,
    ) -> None:
        """The last features of X are `indicators`. With no `locate`, X is no caller's table."""
        self._X, self._weights, self._indicators = X, weights, indicators
        self.transform, self._locate, self._may_scale = transform, locate, may_scale
        self.shape, self.are_the_callers, self.were_read = X.shape, locate is not None, False
        self.scaling: RowTransform | None = None

    @property
    def X(self) -> Any:
        """The rows, after any scaling. They are a CSR array if they are sparse."""
        self.were_read = True
        return self.transform.scaled(self._X[np.flatnonzero(self._weights)])

    @property
    def weights(self) -> Array:
        """Their weights. A weight of 2 should count as two copies of the row."""
        return np.asarray(self._weights[self._weights > 0])

    @property
    def variances(self) -> Array:
        """Each feature's weighted variance. Very wide sparse rows omit the unused features."""
        self.were_read = True
        return self.transform.variances(self._X, self._weights)

    def features_of(self, columns: Any) -> list[int]:
        """The features that stand for one or more of the caller's columns, by name or number."""
        if len(self.shape) != 2:
            raise ValueError("The rows of X are objects, which have no columns to choose.")
        locate = self._locate or (lambda each: [column_number(each, None, self.shape[1], "column")])
        features = [j for each in np.ravel(np.array(columns, object)) for j in locate(each)]
        if len(set(features)) < len(features):
            raise ValueError(f"columns has a column twice: {columns!r}.")
        return sorted(features, key=lambda j: j >= self.shape[1] - self._indicators)

    def of_features(self, features: list[int], traits: KernelTraits) -> "TrainingRows":
        """Some features, for a part of the kernel that has these traits.

        If only the other parts have kept the machine from scaling its columns, these are scaled.
        """
        if not 0 <= min(features) <= max(features) < self.shape[-1]:
            raise ValueError(f"X has {self.shape[-1]} features, and the kernel uses {features}.")
        X = chosen_features(self._X, features, traits)
        indicators = sum(j >= self.shape[1] - self._indicators for j in features)
        some = TrainingRows(
            X, self._weights, self.transform.of_features(features), None, indicators
        )
        if self._may_scale and traits.allows_scaling and traits.has_open_width:
            some.transform = scaled_transform(X, self._weights, "auto", indicators, traits)
            some.scaling = None if some.transform.deviation is None else some.transform
        return some


def chosen_features(X: Rows, features: list[int], traits: KernelTraits) -> Rows:
    """Some columns of X. Of a table of objects, they are numbers if they can be, or else if the
    kernel needs that. One column of objects is given as a plain list of them."""
    if sparse.issparse(X):
        return X[:, features].sorted_indices()
    if X.dtype == np.float64:
        return X.take(features, axis=1)
    some = check_rows(
        X[:, features], "A table with text", objects=takes_objects(traits), names=features
    )
    return some[:, 0] if some.shape[1] == 1 and not holds_vectors(some) else some
