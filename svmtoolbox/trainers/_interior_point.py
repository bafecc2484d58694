"""A primal-dual interior-point method.

Each finite bound has a *slack* s > 0, its distance from its variable, and a *price* z > 0. With g
the gradient and m the multipliers, the optimum has

    g - m + z_lower - z_upper = 0    and    s z = 0.

The method takes Newton steps on these equations with s z = mu, as mu falls to zero.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._support import Array
from ..solver import DualProblem, TrainingState
from ._base import Trainer
from .parts import BarrierSystem, bytes_needed

_GAP = 1e-9  # the share of the objective at which the crossover takes over
_MOST_STEPS = 100
_TO_BOUNDARY = 0.995  # of the way, which keeps every slack and price positive


class Direction(NamedTuple):
    """The change in each part of the point."""

    beta: Array
    multipliers: Array
    slacks: Array
    prices: Array


class InteriorPoint(Trainer):
    """An interior-point method, which approaches the optimum from strictly inside the bounds.

    Choose it as a reference, on up to a few thousand rows or features. As a rule it takes from 10
    to 50 steps, whatever C is, but each step factorises a matrix. For n rows that is the whole
    kernel matrix, at n^3 / 3 operations. If the kernel has d < n / 2 `Features`, a step costs only
    n d^2 (Fine and Scheinberg 2001).

    The steps are Mehrotra's (1992) predictor-corrector steps, which never quite reach a bound. So a
    final *crossover* puts the variables that belong at a bound exactly on it.

    Parameters
    ----------
    tol, max_iter, max_time, memory_mb, threads, progress, callback
        See `Trainer`. It needs 16 n^2 or 16 d^2 bytes, and does not apply if that is more than
        `memory_mb`. A warm start does not shorten it, unless the start is already optimal. A step
        takes seconds on 4,000 rows, and `max_time` is checked only between steps.

    Examples
    --------
    >>> from svmtoolbox import InteriorPoint, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(C=1e4, trainer=InteriorPoint()).fit(*datasets.moons())
    >>> svm.solution.algorithm, svm.solution.iterations < 50
    ('InteriorPoint, then crossover', True)
    """

    def obstacle(self, problem: DualProblem) -> str | None:
        share = bytes_needed(problem) / self.memory_for(problem)
        needed = np.ceil(share * self.memory_mb)
        return f"its matrices need memory_mb={needed:.0f}" if share > 1 else None

    def steps(self, state: TrainingState) -> Iterator[int]:
        point = _Iterate(state)
        for _ in range(_MOST_STEPS):
            if point.is_finished or not point.step():
                break
            if point.is_feasible:
                _follow(state, point)
            yield 1
        del point  # the crossover has the memory
        yield from state.cross_over()


class _Iterate:
    """The point inside the bounds, with its multipliers, and a slack and a price for each bound.

    `owner` gives each bound's variable, and `sign` is +1 for a lower bound and -1 for an upper.
    """

    def __init__(self, state: TrainingState) -> None:
        problem, self.variables = state.problem, state.active
        self._lower, self._upper = problem.lower[state.active], problem.upper[state.active]
        self._start, self._start_g = state.beta[state.active], state.gradient[state.active]
        self._start_objective, self._system = state.objective, BarrierSystem(state)
        groups, self._magnitudes = self._system.groups, np.sqrt(np.abs(self._system.diagonal))
        size = 1 / (np.square(self._magnitudes).mean() or 1.0)
        self._go_to(_centre(self._start, self._lower, self._upper, groups, size))

        slacks = np.concatenate([self.beta - self._lower, self._upper - self.beta])
        self._is_pinned = (slacks.reshape(2, -1) == 0).any(axis=0)
        bounds = np.flatnonzero(np.isfinite(slacks) & ~np.tile(self._is_pinned, 2))
        self._owner, self._sign = bounds % len(self.beta), np.where(bounds < len(self.beta), 1, -1)
        self._slacks = slacks[bounds]
        self._multipliers = (groups * self.g).sum(axis=1) / np.maximum(groups.sum(axis=1), 1)
        pressure = self._pressure()
        margin = np.abs(pressure).mean() + state.violation
        self._prices = np.maximum(-self._sign * pressure[self._owner], 0) + margin

    def _go_to(self, beta: Array) -> None:
        self.beta = beta.clip(self._lower, self._upper)
        change = self.beta - self._start
        self.g = self._start_g - self._system.times(change)
        self.objective = self._start_objective + (change * (self.g + self._start_g)).sum() / 2
        self._excess = (self._system.groups * change).sum(axis=1)  # of each group's sum

    def _pressure(self) -> Array:
        """g - m."""
        return np.asarray(self.g - (self._multipliers[:, None] * self._system.groups).sum(axis=0))

    @property
    def is_feasible(self) -> bool:
        return bool(np.abs(self._excess).max(initial=0) <= 1e-9 * np.abs(self.beta).max())

    @property
    def is_finished(self) -> bool:
        """Whether the duality gap is small, beside the objective or its rounding errors."""
        forces = self._pressure() + self._per_variable(self._sign * self._prices)
        imbalance = np.abs(forces * self.beta)[~self._is_pinned].sum()
        gap = (self._slacks * self._prices).sum() + imbalance
        rounding = 1e-17 * np.abs(self.beta * self._magnitudes).sum() ** 2
        return bool(gap < max(_GAP * abs(self.objective), rounding))

    def _per_variable(self, values: Array) -> Array:
        return np.bincount(self._owner, values, len(self.beta)).astype(float)

    @np.errstate(all="ignore")
    def step(self) -> bool:
        """Take one step. Return False if rounding, or an indefinite kernel, has spoilt it."""
        s, z = self._slacks, self._prices
        self._system.factorise(self._per_variable(z / s), self._is_pinned)

        # Predict: aim for s z = 0, and see how far mu would fall.
        direction = _, _, ds, dz = self._direction(np.zeros(len(s)))
        if len(s):
            length, mu = min(self._room(direction), 1.0), (s * z).mean()
            centring = (((s + length * ds) * (z + length * dz)).mean() / mu) ** 3

            # Correct: aim for a mu that suits that, and allow for the term that Newton left out.
            direction = self._direction(centring * mu - ds * dz)

        length = min(_TO_BOUNDARY * self._room(direction), 1.0)
        if not (length > 1e-6 and all(np.isfinite(each).all() for each in direction)):
            return False
        d_beta, d_multipliers, ds, dz = (length * each for each in direction)
        self._go_to(self.beta + d_beta)
        self._multipliers += d_multipliers
        self._slacks, self._prices = s + ds, z + dz
        return True

    def _direction(self, aims: Array) -> Direction:
        """The Newton direction towards s z = aims."""
        s, z = self._slacks, self._prices
        forces = self._pressure() + self._per_variable(self._sign * aims / s)
        d_beta, d_multipliers = self._system.solve(forces, -self._excess)
        ds = self._sign * d_beta[self._owner]
        return Direction(d_beta, d_multipliers, slacks=ds, prices=(aims - z * ds) / s - z)

    def _room(self, direction: Direction) -> float:
        """The length at which the first slack or price would reach zero."""
        rates = np.concatenate([direction.slacks / self._slacks, direction.prices / self._prices])
        return float(1 / np.abs(rates.min(initial=0)))


def _follow(state: TrainingState, point: _Iterate) -> None:
    """Move the state to the point. Early points are worse than zero, and then it goes only as far
    as the peak on the way, so that a fit which is cut short has something to show."""
    if point.objective > state.objective:
        state.move(point.variables, point.beta, point.g)
        return
    beta, g = state.beta[point.variables], state.gradient[point.variables]
    change, fall = point.beta - beta, g - point.g
    slope, curvature = (g * change).sum(), (fall * change).sum()
    if 0 < slope < curvature:
        share = slope / curvature
        state.move(point.variables, beta + share * change, g - share * fall)


def _centre(start: Array, lower: Array, upper: Array, groups: Array, size: float) -> Array:
    """A point well inside the bounds, with the same sums as `start`. A variable with one bound lies
    `size` from it. Where a sum leaves no choice, its variables stay on their bounds."""
    low = np.where(lower > -np.inf, lower, np.where(upper < np.inf, upper, size) - 2 * size)
    beta = (low + np.where(upper < np.inf, upper, low + 2 * size)) / 2
    for in_group in groups:
        missing = (start - beta)[in_group].sum()
        room = ((upper if missing > 0 else lower) - beta)[in_group]
        if np.isinf(room).any():
            beta[in_group] += missing * np.isinf(room) / np.isinf(room).sum()
        elif abs(missing) < (1 - 1e-12) * abs(room.sum()):
            beta[in_group] += missing * room / room.sum()
        else:
            beta[in_group] = (upper if missing > 0 else lower)[in_group]
    return np.asarray(beta)
