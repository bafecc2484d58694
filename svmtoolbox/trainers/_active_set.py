"""The active-set method. In the compiled code, `free` and `variables` are as in `_cholesky`."""

import math
from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from .._support import Array, checkpoint
from .._support.jit import add_multiple, compiled, helper
from ..solver import Subproblem, TrainingState
from ._base import Trainer
from .parts import append_row, drop_bounded, next_row, solve_backward, solve_forward

_CANDIDATES = 128  # violators that are priced beside the free set
_OPERATIONS = 1e8  # in one compiled call

#: The least pivots, as shares of the diagonal: for a variable that is taken on trust from a warm
#: start, and for one whose step has shown that its direction is curved.
_SAFE_PIVOT, _LEAST_PIVOT = 1e-9, 1e-15


class FreeSetTooLarge(ValueError, MemoryError):
    """The factorisation would not fit in `memory_mb`."""


class ActiveSet(Trainer):
    """The active-set method, which solves exactly for the variables that are not at a bound.

    Those *free* variables form the set I. Once I is known, the optimum follows from linear
    equations, so each step moves one variable into or out of I and solves them again. Choose it for
    a large C, a small `tol` or a kernel matrix of low rank, when I holds up to a few thousand
    variables.

    With |I| free variables, a step updates a Cholesky factor of their kernel matrix in O(|I|^2)
    operations. If that matrix turns singular, the step runs on to a bound, so nothing is ever added
    to its diagonal. See Scheinberg, "An efficient implementation of an active set method for SVMs"
    (2006).

    Parameters
    ----------
    tol, max_iter, max_time, memory_mb, threads, progress, callback
        See `Trainer`. It needs about 20 |I|^2 bytes, and raises an error if that would exceed
        `memory_mb`.

    Examples
    --------
    >>> from svmtoolbox import ActiveSet, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(C=1e4, trainer=ActiveSet(tol=1e-8)).fit(*datasets.moons())
    >>> svm.solution.kkt_violation < 1e-8
    True
    """

    def steps(self, state: TrainingState) -> Iterator[int]:
        state.use_float64()
        free = _FreeSet(state)
        free.adopt(state.free())
        while True:
            # Price a batch of the worst violators, so that a step touches a small block only.
            state.shrink()
            chosen = state.violators(free.room_for_candidates, free.variables())
            free.renumber(chosen)
            aim, is_solved = max(0.1 * state.violation, 0.5 * state.tolerance), False
            while not is_solved and free.can_grow:
                subproblem = state.subproblem(chosen)
                most = state.round_length(_OPERATIONS / len(chosen) / (2 * free.size + 16))
                taken, is_solved = free.solve(subproblem, aim, most)
                yield taken


@compiled
def active_set_steps(
    K: Array,
    g: Array,
    variables: Any,
    free: Any,
    moving: Array,
    work: Array,
    aim: float,
    max_steps: int,
) -> tuple[int, float, float]:
    """Step until the violation is within `aim`, or L is full. Return the number of steps, the
    objective's gain and the violation.

    Every variable of the free set lies strictly inside its bounds. So each step has positive length
    and raises the objective, and no free set can recur.
    """
    beta, lower, upper, group = variables
    L, _, references, size = free
    d, Kd, cosines, sines = work[0], work[1], work[2], work[3]
    entering: Any = np.int64(-1)  # a literal would have the helpers compiled twice
    steps, gained = 0, 0.0
    while True:
        # Select the worst violator.
        violation, worst, partner = _price(g, variables, references)
        if not violation > aim or size[0] + 1 >= len(L) or steps == max_steps:
            return steps, gained, violation

        # Find a direction d on `count` of the variables, which `moving` lists.
        residual, count, pivot = _residuals(g, group, free, d), 0, 0.0
        if residual <= 0.125 * violation:  # move the violator, and keep the equations on I solved
            if entering < 0 or references[group[entering]] < 0:
                entering = worst
                if references[group[worst]] < 0:
                    references[group[worst]] = partner
            pivot = next_row(K, group, free, entering, _LEAST_PIVOT)
            for k in range(size[0]):
                d[k] = L[size[0], k]
            solve_backward(L, d, size[0])
            count = _expand(group, free, entering, moving, d)
        if count == 0 or _is_blocked(g, variables, entering, moving, d, count):
            entering = np.int64(-1)
            if residual > 1e-6 * violation:  # solve the equations on I first: a Newton step
                _residuals(g, group, free, d)
                solve_forward(L, d, size[0])
                solve_backward(L, d, size[0])
                count = _expand(group, free, entering, moving, d)
            else:  # rounding has spoilt both directions, but the worst pair can always move
                moving[0], moving[1], d[0], d[1], count = worst, partner, 1.0, -1.0, 2

        # Step to the peak or to a bound, and update the gradient, the free set and its factor.
        gain, at_peak = _line_search(K, g, variables, moving, d, count, Kd)
        steps, gained = steps + 1, gained + gain
        if entering >= 0:
            inside = lower[entering] < beta[entering] < upper[entering]
            if inside and at_peak and pivot > 0:
                append_row(free, entering, pivot)
            if at_peak or not inside:
                entering = -1
        drop_bounded(variables, free, cosines, sines)


