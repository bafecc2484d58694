"""The feature space that a machine is trained in: a kernel, and how rows are brought to it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from ..common import Array, Rows, changed_parameters, check_rows, holds_vectors, snapshot, stack
from ..pickles import Storable
from ..tables import column_names
from ._base import Kernel, Traits, completed, evaluator_of, on_raw_rows, resolved, traits
from ._evaluator import Evaluator
from ._precomputed import check_gram_matrix
from ._scaling import scaled_transform
from ._transform import RowTransform


def check_training_rows(kernel: Kernel, X: Any) -> Rows:
    """A checked copy of X, in the form that the kernel takes."""
    own = traits(kernel)
    rows = check_rows(X, objects=own.takes_objects, copy=True, names=column_names(X))
    if own.is_matrix:
        check_gram_matrix(rows)
    return rows


@dataclass(frozen=True, eq=False)
class FeatureSpace(Storable):
    """A kernel whose defaults have been filled in, and the transform that rows go through first.

    Attributes
    ----------
    centred
        Whether the origin of the feature space may be moved to lie among the rows. That keeps
        the digits of data with a huge offset, and suits any machine whose b absorbs the move.
    """

    kernel: Kernel
    transform: RowTransform
    centred: bool

    @staticmethod
    def of(kernel: Kernel, transform: RowTransform, centred: bool) -> "FeatureSpace":
        """The kind of space that suits the kernel."""
        kind = MatrixSpace if traits(kernel).is_matrix else FeatureSpace
        return kind(kernel, transform, centred)

    @staticmethod
    def around(
        kernel: Kernel,
        X: Rows,
        weights: Array,
        scale: bool | str = False,
        centred: bool = False,
        indicators: int = 0,
    ) -> "FeatureSpace":
        """Take the scaling and the kernel's defaults from the rows that have weight. The last
        features, `indicators`, keep their values."""
        own = traits(kernel)
        if scale and (own.is_matrix or not holds_vectors(X)):
            raise ValueError(
                f"scale={scale!r} needs numeric features, not a kernel matrix or objects."
            )
        if own.is_matrix:
            return MatrixSpace(resolved(kernel, len(weights), None), _own_columns(X), centred)
        transform = scaled_transform(X, weights, scale, indicators, own)
        variances = transform.variances(X, weights) if own.needs_variances else None
        plain = FeatureSpace(resolved(kernel, X.shape[-1], variances), transform, centred)
        return completed(plain, X, weights)

    @cached_property
    def traits(self) -> Traits:
        return traits(self.kernel)

    @cached_property
    def evaluator(self) -> Evaluator:
        return evaluator_of(self.kernel, self.transform, self.centred)

    @property
    def exact(self) -> "FeatureSpace":
        """The space that this one approximates, or else itself."""
        return self

    def on_landmarks(self, X: Rows, coefficients: Array) -> tuple[Rows, Array]:
        """Rows and coefficients that give, in the `exact` space, what these give here."""
        return X, coefficients

    def fitted_kernel(self, raw_width: int | None = None) -> Kernel:
        """A copy of the kernel, for scaled rows. Given their width, it is for unscaled ones."""
        kernel: Kernel = snapshot(self.kernel)
        if raw_width is None or self.transform.deviation is None:
            return kernel
        return on_raw_rows(kernel, self.transform, raw_width)

    def facts(self) -> dict[str, Any]:
        """Lines for a summary."""
        return {"kernel": repr(self.kernel)}

    def matches(self, other: "FeatureSpace") -> bool:
        """Whether both surely give the same kernel values."""
        if self is other:
            return True
        if self.traits.is_users:  # a user's kernel may depend on more than its parameters
            return False
        return (
            self.centred == other.centred
            and type(self.kernel) is type(other.kernel)
            and not changed_parameters(self.kernel, other.kernel)
            and all(map(np.array_equal, *(vars(each.transform).values() for each in (self, other))))
        )

    def is_indefinite_on(self, X: Rows, rows: Array) -> bool:
        """Whether the dual is clearly not concave in these rows' variables."""
        if self.traits.is_definite or len(rows) < 2:
            return False
        A, each = self.evaluator.prepare(X[rows], rows), np.arange(len(rows))
        K = self.evaluator.block(A, each, A, each)
        values = np.linalg.eigvalsh(K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean())
        return bool(-values[0] > 1e-5 * max(values[-1], np.abs(K).max()))

    def is_definite_on(self, X: Rows, rows: Array) -> bool:
        """Whether the dual is surely concave. Past 2,000 rows, only a built-in kernel's can be."""
        return self.traits.is_definite or (len(rows) <= 2000 and not self.is_indefinite_on(X, rows))

    def weights(self, X: Rows, rows: Array, coefficients: Array) -> Array | None:
        """The w with w.x = sum_j coefficients_j k(X[rows_j], x) up to a constant, in the units of
        X and narrowed as the transform does; or None if the kernel is not the linear one."""
        vectors = self.evaluator.prepare(X[rows], rows) if len(rows) else None
        placed = self.evaluator.weights(vectors, np.arange(len(rows)), coefficients[None])
        if placed is None:
            return None
        total = math.fsum(coefficients.tolist())
        if self.centred and abs(total) < 1e-6 * np.abs(coefficients).sum():
            total = 0.0  # as the constraint has it. A huge origin would magnify the rounding.
        return self.transform.in_original_units(placed[0] + total * self.transform.origin)

    def weight_vector(self, X: Rows, rows: Array, coefficients: Array) -> Rows:
        """With the linear kernel, the row v for which k(v, x) is that sum."""
        w: Any = self.weights(X, rows, coefficients)
        v = self.transform.at_full_width(self.transform.row_at(w)[None], X.shape[1])
        return sparse.csr_array(v) if sparse.issparse(X) else v

    def for_weight_vectors(self) -> Self:
        """The same kernel, for such rows. They lie near its origin, and not among the others."""
        return replace(self, transform=self.transform.about_origin(), centred=False)

    def has_features(self, X: Rows) -> bool:
        """Whether the columns of X are numeric features."""
        return holds_vectors(X)

    def extended(self, X: Rows, new: Rows) -> tuple[Rows, Self]:
        """The training rows followed by new ones, and the space made ready for both."""
        transform = self.transform.widened(new)
        space = self if transform is self.transform else replace(self, transform=transform)
        return stack(X, new), space

    def reduced(self, X: Rows, kept: Array) -> tuple[Rows, Self]:
        """Some of the training rows, and the space in which the others were never there."""
        return X[kept], self

    def for_predicting_from(self, kept: Array, X: Rows) -> Self:
        """The space for a machine that keeps only some training rows, and takes the same input."""
        return self

    def without_other_rows(self, X: Rows) -> Rows:
        """The rows that such a machine has kept, short of anything that they hold of the others."""
        return X


