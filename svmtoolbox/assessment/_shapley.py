"""Exact Shapley values of a kernel expansion, for kernels that split by feature.

Take a support vector s, a row x and a background row z. If the kernel is a product over columns,
with a_l = k_l(x, s) and b_l = k_l(z, s), then column j's share of k(x, s) - k(z, s) is

    (a_j - b_j) * the integral over t in [0, 1] of the product over l != j of (t a_l + (1 - t) b_l).

That is Owen's (1972) form of the Shapley value. For d columns the integrand is a polynomial of
degree d - 1, so Gauss-Legendre quadrature with d / 2 nodes is exact.
"""

import math
from functools import partial

import numpy as np
from scipy import sparse

from .._support import Array, Progress, Rows, dense, parallel_map
from .._support.jit import PACK_BYTES, compiled, fma, lanes, load, splat, store
from ..fitting import Model
from ..kernels import Kernel

_MOST_AT_ONCE, _FIRST_NODES = 8, 6  # where an exact rule needs more nodes, fewer are tried first
_LANES = PACK_BYTES // 8  # support vectors that the inner loop takes side by side
_NEGLIGIBLE, _ROUNDING = 1e-11, 1e-7  # errors in a row's total, as a share of the expansion's size
_TILE, _MOST_VALUES, _MOST_STEPS = 64, 2**21, 2e7  # support vectors, and the work, in one call


def exact_values(
    model: Model, X: Rows, background: Rows, weights: Array, changes: Array
) -> Array | None:
    """The values, by row, column and binary model. None if the kernel has no suitable form.

    The rows are as they were read, the weights sum to 1, and `changes` is each f less its base.
    """
    encoding, slope = model.data.encoding, expansion_slope(model)
    model = model.stripped() if model.space.traits.has_landmarks else model
    uses_diagonal = model.settings.adjusts_f and not model.space.traits.is_similarity
    if slope is None or uses_diagonal or not model.has_features:
        return None
    columns = encoding.columns_of_features(X.shape[1])
    to_columns = sparse.csr_array(
        (np.ones(len(columns)), (columns, np.arange(len(columns)))), (X.shape[1], len(columns))
    )
    X, background, unit = encoding.rows(X), encoding.rows(background), slope * encoding.unit
    if model.space.traits.is_linear:
        moved = dense(X) - weights @ background
        return unit * np.stack(
            [(to_columns @ (moved * w).T).T for w in _weight_vectors(model, len(columns))], axis=2
        )
    kernel = model.space.exact.fitted_kernel(in_raw_units=True)
    if kernel.by_feature(one := dense(X[:1]), one) is None:
        return None
    coefficients = np.zeros((len(model.data), len(model.binary_models)))
    for k, part in enumerate(model.binary_models):
        coefficients[part.rows, k] = unit * part.coefficients
    expansion = kernel, model.data.X[model.support], coefficients[model.support]
    size = np.abs(changes).max() + 1e-3 * np.abs(coefficients).sum(axis=0).max()
    exact, threads = math.ceil(len(np.unique(columns)) / 2), model.settings.trainer.threads
    nodes = exact if exact <= _MOST_AT_ONCE else _FIRST_NODES
    while True:
        values = _values(*expansion, X, dense(background), weights, to_columns, nodes, threads)
        error = np.abs(values.sum(axis=1) - changes).max()
        if nodes == exact or error <= _NEGLIGIBLE * size:
            return values if error <= _ROUNDING * size else None  # else `by_feature` is not true
        nodes = min(2 * nodes, exact)


def expansion_slope(model: Model) -> float | None:
    """How fast f grows with the expansion, or None if it is not linear in that."""
    if not model.settings.adjusts_f:
        return 1.0
    f = model.settings.formulation.f(np.arange(3.0), np.ones(3))
    return float(f[1] - f[0]) if np.isclose(*np.diff(f)) else None


