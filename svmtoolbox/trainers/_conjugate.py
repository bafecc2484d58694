"""SMO with conjugate directions (Torres-Barran, Alaiz and Dorronsoro 2021).

The pair is chosen as usual, but the step runs along p = e_i - e_j + mix * (the last p). `mix` makes
the two conjugate in K, so that the step keeps what the last one gained. A step that meets a bound
ends the run, and the next is a plain pair step.

In the compiled code, `direction` is (p, K p, zeros, is_member, members, size). The first size[0]
`members` are the variables that p moves.
"""

from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import compiled, dot, fma, helper, lanes, load, store
from ..solver import fetch_row
from .parts import Outcome, partner, set_masks, update_and_scan


def no_direction(width: int) -> tuple[Array, ...]:
    """The `direction` at the start of a run, for a gradient of so many entries."""
    return *np.zeros((4, width)), np.zeros(width, np.uint32), np.zeros(1, np.int64)


@compiled
def conjugate_steps(
    K: Array,
    slot: Array,
    source: Any,
    problem: int,
    diagonal: Array,
    g: Array,
    variables: Any,
    masks: Array,
    least_curvature: float,
    rule: Any,
    aim: float,
    max_steps: int,
) -> Outcome:
    """Take steps until the violation is within `aim`, updating beta and g in place."""
    second_order, direction = rule
    p, Kp, zeros, is_member, members, size = direction
    no_rise, no_fall = masks[0], masks[1]
    for k in range(len(variables[0])):
        set_masks(k, variables, no_rise, no_fall)

    steps = group = idle_groups = i = j = 0
    step, gained, violation, curvature = 0.0, 0.0, 0.0, dot(p, Kp, len(g))
    while idle_groups < len(no_rise):
        # Update the gradient for the last step, and select the pair.
        group = group + 1 if group + 1 < len(no_rise) else 0
        top, worst, bottom = update_and_scan(g, step, Kp, zeros, no_rise[group], no_fall[group])
        if not top - bottom > aim or steps == max_steps:
            step, idle_groups, violation = 0.0, idle_groups + 1, max(violation, top - bottom)
            continue
        i, idle_groups, violation = worst, 0, 0.0
        if slot[i] < 0 and not fetch_row(source, problem, i, i):
            return steps, gained, top - bottom, i, i, True
        j = partner(g, i, K[slot[i]], diagonal, no_fall[group], least_curvature, second_order)
        if slot[j] < 0 and not fetch_row(source, problem, j, i):
            return steps, gained, top - bottom, i, j, True

        # Make the direction conjugate to the last one.
        mix = (Kp[j] - Kp[i]) / curvature if size[0] and curvature > 0 else 0.0
        _bend(direction, mix, i, j, K[slot[i]], K[slot[j]])

        # Step to the peak along it, or to the nearest bound.
        slope, curvature = dot(p, g, len(g)), dot(p, Kp, len(g))
        peak = max(slope, 0.0) / max(curvature, least_curvature)
        step, is_inside = _advance(direction, peak, variables)
        set_masks(i, variables, no_rise, no_fall)
        set_masks(j, variables, no_rise, no_fall)
        if not (is_inside and step > 0):
            for k in members[: size[0]]:
                set_masks(k, variables, no_rise, no_fall)
                p[k] = is_member[k] = 0
            size[0] = 0
        steps, gained = steps + 1, gained + step * (slope - step * curvature / 2)
    return steps, gained, violation, i, j, False


@helper
def _bend(direction: Any, mix: float, i: int, j: int, K_i: Array, K_j: Array) -> None:
    """p = e_i - e_j + mix * p, and K p with it."""
    p, Kp, _, is_member, members, size = direction
    for k in range(0, len(p), lanes(p)):
        store(p, k, load(p, k) * mix)
        store(Kp, k, fma(load(Kp, k), mix, load(K_i, k) - load(K_j, k)))
    p[i], p[j] = p[i] + 1, p[j] - 1
    for k in i, j:
        if not is_member[k]:
            members[size[0]], is_member[k], size[0] = k, 1, size[0] + 1


@helper
def _advance(direction: Any, peak: float, variables: Any) -> tuple[float, bool]:
    """Move beta along p by `peak`, or as far as the bounds allow. Return how far that is, and
    whether every member is still inside its bounds."""
    (p, _, _, _, members, size), (beta, lower, upper, _) = direction, variables
    step, is_inside = peak, True
    blocked: Any = -1
    for k in members[: size[0]]:
        if (beta[k] + step * p[k] > upper[k]) | (beta[k] + step * p[k] < lower[k]):
            step, blocked = ((upper[k] if p[k] > 0 else lower[k]) - beta[k]) / p[k], np.int64(k)
    for k in members[: size[0]]:
        beta[k] = min(max(beta[k] + step * p[k], lower[k]), upper[k])
        is_inside &= (lower[k] < beta[k]) & (beta[k] < upper[k])
    if blocked >= 0:
        beta[blocked] = upper[blocked] if p[blocked] > 0 else lower[blocked]
    return step, is_inside and blocked < 0
