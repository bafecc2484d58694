"""The constraints of a dual problem: checking them, and moving a point on to them."""

import copy
import math
from typing import Any

import numpy as np

from .._support import EPSILON, Array, scatter
from .._support.jit import compiled, helper
from ._problem import DualProblem


def residuals(problem: DualProblem, beta: Array) -> Array:
    """How far each group's sum is above its total."""
    sums = [beta[problem.group == number].sum() for number in range(len(problem.totals))]
    return np.asarray(sums - problem.totals)


def is_clean(problem: DualProblem, beta: Array, largest: float = 0.0) -> bool:
    """Whether `beta` is plainly feasible, with no variable a mere rounding error from a bound.

    It takes one pass. Most points pass it, and so skip the slower repairs below.
    """
    beta = beta if beta.flags.writeable else beta.copy()  # or numba compiles a second form
    variables = beta, problem.lower, problem.upper, problem.group
    return bool(is_plainly_feasible(variables, problem.totals, largest))


@compiled
def is_plainly_feasible(variables: Any, totals: Array, largest: float) -> bool:
    beta, lower, upper, group = variables
    nearest = math.inf  # the least distance from a bound, other than zero
    for i in range(len(beta)):
        above, below = beta[i] - lower[i], upper[i] - beta[i]
        if (above != 0) & (above < nearest) | (below != 0) & (below < nearest):
            nearest = min(above if above else math.inf, below if below else math.inf)
        largest = abs(beta[i]) if abs(beta[i]) > largest else largest
    for number in range(len(totals)):
        residual = group_excess(beta, group, number, totals[number])[0]
        if not abs(residual) <= 1e-13 * max(largest, abs(totals[number])):
            return False
    return nearest > 1e-13 * largest


@helper
def group_excess(beta: Array, group: Array, number: int, total: float) -> tuple[float, float]:
    """How far a group's sum is above its total, and the largest of those terms.

    The sum is compensated, since sorted classes pile up a large partial sum that would round it.
    """
    excess, lost, size = -total, 0.0, abs(total)
    for i in range(len(beta)):
        if beta[i] != 0 and group[i] == number:
            after = excess + beta[i]
            added = after - excess
            lost += (excess - (after - added)) + (beta[i] - added)
            excess, size = after, max(size, abs(beta[i]))
    return excess + lost, size


def broken_constraint(problem: DualProblem, beta: Array, largest: float) -> str | None:
    """The status that names a constraint which `beta` misses by more than rounding can explain.

    `largest` is the largest size that a variable was seen to have. Between two sightings it may
    have been at its bound.
    """
    overshoot = max((beta - problem.upper).max(), (problem.lower - beta).max())
    residual = np.abs(residuals(problem, beta)).max(initial=0)
    if max(overshoot, residual) <= 1e-7 * largest:
        return None
    bounds = np.abs([problem.lower, problem.upper])
    allowance = 1e-7 * largest + 1e-12 * bounds.max(initial=0, where=bounds < np.inf)
    if overshoot > allowance:
        return "broken_bounds"
    return "broken_equality" if residual > allowance else None


def magnifies_residuals(problem: DualProblem) -> bool:
    """Whether the last bits of the sums can matter: the data has a large offset, or two large
    totals cancel."""
    return problem.gram.evaluator.is_centred or len(problem.totals) > 1


def balanced(beta: Array, room: Array, total: float, magnitudes: Array) -> Array:
    """`beta`, with the last bits of its exact sum made up to `total`, as far as they can be.

    `room` is each variable's distance from its bounds. The smallest variable has the finest digits,
    so it takes up the residual, unless its row is so large that the gradient would feel that.
    """
    beta, support = beta.copy(), np.flatnonzero(beta)
    unfelt = EPSILON * np.abs(beta * magnitudes).sum()
    for _ in range(4):
        residual = math.fsum([*beta[support].tolist(), -total])
        able = support[room[support] > 4 * abs(residual)]
        if residual == 0 or len(able) == 0:
            break
        effects = abs(residual) * magnitudes[able]
        able = able[effects <= max(unfelt, effects.min())]
        beta[able[np.argmin(np.abs(beta[able]))]] -= residual
    return beta


def feasible(problem: DualProblem, beta: Array) -> Array:
    """A feasible point that differs from `beta` in few variables, the free ones first."""
    if is_clean(problem, beta):
        return beta
    lower, upper = problem.lower, problem.upper
    beta = np.minimum(np.maximum(beta, lower), upper)
    for bound in lower, upper:  # a start that was rescaled with its bounds misses them by rounding
        near = (np.abs(beta - bound) < 1e-14 * np.abs(bound)) & (beta != bound)
        beta[near] = bound[near]
    for number, total in enumerate(problem.totals):
        members = np.flatnonzero(problem.group == number)
        values = beta[members]
        missing = total - values.sum()
        rounding = 1e-13 * max(abs(total), np.abs(values).max(initial=0))
        if abs(missing) <= rounding:
            continue
        at_bound = (values == lower[members]) | (values == upper[members])
        bound = upper if missing > 0 else lower
        suffices = np.abs(bound[members[~at_bound]] - values[~at_bound]).sum() > 2 * abs(missing)
        among = np.flatnonzero(~at_bound if suffices else values != bound[members])
        # Free variables go first, then those that move towards zero, and ties in a shuffled order.
        order = np.argsort(2 * at_bound[among] + (values[among] * missing >= 0) + scatter(among))
        group, members = members, members[among[order]]
        bound = bound[members]
        room = np.abs(bound - beta[members])
        filled = int(np.searchsorted(np.cumsum(room), abs(missing) + rounding, side="right"))
        beta[members[:filled]] = bound[:filled]
        missing = total - beta[group].sum()
        if filled < len(members) and abs(missing) > rounding:
            last = members[filled]
            beta[last] = np.clip(beta[last] + missing, lower[last], upper[last])
        elif abs(missing) > 1e4 * rounding:
            raise ValueError(f"The bounds do not let group {number} sum to {total:g}.")
    return beta


def rebalanced(problem: DualProblem, variables: Array, start: Array, values: Array) -> Array:
    """Values for some variables that are near `values`, and have the same sums as `start`."""
    part = copy.copy(problem)
    part.lower, part.upper = problem.lower[variables], problem.upper[variables]
    part.group = problem.group[variables]
    count = len(problem.totals)
    part.totals = np.array([start[part.group == number].sum() for number in range(count)])
    # Each free variable takes a share, so that no one gradient is upset.
    excess, room = residuals(part, values), np.minimum(values - part.lower, part.upper - values)
    room = np.where(room < np.inf, room, np.abs(values))
    group_room = np.bincount(part.group, room, count)[:count]
    shares = excess / np.maximum(group_room, np.abs(excess) + 1e-300)
    return feasible(part, values - room * shares[part.group] if count else values)
