"""The built-in kernels as ONNX's matrix operations, with the same care for rounding as at home."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support import Array
from ..kernels import RBF, Kernel, Laplacian, Linear, Multiple, Polynomial, Product, Sigmoid, Sum
from ..kernels.engine import centred_power
from ._onnx_graph import Value

_MOST_EXPONENT = 1e5  # beyond which |u|^2 + |v|^2 - 2 u.v would cancel too many digits


@dataclass(frozen=True)
class Operands:
    """Scaled rows, measured from a point among them, as `RowTransform.place` gives them.

    Attributes
    ----------
    U, V
        The input's rows, and the support vectors. With no V, the values wanted are k(u, u).
    origin, is_far
        That point; and whether it is far from zero beside the rows' spread.
    centred
        Whether the machine's offset goes with the kernel centred on it, where the kernel is so.
    """

    U: Value
    V: Array | None
    origin: Array
    is_far: bool
    centred: bool

    def dots(self) -> Value:
        return (self.U * self.U).sum() if self.V is None else self.U @ self.V.T

    def along_origin(self) -> tuple[Value, Any]:
        """origin . u, and origin . v."""
        of_U = self.U @ self.origin[:, None]
        return of_U, of_U if self.V is None else self.V @ self.origin

    def whole_dots(self) -> Value:
        """The dot products of the rows as they are measured from zero."""
        if not self.origin.any():
            return self.dots()
        of_U, of_V = self.along_origin()
        return self.dots() + of_U + of_V + float(self.origin @ self.origin)


def kernel_values(kernel: Kernel, rows: Operands) -> Value:
    """k(u, v) for each row of U and of V, as the kernel's `Evaluator` gives it."""
    if type(kernel) not in _FORMULAS:
        raise ValueError(
            f"ONNX cannot hold the kernel {kernel!r}: only Linear, Polynomial, RBF, Laplacian and "
            "Sigmoid, with their sums and products."
        )
    return _FORMULAS[type(kernel)](kernel, rows)


def kernel_sums(kernel: Any, rows: Operands, coefficients: Array) -> Value:
    """`kernel_values` @ coefficients. A linear term goes through w, whose terms cancel far less."""
    if type(kernel) is Sum:
        left = kernel_sums(kernel.left, rows, coefficients)
        return left + kernel_sums(kernel.right, rows, coefficients)
    if type(kernel) is Multiple:
        return kernel_sums(kernel.kernel, rows, coefficients * kernel.factor)
    if type(kernel) is not Linear or rows.V is None:
        return kernel_values(kernel, rows) @ coefficients
    origin = rows.origin * (not rows.centred)
    w = (rows.V + origin).T @ coefficients
    return rows.U @ w + origin @ w


def _affine(kernel: Any, rows: Operands) -> Value:
    return rows.whole_dots() * float(kernel.gamma) + float(kernel.coef0)


def _polynomial(kernel: Any, rows: Operands) -> Value:
    if not (rows.centred and rows.is_far):
        return _affine(kernel, rows).apply("Pow", float(kernel.degree))
    gamma = float(kernel.gamma)
    a, b = (each * gamma for each in rows.along_origin())
    s = gamma * float(np.sum(rows.origin**2)) + kernel.coef0
    values: Value = centred_power(s, a, b, rows.dots() * gamma, int(kernel.degree))[0]
    return values


def _distance(kernel: Any, rows: Operands, order: int) -> Value:
    U, V, exponents = rows.U, rows.V, rows.U.sum() * 0.0
    if V is None:
        return exponents + 1.0
    gamma = np.broadcast_to(np.asarray(kernel.traits.gamma, float), V.shape[1])
    if order == 2 and (lengths := np.square(V) @ gamma).max(initial=0) < _MOST_EXPONENT:
        return (U @ (2 * gamma * V).T - (U * U * gamma).sum() - lengths).apply("Exp")
    for k in range(V.shape[1]):  # all features at once would take that many times the memory
        apart = U.take([k]) - V[:, k]
        exponents = exponents - (apart * apart if order == 2 else apart.apply("Abs")) * gamma[k]
    return exponents.apply("Exp")


def _product(kernel: Any, rows: Operands) -> Value:
    plain = replace(rows, centred=False)
    return kernel_values(kernel.left, plain) * kernel_values(kernel.right, plain)


_FORMULAS: dict[type, Callable[[Any, Operands], Value]] = {
    Linear: lambda k, rows: rows.dots() if rows.centred else rows.whole_dots(),
    Polynomial: _polynomial,
    Sigmoid: lambda k, rows: _affine(k, rows).apply("Tanh"),
    RBF: lambda k, rows: _distance(k, rows, 2),
    Laplacian: lambda k, rows: _distance(k, rows, 1),
    Sum: lambda k, rows: kernel_values(k.left, rows) + kernel_values(k.right, rows),
    Product: _product,
    Multiple: lambda k, rows: kernel_values(k.kernel, rows) * float(k.factor),
}
