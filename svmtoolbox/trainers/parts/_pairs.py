"""What every loop of pair steps is made of: scans for the pair, its move, and fetching its rows.

In the compiled code, `variables` is (beta, lower, upper, group). `masks` holds `no_rise` and
`no_fall`, each with a line for every group. `source` and `problem` are as in `fetch_row`.
"""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from ..._support import Array
from ..._support.jit import (
    aligned,
    fma,
    helper,
    if_greater,
    lanes,
    largest,
    load,
    maximum,
    ramp,
    splat,
    store,
)
from ...solver import Subproblem

#: What a compiled loop returns: the number of steps, the objective's gain, the violation, the last
#: pair, and whether it stopped because a row of that pair is missing from K.
Outcome = tuple[int, float, float, int, int, bool]


class PairLoop:
    """A compiled loop of pair steps on a subproblem, as `TrainingState.take_steps` calls it.

    `rule` is the loop's own argument. `pair` is the last pair that it has moved.
    """

    def __init__(
        self, loop: Callable[..., Outcome], subproblem: Subproblem, rule: Any, aim: float
    ) -> None:
        self._loop, self._subproblem = loop, subproblem
        self.pair: tuple[int, ...] = ()
        g, diagonal = subproblem.gradient, subproblem.diagonal
        masks = aligned(2 * subproblem.groups * len(g), g.dtype.type).reshape(2, -1, len(g))
        masks[:] = np.inf
        variables = subproblem.beta, subproblem.lower, subproblem.upper, subproblem.group
        # Where the curvature is not positive, a tiny one sends the step to a bound.
        smallest = float(np.abs(diagonal).min(initial=np.inf, where=diagonal != 0))
        least_curvature = float(np.finfo(g.dtype).eps) * (smallest if smallest < np.inf else 1e-10)
        arrays = subproblem.K, subproblem.slot, subproblem.source, 0, diagonal, g, variables, masks
        self._arguments = *arrays, least_curvature, rule, float(aim)

    def __call__(self, most: int) -> tuple[int, float, float]:
        taken, gained = 0, 0.0
        while True:
            steps, gain, violation, i, j, is_missing = self._loop(*self._arguments, most - taken)
            taken, gained = taken + steps, gained + gain
            if steps and not is_missing:
                self.pair = i, j
            if not is_missing or (taken and self._subproblem.is_due):
                return taken, gained, violation
            self._subproblem.fetch(i, j)


@helper
def move_pair(
    i: int, j: int, slope: float, curvature: float, variables: Any
) -> tuple[float, float]:
    """Step along e_i - e_j to the peak, or to the nearer bound. Return the step and its gain."""
    beta, lower, upper, _ = variables
    room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
    step = min(room_i, room_j, slope / curvature)
    beta[i] = upper[i] if step == room_i else min(beta[i] + step, upper[i])
    beta[j] = lower[j] if step == room_j else max(beta[j] - step, lower[j])
    return step, step * (slope - step * curvature / 2)


@helper
def update_and_scan(
    g: Array, step: float, K_i: Array, K_j: Array, no_rise: Array, no_fall: Array
) -> tuple[float, int, float]:
    """g -= step (K_i - K_j). Return the largest g that can rise, its place, and the least g that
    can fall."""
    top = bottom = splat(g, -inf)
    where = position = ramp(g)
    for k in range(0, len(g), lanes(g)):
        updated = fma(load(K_j, k) - load(K_i, k), step, load(g, k))
        store(g, k, updated)
        rising = updated - load(no_rise, k)
        where = if_greater(rising, top, position, where)
        top = maximum(rising, top)
        bottom = maximum(0.0 - updated - load(no_fall, k), bottom)
        position = position + lanes(g)
    highest, i = _first_largest(top, where)
    return highest, i, -largest(bottom)


@helper
def partner(
    g: Array, i: int, K_i: Array, diagonal: Array, no_fall: Array, least: float, second_order: bool
) -> int:
    """The j that can fall with the largest gain (g_i - g_j)^2 / curvature, or largest g_i - g_j."""
    best = splat(g, -1.0)
    where = position = ramp(g)
    g_i, K_ii = g[i], diagonal[i]
    for k in range(0, len(g), lanes(g)):
        gain = maximum(g_i - load(g, k) - load(no_fall, k), 0.0)
        if second_order:
            gain = gain * gain / maximum(fma(load(K_i, k), -2.0, load(diagonal, k) + K_ii), least)
        where = if_greater(gain, best, position, where)
        best = maximum(gain, best)
        position = position + lanes(g)
    return _first_largest(best, where)[1]


@helper
def _first_largest(values: Any, positions: Any) -> tuple[float, int]:
    """The largest of a pack's values, and the least position that has it."""
    best = largest(values)
    return best, int(-largest(if_greater(best, values, -inf, 0.0 - positions)))


@helper
def set_masks(k: int, variables: Any, no_rise: Array, no_fall: Array) -> None:
    """A mask is 0 where a move is allowed and infinite elsewhere, so a scan needs no branch."""
    beta, lower, upper, group = variables
    no_rise[group[k], k] = 0.0 if beta[k] < upper[k] else inf
    no_fall[group[k], k] = 0.0 if beta[k] > lower[k] else inf
