"""Solving many small problems in batches, and judging each."""

from typing import Any, Protocol

import numpy as np

from .._support import Array, parallel_map
from .._support.jit import clock, compiled
from ..gram import Gram
from ._batch import Batch
from ._certificate import duality_gap
from ._feasibility import is_plainly_feasible
from ._gradient import distinct_rows
from ._problem import DualProblem
from ._rounding import rounding_bounds
from ._solution import Solution, history_table
from ._verdict import verdict

#: The most variables in a problem of a batch.
SMALL = 512
_BATCH_VALUES = 2**18  # in the kernel blocks of a batch, which then stay in the processor's cache
_PATIENCE = 200  # steps a variable, beyond which another method would be quicker
_MOST_ROUNDS = 8
_STATUSES = None, "converged", "max_iter", "max_time"
_CONVERGED, _MAX_ITER, _MAX_TIME = 1, 2, 3


class BatchTrainer(Protocol):
    """What a `Stack` needs of a `Trainer`."""

    tol: float
    max_iter: int | None
    memory_mb: float
    threads: int | None

    def batch_steps(self, batch: Batch) -> Any: ...


class Stack:
    """Problems that stand end to end in one `DualProblem`, and their solutions.

    Problem k has the variables from edges[k] up to edges[k + 1], and all the equalities to itself.

    Attributes
    ----------
    beta, gradient, errors
        As in `Solution`, for all the variables.
    objectives, multipliers
        One, or one row, for each problem.
    """

    def __init__(self, problem: DualProblem, edges: Array, start: Array) -> None:
        self.problem, self.edges, count = problem, edges, len(edges) - 1
        self._spans, self.algorithm = np.array([edges[:-1], edges[1:]]).T.copy(), ""
        self.beta, (self.gradient, self.errors) = start.copy(), np.zeros((2, len(problem)))
        self.multipliers = np.zeros((count, len(problem.totals)))
        self.objectives, self._violations, self._gaps = np.zeros((3, count))
        self._first_objectives, self._first_violations = np.zeros((2, count))
        self._steps, self._statuses = np.zeros((2, count), int)
        self._evaluations, self._seconds = 0, 0.0  # each problem's share

    @property
    def statuses(self) -> list[str | None]:
        """Each problem's, or None if it is no plain case and is left for `Trainer.solve`."""
        return [_STATUSES[number] for number in self._statuses.tolist()]

    def solve(self, trainer: BatchTrainer, deadline: float) -> None:
        began, problem, sizes = clock(), self.problem, self.edges[1:] - self.edges[:-1]
        if len(problem.totals) == 0 or sizes.max() > SMALL:
            return
        gram = problem.gram.view(trainer.threads)
        rows, places = distinct_rows(problem.rows, len(gram))
        self._magnitudes = gram.magnitudes(rows)[places]
        self._centring_terms = gram.centring_term(rows)[places]
        if not self._magnitudes.max() < 1e50:
            return
        is_shared = len(rows) ** 2 <= min(2 * sizes.dot(sizes), trainer.memory_mb * 2**16)
        shared = (gram.block(rows, rows), places, places) if is_shared else None
        room = np.empty((2, len(problem)), int)

        def solve_some(numbers: Array) -> None:
            spans = self._spans[numbers]
            kernel = shared or _blocks(gram, problem.rows, spans, *room)
            batch = Batch(problem, self.beta, spans, kernel, type(trainer).__name__)
            self._solve_batch(batch, numbers, trainer, clock() > deadline)

        parallel_map(solve_some, _in_batches(sizes), gram.threads if is_shared else 1)
        self._evaluations = -(-gram.evaluations // len(sizes))
        self._seconds = (clock() - began) / len(sizes)

    def _solve_batch(
        self, batch: Batch, numbers: Array, trainer: BatchTrainer, is_late: bool
    ) -> None:
        most = batch.sizes * (1 if is_late else _PATIENCE)  # past max_time, one step a variable
        limit = 0 * most + _MAX_TIME * is_late
        if trainer.max_iter is not None:
            limit[most >= trainer.max_iter] = _MAX_ITER
            most = np.minimum(most, int(trainer.max_iter))
        steps, (objectives, violations, multipliers) = 0 * most, batch.measure(trainer.tol)
        self._first_objectives[numbers], self._first_violations[numbers] = objectives, violations
        for _ in range(_MOST_ROUNDS):
            batch.steps_left = np.maximum(most - steps, 0) * (violations > batch.tolerances)
            if not np.count_nonzero(batch.steps_left):
                break
            batch.aims[batch.steps_left == 0] = np.inf
            taken = trainer.batch_steps(batch)
            if taken is None:
                raise TypeError("batch_steps must return how many iterations each problem took.")
            steps += taken
            objectives, violations, multipliers = batch.measure(trainer.tol)

        problem, statuses, gaps = self.problem, limit * (steps >= most), np.empty(len(batch))
        ridge = gaps[:0] if problem.ridge is None else problem.ridge
        terms = problem.linear, problem.lower, problem.upper, problem.group, ridge
        found = batch.beta, batch.gradient, batch.tolerances, multipliers
        results = self.beta, self.gradient, self.errors, statuses, gaps
        sizes = self._magnitudes, self._centring_terms
        _judge_each(self._spans[numbers], terms, problem.totals, sizes, found, results)
        self.objectives[numbers], self._violations[numbers] = objectives, violations
        self.multipliers[numbers], self._gaps[numbers] = multipliers, gaps
        self._steps[numbers], self._statuses[numbers] = steps, statuses
        self.algorithm = batch.algorithm

    def solution(self, k: int) -> Solution:
        """The solution of problem k, which must have a status."""
        at, steps = slice(*self._spans[k]), self._steps.item(k)
        first = 0, 0, 0, self._first_objectives[k], self._first_violations[k]
        last = steps, self._seconds, self._evaluations, self.objectives[k], self._violations[k]
        return Solution(
            status=str(_STATUSES[self._statuses[k]]),
            objective=self.objectives.item(k),
            duality_gap=self._gaps.item(k),
            kkt_violation=self._violations.item(k),
            iterations=steps,
            kernel_evaluations=self._evaluations,
            seconds=self._seconds,
            beta=self.beta[at],
            history=history_table([first, last]),
            multipliers=self.multipliers[k],
            gradient=self.gradient[at],
            gradient_errors=self.errors[at],
            algorithm=self.algorithm,
        )


def _in_batches(sizes: Array) -> list[Array]:
    """The problems' numbers, in groups of about the same size, so that little is padding."""
    order, batches = (-sizes).argsort(kind="stable"), []
    while len(order):
        count = max(_BATCH_VALUES // (int(sizes[order[0]]) + 4) ** 2, 1)
        batches.append(order[:count])
        order = order[count:]
    return batches


def _blocks(gram: Gram, rows: Array, spans: Array, lines: Array, cols: Array) -> tuple[Array, ...]:
    """Some problems' kernel blocks, one below another, and each variable's line and column."""
    sizes, line = spans[:, 1] - spans[:, 0], 0
    K = np.empty((sizes.sum(), sizes.max()))
    for start, end in spans.tolist():
        cols[start:end] = places = np.arange(end - start)
        lines[start:end] = line + places
        K[line : line + len(places), : len(places)] = gram.block(rows[start:end], rows[start:end])
        line += len(places)
    return K, lines, cols


@compiled
def _judge_each(
    spans: Array, terms: Any, totals: Array, sizes: Any, found: Any, results: Any
) -> None:
    """Copy a batch's points into the stack, and give each the certificate's verdict.

    `statuses` holds the limit that each problem has met, if any. One whose rounding errors are not
    plainly negligible is left with none.
    """
    (linear, lower, upper, group, ridge), (magnitudes, centring_terms) = terms, sizes
    betas, gradients, targets, multipliers = found
    all_beta, all_g, all_errors, statuses, gaps = results
    for k in range(len(spans)):
        at = slice(spans[k, 0], spans[k, 1])
        beta, g, errors = all_beta[at], all_g[at], all_errors[at]
        variables, residual, doubt = (beta, lower[at], upper[at], group[at]), 0.0, 0.0
        for i in range(len(beta)):
            beta[i], g[i] = betas[k, i], gradients[k, i]
            residual = max(residual, 2e-13 * abs(beta[i]))  # more would not be plainly feasible
        rounding_bounds(linear[at], magnitudes[at], beta, errors)
        for i in range(len(beta)):
            errors[i] += abs(centring_terms[at][i]) * residual
            doubt = max(doubt, errors[i])
        gaps[k] = duality_gap(g, variables, ridge[at], multipliers[k])
        if not (doubt <= 0.02 * targets[k] and is_plainly_feasible(variables, totals, 0.0)):
            statuses[k] = 0
        elif verdict(g, errors, variables, len(totals), targets[k])[0]:
            statuses[k] = _CONVERGED
