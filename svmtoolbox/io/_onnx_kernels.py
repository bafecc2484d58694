"""The built-in kernels as ONNX's matrix operations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..common import Array
from ..kernels import (
    RBF,
    Kernel,
    Laplacian,
    Linear,
    Multiple,
    Polynomial,
    Product,
    Sigmoid,
    Sum,
    traits,
)
from ._onnx_graph import Value


def kernel_values(kernel: Kernel, U: Value, V: Array | None) -> Value:
    """k(u, v) for each row of U and of V. With no V, it is a column of k(u, u)."""
    if type(kernel) not in _FORMULAS:
        raise ValueError(f"ONNX cannot hold the kernel {kernel!r}: only the built-in formulas.")
    return _FORMULAS[type(kernel)](kernel, U, V)


def _dot(kernel: Any, U: Value, V: Array | None) -> Value:
    return (U * U).sum() if V is None else U @ V.T


def _affine(kernel: Any, U: Value, V: Array | None) -> Value:
    return _dot(kernel, U, V) * float(kernel.gamma) + float(kernel.coef0)


def _rbf(kernel: Any, U: Value, V: Array | None) -> Value:
    if V is None:
        return U.sum() * 0.0 + 1.0
    # Measured from among the vectors, the terms of |u - v|^2 are small, and cancel few digits.
    centre, widths = np.median(V, axis=0), np.sqrt(np.asarray(traits(kernel).gamma, float))
    U, V = (U - centre) * widths, (V - centre) * widths
    return (U @ (2 * V.T) - (U * U).sum() - np.square(V).sum(axis=1)).apply("Exp")


def _laplacian(kernel: Any, U: Value, V: Array | None) -> Value:
    exponents = U.sum() * 0.0
    if V is not None:  # a feature at a time, since all at once would take d times the memory
        for k, gamma in enumerate(np.broadcast_to(traits(kernel).gamma, V.shape[1])):
            exponents = exponents - (U.take([k]) - V[:, k]).apply("Abs") * float(gamma)
    return exponents.apply("Exp")


_FORMULAS: dict[type, Callable[[Any, Value, Array | None], Value]] = {
    Linear: _dot,
    Polynomial: lambda k, U, V: _affine(k, U, V).apply("Pow", float(k.degree)),
    Sigmoid: lambda k, U, V: _affine(k, U, V).apply("Tanh"),
    RBF: _rbf,
    Laplacian: _laplacian,
    Sum: lambda k, U, V: kernel_values(k.left, U, V) + kernel_values(k.right, U, V),
    Product: lambda k, U, V: kernel_values(k.left, U, V) * kernel_values(k.right, U, V),
    Multiple: lambda k, U, V: kernel_values(k.kernel, U, V) * float(k.factor),
}
