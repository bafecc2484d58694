"""The Kernel base class and its algebra."""

import copy
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..common import Array, Parameterised, Rows, check_number, check_rows, snapshot
from ._evaluator import CallEvaluator, Evaluator, ProductEvaluator, SumEvaluator, checked_block
from ._transform import RowTransform

if TYPE_CHECKING:
    from ._space import FeatureSpace

_DEEPEST = 64  # levels of sums, products and multiples, well within Python's limit on recursion


class Traits(NamedTuple):
    """What the other layers need to know of a kernel.

    Attributes
    ----------
    takes_objects
        Whether the rows may be anything, such as strings.
    is_matrix
        Whether X is the kernel matrix itself.
    is_users
        Whether evaluating it runs a user's code.
    is_definite
        Whether it is positive semi-definite on any data.
    is_similarity
        Whether k(x, x) = 1, and k(x, z) falls towards 0 with distance.
    needs_variances
        Whether a default, such as gamma, is still to be taken from the features' variances.
    has_landmarks
        Whether it depends on some rows that `fit` chooses.
    has_width
        Whether one number, gamma, sets its width, with a default that suits the data.
    states_width
        Whether the caller has given it a width, or anything else in the units of the columns.
    is_linear
        Whether it is the plain dot product.
    gamma
        The value of gamma, however it was given, or None.
    complexity
        A key that sorts simpler kinds of kernel first.
    """

    takes_objects: bool = False
    is_matrix: bool = False
    is_users: bool = False
    is_definite: bool = False
    is_similarity: bool = False
    needs_variances: bool = False
    has_landmarks: bool = False
    has_width: bool = False
    states_width: bool = True
    is_linear: bool = False
    gamma: Any = None
    complexity: tuple[int, int] = (2, 0)


class Kernel(Parameterised, ABC):
    """The base class of kernels. A kernel k(u, v) measures how similar two rows u and v are.

    It must equal the dot product of u and v after both are mapped to some *feature space*.
    ``kernel(A, B)`` is the float64 matrix whose entry [i, j] is k(A[i], B[j]). ``k1 + k2``, ``k1 *
    k2`` and ``2 * k`` are kernels too.

    To write your own, subclass this and implement ``__call__(A, B)`` in plain NumPy. A and B are
    dense arrays, or arrays of objects if the rows are not numeric. Store each argument of the
    constructor under the same name, so that searches can vary it.

    Examples
    --------
    >>> import numpy as np
    >>> from svmtoolbox import Kernel, Linear
    >>> class Intersection(Kernel):
    ...     def __call__(self, A, B):
    ...         return np.minimum(A[:, None], B[None]).sum(axis=2)
    >>> (Intersection() + 2 * Linear())([[1, 2]], [[3, 1]])
    array([[12.]])
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a kernel comes to __rmul__

    @abstractmethod
    def __call__(self, A: Any, B: Any) -> Array:
        """The matrix of kernel values k(A[i], B[j]), of shape (len(A), len(B))."""

    def __add__(self, other: "Kernel") -> "Kernel":
        return _joined(Sum, self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return _joined(Product, self, other)
        if isinstance(other, numbers.Real):
            return Multiple(factor=other, kernel=self)
        return NotImplemented

    def __rmul__(self, other: float) -> "Kernel":
        return self * other

    def __sklearn_clone__(self) -> Self:
        copied: Self = snapshot(self)
        return copied

    # The questions that the package asks of a kernel, through the functions below.

    def _traits(self) -> Traits:
        return Traits(takes_objects=True, is_users=True)

    def _resolved(self, features: int, variances: Array | None) -> "Kernel":
        copied: Kernel = snapshot(self)
        return copied

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        return CallEvaluator(self, transform)

    def _space(self, plain: "FeatureSpace", X: Rows, weights: Array) -> "FeatureSpace":
        return plain

    def _on_raw_rows(self, transform: RowTransform, width: int) -> "Kernel":
        return Rescaled(self, transform)


def traits(kernel: Kernel) -> Traits:
    """What can be relied on. A subclass with a formula of its own inherits no mathematics."""
    own = kernel._traits()  # noqa: SLF001
    if _has_own_formula(kernel):
        return own._replace(
            is_users=True, is_definite=False, is_similarity=False, states_width=True
        )
    return own


def resolved(kernel: Kernel, features: int, variances: Array | None) -> Kernel:
    """A copy for data of this width, with any default that depends on the data filled in."""
    return kernel._resolved(features, variances)  # noqa: SLF001


def evaluator_of(kernel: Kernel, transform: RowTransform, centred: bool) -> Evaluator:
    """The kernel's compiled form, or else one that calls it."""
    if _has_own_formula(kernel):
        return CallEvaluator(kernel, transform)
    return kernel._evaluator(transform, centred)  # noqa: SLF001