def _own_columns(K: Rows) -> RowTransform:
    return RowTransform(np.arange(K.shape[0]))


class MatrixSpace(FeatureSpace):
    """The space of a precomputed kernel, where X has a column for each training row."""

    def has_features(self, X: Rows) -> bool:
        return False

    def extended(self, X: Rows, new: Rows) -> tuple[Rows, Self]:
        total = X.shape[0] + new.shape[0]
        if new.shape[1] != total:
            raise ValueError(
                f"X has {new.shape[1]} columns, but a precomputed kernel needs {total}: one for "
                "each old row, and then each new one."
            )
        K = _in_row_order(stack(stack(X.T, new[:, : X.shape[0]]).T, new))
        check_gram_matrix(K)
        return K, replace(self, transform=_own_columns(K))

    def reduced(self, X: Rows, kept: Array) -> tuple[Rows, Self]:
        K = _in_row_order(X[kept][:, kept])
        return K, replace(self, transform=_own_columns(K))

    def without_other_rows(self, X: Rows) -> Rows:
        is_kept = np.isin(np.arange(X.shape[1]), self.transform.columns)  # type: ignore[arg-type]
        return check_rows(X * is_kept)

    def for_predicting_from(self, kept: Array, X: Rows) -> Self:
        assert self.transform.columns is not None
        return replace(self, transform=RowTransform(self.transform.columns[kept]))


def _in_row_order(K: Rows) -> Rows:
    return K.tocsr() if sparse.issparse(K) else np.ascontiguousarray(K)