@helper
def _price(g: Array, variables: Any, references: Array) -> tuple[float, int, int]:
    """The largest violation, and its pair: first the one that is further from the reference."""
    beta, lower, upper, group = variables
    worst, first, second = -inf, 0, 0
    for number in range(len(references)):
        top, bottom, i, j = -inf, inf, 0, 0
        for k in range(len(g)):
            if g[k] > top and beta[k] < upper[k] and group[k] == number:
                top, i = g[k], k
            if g[k] < bottom and beta[k] > lower[k] and group[k] == number:
                bottom, j = g[k], k
        if top - bottom > worst:
            r = references[number]
            worst = top - bottom
            first, second = (i, j) if r < 0 or top - g[r] >= g[r] - bottom else (j, i)
    return worst, first, second


@helper
def _residuals(g: Array, group: Array, free: Any, out: Array) -> float:
    """Write how far each member's equation is from being met, and return the largest size."""
    _, members, references, size = free
    largest = 0.0
    for k in range(size[0]):
        out[k] = g[members[k]] - g[references[group[members[k]]]]
        largest = max(largest, abs(out[k]))
    return largest


@helper
def _expand(group: Array, free: Any, entering: int, moving: Array, d: Array) -> int:
    """Given the members' part of a direction, add the entering variable's and the references'."""
    _, members, references, size = free
    count = size[0]
    for k in range(count):
        moving[k] = members[k]
    if entering >= 0:
        moving[count], d[count] = entering, -1.0
        count += 1
    before_references = count
    for number in range(len(references)):
        if references[number] >= 0:
            moving[count], d[count] = references[number], 0.0
            for k in range(before_references):
                if group[moving[k]] == number:
                    d[count] -= d[k]
            count += 1
    return count


@helper
def _is_blocked(
    g: Array, variables: Any, entering: int, moving: Array, d: Array, count: int
) -> bool:
    """Whether the objective rises only the way that the entering variable cannot go. Near a
    singular K_II the direction is long, and small residuals can outweigh the violation."""
    beta, lower, upper, _ = variables
    slope = 0.0
    for k in range(count):
        slope += d[k] * g[moving[k]]
    return slope == 0 or beta[entering] == (lower if slope > 0 else upper)[entering]


@helper
def _line_search(
    K: Array, g: Array, variables: Any, moving: Array, d: Array, count: int, Kd: Array
) -> tuple[float, bool]:
    """Maximise along d, within the bounds. Return the gain, and False if a bound ended the step.

    Along a null direction of K the curvature vanishes, and the step runs to the nearest bound.
    """
    beta, lower, upper, _ = variables
    for k in range(len(g)):
        Kd[k] = 0.0
    for k in range(count):
        add_multiple(d[k], K[moving[k]], Kd, len(g))
    slope = curvature = 0.0
    for k in range(count):
        slope += d[k] * g[moving[k]]
        curvature += d[k] * Kd[moving[k]]

    best = step = abs(slope) / curvature if curvature > 0 else inf
    sign = 1.0 if slope > 0 else -1.0
    for k in range(count):
        i = moving[k]
        if d[k] != 0:
            step = min(
                step, ((upper[i] if sign * d[k] > 0 else lower[i]) - beta[i]) / (sign * d[k])
            )
    if step == inf:
        return 0.0, False
    for k in range(count):
        i = moving[k]
        if d[k] != 0:
            bound = upper[i] if sign * d[k] > 0 else lower[i]
            reached = (bound - beta[i]) / (sign * d[k]) <= step * (1 + 1e-14)
            beta[i] = (
                bound if reached else min(max(beta[i] + sign * step * d[k], lower[i]), upper[i])
            )
    add_multiple(-sign * step, Kd, g, len(g))
    return step * (abs(slope) - step * curvature / 2), step == best


