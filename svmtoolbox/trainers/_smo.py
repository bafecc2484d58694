"""Sequential minimal optimisation: exact steps on two variables at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._support import Array, check_choice, store_arguments
from .._support.jit import aligned, compiled, lanes
from ..gram import Backend
from ..solver import Batch, Subproblem, TrainingState, fetch_row
from ._base import DEFAULT_TOL, Trainer
from ._conjugate import conjugate_steps, no_direction
from ._platt import first_sweep, platt_steps
from .parts import Outcome, PairLoop, move_pair, partner, set_masks, update_and_scan

_MOST_SCANNED = 2e7  # steps times active variables, between two shrinkings

# In a batch, three more digits cost next to nothing on the very smallest problems.
_TINY = 128  # variables
_POLISH, _POLISH_STEPS = 1e-3, 30  # times the aim, and steps for each variable


class SMO(Trainer):
    """Sequential minimal optimisation, which optimises two of the dual's variables at each step.

    This is LIBSVM's algorithm. Choose it for teaching, or as a baseline: it is simple, but slow at
    a large C. See Platt (1998).

    Write beta for the variables, g for the objective's gradient and K for the kernel matrix. A step
    raises beta_i and lowers beta_j by (g_i - g_j) / (K_ii + K_jj - 2 K_ij), or by less if one of
    them reaches a bound. It caches rows of K, and sets aside the variables that have settled at a
    bound (*shrinking*).

    Parameters
    ----------
    selection
        How the pair is chosen. "first-order" takes the pair with the largest KKT violation (Keerthi
        et al. 2001). "second-order" takes the same i, and the j that improves the objective most
        (Fan, Chen and Lin 2005). "platt" sweeps the variables in order with Platt's own heuristics,
        and does not shrink.
    conjugate
        Bend each step's direction so that it does not undo the last step (Torres-Barran, Alaiz and
        Dorronsoro 2021). That takes fewer steps at a large C. It cannot be used with "platt".
    tol, max_iter, max_time, memory_mb, threads, progress, callback
        See `Trainer`. A callback sees each of the first 1,000 steps.

    Examples
    --------
    >>> from svmtoolbox import SMO, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(trainer=SMO(selection="first-order")).fit(*datasets.moons())
    >>> svm.solution.converged
    True
    """

    selection: str
    conjugate: bool

    def __init__(
        self,
        *,
        selection: str = "second-order",
        conjugate: bool = False,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        max_time: float | None = None,
        memory_mb: float = 1024,
        threads: int | None = None,
        progress: bool | None = None,
        callback: Callable[[TrainingState], Any] | None = None,
        backend: Backend | None = None,
    ) -> None:
        store_arguments(locals())
        self.check_parameters()

    def check_parameters(self) -> None:
        super().check_parameters()
        check_choice("selection", self.selection, ("second-order", "first-order", "platt"))
        check_choice("conjugate", self.conjugate, (False, True))
        if self.conjugate and self.selection == "platt":
            raise ValueError('conjugate=True needs selection="second-order" or "first-order".')

    def steps(self, state: TrainingState) -> Iterator[int]:
        active, aim, shrink_at = None, 0.0, 0
        while True:
            # It shrinks after so many steps, and not after each round, which a callback shortens.
            is_due = state.iterations >= shrink_at or state.violation <= aim
            if is_due or active is not state.active:
                aim = state.tolerance
                if self.selection != "platt":
                    state.shrink()
                    aim = max(0.01 * state.violation, aim)  # shrink again from there
                length = min(max(state.iterations // 4, 1000), _MOST_SCANNED / len(state.active))
                shrink_at = state.iterations + math.ceil(length)
            subproblem = state.subproblem()
            if active is not state.active:  # what a loop remembers is in the subproblem's numbers
                active, (steps, rule) = state.active, self._loop(state, subproblem)
            loop = PairLoop(steps, subproblem, rule, aim)
            most = state.round_length(shrink_at - state.iterations)
            taken = state.take_steps(subproblem, loop, most)
            shrink_at = shrink_at if taken == most else 0  # it stopped early, so shrink now
            state.working_set = active[[k for k in loop.pair if k < len(active)]]
            yield taken

    def _loop(self, state: TrainingState, subproblem: Subproblem) -> tuple[Any, Any]:
        """The compiled loop, and its own argument."""
        if self.selection == "platt":
            return platt_steps, first_sweep(state.multipliers)
        second_order = self.selection == "second-order"
        if self.conjugate:
            return conjugate_steps, (second_order, no_direction(len(subproblem.gradient)))
        return pair_steps, second_order


@compiled
def pair_steps(
    K: Array,
    slot: Array,
    source: Any,
    problem: int,
    diagonal: Array,
    g: Array,
    variables: Any,
    masks: Array,
    least_curvature: float,
    second_order: bool,
    aim: float,
    max_steps: int,
) -> Outcome:
    """Take pair steps until the violation is within `aim`, updating beta and g in place."""
    no_rise, no_fall = masks[0], masks[1]
    for k in range(len(variables[0])):
        set_masks(k, variables, no_rise, no_fall)

    steps = group = idle_groups = i = j = 0
    step, gained, violation, K_i, K_j = 0.0, 0.0, 0.0, diagonal, diagonal
    while idle_groups < len(no_rise):
        # Update the gradient for the last step. The same pass finds the worst violator, i.
        group = group + 1 if group + 1 < len(no_rise) else 0  # the groups take turns
        top, worst, bottom = update_and_scan(g, step, K_i, K_j, no_rise[group], no_fall[group])
        if not top - bottom > aim or steps == max_steps:
            step, idle_groups, violation = 0.0, idle_groups + 1, max(violation, top - bottom)
            continue

        # Select its partner, j.
        i, idle_groups, violation = worst, 0, 0.0
        if slot[i] < 0 and not fetch_row(source, problem, i, i):
            return steps, gained, top - bottom, i, i, True
        K_i = K[slot[i]]
        j = partner(g, i, K_i, diagonal, no_fall[group], least_curvature, second_order)
        if slot[j] < 0 and not fetch_row(source, problem, j, i):
            return steps, gained, top - bottom, i, j, True
        K_j = K[slot[j]]

        # Step to the peak along e_i - e_j, or to the nearer bound.
        curvature = max((diagonal[i] - K_i[j]) + (diagonal[j] - K_i[j]), least_curvature)
        step, gain = move_pair(i, j, g[i] - g[j], curvature, variables)
        set_masks(i, variables, no_rise, no_fall)
        set_masks(j, variables, no_rise, no_fall)
        steps, gained = steps + 1, gained + gain
    return steps, gained, violation, i, j, False


def solve_by_pairs(state: TrainingState, subproblem: Subproblem, aim: float, most: int) -> int:
    """Take up to `most` second-order pair steps on a subproblem, and return how many."""
    loop = PairLoop(pair_steps, subproblem, True, aim)
    return state.take_steps(subproblem, loop, min(most, state.steps_left))


def step_on_worst_pairs(state: TrainingState) -> int:
    """Pair steps on the worst violators. A method that only prices the equalities can come to a
    halt short of the optimum, and these always gain."""
    subproblem = state.subproblem(state.violators(min(128, state.largest_subproblem)))
    return solve_by_pairs(state, subproblem, 0.5 * state.tolerance, 1000)


def pair_steps_on_each(batch: Batch) -> Array:
    """Take second-order pair steps on each problem of a batch, and return how many."""
    taken, g = np.zeros(len(batch), int), batch.gradient
    masks = aligned(2 * batch.groups * g.shape[1], g.dtype.type).reshape(2, batch.groups, -1)
    kernel = batch.K, batch.slot, batch.diagonal, float(np.finfo(g.dtype).eps)
    variables = batch.beta, batch.lower, batch.upper, batch.group
    limits = batch.aims, batch.tolerances, batch.steps_left
    _step_on_each(kernel, batch.source, g, variables, batch.sizes, limits, masks, taken)
    return taken


@compiled
def _step_on_each(
    kernel: Any,
    source: Any,
    gradient: Array,
    each: Any,
    sizes: Array,
    limits: Any,
    masks: Array,
    taken: Array,
) -> None:
    (K, slots, diagonals, epsilon), (aims, tolerances, steps_left) = kernel, limits
    for k in range(len(sizes)):
        n, largest = sizes[k], 0.0
        g = gradient[k, : n + -n % lanes(gradient)]
        variables = each[0][k, :n], each[1][k, :n], each[2][k, :n], each[3][k, :n]
        for i in range(len(g)):
            largest = max(largest, abs(diagonals[k, i]))
        for group in range(masks.shape[1]):
            for i in range(len(g)):
                masks[0, group, i] = masks[1, group, i] = np.inf
        # The problems of a large batch share one cache of rows.
        arrays = K[k % len(K)], slots[k], source, k, diagonals[k], g, variables, masks
        least_curvature = epsilon * largest + 1e-300
        second_order = n > 0  # always, but a literal True would have pair_steps compiled again
        aim, most = aims[k], steps_left[k]
        is_polished = n <= _TINY and aim < tolerances[k]
        for _ in range(2 if is_polished else int(most > 0)):
            taken[k] += pair_steps(*arrays, least_curvature, second_order, aim, most)[0]
            aim, most = _POLISH * aim, min(max(_POLISH_STEPS * n, 1000), steps_left[k] - taken[k])
