"""The crossover from a nearly optimal point to exact I and J.

An interior-point method, like most general solvers, never quite reaches a bound. Each variable that
belongs at one is left a *stray*: just inside it, with a gradient that presses it there. Strays
would count as free, and spoil both I and b. So they are put on their bounds, and the active-set
method solves the equations on the rest. It also frees any variable that was mistaken for a stray.
"""

import numpy as np

from .._support import Array
from ._certificate import Certificate
from ._feasibility import broken_constraint, rebalanced, residuals

_NEARLY_OPTIMAL = 1e-3  # the duality gap, as a share of the objective
_LENIENCY = 1e3  # a general solver may miss the constraints by this much more than rounding would


def needs_crossover(certificate: Certificate) -> bool:
    """Whether a trainer has ended at a nearly optimal point that strays spoil."""
    point, conditions = certificate.gradient, certificate.conditions
    if not conditions.free_count or conditions.violation <= certificate.tolerance:
        return False
    pressure, distance, is_stray = _find_strays(certificate)
    sizes, largest = np.abs(pressure) * (distance > 0), float(np.abs(point.beta).max())
    gap = (sizes * np.minimum(distance, largest)).sum()
    are_to_blame = sizes[is_stray].max(initial=0) > 2 * sizes[~is_stray].max(initial=0)
    if not (are_to_blame and gap <= _NEARLY_OPTIMAL * abs(point.objective)):
        return False
    return not broken_constraint(certificate.problem, point.beta, _LENIENCY * largest)


def without_strays(certificate: Certificate) -> Array:
    """Values for the active variables, with each stray on its bound and the equalities met."""
    problem, point = certificate.problem, certificate.gradient
    beta, active = point.beta, point.active
    pressure, _, is_stray = _find_strays(certificate)
    lower, upper, start = problem.lower[active], problem.upper[active], beta[active]
    values = np.where(is_stray, np.where(pressure > 0, upper, lower), start.clip(lower, upper))
    for number, residual in enumerate(residuals(problem, beta)):
        start[np.argmax(problem.group[active] == number)] -= residual  # only its sums matter
    return rebalanced(problem, active, start, values)


def _find_strays(certificate: Certificate) -> tuple[Array, Array, Array]:
    """For each active variable: its gradient less its multiplier, how far that would let it move,
    and whether it is a stray. It is one if that distance is the smaller, each in its own units."""
    problem, point = certificate.problem, certificate.gradient
    active, count = point.active, len(problem.totals)
    beta, g, group = point.beta[active], point.values[active], problem.group[active]
    below, above = beta - problem.lower[active], problem.upper[active] - beta
    scale = np.minimum(below + above, np.abs(beta).max()) + 1e-300

    # The variables that are furthest from their bounds say most about the multiplier.
    weights = np.square(np.minimum(np.minimum(below, above), scale) / scale)
    totals = np.bincount(group, weights, count)[:count]
    means = np.bincount(group, weights * g, count)[:count] / np.where(totals > 0, totals, 1.0)
    multipliers = np.where(totals > 0, means, certificate.conditions.levels()[:count])

    pressure = g - multipliers[group] if count else g
    distance = np.where(pressure > 0, above, below)
    unit = max(problem.unit or float(np.ptp(multipliers)) / 2, np.abs(pressure).mean())
    share = np.minimum(np.abs(pressure) / (unit or 1.0), 0.5)
    return pressure, distance, distance < share * scale