@compiled
def _adopt(K: Array, variables: Any, free: Any, candidates: Array) -> None:
    """Put variables from inside their bounds into the free set, if they keep it regular."""
    group, (L, _, references, size) = variables[3], free
    for j in candidates:
        if references[group[j]] < 0:
            references[group[j]] = j
        elif size[0] + 1 < len(L):
            pivot = next_row(K, group, free, j, _SAFE_PIVOT)
            if pivot > 0:
                append_row(free, j, pivot)


def largest_free_set(memory: float) -> int:
    """The most variables in a block, when it and a factor as large must fit in `memory` bytes."""
    return math.isqrt(int(memory / 20))


class _FreeSet:
    """The free variables and their factor, numbered within the present subproblem."""

    def __init__(self, state: TrainingState) -> None:
        self._state, self._limit = state, largest_free_set(state.memory)
        self._L = np.empty((0, 0))
        self._members, self._size = np.empty(0, np.int64), np.zeros(1, np.int64)
        self._references = np.full(len(state.problem.totals), -1)
        self._chosen = np.zeros(0, np.int64)

    @property
    def size(self) -> int:
        return int(self._size[0])

    @property
    def can_grow(self) -> bool:
        return self.size + 1 < len(self._L)

    @property
    def room_for_candidates(self) -> int:
        room = self._limit - self.size - len(self._references)
        if room < 8:
            raise FreeSetTooLarge(
                f"The active-set method's free set has reached {self.size} vectors, the most that "
                f"memory_mb allows. Raise memory_mb, or use the Automatic or Chunking trainer."
            )
        return min(_CANDIDATES + self.size // 4, room)

    def variables(self) -> Array:
        """The members, and then the references."""
        references = self._references[self._references >= 0]
        return self._chosen[np.concatenate([self._members[: self.size], references])]

    def renumber(self, chosen: Array) -> None:
        """Move to the subproblem on `chosen`, which starts with `variables()`."""
        if len(self._L) < len(chosen) + 2:
            lines = min(3 * len(chosen) // 2, self._limit) + 2
            L, self._L = self._L, np.empty((lines, lines))
            self._L[: self.size, : self.size] = L[: self.size, : self.size]
        self._chosen, self._members = chosen, np.arange(len(self._L))
        present = self._references >= 0
        self._references[present] = self.size + np.arange(present.sum())

    def _arguments(self, subproblem: Subproblem) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        variables = subproblem.beta, subproblem.lower, subproblem.upper, subproblem.group
        # With no equality, the subproblem's extra variable is the reference.
        references = self._references if len(self._references) else np.array([len(self._chosen)])
        return variables, (self._L, self._members, references, self._size)

    def adopt(self, waiting: Array) -> None:
        """Factorise on the free variables of a warm start. Any that would make the factor singular
        stay where they are, until they are priced like the rest."""
        while len(waiting) and self.size < self._state.problem.rank:
            held, batch = self.variables(), self.room_for_candidates
            self.renumber(chosen := np.concatenate([held, waiting[:batch]]))
            subproblem, waiting = self._state.subproblem(chosen), waiting[batch:]
            each = int(_OPERATIONS / len(chosen) ** 2) + 1
            for start in range(len(held), len(chosen), each):
                checkpoint()
                candidates = np.arange(start, min(start + each, len(chosen)))
                _adopt(subproblem.K, *self._arguments(subproblem), candidates)

    def solve(self, subproblem: Subproblem, aim: float, most: int) -> tuple[int, bool]:
        """Run `active_set_steps` on the subproblem. Return the steps, and whether it is solved."""
        g, violation = subproblem.gradient[: len(subproblem.beta)], math.inf
        scratch = np.empty(len(g) + 2, np.int64), np.empty((4, len(g) + 2))
        arguments = subproblem.K, g, *self._arguments(subproblem), *scratch, aim

        def loop(count: int) -> tuple[int, float, float]:
            nonlocal violation
            steps, gain, violation = active_set_steps(*arguments, count)
            return steps, gain, violation

        return self._state.take_steps(subproblem, loop, most), not violation > aim
