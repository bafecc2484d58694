"""The feature space that a machine is trained in: a kernel, and how rows are brought to it."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from .._support import Array, Rows, changed_parameters, snapshot, stack
from ..data import check_rows, column_names, holds_vectors
from ..kernels import Kernel, Nystroem, completed
from ..kernels.engine import (
    Evaluator,
    KernelTraits,
    NystroemEvaluator,
    RowTransform,
    TrainingRows,
    check_gram_matrix,
    choose_landmarks,
    evaluator_of,
    scaled_transform,
    takes_objects,
)
from ..pickles import Storable


def check_training_rows(kernel: Kernel, X: Any) -> Rows:
    """A checked copy of X, in the form that the kernel takes."""
    rows = check_rows(X, objects=takes_objects(kernel.traits), copy=True, names=column_names(X))
    if kernel.traits.is_matrix:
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
        kind = MatrixSpace if kernel.traits.is_matrix else FeatureSpace
        return kind(kernel, transform, centred)

    @staticmethod
    def around(
        kernel: Kernel,
        X: Rows,
        weights: Array,
        centred: bool = False,
        scale: bool | str = False,
        indicators: int = 0,
        transform: RowTransform | None = None,
        **about_rows: Any,
    ) -> "FeatureSpace":
        """Take the scaling, the kernel's defaults and any landmarks from the rows that have weight.

        The last features, `indicators`, keep their values. The rest is as in `TrainingRows`.
        """
        traits = kernel.traits
        if scale and (traits.is_matrix or not holds_vectors(X)):
            raise ValueError(
                f"scale={scale!r} needs numeric features, not a kernel matrix or objects."
            )
        if traits.is_matrix:
            return MatrixSpace(snapshot(kernel), _own_columns(X), centred)
        transform = transform or scaled_transform(X, weights, scale, indicators, traits)
        rows = TrainingRows(X, weights, transform, indicators=indicators, **about_rows)
        fitted: Any = completed(kernel, rows)
        exact = FeatureSpace(fitted.kernel if traits.has_landmarks else fitted, transform, centred)
        if not exact.traits.is_definite:
            _require_a_kernel(exact.evaluator, X, np.flatnonzero(weights))
        _require_one_formula(exact.kernel, transform, X)
        if not traits.has_landmarks:
            return exact
        plain = evaluator_of(exact.kernel, transform, False)
        chosen = choose_landmarks(plain, X, weights, int(fitted.rank), int(fitted.seed))
        return LandmarkSpace(fitted, transform, centred, *chosen)

    @cached_property
    def traits(self) -> KernelTraits:
        return self.kernel.traits

    @cached_property
    def evaluator(self) -> Evaluator:
        return evaluator_of(self.kernel, self.transform, self.centred)

    @cached_property
    def grams(self) -> WeakValueDictionary[int, Any]:
        """By the identity of their rows, the matrices with stored values that are still in use."""
        return WeakValueDictionary()

    @property
    def exact(self) -> "FeatureSpace":
        """The space that this one approximates, or else itself."""
        return self

    def on_landmarks(self, X: Rows, coefficients: Array) -> tuple[Rows, Array]:
        """Rows and coefficients that give, in the `exact` space, what these give here."""
        return X, coefficients

    def fitted_kernel(self, in_raw_units: bool) -> Kernel:
        """A copy of the kernel, for rows as they came or else for scaled ones."""
        kernel: Kernel = snapshot(self.kernel)
        if not in_raw_units or self.transform.deviation is None:
            return kernel
        return kernel.in_raw_units(self.transform)

    def facts(self) -> dict[str, Any]:
        """Lines for a summary."""
        return {"kernel": repr(self.kernel)}

    def matches(self, other: "FeatureSpace") -> bool:
        """Whether both surely give the same kernel values."""
        if self is other:
            return True
        if self.evaluator.is_dear or not self.traits.is_thread_safe:
            return False  # such a kernel may depend on more than its parameters
        return (
            self.centred == other.centred
            and type(self.kernel) is type(other.kernel)
            and not changed_parameters(self.kernel, other.kernel)
            and all(map(np.array_equal, *(vars(each.transform).values() for each in (self, other))))
        )

    def weights(self, X: Rows, rows: Array, coefficients: Array) -> Array | None:
        """The w with w.x = sum_j coefficients_j k(X[rows_j], x) up to a constant, in the units of
        X and narrowed as the transform does; or None if the kernel is not the linear one."""
        if not self.traits.is_linear:
            return None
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


def _require_a_kernel(evaluator: Evaluator, X: Rows, rows: Array) -> None:
    """Raise if, on a sample of the rows, k(u, v) differs by more than rounding from k(v, u), or
    from itself among other rows."""
    rows = rows[:: len(rows) // 48 + 1]

    def matrix(some: Array) -> Array:
        A, each = evaluator.prepare(X[some], some), np.arange(len(some))
        return evaluator.block(A, each, A, each)

    K, count = matrix(rows), len(rows) // 4 + 1
    with np.errstate(invalid="ignore"):
        i, j = divmod(int(np.abs(K - K.T).argmax()), len(rows))
        if abs(K[i, j] - K[j, i]) > 1e-5 * np.abs(K).max():
            raise ValueError(
                f"The kernel is not symmetric: it gives {K[i, j]:.6g} for rows {rows[i]} and "
                f"{rows[j]} of X, but {K[j, i]:.6g} the other way round. Use the mean of the two."
            )
        if np.abs(matrix(rows[:count]) - K[:count, :count]).max() > 1e-5 * np.abs(K).max():
            raise ValueError(
                "The kernel gave the same rows other values in a second call. A value must depend "
                "on its two rows alone: take a width, or draw random numbers, in set_defaults."
            )


def _require_one_formula(kernel: Kernel, transform: RowTransform, X: Rows) -> None:
    """If a kernel has both, training uses its `compiled_form`, and `kernel_` its `__call__`."""
    names = "__call__", "compiled_form"
    if any(getattr(type(kernel), n) is getattr(Kernel, n) for n in names) or sparse.issparse(X):
        return
    A = transform.scaled(X[:8])
    plain, formed = kernel(A, A), Kernel.__call__(kernel, A, A)
    if (errors := np.abs(plain - formed)).max() > 1e-5 * np.abs(plain).max():
        at = np.unravel_index(errors.argmax(), errors.shape)
        raise ValueError(
            f"{type(kernel).__name__}.__call__ gives {plain[at]:.6g} for rows {at[0]} and {at[1]} "
            f"of X, but its compiled_form gives {formed[at]:.6g}. Mend one, or delete it."
        )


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

    def fitted_kernel(self, in_raw_units: bool) -> Kernel:
        kernel: Nystroem = snapshot(self.kernel)
        kernel.kernel, kernel.error = self.exact.fitted_kernel(in_raw_units), self.error
        rows = self.landmarks.copy()
        kernel.landmarks = rows if in_raw_units else self.transform.scaled(rows)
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
