"""The linear equations of an interior-point step.

With H = K + diag(ridge), D the diagonal that the bounds add, and A the groups' indicators, they are

    (H + D) x + A' m = forces    and    A x = sums.

Variables that share a kernel row, as in regression, are solved for together. What remains is
(K + diag(extra)) u = values, with an unknown for each row.
"""

from collections.abc import Callable

import numpy as np

from ..._support import Array
from ...kernels.engine import Features
from ...solver import DualProblem, TrainingState, distinct_rows
from ._linear_system import LinearSystem

Solver = Callable[[Array], Array]


def _row_count(problem: DualProblem) -> int:
    return int(np.count_nonzero(np.bincount(problem.rows)))


def _useful_features(problem: DualProblem, rows: int) -> Features | None:
    F = problem.gram.features()
    return F if F is not None and 2 * F.dimension < rows else None


def bytes_needed(problem: DualProblem) -> int:
    """For the matrix and its factor."""
    rows = _row_count(problem)
    F = _useful_features(problem, rows)
    return 16 * (rows if F is None else F.dimension) ** 2


class _WholeKernel:
    """K, in memory."""

    least_extra = 1e-13  # as a share of K's diagonal. Less would be lost in the factorisation.

    def __init__(self, state: TrainingState, rows: Array) -> None:
        self._K, self._threads = state.problem.gram.block(rows, rows), state.threads
        if len(state.problem.totals):
            # With fixed sums a constant changes nothing, and a sigmoid kernel needs one.
            self._K += max(-2 * self._K.mean(), 0.0)

    def times(self, u: Array) -> Array:
        return np.asarray(np.einsum("ij,j->i", self._K, u))

    def solver(self, extra: Array) -> Solver:
        return LinearSystem(self._K, extra, self._threads).solve


class _LowRankKernel:
    """K = F F', which the Woodbury identity reduces to equations with an unknown for each feature.

    That loses digits near the optimum. Refinement and the crossover make up for them.
    """

    least_extra = 1e-12

    def __init__(self, state: TrainingState, F: Features, rows: Array) -> None:
        self._F = F.subset(rows, state.memory - 16 * F.dimension**2)
        self._all, self._threads = np.arange(len(rows)), state.threads

    def times(self, u: Array) -> Array:
        return self._F.project(self._F.combine(self._all, u))

    def solver(self, extra: Array) -> Solver:
        F, squares = self._F, np.zeros((self._F.dimension,) * 2)
        F.add_squares(self._all, 1 / extra, squares)
        small = LinearSystem(squares, np.ones(F.dimension), self._threads)

        def solve(values: Array) -> Array:
            w = small.solve(F.combine(self._all, values / extra))
            return np.asarray((values - F.project(w)) / extra)

        return solve


class BarrierSystem:
    """Those equations on the active variables. `groups` is A, and `diagonal` is that of H."""

    def __init__(self, state: TrainingState) -> None:
        problem, active = state.problem, state.active
        rows, self._row = distinct_rows(problem.rows[active], len(problem.gram))
        F = _useful_features(problem, _row_count(problem))
        self._kernel = _WholeKernel(state, rows) if F is None else _LowRankKernel(state, F, rows)
        self._ridge = 0.0 if problem.ridge is None else problem.ridge[active]
        self.groups = problem.group[active] == np.arange(len(problem.totals))[:, None]
        self.diagonal = state.diagonal[active]

    def times(self, x: Array) -> Array:
        """H x, for an x whose sums are zero."""
        Kx = self._kernel.times(np.bincount(self._row, x))[self._row]
        return np.asarray(Kx + self._ridge * x)

    def factorise(self, D: Array, is_pinned: Array) -> None:
        """Prepare for `solve`. The variables that are pinned will not move."""
        sizes = np.abs(self.diagonal) + 1e-6 * (np.abs(self.diagonal).mean() or 1.0)
        self._D = D + sizes * np.where(is_pinned, 1e30, self._kernel.least_extra)
        self._compliance, self._is_pinned = 1 / (self._D + self._ridge), is_pinned
        by_row = np.bincount(self._row, self._compliance)
        self._share = self._compliance / by_row[self._row]
        self._solve_rows: Solver = np.asarray  # free the last factor first
        self._solve_rows = self._kernel.solver(1 / by_row)
        self._responses = np.reshape([self._free(mask) for mask in self.groups], self.groups.shape)
        coupling = np.einsum("in,jn->ij", self.groups * 1.0, self._responses)
        self._coupling = LinearSystem(coupling, np.zeros(len(coupling)), 1)

    def solve(self, forces: Array, sums: Array) -> tuple[Array, Array]:
        """x and m. A second pass solves for the errors of the first."""
        x, m = self._solve_once(forces, sums)
        forces = forces - self.times(x) - self._D * x - (m[:, None] * self.groups).sum(axis=0)
        more_x, more_m = self._solve_once(forces, sums - (self.groups * x).sum(axis=1))
        return np.where(self._is_pinned, 0.0, x + more_x), m + more_m

    def _solve_once(self, forces: Array, sums: Array) -> tuple[Array, Array]:
        x = self._free(forces)
        m = self._coupling.solve((self.groups * x).sum(axis=1) - sums)
        return x - (m[:, None] * self._responses).sum(axis=0), m

    def _free(self, forces: Array) -> Array:
        """(H + D)^-1 forces: the answer if there were no equalities."""
        mean = np.bincount(self._row, self._share * forces)
        together = self._share * self._solve_rows(mean)[self._row]
        return np.asarray(together + self._compliance * (forces - mean[self._row]))
