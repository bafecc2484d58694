"""Newton's method on w.

With K = F F', write z_i = linear_i - F_i.w - m for the gradient of variable i, where m is its
group's multiplier. In the primal problem the sign of z_i sends each variable to one bound or the
other, which gives the loss a corner. Here it moves from its present value in proportion instead:

    beta_i(z_i) = clip(start_i + compliance_i z_i, lower_i, upper_i).

That rounds the corner, and is the method of multipliers: each solution raises the dual objective,
and they converge to the exact optimum. A variable with a ridge has no corner to round.

In the code, `response` is the tuple (start, compliance, lower, upper), and a `point` holds the
change in w, followed by the change in each multiplier.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import compiled, helper
from ..kernels.engine import Features
from ..solver import DualProblem, TrainingState, sample
from ._base import Trainer
from ._smo import step_on_worst_pairs
from .parts import LinearSystem

_NARROWING = 4  # of the rounded part, from one round to the next
_SAMPLE_NARROWING = 2  # and from one sample to the next
_REACH = 6  # times its width: variables with a gradient further from it skip the round
_MOST_STEPS = 60  # in one round
_FEW_STEPS = 8  # in a round that was easy


class Newton(Trainer):
    """Newton's method on the weight vector w, for data with far more rows than features.

    The kernel must have up to a few thousand `Features`: choose it for `Linear`, `Nystroem`, or a
    `Polynomial` of low degree. It takes from tens to a few hundred steps, a number that hardly
    grows with the rows or with C. It does not solve the hard margin (C = inf).

    Newton's method needs second derivatives, so the corner of the loss is smoothed, and each round
    narrows the smoothed part. Only the rows within that part enter the Hessian. See Chapelle,
    "Training a support vector machine in the primal" (2007), and Yan and Li (2020) for the method
    of multipliers, by which the rounds reach the exact optimum.

    Parameters
    ----------
    tol, max_iter, max_time, memory_mb, threads, progress, callback
        See `Trainer`. An iteration is one Newton step. With d features it needs 16 d^2 bytes.

    Examples
    --------
    >>> from svmtoolbox import Linear, Newton, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(kernel=Linear(), C=1e4, trainer=Newton())
    >>> svm.fit(*datasets.moons(5000)).solution.iterations < 100
    True
    """

    def obstacle(self, problem: DualProblem) -> str | None:
        return newton_obstacle(problem, self.memory_mb * 2**20)

    def steps(self, state: TrainingState) -> Iterator[int]:
        problem, F = state.problem, state.problem.gram.features()
        assert F is not None
        d, is_cold = F.dimension, not state.beta.any()
        multipliers = np.zeros(len(problem.totals)) if is_cold else state.multipliers
        spread = float(np.ptp(problem.linear)) if len(multipliers) else 0.0
        point, width = np.zeros(d + len(multipliers)), min(state.violation, spread or math.inf)
        taken, damping = 0, 1.0
        if is_cold:  # solve samples of growing size, each from the last one's w
            for size in _sample_sizes(len(problem), d):
                some = np.sort(sample(state.active, size, 0))
                z, weight = state.gradient[some], size / len(problem)
                taken += _minimise(state, F, some, z, point, width, 1.0, weight, taken)[1]
                width /= _SAMPLE_NARROWING
        while True:
            z = state.gradient[state.active]
            z -= multipliers[problem.group[state.active]] if len(multipliers) else 0.0
            near = state.active
            if not is_cold:  # a variable that its gradient holds firmly at a bound will stay there
                bound_ahead = np.where(z > 0, problem.upper[near], problem.lower[near])
                is_near = (state.beta[near] != bound_ahead) | (np.abs(z) < _REACH * width)
                near, z = (near[is_near], z[is_near]) if is_near.any() else (near, z)
            beta, steps = _minimise(state, F, near, z, point, width, damping, 1.0, taken)
            # Where beta stays far below its bounds, they suggest too sharp a corner to solve.
            if steps == _MOST_STEPS:
                damping *= 64
            elif steps <= _FEW_STEPS:
                damping = max(damping / 2, 1.0)
            before = state.violation
            state.move_towards(near, beta)
            multipliers = multipliers + point[d:]
            yield taken + steps
            if abs(state.violation - before) <= 1e-12 * before and len(multipliers):
                yield step_on_worst_pairs(state)
                multipliers = state.multipliers
            point[:], taken, is_cold = 0.0, 0, False
            if state.violation < 2 * width:  # else too many were skipped: repeat the round
                width = max(min(width, 2 * state.violation) / _NARROWING, 0.25 * state.tolerance)
            else:
                width *= 1.5


def newton_obstacle(problem: DualProblem, memory: float) -> str | None:
    """Why Newton's method does not apply within so many bytes, or None if it does."""
    F = problem.gram.features()
    if F is None:
        return "it needs a feature map, as Linear, Polynomial and Nystroem have"
    if 16 * F.dimension**2 > memory:
        return f"the kernel's {F.dimension} features need more than memory_mb"
    is_unbounded = np.isinf(problem.upper - problem.lower)
    if (is_unbounded if problem.ridge is None else is_unbounded & (problem.ridge <= 0)).any():
        return "a variable has neither finite bounds nor a ridge, as in the hard margin"
    return None


