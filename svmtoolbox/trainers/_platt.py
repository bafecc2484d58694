"""SMO as Platt (1998) gave it: two loops for the first variable, and three tries for the second.

A variable violates the KKT conditions if it could gain against the *threshold*, which is a running
estimate of its group's multiplier. Keerthi et al. (2001) showed that one such number can raise
false alarms, each of which costs a search for a partner.

Platt cached the gradient of the free variables alone. Here all of it is kept up to date.
"""

from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import add_multiple, compiled, helper
from ..solver import fetch_row
from .parts import Outcome, move_pair, set_masks, update_and_scan

_MOST_VISITS = 5e7  # to a variable, in one compiled call
_NEGLIGIBLE = 0.01  # times `aim`: a pair whose gradients differ by less makes no progress

# A sweep's `place` holds the next variable, the steps so far, and whether it covers all variables.
_NEXT, _STEPS, _COVERS_ALL = range(3)


def first_sweep(multipliers: Array) -> tuple[Array, Array]:
    """The thresholds, and the place of a sweep over all the variables that has not yet begun."""
    return multipliers.copy() if len(multipliers) else np.zeros(1), np.array([0, 0, 1])


@compiled
def platt_steps(
    K: Array,
    slot: Array,
    source: Any,
    problem: int,
    diagonal: Array,
    g: Array,
    variables: Any,
    masks: Array,
    least_curvature: float,
    sweep: Any,
    aim: float,
    max_steps: int,
) -> Outcome:
    """Step until a sweep over all the variables changes nothing, updating beta and g in place."""
    (thresholds, place), group, n = sweep, variables[3], len(variables[0])
    steps = visits = i = j = 0
    gained, is_done = 0.0, False
    while steps < max_steps and visits < _MOST_VISITS and not is_done:
        # The two loops: one sweep over all, and then sweeps over the free until they are settled.
        first = place[_NEXT]
        if first == n:
            is_done = place[_COVERS_ALL] == 1 and place[_STEPS] == 0
            place[_COVERS_ALL] = place[_STEPS] == 0
            place[_NEXT] = place[_STEPS] = 0
            continue
        excess, second = g[first] - thresholds[group[first]], -1
        is_due = place[_COVERS_ALL] == 1 or _is_free(first, variables)
        if is_due and abs(excess) > aim / 2 and _can_move(first, excess, variables):
            start = (7919 * first + 104729 * place[_STEPS]) % n  # Platt's random start
            second = _second_choice(first, g, variables, start, _NEGLIGIBLE * aim)
            visits += n

        if second >= 0:
            i, j = (first, second) if g[first] > g[second] else (second, first)
            for k, other in (i, j), (j, i):
                if slot[k] < 0 and not fetch_row(source, problem, k, other):
                    return steps, gained, abs(excess), i, j, True
            K_i, K_j = K[slot[i]], K[slot[j]]
            curvature = max((diagonal[i] - K_i[j]) + (diagonal[j] - K_i[j]), least_curvature)
            step, gain = move_pair(i, j, g[i] - g[j], curvature, variables)
            add_multiple(-step, K_i, g, len(g))
            add_multiple(step, K_j, g, len(g))
            thresholds[group[i]] = _threshold(i, j, g, variables)
            steps, gained, place[_STEPS] = steps + 1, gained + gain, place[_STEPS] + 1
        place[_NEXT], visits = first + 1, visits + 1
    return steps, gained, _violation(g, diagonal, variables, masks), i, j, False


@helper
def _second_choice(first: int, g: Array, variables: Any, start: int, least: float) -> int:
    """The free variable with the most different gradient. Failing that, any free variable that
    makes progress; failing that, any variable that does; or else -1."""
    group, n = variables[3], len(variables[0])
    furthest, distance = first, 0.0
    for k in range(n):
        if abs(g[k] - g[first]) > distance and group[k] == group[first] and _is_free(k, variables):
            furthest, distance = k, abs(g[k] - g[first])
    if _makes_progress(first, furthest, g, variables, least):
        return furthest
    for takes_any in range(2):
        for offset in range(n):
            k = start + offset - (n if start + offset >= n else 0)
            is_candidate = group[k] == group[first] and (takes_any or _is_free(k, variables))
            if is_candidate and _makes_progress(first, k, g, variables, least):
                return k
    return -1


@helper
def _makes_progress(i: int, j: int, g: Array, variables: Any, least: float) -> bool:
    slope = g[i] - g[j]
    return abs(slope) > least and _can_move(i, slope, variables) and _can_move(j, -slope, variables)


@helper
def _threshold(i: int, j: int, g: Array, variables: Any) -> float:
    """The gradient of whichever of the pair is free, or midway if both are at a bound."""
    if _is_free(i, variables):
        return float(g[i])
    return float(g[j] if _is_free(j, variables) else (g[i] + g[j]) / 2)


@helper
def _is_free(i: int, variables: Any) -> bool:
    beta, lower, upper, _ = variables
    return bool(lower[i] < beta[i] < upper[i])


@helper
def _can_move(i: int, direction: float, variables: Any) -> bool:
    beta, lower, upper, _ = variables
    return bool(beta[i] < upper[i] if direction > 0 else beta[i] > lower[i])


@helper
def _violation(g: Array, diagonal: Array, variables: Any, masks: Array) -> float:
    """The largest by any pair, which is for the history alone."""
    for k in range(len(variables[0])):
        set_masks(k, variables, masks[0], masks[1])
    violation = 0.0
    for group in range(masks.shape[1]):
        no_rise, no_fall = masks[0, group], masks[1, group]
        top, _, bottom = update_and_scan(g, 0.0, diagonal, diagonal, no_rise, no_fall)
        violation = max(violation, top - bottom)
    return violation
