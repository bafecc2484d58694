"""Finding rows that are equal."""

from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows
from ..data import holds_vectors
from ..kernels.engine import project


def find_duplicates(X: Rows, codes: Array) -> Array:
    """For each row, the first that has the same features and code.

    It sorts by a projection that equal rows share exactly, and then confirms each match.
    """
    n = len(codes)
    first_of, keys = np.arange(n), np.zeros(n)
    if not holds_vectors(X):
        seen: dict[Any, int] = {}
        items = (item if isinstance(item, str | bytes) else row for row, item in enumerate(X))
        return np.array([seen.setdefault(key, row) for row, key in enumerate(zip(items, codes))])
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            filled = np.flatnonzero(np.diff(X.indptr))
            hashes = X.indices.astype(np.uint32) * np.uint32(2654435761) | np.uint32(1)
            keys[filled] = np.add.reduceat(X.data * hashes**2.0 * 2.0**-64, X.indptr[filled])
        else:
            project(X, first_of, np.sin(np.arange(1.0, X.shape[1] + 1))[None], keys[:, None])
        keys += codes * 0.6180339887498949
    order = np.argsort(keys)
    repeats = keys[order[1:]] == keys[order[:-1]]
    if repeats.any():
        starts = np.flatnonzero(np.append(True, ~repeats))
        first = np.repeat(np.minimum.reduceat(order, starts), np.diff(starts, append=n))
        rows, first = order[order != first], first[order != first]
        differing = (X[rows] != X[first]).sum(axis=1)
        same = (differing == 0) & (codes[rows] == codes[first])
        first_of[rows[same]] = first[same]
    return first_of
