"""The plane through the free support vectors, in feature space."""

import math

import numpy as np
from scipy import linalg

from ..._support import Array, checkpoint


class FreePlane:
    """The affine hull of the free vectors. One factorisation gives every distance to it.

    With H = K_II bordered by ones, S_p^2 = 1 / (H^-1)_pp on I and k_pp - v' H^-1 v elsewhere. The
    border is removed here by measuring from the free vectors' mean, which leaves a definite matrix.

    A machine without b has no border: its plane passes through the origin too.
    """

    def __init__(self, K: Array, has_border: bool) -> None:
        """K holds the kernel values among the free vectors."""
        self.K, self._has_border = K, has_border
        self._means = self.K.mean(axis=0) * self._has_border
        G = self.K - self._means - self._means[:, None] + self._means.mean()
        size = max(np.abs(G).max(), 1e-3 * np.abs(self.K).max()) or 1.0
        G += size / len(K) * self._has_border
        self._root = _inverse_root(G, size)
        self._root -= self._root.mean(axis=1, keepdims=True) * self._has_border

    @property
    def inverse(self) -> Array:
        """(H^-1)_II."""
        return self._root.T @ self._root

    def solve(self, values: Array, total: float) -> tuple[Array, float]:
        """The u and c with K_II u + c = values and sum(u) = total; or with no border, c = 0."""
        if not self._has_border:
            return self._root.T @ (self._root @ values), 0.0
        u = self._root.T @ (self._root @ (values - total * self._means)) + total / len(values)
        return u, float(values.mean() - self._means @ u)

    def free_spans(self) -> Array:
        with np.errstate(divide="ignore"):
            return 1 / np.einsum("ij,ij->j", self._root, self._root)

    def spans(self, V: Array, diagonal: Array) -> Array:
        """S^2 for rows outside I, given their kernel values with I and with themselves."""
        checkpoint()
        to_mean = diagonal - 2 * V.mean(axis=0) * self._has_border
        to_mean += self._means.mean()
        within = self._root @ (V - self._means[:, None])
        return np.maximum(to_mean - np.einsum("ij,ij->j", within, within), 0)


def _inverse_root(G: Array, size: float) -> Array:
    """R with R' R = (G + ridge)^-1. The tiny ridge gives duplicates a span of about zero."""
    ridge = 1e-13 * size * math.sqrt(len(G))
    while True:
        G[np.diag_indices(len(G))] += ridge
        L, failed = linalg.lapack.dpotrf(G, lower=True)
        if not failed:
            return np.asarray(linalg.lapack.dtrtri(L, lower=True, overwrite_c=True)[0])
        ridge *= 30