def completed(plain: "FeatureSpace", X: Rows, weights: Array) -> "FeatureSpace":
    """The `plain` space, with whatever else its kernel takes from the rows, such as landmarks."""
    return plain.kernel._space(plain, X, weights)  # noqa: SLF001


def on_raw_rows(kernel: Kernel, transform: RowTransform, width: int) -> Kernel:
    """The kernel that gives on rows of this width what `kernel` gives once they are scaled."""
    if _has_own_formula(kernel):
        return Rescaled(kernel, transform)
    return kernel._on_raw_rows(transform, width)  # noqa: SLF001


def _has_own_formula(kernel: Kernel) -> bool:
    return isinstance(kernel, CompiledKernel) and type(kernel).__call__ != CompiledKernel.__call__


def check_pair(A: Any, B: Any, objects: bool) -> tuple[Rows, Rows]:
    """The two arguments of a call to a kernel, as checked rows with the same features."""
    A, B = check_rows(A, "A", objects=objects), check_rows(B, "B", objects=objects)
    if A.shape[1:] != B.shape[1:]:
        raise ValueError(f"A has shape {A.shape} and B {B.shape}: their features must agree.")
    return A, B


class CompiledKernel(Kernel):
    """A kernel that brings its own `Evaluator`, which `__call__` uses too."""

    def __call__(self, A: Any, B: Any) -> Array:
        """The matrix of k(A[i], B[j]). A default gamma is taken from the rows of B."""
        own = self._traits()
        A, B = check_pair(A, B, own.takes_objects)
        weights = np.ones(B.shape[0])
        transform = RowTransform.around(B, weights)
        variances = transform.variances(B, weights) if own.needs_variances else None
        kernel = self._resolved(B.shape[-1], variances)
        evaluator = kernel._evaluator(transform.uncentred(), False)  # noqa: SLF001
        rows, cols = np.arange(A.shape[0]), np.arange(B.shape[0])
        return evaluator.block(evaluator.prepare(A), rows, evaluator.prepare(B), cols, None)


class FunctionKernel(Kernel):
    """A kernel made from a function of your own.

    Choose it to try a formula quickly, or for rows that are not numbers. If a search should tune
    the formula's parameters, subclass `Kernel` instead.

    Parameters
    ----------
    function
        Takes two arrays of rows, A and B, and returns the matrix of k(A[i], B[j]). The rows may be
        any objects, such as strings.

    Examples
    --------
    >>> from svmtoolbox import FunctionKernel
    >>> shared = FunctionKernel(lambda A, B: [[len(set(a) & set(b)) for b in B] for a in A])
    >>> shared(["cat", "dog"], ["coat"])
    array([[3.],
           [1.]])
    """

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function
        self._check_parameters()

    def _check_parameters(self) -> None:
        if not callable(self.function):
            raise TypeError(f"function must be callable, not {self.function!r}.")

    def __call__(self, A: Any, B: Any) -> Array:
        transform = RowTransform()
        A, B = check_rows(A, "A", objects=True), check_rows(B, "B", objects=True)
        return checked_block(self.function, transform.standardise(A), transform.standardise(B))


