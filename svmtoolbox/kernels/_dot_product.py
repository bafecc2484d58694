"""Kernels that depend on the dot product of two rows."""

import math

from ..common import check_count, check_number
from ..pickles import Default
from ._base import CompiledKernel, Traits
from ._dot_evaluators import CentredPolynomial, DotEvaluator, LinearEvaluator
from ._evaluator import Evaluator
from ._transform import RowTransform

_GAMMA = Default(1.0)


class Linear(CompiledKernel):
    """The linear kernel, k(u, v) = u.v: the dot product of the rows u and v.

    The fitted function is then linear in the features. Choose it for very many features, as in
    text, or to read a weight for each feature from the machine's `w`. It takes no arguments.

    Examples
    --------
    >>> from svmtoolbox import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    def _traits(self) -> Traits:
        return Traits(is_definite=True, states_width=False, is_linear=True, complexity=(0, 0))

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        return LinearEvaluator(transform, centred)


class Polynomial(CompiledKernel):
    """The polynomial kernel, k(u, v) = (gamma u.v + coef0)^degree, where u.v is the dot product.

    The fitted function is a polynomial in the features, with products of up to `degree` of them.
    Large values are raised to that power. So if you state C or gamma, pass ``scale=True`` too.

    Parameters
    ----------
    degree
        A whole number from 1 to 100.
    gamma
        A positive factor on the dot product.
    coef0
        The weight of the terms of lower degree. If it is negative, the kernel may not be positive
        semi-definite, and training may then end at a local optimum.

    Examples
    --------
    >>> from svmtoolbox import Polynomial
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    def __init__(self, *, degree: int = 3, gamma: float = _GAMMA, coef0: float = 1.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self._check_parameters()

    def _check_parameters(self) -> None:
        check_number("degree", check_count("degree", self.degree), 1, 100, closed="[]")
        check_number("gamma", self.gamma)
        check_number("coef0", self.coef0, -math.inf)

    def _traits(self) -> Traits:
        return Traits(
            is_definite=bool(self.coef0 >= 0),
            states_width=not isinstance(self.gamma, Default),
            gamma=self.gamma,
            complexity=(1, self.degree),
        )

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        arguments = transform, float(self.gamma), float(self.coef0), int(self.degree)
        return (
            CentredPolynomial(*arguments) if centred and transform.far else DotEvaluator(*arguments)
        )


class Sigmoid(CompiledKernel):
    """The sigmoid kernel, k(u, v) = tanh(gamma u.v + coef0), where u.v is the dot product.

    For most parameters it is not positive semi-definite, so training may end at a local optimum.
    `fit` warns if that shows on the data. A small `gamma` with a negative `coef0` is safest, and
    `RBF` is usually the better choice.

    Parameters
    ----------
    gamma
        A positive factor on the dot product.
    coef0
        A constant that is added inside the tanh.

    Examples
    --------
    >>> from svmtoolbox import Sigmoid
    >>> Sigmoid(gamma=0.1)([[1, 2]], [[3, 4]]).round(4)
    array([[0.8005]])
    """

    def __init__(self, *, gamma: float = _GAMMA, coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0
        self._check_parameters()

    def _check_parameters(self) -> None:
        check_number("gamma", self.gamma)
        check_number("coef0", self.coef0, -math.inf)

    def _traits(self) -> Traits:
        return Traits(states_width=not isinstance(self.gamma, Default), gamma=self.gamma)

    def _evaluator(self, transform: RowTransform, centred: bool) -> Evaluator:
        return DotEvaluator(transform, float(self.gamma), float(self.coef0), None)
