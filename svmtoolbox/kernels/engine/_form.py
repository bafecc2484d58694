"""The ways in which a kernel's values can be computed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..._support import Array, Rows, check_count, dense
from ...data import check_rows
from ._called import BlockEvaluator, LinkEvaluator, PairEvaluator
from ._combined import ProductEvaluator, SumEvaluator
from ._dot_evaluators import CentredPolynomial, DotEvaluator, LinearEvaluator
from ._evaluator import Evaluator
from ._tiled import DistanceEvaluator
from ._training_rows import chosen_features
from ._traits import KernelTraits
from ._transform import RowTransform


class HasForm(Protocol):
    """A `Kernel`, as far as a form that is made of kernels knows it."""

    @property
    def traits(self) -> KernelTraits: ...

    def compiled_form(self) -> "Form": ...


def evaluator_of(kernel: HasForm, transform: RowTransform, centred: bool) -> Evaluator:
    """A kernel's evaluator, for rows that go through this transform."""
    return kernel.compiled_form().bind(transform, centred, kernel.traits)


@dataclass(frozen=True)
class Form:
    """How a kernel's values are computed. `Kernel.compiled_form` returns one of those below.

    They are listed from the most general to the quickest. The built-in kernels are made of the same
    ones, so a kernel of your own with the same form is as fast.

    Examples
    --------
    >>> from svmtoolbox import Form, Kernel
    >>> class Cauchy(Kernel):
    ...     def compiled_form(self):
    ...         return Form.of_distance(lambda D: 1 / (1 + D))
    >>> Cauchy()([[0, 0]], [[1, 0], [1, 2]]).round(3)
    array([[0.5  , 0.167]])
    """

    bind: Callable[[RowTransform, bool, KernelTraits], Evaluator]

    @staticmethod
    def blocks(function: Callable[..., Any], prepare: Callable[[Any], Any] | None = None) -> "Form":
        """``function(A, B)`` is the matrix of values. This is what a plain ``__call__`` gets.

        ``prepare(X)`` is called once on all the rows. It returns an array, a sparse matrix or a
        list with an entry for each, and A and B are then taken from that.
        """
        return Form(
            lambda transform, _, traits: BlockEvaluator(function, prepare, transform, traits)
        )

    @staticmethod
    def pairs(function: Callable[..., float], parameters: Any = None) -> "Form":
        """``function(u, v)`` is one value for two dense rows. numba compiles it.

        Given `parameters`, a number or a tuple of them, it is ``function(u, v, parameters)``. A
        search can then vary them with no further compilation.
        """
        numbers = (
            tuple(map(float, parameters))
            if np.ndim(parameters)
            else None
            if parameters is None
            else float(parameters)
        )
        return Form(
            lambda transform, _, traits: PairEvaluator(function, numbers, transform, traits)
        )

    @staticmethod
    def of_distance(
        function: Callable[..., Array], gamma: Any = 1.0, order: int = 2, with_norms: bool = False
    ) -> "Form":
        """``function(D)``, in NumPy, where D holds sum_k gamma_k |u_k - v_k|^order for each pair.

        `order` is 1 or 2, and the rows may be sparse. With `with_norms` it is ``function(D, a,
        b)``, where a = sum_k |u_k|^order and b is the same for v.
        """
        shape = function, _checked(gamma, order), order, with_norms
        return Form(lambda transform, _, traits: LinkEvaluator(*shape, transform, traits))

    @staticmethod
    def features(function: Callable[[Any], Any], dimension: int) -> "Form":
        """phi(u).phi(v), where ``function(X)`` is phi of each row, with `dimension` columns.

        The features are worked out once, and trainers such as `Newton` can work on them.
        """

        def bind(transform: RowTransform, centred: bool, traits: KernelTraits) -> Evaluator:
            def phi(X: Rows) -> Rows:
                X = transform.scaled(X)
                F = check_rows(function(X if traits.takes_sparse else dense(X)), "The feature map")
                if F.shape != (shape := (X.shape[0], dimension)):
                    raise ValueError(f"The feature map has shape {F.shape}, and not {shape}.")
                return F

            layout = RowTransform(centre=np.zeros(dimension), is_sparse=traits.takes_sparse)
            return LinearEvaluator(layout, False).after(phi)

        return Form(bind)

    @staticmethod
    def exponential(gamma: Any, order: int = 2) -> "Form":
        """exp(-sum_k gamma_k |u_k - v_k|^order), for `order` 1 or 2."""
        factors = _checked(gamma, order)
        return Form(lambda transform, *_: DistanceEvaluator(transform, factors, order))

    @staticmethod
    def polynomial(gamma: float, coef0: float, degree: int) -> "Form":
        """(gamma u.v + coef0)^degree."""
        terms = float(gamma), float(coef0), check_count("degree", degree)

        def bind(transform: RowTransform, centred: bool, _: KernelTraits) -> Evaluator:
            return (CentredPolynomial if centred and transform.far else DotEvaluator)(
                transform, *terms
            )

        return Form(bind)

    @staticmethod
    def tanh(gamma: float, coef0: float) -> "Form":
        """tanh(gamma u.v + coef0)."""
        return Form(lambda transform, *_: DotEvaluator(transform, float(gamma), float(coef0), None))

    @staticmethod
    def linear() -> "Form":
        """u.v."""
        return Form(lambda transform, centred, _: LinearEvaluator(transform, centred))

    @staticmethod
    def sum(*terms: tuple[float, HasForm]) -> "Form":
        """The sum of some (factor, kernel) pairs."""

        def bind(transform: RowTransform, centred: bool, _: KernelTraits) -> Evaluator:
            return SumEvaluator(
                *((float(c), evaluator_of(k, transform, centred)) for c, k in terms)
            )

        return Form(bind)

    @staticmethod
    def product(left: HasForm, right: HasForm) -> "Form":
        """The product of two kernels."""

        def bind(transform: RowTransform, *_: Any) -> Evaluator:
            return ProductEvaluator(*(evaluator_of(k, transform, False) for k in (left, right)))

        return Form(bind)

    @staticmethod
    def on_features(kernel: HasForm, features: list[int]) -> "Form":
        """A kernel on the features with these numbers."""

        def bind(transform: RowTransform, centred: bool, _: KernelTraits) -> Evaluator:
            inner = evaluator_of(kernel, transform.of_features(features), centred)
            return inner.after(partial(chosen_features, features=features, traits=kernel.traits))

        return Form(bind)


def require_width(width: Any) -> Any:
    if width is None:
        raise ValueError(
            "A width or another default is still None. A kernel that is made of others must "
            "call their set_defaults in its own, and have the trait has_open_width. Or state it."
        )
    return width


def _checked(gamma: Any, order: int) -> Array:
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order!r}.")
    factors = np.asarray(require_width(gamma), float)
    if not (factors >= 0).all():
        raise ValueError(f"gamma must not be negative or NaN, as {gamma!r} is.")
    return factors
