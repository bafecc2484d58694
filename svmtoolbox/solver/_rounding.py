"""How far g_i = linear_i - sum_j K_ij beta_j, computed afresh in float64, can be from exact.

The kernel gives each row a magnitude m_i, such that K_ij is made from numbers no larger than
m_i m_j. So the bounds hold whatever cancels, and one wild row leaves those of the others small.
"""

from math import sqrt

from .._support import EPSILON, Array
from .._support.jit import compiled

# The terms of a sum are rounded independently, so their errors grow as their 2-norm. Adding them up
# in a shuffled order loses a share of their 1-norm, and of their total at each step. Against exact
# arithmetic, the error stays within about half of the bound that these factors give.
_TERM_ERRORS, _SUM_ERRORS, _TOTAL_ERRORS = 2.0, 0.25, 0.25


@compiled
def rounding_bounds(linear: Array, magnitudes: Array, beta: Array, out: Array) -> None:
    """Write the most error in each variable's gradient."""
    size = squares = total = count = 0.0
    for j in range(len(beta)):
        size += abs(beta[j] * magnitudes[j])
    if size:
        for j in range(len(beta)):
            if beta[j]:
                share = beta[j] * magnitudes[j] / size
                squares, total, count = squares + share * share, total + share, count + 1
        size *= (
            _TERM_ERRORS * sqrt(squares) + _SUM_ERRORS + _TOTAL_ERRORS * abs(total) * sqrt(count)
        )
    for i in range(len(beta)):
        out[i] = EPSILON * (size * magnitudes[i] + 2 * abs(linear[i]))


def rounding_ceiling(n: int, largest_linear: float, largest_term: float) -> float:
    """A number above the bounds of all n variables, if no K_ij beta_j exceeds `largest_term`."""
    growth = _TERM_ERRORS * n**0.5 + _SUM_ERRORS * n + _TOTAL_ERRORS * n**1.5
    return float(EPSILON * (growth * largest_term + 2 * largest_linear))
