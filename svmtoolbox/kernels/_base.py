"""The Kernel base class and its algebra."""

import copy
import numbers
from typing import Any, Self

import numpy as np

from .._support import Array, Parameterised, Rows, check_number, defining_class, snapshot
from ..data import check_rows, column_names, column_number
from .engine import Form, KernelTraits, RowTransform, TrainingRows, takes_objects

_DEEPEST = 64  # levels of sums, products and multiples, well within Python's limit on recursion

#: See `Kernel.by_feature`.
Term = tuple[float, str, Array]


class Kernel(Parameterised):
    """The base class of kernels. A kernel k(u, v) measures how similar two rows u and v are.

    It must equal the dot product of u and v after both are mapped to some *feature space*.
    ``kernel(A, B)`` is the float64 matrix whose entry [i, j] is k(A[i], B[j]). ``k1 + k2``, ``k1 *
    k2`` and ``2 * k`` are kernels too.

    To write your own, subclass this and implement ``__call__(A, B)`` in plain NumPy. A and B are
    dense arrays, or arrays of objects if the rows are not numeric. Store each argument of the
    constructor under the same name, so that searches can vary it. The other members are optional,
    and are all that the built-in kernels use.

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

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass that replaces its base's formula inherits none of that one's mathematics."""
        super().__init_subclass__(**options)
        for name in "compiled_form", "in_raw_units", "by_feature", "traits":
            base = defining_class(cls, name)
            formulas = "__call__", "compiled_form"
            has_formula = any(defining_class(base, each) is not Kernel for each in formulas)
            is_replaced = defining_class(base, "__call__") is not defining_class(cls, "__call__")
            if has_formula and is_replaced:
                setattr(cls, name, _unproven(cls) if name == "traits" else getattr(Kernel, name))

    def __call__(self, A: Any, B: Any) -> Array:
        """The matrix of kernel values k(A[i], B[j]). What is left open is taken from B."""
        forms = (vars(kind).get("compiled_form") for kind in type(self).__mro__)
        form = next((each for each in forms if each not in (None, Kernel.compiled_form)), None)
        if form is None:
            raise TypeError(f"{type(self).__name__} must implement __call__ or compiled_form.")
        names, (A, B) = column_names(B), check_pair(A, B, takes_objects(self.traits))
        rows = plain_rows(B, names)
        kernel = completed(self, rows)
        evaluator = form(kernel).bind(rows.transform.uncentred(), False, kernel.traits)
        each = np.arange(A.shape[0]), np.arange(B.shape[0])
        return evaluator.block(evaluator.prepare(A), each[0], evaluator.prepare(B), each[1], None)

    @property
    def traits(self) -> KernelTraits:
        """What may be relied on. Replace it with a `KernelTraits`, or a property that gives one."""
        return KernelTraits()

    def compiled_form(self) -> Form:
        """The `Form` in which values are computed. With this, ``__call__`` is not needed."""
        return Form.blocks(self)

    def set_defaults(self, rows: TrainingRows) -> None:
        """Fill in what was left open, such as a width, from the `TrainingRows`.

        Each fit calls this on its own copy of the kernel. Set the trait `has_open_width` while
        there is something to fill in, so that each fold takes it from its own rows.
        """

    def in_raw_units(self, scaling: Any) -> "Kernel":
        """The kernel that gives on rows as they came what this one gives once they are scaled.

        That is a machine's `kernel_`. By default it wraps this one. ``scaling.divisors`` has what
        each feature is divided by, or is None if they are too many.
        """
        return Rescaled(self, scaling)

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        """The kernel as a sum of terms that split by feature, so that `explain` can be exact.

        U and V are dense, and broadcast against each other, with the features on the last axis.
        Each term is (factor, link, parts), where `parts` has their broadcast shape. It stands for
        ``factor * parts.sum(-1)`` if `link` is "sum", and ``factor * exp(parts.sum(-1))`` if it is
        "exp". None means that the kernel has no such form.
        """
        return None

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


def _unproven(kind: Any) -> property:
    """A base's traits, less those that depend on its formula."""

    def traits(self: Kernel) -> KernelTraits:
        inherited: KernelTraits = super(kind, self).traits
        kept = "rows", "width", "has_open_width", "gamma", "is_matrix", "has_landmarks"
        return KernelTraits(needs_all_columns=True, **{n: getattr(inherited, n) for n in kept})

    return property(traits)


def plain_rows(X: Rows, names: Array | None = None) -> TrainingRows:
    """Checked rows of weight 1, with no scaling."""
    weights = np.ones(X.shape[0])
    locate = (
        None
        if names is None
        else lambda column: [column_number(column, names, len(names), "column")]
    )
    return TrainingRows(X, weights, RowTransform.around(X, weights), locate)


def completed(kernel: Kernel, rows: TrainingRows) -> Kernel:
    """A copy of the kernel, with what it leaves open taken from the rows."""
    copied: Kernel = snapshot(kernel)
    copied.set_defaults(rows)
    if rows.were_read and not kernel.traits.has_open_width:
        raise TypeError(
            f"{kernel!r} takes a default from the rows, so its traits must have "
            "has_open_width=True. Otherwise a fold would take it from held-out rows too."
        )
    return copied


