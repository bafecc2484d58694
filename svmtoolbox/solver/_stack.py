"""Solving many small problems in batches, and judging each."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from .._support import Array, available, checkpoint, parallel_map
from .._support.jit import clock, compiled
from ..gram import Gram
from ._batch import Batch
from ._certificate import duality_gap
from ._feasibility import is_plainly_feasible
from ._gradient import distinct_rows, float32_error
from ._large_batch import LargeBatch
from ._problem import DualProblem
from ._rounding import rounding_bounds
from ._solution import Solution, history_table
from ._verdict import verdict

#: The most variables in a problem of a batch.
SMALL = 512
#: The same, for a trainer that fetches its rows.
LARGE = 8192
_BATCH_VALUES = 2**18  # in the kernel blocks of a batch, which then stay in the processor's cache
_LARGE_BATCH = 2**14  # variables
_LEAST_BATCHES = 6  # of large problems, so that threads have work to share
_SHARED_VALUES = 2**16  # for each MB of memory: half of it may hold one matrix for all the problems
_LARGEST_VALUE = 1e50  # of the kernel. Beyond it, products might overflow.
_NEGLIGIBLE = 0.02  # a rounding error, as a share of the tolerance
_MOST_ROUNDS = 8  # in which a problem is reported as solved, and is found not to be
_STATUSES = None, "converged", "max_iter", "max_time"
_CONVERGED, _MAX_ITER, _MAX_TIME = 1, 2, 3

_Distinct = tuple[Array, Array]  # the distinct rows, and each variable's place among them
_Run = Callable[[Batch, Array], None]  # solves a batch, given its problems' numbers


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
        self._sizes = edges[1:] - edges[:-1]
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

    def has_gained(self, k: int) -> bool:
        """Whether problem k is large, and has taken steps that another method can go on from."""
        return bool(self._steps[k] and self._sizes[k] > SMALL)

    def solve(self, trainer: BatchTrainer, largest: int, deadline: float) -> None:
        """Solve the problems of up to `largest` variables. The others keep the status None."""
        began, problem, sizes = clock(), self.problem, self._sizes
        if len(problem.totals) == 0 or sizes.min() > largest:
            return
        gram = problem.gram.view(trainer.threads)
        rows, places = distinct_rows(problem.rows, len(gram))
        scales = gram.magnitudes(rows)[places], gram.centring_term(rows)[places]
        if not scales[0].max() < _LARGEST_VALUE:
            return
        run = partial(self._solve_batch, trainer, deadline, scales)
        if (small := np.flatnonzero(sizes <= SMALL)).size:
            self._solve_small(small, trainer, gram, (rows, places), run)
        large = np.flatnonzero((SMALL < sizes) & (sizes <= largest))
        if large.size and not problem.is_stiff:
            self._solve_large(large, trainer, gram, (rows, places), run)
        self._evaluations = -(-gram.evaluations // len(sizes))
        self._seconds = (clock() - began) / len(sizes)

    def _solve_small(
        self, small: Array, trainer: BatchTrainer, gram: Gram, distinct: _Distinct, run: _Run
    ) -> None:
        """On whole kernel blocks: from one matrix that all share, if that is less work."""
        problem, name, (rows, places) = self.problem, type(trainer).__name__, distinct
        most = min(2 * np.square(self._sizes[small]).sum(), trainer.memory_mb * _SHARED_VALUES)
        shared = (gram.block(rows, rows), places, places) if len(rows) ** 2 <= most else None
        room = np.empty((2, len(problem)), int)

        def work(numbers: Array) -> None:
            spans = self._spans[numbers]
            kernel = shared or _blocks(gram, problem.rows, spans, *room)
            run(Batch(problem, self.beta, spans, kernel, name), numbers)

        batches = _in_batches(small, self._sizes, lambda n: _BATCH_VALUES // (n + 4) ** 2)
        parallel_map(work, batches, gram.threads if shared else 1)

    def _solve_large(
        self, large: Array, trainer: BatchTrainer, gram: Gram, distinct: _Distinct, run: _Run
    ) -> None:
        """On rows that are fetched in float32, if that is accurate enough."""
        problem, name, (rows, places) = self.problem, type(trainer).__name__, distinct
        if not (error := float32_error(problem, rows, trainer.tol)):
            return
        diagonal = gram.diagonal(rows)[places] + (0 if problem.ridge is None else problem.ridge)
        memory = trainer.memory_mb * 2**20 / available(gram.threads)

        def work(numbers: Array) -> int:
            view, spans = gram.view(gram.threads), self._spans[numbers]
            run(LargeBatch(problem, self.beta, spans, name, view, diagonal, error, memory), numbers)
            return view.evaluations

        most = len(large) // _LEAST_BATCHES
        batches = _in_batches(large, self._sizes, lambda n: min(_LARGE_BATCH // n, most))
        gram.evaluations += sum(parallel_map(work, batches, gram.threads))

    def _solve_batch(
        self, trainer: BatchTrainer, deadline: float, scales: Any, batch: Batch, numbers: Array
    ) -> None:
        """`scales` are the kernel's magnitudes and centring terms, which bound its rounding."""
        most, most_at_once = batch.patience()
        limit = 0 * most  # the status of each problem, should it use up its steps
        if trainer.max_iter is not None:
            limit[most >= trainer.max_iter] = _MAX_ITER
            most = np.minimum(most, int(trainer.max_iter))
        steps, failures = 0 * most, 0 * most
        objectives, violations, multipliers = batch.measure(trainer.tol, steps)
        self._first_objectives[numbers], self._first_violations[numbers] = objectives, violations
        while True:
            checkpoint()
            if clock() > deadline:  # one step a variable still makes a usable machine
                limit[most > batch.sizes], most = _MAX_TIME, np.minimum(most, batch.sizes)
            is_open = (violations > batch.tolerances) & (failures < _MOST_ROUNDS)
            batch.steps_left = np.clip(most - steps, 0, most_at_once).astype(int) * is_open
            if not np.count_nonzero(batch.steps_left):
                break
            batch.aims[batch.steps_left == 0] = np.inf
            taken = trainer.batch_steps(batch)
            if taken is None:
                raise TypeError("batch_steps must return how many iterations each problem took.")
            steps, failures = steps + taken, failures + (taken < batch.steps_left)
            objectives, violations, multipliers = batch.measure(trainer.tol, steps)

        problem, statuses, gaps = self.problem, limit * (steps >= most), np.empty(len(batch))
        ridge = gaps[:0] if problem.ridge is None else problem.ridge
        terms = problem.linear, problem.lower, problem.upper, problem.group, ridge
        found = batch.beta, batch.checked_gradient, batch.errors, batch.tolerances, multipliers
        results = self.beta, self.gradient, self.errors, statuses, gaps
        _judge_each(self._spans[numbers], terms, problem.totals, scales, found, results)
        self.objectives[numbers], self._violations[numbers] = objectives, violations
        self.multipliers[numbers], self._gaps[numbers] = multipliers, gaps
        self._steps[numbers], self._statuses[numbers] = steps, statuses
        self.algorithm = batch.algorithm

    def solution(self, k: int) -> Solution:
        """The solution of problem k. One that has no status has only used up its steps."""
        at, steps = slice(*self._spans[k]), self._steps.item(k)
        first = 0, 0, 0, self._first_objectives[k], self._first_violations[k]
        last = steps, self._seconds, self._evaluations, self.objectives[k], self._violations[k]
        return Solution(
            status=_STATUSES[self._statuses[k]] or "max_iter",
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


def _in_batches(numbers: Array, sizes: Array, most_of: Callable[[int], int]) -> list[Array]:
    """These problems, in groups of about the same size, so that little is padding."""
    order, batches = numbers[(-sizes[numbers]).argsort(kind="stable")], []
    while len(order):
        count = max(most_of(int(sizes[order[0]])), 1)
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
    spans: Array, terms: Any, totals: Array, scales: Any, found: Any, results: Any
) -> None:
    """Copy a batch's points into the stack, and give each the certificate's verdict.

    `statuses` holds the limit that each problem has met, if any. One whose rounding errors are not
    plainly negligible is left with none.
    """
    (linear, lower, upper, group, ridge), (magnitudes, centring_terms) = terms, scales
    betas, gradients, more_errors, targets, multipliers = found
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
            errors[i] += more_errors[k, i] if len(more_errors) else 0.0
        gaps[k] = duality_gap(g, variables, ridge[at], multipliers[k])
        if not (doubt <= _NEGLIGIBLE * targets[k] and is_plainly_feasible(variables, totals, 0.0)):
            statuses[k] = 0
        elif verdict(g, errors, variables, len(totals), targets[k])[0]:
            statuses[k] = _CONVERGED
