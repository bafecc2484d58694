"""The Cholesky factor of the active-set method, which follows each change of I in O(|I|^2).

The free set holds one *reference* variable per group, and the *members*. The equalities are kept by
moving along z_m = e_m - e_reference(m). With Z the matrix of these directions, the lower triangle L
satisfies L L' = Z' K Z.

`free` is the tuple (L, members, references, size), where size[0] counts the members and -1 stands
for no reference. `variables` is (beta, lower, upper, group).
"""

from math import sqrt
from typing import Any

import numpy as np

from ..._support import Array
from ..._support.jit import add_multiple, dot, helper


@helper
def solve_forward(L: Array, x: Array, size: int) -> None:
    """x = L^-1 x."""
    for k in range(size):
        x[k] = (x[k] - dot(L[k], x, k)) / L[k, k]


@helper
def solve_backward(L: Array, x: Array, size: int) -> None:
    """x = L'^-1 x."""
    for k in range(size - 1, -1, -1):
        x[k] /= L[k, k]
        add_multiple(-x[k], L[k], x, k)


@helper
def next_row(K: Array, group: Array, free: Any, j: int, least: float) -> float:
    """Write the row that j would add to L, short of its diagonal. Return the pivot, which is the
    square of that diagonal, or zero if it may be rounding alone."""
    L, members, references, size = free
    r, row = references[group[j]], L[size[0]]
    for k in range(size[0]):
        m, s = members[k], references[group[members[k]]]
        row[k] = (K[j, m] - K[r, m]) - (K[j, s] - K[r, s])
    solve_forward(L, row, size[0])
    length = (K[j, j] - K[j, r]) + (K[r, r] - K[j, r])
    pivot = length - dot(row, row, size[0])
    return pivot if pivot > least * max(length, abs(K[j, j])) else 0.0


@helper
def append_row(free: Any, j: int, pivot: float) -> None:
    L, members, _, size = free
    L[size[0], size[0]], members[size[0]] = sqrt(pivot), j
    size[0] += 1


@helper
def _delete(free: Any, gone: int, cosines: Array, sines: Array) -> None:
    """Remove a row of L, and rotate the rows below back into a triangle."""
    L, members, _, size = free
    size[0] -= 1
    for k in range(gone, size[0]):
        old, new = L[k + 1], L[k]
        members[k] = members[k + 1]
        for c in range(gone):
            new[c] = old[c]
        carried = old[gone]
        for c in range(gone, k):
            new[c] = cosines[c] * carried + sines[c] * old[c + 1]
            carried = cosines[c] * old[c + 1] - sines[c] * carried
        new[k] = sqrt(carried * carried + old[k + 1] * old[k + 1])
        cosines[k], sines[k] = carried / new[k], old[k + 1] / new[k]


@helper
def drop_bounded(variables: Any, free: Any, cosines: Array, sines: Array) -> None:
    """Take the variables that have reached a bound out of the free set."""
    beta, lower, upper, group = variables
    L, members, references, size = free
    for k in range(size[0] - 1, -1, -1):
        if not lower[members[k]] < beta[members[k]] < upper[members[k]]:
            _delete(free, k, cosines, sines)
    for number in range(len(references)):
        r = references[number]
        if r >= 0 and not lower[r] < beta[r] < upper[r]:
            # The heir is the group's first member, so that z_m - z_heir keeps L triangular.
            heir: Any = np.int64(-1)
            for k in range(size[0]):
                if group[members[k]] == number:
                    if heir < 0:
                        heir = k
                    else:
                        add_multiple(-1.0, L[heir], L[k], heir + 1)
            references[number] = members[heir] if heir >= 0 else -1
            if heir >= 0:
                _delete(free, heir, cosines, sines)
