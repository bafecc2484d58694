"""Coordinate descent: exact steps on one variable at a time.

One variable cannot move alone without breaking an equality, so the equalities are priced instead.
If a group's sum is off by s, a step sees the gradient g_i - m - penalty s, where m is that group's
multiplier. From time to time m takes in penalty s, which drives s to zero.

In the compiled code, `prices` is the tuple (m, s, penalty). With no equality the penalty is zero.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._support import Array, checkpoint
from .._support.jit import (
    add_multiple,
    add_row,
    compiled,
    helper,
    prefetch_row,
    row_arrays,
    row_dot,
)
from ..solver import TrainingState
from ._base import Trainer
from ._smo import step_on_worst_pairs

_OPERATIONS = 5e7  # in one compiled call
_IDLE = 0.25  # of the last sweep's violation. A variable held more firmly leaves the sweeps.


class CoordinateDescent(Trainer):
    """Optimises one of the dual's variables at each step.

    Choose it for the linear kernel on text, and on other sparse data with very many features. It
    then sweeps the variables in a shuffled order and keeps the weight vector w up to date, so a
    step touches only one row's non-zeros. That is LIBLINEAR's method (Hsieh et al. 2008), except
    that the threshold b is not penalised. One variable cannot move alone without breaking the
    dual's equality, so a Lagrange multiplier enforces that instead.

    With any other kernel it moves the variable that violates the KKT conditions most, and updates
    the gradient from that variable's row of the kernel matrix. That is the iterative single data
    algorithm, ISDA (Kecman, Huang and Vogt 2005).

    Parameters
    ----------
    tol, max_iter, max_time, memory_mb, threads, progress, callback
        See `Trainer`. An iteration is one variable's move.

    Examples
    --------
    >>> from svmtoolbox import CoordinateDescent, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(trainer=CoordinateDescent()).fit(*datasets.moons())
    >>> svm.solution.converged
    True
    """

    def steps(self, state: TrainingState) -> Iterator[int]:
        problem, F = state.problem, state.problem.gram.features()
        is_stored = F is not None and F.stored_values is not None
        X = (row_arrays(F[:]), F.dimension, F.stored_values) if F and is_stored else None
        multipliers = state.multipliers if len(problem.totals) else np.zeros(1)
        curvature, width = map(_typical, (np.abs(state.diagonal), problem.upper - problem.lower))
        while True:
            state.shrink()
            # In a narrow box the sum changes little, and must still be able to move the price.
            penalty = max(0.3 * curvature, 0.1 * state.violation / width)
            prices = multipliers, np.zeros(len(multipliers)), penalty * (len(problem.totals) > 0)
            aim = max(0.05 * state.violation, 0.4 * state.tolerance)
            if X is None:
                beta, taken = _by_kernel_rows(state, prices, aim)
            else:
                beta, taken = _by_features(state, X, prices, aim)
            before = state.objective
            state.move_towards(state.active, beta)
            yield taken
            if state.objective - before <= 1e-12 * abs(before) and len(problem.totals):
                yield step_on_worst_pairs(state)
                multipliers = state.multipliers


def _typical(sizes: Array) -> float:
    """The mean of the positive sizes, with no outlier counting for more than the ninth decile."""
    sizes = sizes[sizes > 0] if sizes.any() else np.ones(1)
    return float(np.minimum(sizes, np.quantile(sizes, 0.9, method="lower")).mean())


@helper
def _step(i: int, g: float, diagonal: float, variables: Any, prices: Any) -> float:
    """Move variable i to the peak along its own axis, or to a bound. Return its change."""
    (beta, lower, upper, group), (m, s, penalty) = variables, prices
    slope, curvature = g - m[group[i]] - penalty * s[group[i]], max(diagonal + penalty, 1e-300)
    value = min(max(beta[i] + slope / curvature, lower[i]), upper[i])
    change, beta[i] = value - beta[i], value
    s[group[i]] += change
    return change


@helper
def _violation(i: int, g: float, variables: Any, prices: Any) -> float:
    """The size of variable i's priced gradient, or minus that if it points out of the box."""
    (beta, lower, upper, group), (m, s, penalty) = variables, prices
    slope = g - m[group[i]] - penalty * s[group[i]]
    return abs(slope) if beta[i] != (upper[i] if slope > 0 else lower[i]) else -abs(slope)


@helper
def _reprice(prices: Any) -> float:
    """Move the multipliers, and return the largest move."""
    (m, s, penalty), largest = prices, 0.0
    for k in range(len(m)):
        m[k] += penalty * s[k]
        largest = max(largest, abs(penalty * s[k]))
    return largest


@compiled
def sweep(
    A: Any,
    rows: Array,
    g: Array,
    diagonal: Array,
    ridge: Array,
    variables: Any,
    prices: Any,
    w: Array,
    order: Array,
    idle_beyond: float,
    max_steps: int,
) -> tuple[int, int, float]:
    """Step on each variable of `order`, whose gradient is g - A w. Those that are held at a bound
    by more than `idle_beyond` are dropped from it.

    Returns the number of moves, how many variables are left, and the worst violation that it met.
    """
    moves, kept, worst = 0, 0, 0.0
    for place, i in enumerate(order):
        prefetch_row(A, rows[order[min(place + 2, len(order) - 1)]])
        gradient = g[i] - row_dot(A, rows[i], w)
        violation = _violation(i, gradient, variables, prices)
        if violation > -idle_beyond:
            order[kept], kept, worst = i, kept + 1, max(worst, violation)
        if violation > 0 and moves < max_steps:
            change, moves = _step(i, gradient, diagonal[i], variables, prices), moves + 1
            add_row(A, rows[i], change, w)
            g[i] -= ridge[i] * change
    return moves, kept, max(worst, 8 * _reprice(prices))