def _weight_vectors(model: Model, width: int) -> list[Array]:
    space, vectors = model.space, []
    for part in model.binary_models:
        used = np.flatnonzero(part.coefficients)
        w = space.weights(model.data.X, part.rows[used], part.coefficients[used])
        assert w is not None
        vectors.append(dense(space.transform.at_full_width(w[None], width))[0])
    return vectors


def _values(
    kernel: Kernel,
    vectors: Rows,
    coefficients: Array,
    X: Rows,
    background: Array,
    weights: Array,
    to_columns: Rows,
    nodes: int,
    threads: int | None,
) -> Array:
    """With a rule of so many nodes. It takes a tile of support vectors at a time."""
    (n, features), width = X.shape, to_columns.shape[0]
    values = np.zeros((n, width, coefficients.shape[1]))
    t, shares = np.polynomial.legendre.leggauss(nodes)
    rule = (t + 1) / 2, shares / 2
    tile = max(min(_MOST_VALUES // background.size, _TILE) // _LANES, 1) * _LANES
    height = max(
        int(min(_MOST_STEPS / (len(weights) * nodes), _MOST_VALUES) / (features * tile)), 1
    )

    def factors(U: Array, V: Array) -> list[tuple[float, str, Array]]:
        """For each term, k_l(u, v) by row of U, column and row of V."""
        terms = []
        for factor, link, parts in kernel.by_feature(U[:, None], V[None]) or ():
            parts = parts.transpose(2, 0, 1).reshape(features, -1)
            sums = (to_columns @ parts).reshape(width, len(U), len(V)).transpose(1, 0, 2)
            terms.append((factor, link, np.exp(sums, order="C") if link == "exp" else sums))
        return terms

    def add(
        V: Array, of_V: Array, of_background: list[tuple[float, str, Array]], start: int
    ) -> None:
        at = slice(start, start + height)
        for (factor, link, a), (_, _, b) in zip(factors(dense(X[at]), V), of_background):
            if link == "exp":
                work = np.empty((width, _LANES))
                _add_shares(a, b, weights, *rule, work, share := np.zeros(a.shape))
            else:
                share = a - np.einsum("z,zjs->js", weights, b)
            values[at] += factor * np.einsum("xjs,so->xjo", share, of_V)

    with Progress("Explaining", "support vectors", len(coefficients), None) as progress:
        for first in range(0, len(coefficients), tile):
            V, of_V = dense(vectors[first : first + tile]), coefficients[first : first + tile]
            count, padding = len(V), ((0, -len(V) % _LANES), (0, 0))
            V, of_V = np.pad(V, padding, "edge"), np.pad(of_V, padding)
            parallel_map(
                partial(add, V, of_V, factors(background, V)), range(0, n, height), threads
            )
            progress.advance(count)
    return values


@compiled
def _add_shares(
    a: Array, b: Array, weights: Array, nodes: Array, node_weights: Array, work: Array, out: Array
) -> None:
    """out[x, j, s] += the formula above, averaged over z. a is by x, j, s, and b by z, j, s.

    The product over l != j is that of the columns before j, times that of the columns after it.
    The support vectors come in a multiple of `_LANES`.
    """
    width, count = a.shape[1:]
    for first in range(0, count, lanes(a)):
        for x in range(len(a)):
            for z in range(len(b)):
                for k in range(len(nodes)):
                    t, before = splat(a, nodes[k]), splat(a, weights[z] * node_weights[k])
                    for j in range(width):
                        b_j = load(b[z, j], first)
                        change = load(a[x, j], first) - b_j
                        store(work[j], 0, change * before)
                        before = before * fma(t, change, b_j)
                    after = splat(a, 1.0)
                    for j in range(width - 1, -1, -1):
                        b_j, share = load(b[z, j], first), load(out[x, j], first)
                        store(out[x, j], first, fma(load(work[j], 0), after, share))
                        after = after * fma(t, load(a[x, j], first) - b_j, b_j)
