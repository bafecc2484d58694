"""A batch of problems of up to some thousands of variables, such as pairs of classes or folds.

Most of such a matrix is never needed, so the trainer's loop fetches the rows that it steps on, in
float32. Its gradient then has a small error of known size. Wherever that could alter the KKT
conditions, the gradient is computed afresh in float64, as the `Certificate` does it.
"""

import numpy as np

from .._support import Array
from .._support.jit import aligned
from ..gram import CHECKED_SIGMAS, Gram, RowCache
from ._batch import Batch
from ._gradient import error_of_steps
from ._problem import DualProblem
from ._row_source import cache_bytes, collect_evaluations, row_source

_PATIENCE = 5  # steps a variable
_CALL_NS = 2e8  # for one call of the trainer, if every step had to fetch both its rows
_SCAN_NS = 0.3  # for each variable in a step
_SPOT_CHECKS_EVERY = 61  # variables, in case an error was not foreseen


class LargeBatch(Batch):
    """`error` is that of a kernel value in float32, `memory` the most bytes for its rows, and
    `diagonal` that of the stacked problem's matrix."""

    def __init__(
        self,
        problem: DualProblem,
        start: Array,
        spans: Array,
        name: str,
        gram: Gram,
        diagonal: Array,
        error: float,
        memory: float,
    ) -> None:
        super().__init__(problem, start, spans, None, name)
        (count, width), self._gram, self._error = self.beta.shape, gram, error

        def in_lines(values: Array, dtype: type) -> Array:
            lines = aligned(count * width, dtype).reshape(count, width)
            for line, (first, end) in zip(lines, spans.tolist()):
                line[: end - first], line[end - first :] = values[first:end], 0
            return lines

        self._rows, self.diagonal = in_lines(problem.rows, np.int64), in_lines(diagonal, np.float32)
        self._ridge = (
            np.zeros((0, 0)) if problem.ridge is None else in_lines(problem.ridge, np.float64)
        )
        height = int(np.clip(cache_bytes(gram, memory) / (4 * width), 4, width))
        self.K = aligned(height * width, np.float32).reshape(1, height, width)
        cache, operands = RowCache(self.K[0], count * width), gram.panel_operands(True)
        self._largest = float(self.diagonal.max())
        self._is_real = np.arange(width) < self.sizes[:, None]
        self.slot = cache.slot.reshape(count, width)
        self.source = row_source(operands, cache, self._rows, self.sizes, self._ridge)

        self.checked_gradient[:], self.errors = self._linear, np.zeros((count, width))
        self._start_norms = np.sqrt(np.einsum("ki,ki->k", self.beta, self.beta))
        for k in np.flatnonzero(self._start_norms).tolist():
            self.checked_gradient[k, : self.sizes[k]] = self._afresh(k, slice(self.sizes[k]), True)
        self.gradient = aligned(count * width, np.float32).reshape(count, width)
        self.gradient[:] = self.checked_gradient
        self._steps = np.where(self._start_norms > 0, -1, 0)  # so a warm start counts as a move

    def patience(self) -> tuple[Array, float]:
        step_ns = self.sizes.sum() * (2 * self._gram.cost + _SCAN_NS)
        return _PATIENCE * self.sizes, max(_CALL_NS // step_ns, 100)

    def measure(self, tol: float, steps: Array) -> tuple[Array, Array, Array]:
        self._gram.evaluations += collect_evaluations(self.source)
        has_moved, self._steps = steps != self._steps, steps.copy()
        if not has_moved.any():
            return super().measure(tol, steps)
        at = slice(None) if has_moved.all() else has_moved
        self.checked_gradient[at], doubts = self.gradient[at], self._error_bounds(steps)
        self.errors[at] = doubts[at, None]
        figures = _, violations, multipliers = super().measure(tol, steps)
        looks_solved = has_moved & (violations <= self.tolerances)
        if not looks_solved.any():
            return figures
        levels = multipliers if self.groups == 1 else np.take_along_axis(multipliers, self.group, 1)
        is_near = np.abs(self.checked_gradient - levels) <= (self.tolerances + 2 * doubts)[:, None]
        is_near[:, ::_SPOT_CHECKS_EVERY] = True
        for k in np.flatnonzero(looks_solved).tolist():
            self._correct(k, np.flatnonzero(is_near[k, : self.sizes[k]]), doubts[k])
        return super().measure(tol, steps)

    def _error_bounds(self, steps: Array) -> Array:
        """The most that each problem's gradient is off: by the kernel's values, and by rounding."""
        sizes = np.sqrt(np.einsum("ki,ki->k", self.beta, self.beta)) + 2 * self._start_norms
        by_steps = error_of_steps(steps, self.gradient * self._is_real, self.beta, self._largest)
        return np.asarray(CHECKED_SIGMAS * (self._error * sizes + by_steps))

    def _correct(self, k: int, chosen: Array, doubt: float) -> None:
        g, exact = self.checked_gradient[k], self._afresh(k, chosen, False)
        if np.abs(exact - g[chosen]).max() > doubt / 2:  # something unforeseen has spoilt them
            exact = self._afresh(k, chosen := np.arange(self.sizes[k]), False)
        g[chosen] = self.gradient[k, chosen] = exact
        self.errors[k, chosen] = 1e-5 * doubt  # float64's, in a sum whose order was not shuffled

    def _afresh(self, k: int, chosen: Array | slice, float32: bool) -> Array:
        beta, rows = self.beta[k], self._rows[k]
        support = (beta != 0).nonzero()[0]
        outputs = self._gram.product(rows[chosen], rows[support], beta[support], float32)
        if self._ridge.size:
            outputs += self._ridge[k, chosen] * beta[chosen]
        return np.asarray(self._linear[k, chosen] - outputs)