def check_pair(A: Any, B: Any, objects: bool) -> tuple[Rows, Rows]:
    """The two arguments of a call to a kernel, as checked rows with the same features."""
    A, B = check_rows(A, "A", objects=objects), check_rows(B, "B", objects=objects)
    if A.shape[1:] != B.shape[1:]:
        raise ValueError(f"A has shape {A.shape} and B {B.shape}: their features must agree.")
    return A, B


class Rescaled(Kernel):
    """Another kernel, on rows that are scaled first. A fitted machine's `kernel_` can be one."""

    def __init__(self, kernel: Kernel, scaling: RowTransform) -> None:
        self.kernel = kernel
        self.scaling = scaling

    def __call__(self, A: Any, B: Any) -> Array:
        return self.kernel(*map(self.scaling.scaled, check_pair(A, B, False)))

    @property
    def traits(self) -> KernelTraits:
        inner = self.kernel.traits
        return inner._replace(width=None, allows_scaling=False, is_linear=False, takes_sparse=False)

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        U, V = (self.scaling.scaled(X.reshape(-1, X.shape[-1])).reshape(X.shape) for X in (U, V))
        return self.kernel.by_feature(U, V)

    def __repr__(self) -> str:
        return f"<{self.kernel!r} on scaled columns>"


class Composite(Kernel):
    """A kernel made of others."""

    def __init__(self, *, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right
        self.check_parameters()

    @property
    def _parts(self) -> dict[str, Kernel]:
        params = self.get_params(deep=False)
        return {name: part for name, part in params.items() if isinstance(part, Kernel)}

    def check_parameters(self) -> None:
        if _depth(self) > _DEEPEST:
            raise ValueError(f"Kernels may be nested up to {_DEEPEST} deep. Multiply some out.")
        if len({part.traits.is_matrix for part in self._parts.values()}) > 1:
            raise ValueError("Precomputed() cannot be combined with a kernel that needs features.")
        whole = {part.traits.rows for part in self._parts.values() if not part.traits.picks_columns}
        has_objects = any(part.traits.rows == "objects" for part in self._parts.values())
        if has_objects and whole & {"numbers", "counts"}:
            raise ValueError(
                "One part of the kernel takes numbers, and another takes text or other objects. "
                "Give each its own columns with OnColumns."
            )
        if any(part.traits.has_landmarks for part in self._parts.values()):
            raise ValueError("Nystroem cannot be a part of a kernel. Put it around the whole.")

    @property
    def traits(self) -> KernelTraits:
        parts = [part.traits for part in self._parts.values()]
        rows = {part.rows for part in parts}
        return KernelTraits(
            is_definite=all(part.is_definite for part in parts),
            is_thread_safe=all(part.is_thread_safe for part in parts),
            rows=next(kind for kind in ("objects", "counts", "numbers", "any") if kind in rows),
            needs_all_columns="any" in rows or any(part.needs_all_columns for part in parts),
            has_open_width=any(part.has_open_width for part in parts),
            allows_scaling=all(part.allows_scaling for part in parts),
            picks_columns=all(part.picks_columns for part in parts),
            is_matrix=parts[0].is_matrix,
        )

    def set_defaults(self, rows: TrainingRows) -> None:
        for part in self._parts.values():
            part.set_defaults(rows)

    def in_raw_units(self, scaling: Any) -> Kernel:
        parts = {name: part.in_raw_units(scaling) for name, part in self._parts.items()}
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

    def compiled_form(self) -> Form:
        return Form.sum((1, self.left), (1, self.right))

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        left, right = self.left.by_feature(U, V), self.right.by_feature(U, V)
        return left and right and left + right

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"


class Product(Composite):
    """left * right."""

    def compiled_form(self) -> Form:
        return Form.product(self.left, self.right)

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        left, right = self.left.by_feature(U, V), self.right.by_feature(U, V)
        if not (left and right and all(link == "exp" for _, link, _ in left + right)):
            return None
        return [(c * d, "exp", ours + theirs) for c, _, ours in left for d, _, theirs in right]

    def __repr__(self) -> str:
        return f"{_bracketed(self.left)} * {_bracketed(self.right)}"


class Multiple(Composite):
    """factor * kernel."""

    def __init__(self, *, factor: float, kernel: Kernel) -> None:
        self.factor = factor
        self.kernel = kernel
        self.check_parameters()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_number("A kernel's factor", self.factor)

    def compiled_form(self) -> Form:
        return Form.sum((self.factor, self.kernel))

    def by_feature(self, U: Array, V: Array) -> list[Term] | None:
        terms = self.kernel.by_feature(U, V)
        return terms and [(self.factor * factor, link, parts) for factor, link, parts in terms]

    def __repr__(self) -> str:
        return f"{self.factor} * {_bracketed(self.kernel)}"