@compiled
def carry_on(
    A: Any,
    rows: Array,
    g: Array,
    ridge: Array,
    variables: Any,
    s: Array,
    w: Array,
    order: Array,
    trail: Array,
    run: int,
) -> int:
    """Move on along the last sweeps' change, by Nesterov's share for a `run` of that length.

    `trail` holds beta before and after the last such move. If the sweeps have undone that, the run
    starts again (O'Donoghue and Candes 2015). Returns its new length.
    """
    (beta, lower, upper, group), agreement = variables, 0.0
    for i in order:
        agreement += (beta[i] - trail[1, i]) * (beta[i] - trail[0, i])
    run = run + 1 if agreement > 0 else 0
    for i in order:
        value = beta[i] + run / (run + 3) * (beta[i] - trail[0, i])
        value = min(max(value, lower[i]), upper[i])
        change, trail[0, i], trail[1, i], beta[i] = value - beta[i], beta[i], value, value
        if change:
            add_row(A, rows[i], change, w)
            g[i], s[group[i]] = g[i] - ridge[i] * change, s[group[i]] + change
    return run


def _by_features(state: TrainingState, X: Any, prices: Any, aim: float) -> tuple[Array, int]:
    """Sweep the active variables until the violation is within `aim`, or for one round's time."""
    problem, active, (A, d, values) = state.problem, state.active, X
    variables = tuple(a[active] for a in (state.beta, problem.lower, problem.upper, problem.group))
    ridge = np.zeros(len(active)) if problem.ridge is None else problem.ridge[active]
    rows, g, diagonal = problem.rows[active], state.gradient[active], state.diagonal[active]
    w, order, trail = np.zeros(d), np.arange(len(active)), np.array([variables[0]] * 2)
    random = np.random.default_rng(state.iterations)
    taken = visits = sweeps = run = 0
    worst, most_visits = np.inf, _OPERATIONS / (values + 10)
    most_visits = max(min(most_visits, 2000 * len(active)), 60 * len(active))
    while worst > aim and taken < state.steps_left and visits < most_visits:
        checkpoint()
        if sweeps and sweeps % 2 == 0:
            run = carry_on(A, rows, g, ridge, variables, prices[1], w, np.sort(order), trail, run)
        random.shuffle(order)
        limits, visits = (_IDLE * worst, state.steps_left - taken), visits + len(order) + 200
        moves, kept, worst = sweep(
            A, rows, g, diagonal, ridge, variables, prices, w, order, *limits
        )
        taken, order, sweeps = taken + moves, order[:kept], sweeps + 1
    return variables[0], max(taken, 1)


@compiled
def greedy_steps(
    K: Array,
    slot: Array,
    diagonal: Array,
    g: Array,
    variables: Any,
    prices: Any,
    count: int,
    aim: float,
    max_steps: int,
) -> tuple[int, int]:
    """Step on the worst of the first `count` variables until the violation is within `aim`.

    Returns the number of steps, and the variable whose kernel row is missing, or -1.
    """
    (beta, lower, upper, group), (m, s, penalty) = variables, prices
    for steps in range(max_steps):
        i, worst, imbalance = 0, 0.0, 0.0
        for number in range(len(s)):
            price = m[number] + penalty * s[number]
            imbalance = max(imbalance, abs(penalty * s[number]))
            for k in range(count):
                rise = g[k] - price if beta[k] < upper[k] else 0.0
                fall = price - g[k] if beta[k] > lower[k] else 0.0
                if (rise if rise > fall else fall) > worst and group[k] == number:
                    i, worst = k, max(rise, fall)
        if max(worst, 8 * imbalance) <= aim:
            return steps, -1
        if worst < 0.5 * imbalance:  # the prices are more at fault than any variable
            _reprice(prices)
        elif slot[i] < 0:
            return steps, i
        else:
            add_multiple(-_step(i, g[i], diagonal[i], variables, prices), K[slot[i]], g, count)
    return max_steps, -1


def _by_kernel_rows(state: TrainingState, prices: Any, aim: float) -> tuple[Array, int]:
    """Run `greedy_steps` on the active variables, fetching rows as it needs them."""
    sub, count, taken = state.subproblem(), len(state.active), 0
    variables = sub.beta, sub.lower, sub.upper, sub.group
    arrays = sub.K, sub.slot, sub.diagonal, sub.gradient, variables
    most = int(min(max(_OPERATIONS / 2 / count, 1000), 100 * count + 1000, state.steps_left))
    while True:
        steps, missing = greedy_steps(*arrays, prices, count, aim, most - taken)
        taken += steps
        if missing < 0 or (taken > 20 and sub.is_due):
            return sub.beta[:count], max(taken, 1)
        sub.fetch(missing)
