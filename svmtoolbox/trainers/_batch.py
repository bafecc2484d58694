"""Many small problems in one compiled call.

A small problem's pair steps take microseconds, and the Python around them would take far longer.
So each is solved on its whole kernel block, and then judged by the certificate's own checks on a
fresh gradient. Only a plain case passes here. Any other is left for `Trainer.solve`.

In the compiled code, `terms` is (linear, ridge, magnitudes, dropped), with an entry a variable, and
`work` is (K, slot, diagonal, g, masks, ends), with room for the largest problem.
"""

from itertools import pairwise
from math import inf
from typing import Any

import numpy as np

from ..common import EPSILON, Array, parallel_map
from ..gram import KernelMatrix, matrix_of
from ..jit import aligned, clock, compiled, dot, helper, lanes, padded
from ._certificate import duality_gap
from ._conditions import find_extremes
from ._feasibility import is_plainly_feasible
from ._gradient import distinct_rows
from ._problem import DualProblem
from ._rounding import rounding_bounds
from ._smo import pair_steps
from ._solution import Solution, history_table

#: The most variables in a problem of a batch.
SMALL = 512

_CALL_VALUES = 2**19  # in the kernel blocks of one compiled call: more than any one block
_PATIENCE = 200  # pair steps a variable, beyond which another method would be quicker


