"""The layout of LIBSVM's model files, which their reader and their writer share.

For each pair of classes i < j in the file's order, f = sum coefficient k - rho favours i. A support
vector of class i holds its coefficient against j in column j - 1, and one of class j holds its
coefficient against i in column i.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._support import Array
from ..fitting import pair_numbers
from ..gram import FeatureSpace
from ..kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from ..machines import (
    Machine,
    NuSupportVectorMachine,
    NuSupportVectorRegression,
    OneClassMachine,
    SupportVectorMachine,
    SupportVectorRegression,
)

#: The machine for each svm_type.
MACHINES: dict[str, Any] = {
    "c_svc": SupportVectorMachine,
    "nu_svc": NuSupportVectorMachine,
    "one_class": OneClassMachine,
    "epsilon_svr": SupportVectorRegression,
    "nu_svr": NuSupportVectorRegression,
}

#: The kernel for each kernel_type, and its fields in the header.
KERNELS: dict[str, tuple[type[Kernel], list[str]]] = {
    "linear": (Linear, []),
    "polynomial": (Polynomial, ["degree", "gamma", "coef0"]),
    "rbf": (RBF, ["gamma"]),
    "sigmoid": (Sigmoid, ["gamma", "coef0"]),
}


def named_kernel(kernel_type: str, fields: dict[str, Any]) -> Kernel:
    """The kernel with a header's fields. That of degree 0 is 1 everywhere, as is the one given."""
    if fields.get("degree") == 0:
        return Polynomial(degree=1, gamma=1e-300, coef0=1.0)
    return KERNELS[kernel_type][0](**fields)


def libsvm_type(machine: Machine) -> str | None:
    """The machine's svm_type, or None if LIBSVM has no such machine."""
    return next((name for name, kind in MACHINES.items() if isinstance(machine, kind)), None)


def libsvm_kernel(space: FeatureSpace) -> tuple[str, dict[str, float]] | None:
    """The kernel_type and its fields, or None if LIBSVM has no such kernel."""
    kernel, gamma = space.kernel, space.traits.gamma
    for kernel_type, (kind, names) in KERNELS.items():
        if type(kernel) is kind and not np.ndim(gamma):
            values = (gamma if name == "gamma" else getattr(kernel, name) for name in names)
            return kernel_type, dict(zip(names, map(float, values)))
    return None


def class_pairs(order: Array) -> Iterator[tuple[int, int, int, int]]:
    """For each of the file's pairs: i, j, our number for the pair, and the sign on our f.

    `order` gives the rank of each of the file's classes among the sorted labels.
    """
    numbers, ranks = pair_numbers(len(order)), order.tolist()
    for i, j in itertools.combinations(range(len(order)), 2):
        yield i, j, numbers.item(ranks[i], ranks[j]), 1 if ranks[i] > ranks[j] else -1
