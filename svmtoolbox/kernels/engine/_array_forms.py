"""The built-in kernels in the Python array API, for the arrays of any library on any device.

All the work is in float64. So no reduced-precision mode of matrix products, such as TF32, applies.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..._support import Array, Rows
from . import _tiles as tiles

#: Distances are found by matrix products on a grid with about so many steps to a kernel's width,
#: and for rows within so many widths. Squares of such numbers of steps are exact in float64.
_GRID_STEPS, _REACH = 2.0**13, 2.0**10


class ArrayForm(ABC):
    """A kernel as a function of two matrices. `xp` is the namespace that they belong to.

    Attributes
    ----------
    width
        The number of columns that `lay_out` gives.
    """

    width: int

    @abstractmethod
    def lay_out(self, X: Rows) -> Array:
        """A NumPy matrix with a line for each of some dense rows."""

    @abstractmethod
    def values(self, xp: Any, U: Any, V: Any, is_rough: bool) -> Any:
        """The block k(U, V), as accurate as the compiled one: in float32 if rough, else float64."""


class DotForm(ArrayForm):
    """link(scale x.z + shift). A row is laid out as (u, its offset, 1), so x.z is one product."""

    def __init__(
        self, prepare: Callable[[Rows], Any], features: int, formula: tiles.Formula
    ) -> None:
        self._prepare, self.width, self._formula = prepare, features + 2, formula

    def lay_out(self, X: Rows) -> Array:
        A = self._prepare(X)
        return np.column_stack([A.matrix, A.offsets, np.ones(len(X))])

    def values(self, xp: Any, U: Any, V: Any, is_rough: bool) -> Any:
        _, link, scale, shift, degree = self._formula
        swapped = xp.concat([V[:, :-2], V[:, -1:], V[:, -2:-1]], axis=1)  # (v, 1, its offset)
        inner = U @ swapped.T * scale + shift
        return xp.tanh(inner * math.log(2)) if link == tiles.TANH else inner**degree


class DistanceForm(ArrayForm):
    """exp(-gamma sum_k |u_k - v_k|^order), for order 1 or 2."""

    def __init__(
        self, prepare: Callable[[Rows], Any], features: int, formula: tiles.Formula
    ) -> None:
        self._prepare, self.width = prepare, features
        self._is_squared, self._gamma = formula[0] != tiles.MANHATTAN, -formula[2] * math.log(2)

    def lay_out(self, X: Rows) -> Array:
        return np.asarray(self._prepare(X).matrix)

    def values(self, xp: Any, U: Any, V: Any, is_rough: bool) -> Any:
        distances = self._by_products(xp, U, V, is_rough) if self._is_squared else None
        if distances is None:
            distances = 0.0
            for k in range(self.width):
                difference = U[:, k : k + 1] - V[:, k]
                distances += difference * difference if self._is_squared else xp.abs(difference)
        distances *= -self._gamma
        return xp.exp(distances)

    def _by_products(self, xp: Any, U: Any, V: Any, is_rough: bool) -> Any:
        """|u|^2 - 2 u.v + |v|^2, or None if some row lies too far out for that.

        Those terms cancel, which would cost digits. So u is split into P, on a grid, and a small
        rest p. The terms in P are exact, and the others are too small for their errors to matter.
        """
        step = 2.0 ** math.floor(math.log2(self._gamma**-0.5 / _GRID_STEPS))
        P, Q = xp.round(U / step) * step, xp.round(V / step) * step
        p, q, origin = U - P, V - Q, Q[:1, :]
        P, Q = P - origin, Q - origin
        norms = xp.sum(P * P, axis=1), xp.sum(Q * Q, axis=1)
        if not self._gamma * float(xp.max(xp.concat(norms))) <= _REACH**2:
            return None
        rests = xp.sum((2 * P + p) * p, axis=1), xp.sum((2 * Q + q) * q, axis=1)
        if is_rough:
            return _expanded(xp, P + p, Q + q, norms[0] + rests[0], norms[1] + rests[1])
        distances = _expanded(xp, P, Q, *norms)
        distances += _expanded(xp, xp.concat([P, p], axis=1), xp.concat([q, Q + q], axis=1), *rests)
        return distances


def _expanded(xp: Any, U: Any, V: Any, of_u: Any, of_v: Any) -> Any:
    """of_u - 2 u.v + of_v for each pair of rows, as one matrix product."""
    of_u, of_v = of_u[:, None], of_v[:, None]
    left, right = [U, of_u, xp.ones_like(of_u)], [-2 * V, xp.ones_like(of_v), of_v]
    return xp.concat(left, axis=1) @ xp.concat(right, axis=1).T


class CombinedForm(ArrayForm):
    """combine(*blocks), from the blocks of other forms. Their layouts stand side by side."""

    def __init__(self, combine: Callable[..., Any], *parts: ArrayForm) -> None:
        self._combine, self._parts = combine, parts
        self._edges = [0, *accumulate(part.width for part in parts)]
        self.width = self._edges[-1]

    def lay_out(self, X: Rows) -> Array:
        return np.hstack([part.lay_out(X) for part in self._parts])

    def values(self, xp: Any, U: Any, V: Any, is_rough: bool) -> Any:
        blocks = (
            part.values(xp, U[:, first:last], V[:, first:last], is_rough)
            for part, (first, last) in zip(self._parts, pairwise(self._edges))
        )
        return self._combine(*blocks)


class ExtendedForm(ArrayForm):
    """combine(a(u), a(v), block), from another form's block and a number a for each row."""

    def __init__(
        self, combine: Callable[..., Any], numbers: Callable[[Rows], Array], part: ArrayForm
    ) -> None:
        self._combine, self._numbers, self._part = combine, numbers, part
        self.width = part.width + 1

    def lay_out(self, X: Rows) -> Array:
        return np.column_stack([self._part.lay_out(X), self._numbers(X)])

    def values(self, xp: Any, U: Any, V: Any, is_rough: bool) -> Any:
        block = self._part.values(xp, U[:, :-1], V[:, :-1], is_rough)
        return self._combine(U[:, -1:], V[:, -1], block)