def _sample_sizes(count: int, dimension: int) -> list[int]:
    """A quarter of the variables, a quarter of that, and so on, while they pin w down."""
    sizes = (count // 4**k for k in range(8, 0, -1))
    return [size for size in sizes if size > 2000 + 40 * dimension]


def _minimise(
    state: TrainingState,
    F: Features,
    near: Array,
    z: Array,
    point: Array,
    width: float,
    damping: float,
    weight: float,
    taken: int,
) -> tuple[Array, int]:
    """Minimise `weight` |w|^2 / 2 plus the loss of the variables `near`, rounded over `width`.

    `damping` divides the compliance. It starts from `point`, and leaves the result there. Return
    beta[near], and the number of steps.
    """
    problem, d = state.problem, F.dimension
    F = F.subset(problem.rows[near], state.memory / 2)
    group = problem.group[near]
    response = _response(problem, near, state.beta[near], width * damping)
    beta, is_rounded = response[0].copy(), np.zeros(len(near), bool)
    pull, hessian = np.zeros(len(point)), np.zeros((len(point), len(point)))
    has_corners = problem.ridge is None or problem.ridge.min() <= 0
    aim = 0.05 * max(width if has_corners or weight < 1 else 0.0, state.tolerance)
    length = math.sqrt(problem.gram.diagonal(sample(problem.rows, 64, 0)).max()) or 1.0
    compliance, least = float(response[1].mean()) or math.inf, 0.5 * response[1].min()

    def fall_along(direction: Array) -> Array:
        fall = F.project(direction[:d])
        fall += direction[d:][group] if len(direction) > d + 1 else direction[d:].sum()
        return fall

    z, step = z - fall_along(point) if point.any() else z, 0
    moved, flipped, change = np.empty(len(z), int), np.empty(len(z), int), np.empty(len(z))
    while True:
        # Recompute beta from z. `pull` is what that adds to F' beta and to each group's sum.
        moves, flips = _respond(z, response, beta, is_rounded, moved, change, flipped)
        pull += _combination(F, group, moved[:moves], change[:moves], len(point))
        gradient = np.append(weight * point[:d], np.zeros(len(point) - d)) - pull
        if taken + step >= state.steps_left or step == _MOST_STEPS:
            break
        mismatch = length * math.sqrt(np.square(gradient[:d]).sum())  # in the units of z
        if mismatch + (length**2 + 1 / compliance) * np.abs(gradient[d:]).sum() <= aim:
            break

        # Solve for the direction. Only the variables within the rounded part have curvature.
        some = flipped[:flips]
        curvatures = np.where(is_rounded[some], response[1][some], -response[1][some])
        F.add_squares(some, curvatures, hessian)
        for number in range(len(point) - d):
            mask = group[some] == number
            hessian[d + number] += _combination(F, group, some[mask], curvatures[mask], len(point))
        is_flat = hessian.diagonal()[d:] <= least  # such a group is given one variable's curvature
        extra = np.append(np.full(d, weight), np.where(is_flat, compliance, 0.0))
        direction = LinearSystem(hessian, extra, state.threads).solve(-gradient)

        # Step to the minimum along it.
        fall = fall_along(direction)
        along = weight * (direction * point)[:d].sum(), weight * np.square(direction[:d]).sum()
        distance = _line_search(z, fall, response, *along, float((direction * gradient).sum()))
        if not 0 < distance < math.inf:
            break
        point += distance * direction
        z -= distance * fall
        step += 1
    return beta, max(step, 1)


def _combination(F: Features, group: Array, some: Array, factors: Array, size: int) -> Array:
    """factors @ F[some], followed by the sum of the factors in each group."""
    groups = size - F.dimension
    sums = np.bincount(group[some], factors, groups) if groups > 1 else [factors.sum()]
    return np.append(F.combine(some, factors), sums[:groups])


def _response(problem: DualProblem, near: Array, start: Array, width: float) -> tuple[Array, ...]:
    lower, upper = problem.lower[near], problem.upper[near]
    compliance = (upper - lower) / width
    if problem.ridge is not None:  # z already holds the ridge's term, so these settle where it is 0
        ridge = problem.ridge[near]
        compliance = np.divide(1, ridge, out=compliance, where=ridge > 0)
    return start, compliance, lower, upper


@helper
def _answer(response: Any, i: int, z: float) -> tuple[float, bool]:
    """beta_i(z), and whether it is within the rounded part."""
    start, compliance, lower, upper = response
    wanted = start[i] + compliance[i] * z
    raised = wanted if wanted > lower[i] else lower[i]
    return raised if raised < upper[i] else upper[i], (lower[i] < wanted) & (wanted < upper[i])


@compiled
def _respond(
    z: Array,
    response: Any,
    beta: Array,
    is_rounded: Array,
    moved: Array,
    change: Array,
    flipped: Array,
) -> tuple[int, int]:
    """Update `beta` and `is_rounded`. List the variables where each differs, and count them."""
    moves = flips = 0
    for i in range(len(z)):
        value, is_inside = _answer(response, i, z[i])
        moved[moves], change[moves], flipped[flips] = i, value - beta[i], i
        moves, flips = moves + (value != beta[i]), flips + (is_inside != is_rounded[i])
        beta[i], is_rounded[i] = value, is_inside
    return moves, flips


@compiled
def _slope(z: Array, fall: Array, response: Any, distance: float) -> tuple[float, float]:
    """The first and second derivatives of the loss, at a distance along the direction."""
    slope = curvature = 0.0
    for i in range(len(z)):
        value, is_inside = _answer(response, i, z[i] - distance * fall[i])
        slope -= fall[i] * (value - response[0][i])
        curvature += fall[i] * fall[i] * response[1][i] * is_inside
    return slope, curvature


def _line_search(
    z: Array, fall: Array, response: Any, linear: float, square: float, initial: float
) -> float:
    """The zero of a rising, piecewise linear slope, by Newton's method within a bracket.

    The regulariser's share of the slope is `linear` + distance * `square`.
    """
    low, high, distance = 0.0, math.inf, 1.0
    for _ in range(40):
        slope, curvature = _slope(z, fall, response, distance)
        slope, curvature = slope + linear + distance * square, curvature + square
        if abs(slope) <= 0.02 * abs(initial):
            return distance
        low, high = (distance, high) if slope < 0 else (low, distance)
        distance = distance - slope / curvature if curvature > 0 else math.nan
        if not low < distance < high:
            distance = 4 * low if high == math.inf else math.sqrt(low * high) or high / 8
    return low