class Batch:
    """Problems that stand end to end in one `DualProblem`, and their solutions.

    Problem k has the variables from edges[k] up to edges[k + 1], and all the equalities to itself.

    Attributes
    ----------
    beta, gradient, errors
        As in `Solution`, for all the variables.
    multipliers
        A row for each problem.
    has_passed
        For each problem, whether it is solved and certified.
    """

    algorithm = "SMO"

    def __init__(self, problem: DualProblem, edges: Array, start: Array) -> None:
        self.problem, self.edges, count = problem, edges, len(edges) - 1
        self.beta = np.minimum(np.maximum(start, problem.lower), problem.upper)
        self.gradient, self.errors = np.zeros((2, len(problem)))
        self.multipliers = np.zeros((count, len(problem.totals)))
        self.has_passed = np.zeros(count, bool)
        # The objective and violation at the start and at the end, the duality gap, and the steps.
        self._figures = np.zeros((count, 6))
        self._evaluations, self._seconds = 0, 0.0  # each problem's share

    def solve(self, tol: float, threads: int | None, memory: float) -> None:
        began, problem, edges = clock(), self.problem, self.edges
        matrix, sizes = matrix_of(problem.gram).view(threads), edges[1:] - edges[:-1]
        if len(problem.totals) == 0 or sizes.max() > SMALL:
            return
        rows, places = distinct_rows(problem.rows, len(matrix))
        magnitudes, dropped = matrix.magnitudes(rows)[places], matrix.dropped(rows)[places]
        if not magnitudes.max() < 1e50:
            return
        ridge = np.zeros(len(problem)) if problem.ridge is None else problem.ridge
        variables = self.beta, problem.lower, problem.upper, problem.group
        posed = (problem.linear, ridge, magnitudes, dropped), variables, problem.totals
        values = (sizes * sizes).cumsum()
        is_shared = len(rows) ** 2 <= min(2 * values[-1], memory / 16)
        K = matrix.block(rows, rows) if is_shared else None

        def solve_chunk(chunk: tuple[int, int]) -> None:
            some, own = slice(*chunk), edges[chunk[0] : chunk[1] + 1]
            at = places[own[0] :]
            kernel = _blocks(matrix, problem.rows, own) if K is None else (K, at, at)
            work = _work(int(sizes[some].max()), len(problem.totals))
            each = self.multipliers[some], self._figures[some], self.has_passed[some]
            results = self.gradient, self.errors, *each
            _solve_each(*kernel, own, *posed, problem.unit or 0.0, float(tol), work, results)

        cuts = values.searchsorted(np.arange(_CALL_VALUES, values[-1], _CALL_VALUES)).tolist()
        parallel_map(
            solve_chunk, list(pairwise([0, *cuts, len(sizes)])), threads if is_shared else 1
        )
        self._evaluations = -(-matrix.evaluations // len(sizes))
        self._seconds = (clock() - began) / len(sizes)

    @property
    def objectives(self) -> Array:
        return self._figures[:, 2]

    def solution(self, k: int) -> Solution:
        """The solution of problem k, which must have passed."""
        *start, objective, violation, gap, steps = self._figures[k].tolist()
        costs, own = (int(steps), self._evaluations, self._seconds), slice(*self.edges[k : k + 2])
        end = steps, self._seconds, self._evaluations, objective, violation
        history = history_table([(0, 0, 0, *start), end])
        details = self.multipliers[k], self.gradient[own], self.errors[own], self.algorithm
        figures = objective, gap, violation, *costs
        return Solution("converged", *figures, self.beta[own], history, *details)


def _blocks(matrix: KernelMatrix, rows: Array, edges: Array) -> tuple[Array, Array, Array]:
    """The problems' kernel blocks, one below another, and each variable's line and column there."""
    sizes, first = np.diff(edges), int(edges[0])
    K, lines = np.empty((edges[-1] - first, sizes.max())), np.arange(edges[-1] - first)
    for start, end in pairwise(edges.tolist()):
        K[start - first : end - first, : end - start] = matrix.block(*[rows[start:end]] * 2)
    return K, lines, lines - np.repeat(edges[:-1] - first, sizes)


def _work(size: int, groups: int) -> tuple[Array, ...]:
    width = padded(size)
    lines = aligned((size + 2 + 2 * groups) * width, np.float64).reshape(-1, width)
    lines[:] = 0.0
    masks = lines[size + 2 :].reshape(2, groups, width)
    return lines[:size], np.arange(size), lines[size], lines[size + 1], masks, np.empty((2, groups))


@compiled
def _solve_each(
    values: Array,
    lines: Array,
    cols: Array,
    edges: Array,
    terms: Any,
    all_variables: Any,
    totals: Array,
    unit: float,
    tol: float,
    work: Any,
    results: Any,
) -> None:
    """Variable v has the kernel values values[lines[v - edges[0]]], at its problem's `cols`."""
    K, slot, diagonal, scratch, masks, ends = work
    gradient, errors, multipliers, figures, has_passed = results
    for k in range(len(edges) - 1):
        first, last = edges[k], edges[k + 1]
        n, at, own = last - first, first - edges[0], slice(first, last)
        beta, linear, ridge = all_variables[0][own], terms[0][own], terms[1][own]
        variables = beta, all_variables[1][own], all_variables[2][own], all_variables[3][own]
        g, largest = scratch[: n + -n % lanes(scratch)], 0.0
        for i in range(n):
            line = values[lines[at + i]]
            for j in range(n):
                K[i, j] = line[np.uint64(cols[at + j])]
            diagonal[i] = K[i, i] = K[i, i] + ridge[i]
            largest = max(largest, abs(diagonal[i]))
        for i in range(len(g)):
            g[i] = 0.0
            for number in range(len(totals)):
                masks[0, number, i] = masks[1, number, i] = inf
        _meet_totals(variables, totals)

        # Step to `tol`. On the very smallest, three more digits cost next to nothing.
        objective, violation, target = _measure(K, linear, variables, unit, tol, slot[:n], g, ends)
        figures[k, 0], figures[k, 1], steps, aim = objective, violation, 0, inf
        while violation > target and steps < _PATIENCE * n and aim > 0.9 * target:
            aim, most = max(0.9 * target, 0.0 if unit else 0.01 * violation), _PATIENCE * n - steps
            for _ in range(2 if n <= 128 and aim == 0.9 * target else 1):
                arrays = K, slot, diagonal, g, variables, masks
                steps += pair_steps(*arrays, EPSILON * largest + 1e-300, n > 0, aim, most)[0] or 1
                aim, most = 1e-3 * aim, max(30 * n, 1000)
            objective, violation, target = _measure(
                K, linear, variables, unit, tol, slot[:n], g, ends
            )

        # Judge.
        rounding_bounds(linear, terms[2][own], beta, errors[own])
        doubt = _doubt(errors[own], beta, terms[3][own])
        is_optimal = violation <= target and doubt <= 0.02 * target
        _find_multipliers(g, variables, ends, multipliers[k])
        figures[k, 2], figures[k, 3], figures[k, 5] = objective, violation, steps
        figures[k, 4] = duality_gap(g, variables, ridge, multipliers[k])
        has_passed[k] = is_optimal and is_plainly_feasible(variables, totals, 0.0)
        for i in range(n):
            gradient[first + i] = g[i]


@helper
def _meet_totals(variables: Any, totals: Array) -> None:
    """Move the first variables that have room until each group has its total."""
    beta, lower, upper, group = variables
    for number in range(len(totals)):
        missing, size = totals[number], abs(totals[number])
        for i in range(len(beta)):
            if group[i] == number:
                missing, size = missing - beta[i], max(size, abs(beta[i]))
        for i in range(len(beta)):
            if group[i] == number and abs(missing) > 1e-14 * size:
                value = min(max(beta[i] + missing, lower[i]), upper[i])
                missing, beta[i] = missing - (value - beta[i]), value


@helper
def _measure(
    K: Array,
    linear: Array,
    variables: Any,
    unit: float,
    tol: float,
    each: Array,
    g: Array,
    ends: Array,
) -> tuple[float, float, float]:
    """Compute g and its extremes afresh. Return the objective, the violation and its target."""
    beta, objective, violation = variables[0], 0.0, 0.0
    for i in each:
        g[i] = linear[i] - dot(K[i], beta, len(beta))
        objective += beta[i] * (linear[i] + g[i]) / 2
    find_extremes(g, g[:0], variables, each, ends[0], ends[1])
    for number in range(ends.shape[1]):
        violation = max(violation, ends[0, number] - ends[1, number])
    return objective, violation, tol * (unit or abs(_level(ends, 1) - _level(ends, 0)) / 2)


@helper
def _level(ends: Array, number: int) -> float:
    """The `midpoint` of a group's top and bottom."""
    top, bottom = ends[0, number], ends[1, number]
    if top == -inf:
        return bottom if bottom < inf else 0.0
    return (top + bottom) / 2 if bottom < inf else top


@helper
def _doubt(errors: Array, beta: Array, dropped: Array) -> float:
    """The most error in any gradient, with what the sum's residual adds to a centred kernel."""
    residual, doubt = 0.0, 0.0
    for value in beta:
        residual = max(residual, 2e-13 * abs(value))  # more would not be plainly feasible
    for i in range(len(beta)):
        errors[i] += abs(dropped[i]) * residual
        doubt = doubt if errors[i] < doubt else errors[i]
    return doubt


@helper
def _find_multipliers(g: Array, variables: Any, ends: Array, out: Array) -> None:
    """Each group's mean gradient over its free variables, or the middle of its range."""
    beta, lower, upper, group = variables
    for number in range(len(out)):
        total, count = 0.0, 0
        for i in range(len(beta)):
            if group[i] == number and lower[i] < beta[i] < upper[i]:
                total, count = total + g[i], count + 1
        out[number] = total / count if count else _level(ends, number)
