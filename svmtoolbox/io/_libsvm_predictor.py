"""Decision values as svm-predict computes them, with rounding errors of the same size."""

from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows

_BLOCK = 2048  # support vectors at a time, which bounds the memory


@np.errstate(over="ignore", invalid="ignore")
def libsvm_values(header: dict[str, Any], vectors: Any, coefficients: Array, X: Rows) -> Array:
    """f on each row of X, with a column for each of a model file's pairs of classes.

    The file is given by its `header`, with a list of values for each field; its support `vectors`
    as CSR rows, class by class; and a row of `coefficients` for each.
    """
    X, K = sparse.csr_array(X), np.empty((X.shape[0], vectors.shape[0]))
    for start in range(0, K.shape[1], _BLOCK):
        some = vectors[start : start + _BLOCK]
        for row in range(len(K)):
            K[row, start : start + _BLOCK] = _kernel(header, some, X[np.full(some.shape[0], row)])
    sizes = header.get("nr_sv", [len(coefficients), 0])  # without classes, as if all in the first
    return np.array([_sums(values[:, None] * coefficients, sizes) - header["rho"] for values in K])


def _kernel(header: dict[str, Any], U: Any, V: Any) -> Any:
    """k(u, v) by the plain formula, for each row u of U and the row v of V with the same number."""
    kind, gamma, coef0 = (header.get(name, [0])[0] for name in ("kernel_type", "gamma", "coef0"))
    if kind == "rbf":
        return np.exp(-gamma * (U - V).power(2).sum(axis=1))
    products = U.multiply(V).sum(axis=1)
    if kind == "linear":
        return products
    inner = gamma * products + coef0
    return np.tanh(inner) if kind == "sigmoid" else inner ** int(header["degree"][0])


def _sums(terms: Array, class_sizes: list[int]) -> Array:
    """For each pair i < j, one running sum over the vectors of class i and then of class j.

    The order matters. A class's coefficients share a sign, so the running sum grows large before it
    cancels, and loses far more than a matrix product would.
    """
    count = len(class_sizes)
    sums = np.zeros((count, count))
    for c, of_class in enumerate(np.split(terms, np.cumsum(class_sizes)[:-1])):
        so_far = np.append(sums[:c, c], np.zeros(count - 1 - c))
        totals = np.cumsum(np.vstack([so_far, of_class]), axis=0)[-1]
        sums[:c, c], sums[c, c + 1 :] = totals[:c], totals[c:]
    return sums[np.triu_indices(count, 1)]