class Rescaled(Kernel):
    """Another kernel, on rows that are scaled first. A fitted machine's `kernel_` can be one."""

    def __init__(self, kernel: Kernel, scaling: RowTransform) -> None:
        self.kernel = kernel
        self.scaling = scaling

    def __call__(self, A: Any, B: Any) -> Array:
        return self.kernel(*map(self.scaling.scaled, check_pair(A, B, False)))

    def __repr__(self) -> str:
        return f"<{self.kernel!r} on scaled columns>"


class Composite(CompiledKernel):
    """A kernel made of others."""

    def __init__(self, *, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right
        self._check_parameters()

    @property
    def _parts(self) -> dict[str, Kernel]:
        own = self.get_params(deep=False)
        return {name: part for name, part in own.items() if isinstance(part, Kernel)}

    def _check_parameters(self) -> None:
        if _depth(self) > _DEEPEST:
            raise ValueError(f"Kernels may be nested up to {_DEEPEST} deep. Multiply some out.")
        if len({traits(part).is_matrix for part in self._parts.values()}) > 1:
            raise ValueError("Precomputed() cannot be combined with a kernel that needs features.")
        if any(traits(part).has_landmarks for part in self._parts.values()):
            raise ValueError("Nystroem cannot be a part of a kernel. Put it around the whole.")

    def _traits(self) -> Traits:
        parts = [traits(part) for part in self._parts.values()]
        return Traits(
            takes_objects=all(part.takes_objects for part in parts),
            is_matrix=parts[0].is_matrix,
            is_users=any(part.is_users for part in parts),
            is_definite=all(part.is_definite for part in parts),
            needs_variances=any(part.needs_variances for part in parts),
            states_width=any(part.states_width for part in parts),
        )

    def _on_raw_rows(self, transform: RowTransform, width: int) -> Kernel:
        parts = {name: on_raw_rows(part, transform, width) for name, part in self._parts.items()}
        return copy.copy(self).set_params(**parts)

    def _resolved(self, features: int, variances: Array | None) -> Kernel:
        parts = {name: resolved(part, features, variances) for name, part in self._parts.items()}
        return copy.copy(self).set_params(**parts)


def _depth(kernel: Kernel) -> int:
    parts = (getattr(kernel, name, None) for name in ("left", "right", "kernel"))
    return 1 + max((_depth(part) for part in parts if isinstance(part, Kernel)), default=0)


def _joined(kind: type[Composite], left: Kernel, right: Kernel) -> Kernel:
    """A sum or a product. A long one is regrouped by halves, so that it never gets too deep."""

    def terms(kernel: Any) -> list[Kernel]:
        return terms(kernel.left) + terms(kernel.right) if type(kernel) is kind else [kernel]

    def halved(some: list[Kernel]) -> Kernel:
        half = len(some) // 2
        return kind(left=halved(some[:half]), right=halved(some[half:])) if half else some[0]

    if max(_depth(left), _depth(right)) < _DEEPEST // 2:
        return kind(left=left, right=right)
    return halved(terms(left) + terms(right))


def _bracketed(kernel: Kernel) -> str:
    return f"({kernel!r})" if isinstance(kernel, Sum) else repr(kernel)


class Sum(Composite):
    """left + right."""

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        parts = self.left, self.right
        return SumEvaluator(*((1.0, evaluator_of(part, transform, centred)) for part in parts))

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"


class Product(Composite):
    """left * right."""

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        parts = self.left, self.right
        return ProductEvaluator(*(evaluator_of(part, transform, False) for part in parts))

    def __repr__(self) -> str:
        return f"{_bracketed(self.left)} * {_bracketed(self.right)}"


class Multiple(Composite):
    """factor * kernel."""

    def __init__(self, *, factor: float, kernel: Kernel) -> None:
        self.factor = factor
        self.kernel = kernel
        self._check_parameters()

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("A kernel's factor", self.factor)

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        return SumEvaluator((float(self.factor), evaluator_of(self.kernel, transform, centred)))

    def __repr__(self) -> str:
        return f"{self.factor} * {_bracketed(self.kernel)}"
