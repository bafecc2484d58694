"""Choosing the landmarks of a Nystroem kernel.

Every choice follows from the rows' contents, their total weights and the seed. So the order of the
rows does not matter, and a weight equals that many copies.
"""

from hashlib import blake2b
from typing import Any

import numpy as np
from scipy import sparse

from ..._support import Array, Rows
from ...data import holds_vectors
from . import _sums as sums
from ._evaluator import Evaluator

#: A row this close to the landmarks' span, as a share of its squared length, would add only noise.
_LEAST_RESIDUAL = 1e-8


def _mixed(numbers: Array) -> Array:
    """SplitMix64's scrambling of 64-bit numbers (Steele, Lea and Flood 2014). Zero stays zero."""
    numbers = (numbers ^ (numbers >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(numbers ^ (numbers >> 31))


def _hashes(X: Rows) -> Array:
    """A 64-bit number for each row, the same whether it is dense or sparse."""

    def terms(values: Array, columns: Array) -> Array:
        odd = _mixed(columns.astype(np.uint64) + 1) | 1
        return np.asarray(_mixed((values + 0.0).view(np.uint64)) * odd)

    if not holds_vectors(X):
        digests = (blake2b(repr(row).encode(), digest_size=8).digest() for row in X.tolist())
        return np.frombuffer(b"".join(digests), "<u8")
    if sparse.issparse(X):
        running = np.append(np.uint64(0), np.cumsum(terms(X.data, X.indices)))
        return np.diff(running[X.indptr])
    blocks = np.array_split(X, X.size // 2**15 + 1)
    return np.concatenate([terms(each, np.arange(X.shape[1])).sum(axis=1) for each in blocks])


def draw(X: Rows, weights: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Up to `count` distinct rows, drawn in proportion to their total weights; and those totals."""
    rows = np.flatnonzero(weights)
    hashes = _mixed(_hashes(X)[rows] + _mixed(np.array([seed % 2**63 + 1], np.uint64)))
    order = np.argsort(hashes)
    rows, hashes = rows[order], hashes[order]
    firsts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    totals = np.add.reduceat(weights[rows], firsts)
    waits = -np.log(((hashes[firsts] >> 11) + 0.5) * 2.0**-53) / (totals / totals.max())
    soonest = np.argpartition(waits, min(count, len(waits)) - 1)[:count]
    soonest = soonest[np.argsort(waits[soonest])]
    return rows[firsts[soonest]], totals[soonest]


def pivots(evaluator: Evaluator, A: Any, count: int, most: int, seed: int) -> Array:
    """Up to `most` of `count` prepared rows, by randomly pivoted Cholesky (Chen et al. 2022).

    Each is drawn in proportion to its squared distance from the span of those before it.
    """
    each, random = np.arange(count), np.random.default_rng(seed)
    diagonal = evaluator.diagonal(A, each)
    if not np.abs(diagonal).max() < 1e150:
        raise ValueError("The kernel's values overflow on X. Pass scale=True, or lower gamma.")
    factor, residuals, chosen = np.empty((min(most, count), count)), diagonal.copy(), []
    for k in range(len(factor) + 1):
        if (residuals < -1e-3 * np.abs(diagonal)).any():
            raise ValueError("Nystroem needs a kernel that is positive semi-definite on the data.")
        chances = np.cumsum(np.where(residuals > _LEAST_RESIDUAL * diagonal, residuals, 0.0))
        if k == len(factor) or chances[-1] == 0:
            break
        i = int(chances.searchsorted(random.random() * chances[-1], side="right"))
        line = evaluator.block(A, each[i : i + 1], A, each)
        sums.combine(factor, each[:k], -factor[None, :k, i], line)
        factor[k] = line[0] / np.sqrt(residuals[i])
        residuals -= factor[k] ** 2
        chosen.append(i)
    return np.array(chosen or [0])


def whitening(K: Array) -> Array:
    """The lower triangle M with M K M' = I: Gram and Schmidt's process, in feature space."""
    each = np.arange(len(K))
    M, factor = np.zeros(K.shape), np.zeros(K.shape)  # factor = M K
    for k in each:
        factor[k], M[k, k], overlaps = K[k], 1.0, -factor[None, :k, k]
        for matrix in factor, M:
            sums.combine(matrix, each[:k], overlaps, matrix[k : k + 1])
        is_new = factor[k, k] > 0.01 * _LEAST_RESIDUAL * abs(K[k, k])
        scale = factor[k, k] ** -0.5 if is_new else 0.0
        factor[k] *= scale
        M[k] *= scale
    return M
