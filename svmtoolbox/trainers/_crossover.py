"""The crossover from a nearly optimal point to exact I and J.

An interior-point method, like most general solvers, never quite reaches a bound. Each variable that
belongs at one is left a *stray*: just inside it, with a gradient that presses it there. Strays
would count as free, and spoil both I and b. So they are put on their bounds, and the active-set
method solves the equations on the rest. It also frees any variable that was mistaken for a stray.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ..common import Array
from ._certificate import Certificate
from ._feasibility import broken_constraint, rebalanced, residuals

if TYPE_CHECKING:
    from ._state import TrainingState

_IDLE = 1e-9  # a round that changes the objective by a smaller share has gained nothing
_NEARLY_OPTIMAL = 1e-3  # the duality gap, as a share of the objective
_LENIENCY = 1e3  # a general solver may miss the constraints by this much more than rounding would
_EXACT = 1e-9  # the tol that it works to. At a small C, a loose one would not tell I from J.


def needs_crossover(state: "TrainingState", objective_before: float) -> bool:
    """Whether the last round gained nothing, at a nearly optimal point that strays spoil."""
    size = abs(state.objective)
    if abs(state.objective - objective_before) > _IDLE * size or not state.free_count:
        return False
    if state.violation <= state.tolerance or "crossover" in state.algorithms:
        return False
    pressure, distance, is_stray = _find_strays(state)
    sizes, largest = np.abs(pressure) * (distance > 0), float(np.abs(state.beta).max())
    gap = (sizes * np.minimum(distance, largest)).sum()
    are_to_blame = sizes[is_stray].max(initial=0) > 2 * sizes[~is_stray].max(initial=0)
    is_near = are_to_blame and gap <= _NEARLY_OPTIMAL * size
    return bool(is_near) and not broken_constraint(state.problem, state.beta, _LENIENCY * largest)


def crossover(state: "TrainingState", certificate: Certificate) -> Iterator[int]:
    # Imported here because they derive from Trainer, whose module imports this one.
    from ._active_set import ActiveSet, FreeSetTooLarge
    from ._chunking import Chunking

    state.use_float64()
    problem, active, (pressure, _, is_stray) = state.problem, state.active, _find_strays(state)
    lower, upper, start = problem.lower[active], problem.upper[active], state.beta[active]
    values = np.where(is_stray, np.where(pressure > 0, upper, lower), start.clip(lower, upper))
    for number, residual in enumerate(residuals(problem, state.beta)):
        start[np.argmax(problem.group[active] == number)] -= residual  # only its sums matter
    certificate.strictness = min(_EXACT / certificate.tol, 1.0)
    state.move(active, rebalanced(problem, active, start, values))
    yield 1
    with suppress(FreeSetTooLarge):
        yield from ActiveSet().steps(state)
    certificate.strictness = 1.0  # pair steps would crawl there
    certificate.update()
    yield from Chunking().steps(state)


def _find_strays(state: "TrainingState") -> tuple[Array, Array, Array]:
    """For each active variable: its gradient less its multiplier, how far that would let it move,
    and whether it is a stray. It is one if that distance is the smaller, each in its own units."""
    problem, active, count = state.problem, state.active, len(state.problem.totals)
    beta, g, group = state.beta[active], state.gradient[active], problem.group[active]
    below, above = beta - problem.lower[active], problem.upper[active] - beta
    scale = np.minimum(below + above, np.abs(beta).max()) + 1e-300

    # The variables that are furthest from their bounds say most about the multiplier.
    weights = np.square(np.minimum(np.minimum(below, above), scale) / scale)
    totals = np.bincount(group, weights, count)[:count]
    means = np.bincount(group, weights * g, count)[:count] / np.where(totals > 0, totals, 1.0)
    multipliers = np.where(totals > 0, means, state.multipliers)

    pressure = g - multipliers[group] if count else g
    distance = np.where(pressure > 0, above, below)
    unit = max(problem.unit or float(np.ptp(multipliers)) / 2, np.abs(pressure).mean())
    share = np.minimum(np.abs(pressure) / (unit or 1.0), 0.5)
    return pressure, distance, distance < share * scale
