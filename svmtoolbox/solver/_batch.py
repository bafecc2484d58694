"""Many small problems, laid out so that one call can step on them all.

A small problem's steps take microseconds, and the Python around `Trainer.solve` would take far
longer. In the compiled code, `each` is (beta, lower, upper, group), with a line for each problem.
"""

from math import inf
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import PACK_BYTES, PADDING, aligned, compiled, dot, helper
from ._conditions import find_extremes
from ._feasibility import group_excess
from ._problem import DualProblem

_LANES = PACK_BYTES // 8  # float64 values that a compiled loop takes at once
_PATIENCE = 200  # steps a variable
_NO_KERNEL = np.zeros((0, 0)), np.zeros(0, int), np.zeros(0, int)


class Batch:
    """Many small dual problems, as plain arrays. `Trainer.batch_steps` is given one.

    Problem k has `sizes[k]` variables. Each array has a line for each problem, padded with
    variables whose bounds are both zero. Move `beta` in place, within its bounds and keeping each
    group's sum, until each problem's KKT violation is within its aim. The gradient is then computed
    afresh. `DualProblem` defines the symbols.

    Attributes
    ----------
    sizes, groups
        Each problem's number of variables, and the number of groups in any of them.
    K
        ``K[k, i]`` is row i of problem k's kernel matrix, with any ridge added.
    beta, gradient, lower, upper, group, diagonal
        Each variable's value, gradient, bounds, group and entry in that matrix's diagonal.
    slot, source
        For a trainer with `fetches_rows`. If `source` is not None the problems are larger, and
        `K`, `gradient` and `diagonal` are float32. That row is then ``K[0, slot[k, i]]``, and while
        the slot is -1 it must be got from `fetch_row`.
    aims, tolerances
        For each problem: the violation to step to, and that at which it is solved.
    steps_left
        The most steps to take on each problem. It is zero for one that is finished.
    algorithm
        The name that `Solution.algorithm` will give: by default, that of the trainer's class.

    Examples
    --------
    >>> from svmtoolbox import Automatic, Chunking, SupportVectorMachine, datasets
    >>> class Batched(Chunking):
    ...     def batch_steps(self, batch):
    ...         print(batch.sizes)
    ...         return Automatic().batch_steps(batch)
    >>> svm = SupportVectorMachine(trainer=Batched()).fit(*datasets.iris())
    [100 100 100]
    """

    source: Any = None

    def __init__(
        self, problem: DualProblem, start: Array, spans: Array, kernel: Any, name: str
    ) -> None:
        """Problem k has the variables from spans[k, 0] to spans[k, 1] of a stacked `problem`.

        With kernel = (K, lines, cols), the value between two of them is K[lines[i], cols[j]]. With
        None, a subclass brings the kernel values.
        """
        self.sizes = spans[:, 1] - spans[:, 0]
        self.groups, self.algorithm = len(problem.totals), name
        count, size = len(spans), int(self.sizes.max())
        width = size + -size % (_LANES if kernel else PADDING)
        height = size if kernel else 0
        self._blocks = aligned(count * height * width, np.float64).reshape(count, height, width)
        arrays = np.zeros((6, count, width))
        self.beta, self.checked_gradient, self.lower, self.upper, self._linear, self.diagonal = (
            arrays
        )
        self.K, self.gradient, self.errors = self._blocks, self.checked_gradient, np.zeros((0, 0))
        self.slot = np.tile(np.arange(height), (count, 1))
        self.group, self.steps_left = np.zeros((count, width), np.int8), np.zeros(count, int)
        self._each = self.beta, self.lower, self.upper, self.group
        self._unit = float(problem.unit or 0)
        self._scratch = np.arange(size), np.empty((2, self.groups))
        ridge = start[:0] if problem.ridge is None else problem.ridge
        stacked = start, problem.lower, problem.upper, problem.group, problem.linear, ridge
        kernel, out = kernel or _NO_KERNEL, (self._blocks, self._linear, self.diagonal)
        _lay_out(*kernel, spans, stacked, problem.totals, self._each, out)

    def __len__(self) -> int:
        return len(self.sizes)

    def patience(self) -> tuple[Array, float]:
        """The steps after which another method would be quicker, and the most for one call."""
        return _PATIENCE * self.sizes, inf

    def measure(self, tol: float, steps: Array) -> tuple[Array, Array, Array]:
        """Renew the gradient and the aims, after so many steps in all.

        Return the objectives, violations and multipliers.
        """
        objectives, violations, self.tolerances, self.aims = np.empty((4, len(self)))
        figures = objectives, violations, self.tolerances, self.aims
        multipliers = np.empty((len(self), self.groups))
        arrays = self._blocks, self._linear, self._each, self.sizes, *self._scratch
        _measure(*arrays, float(tol), self._unit, self.checked_gradient, figures, multipliers)
        return objectives, violations, multipliers


@compiled
def _lay_out(
    values: Array,
    lines: Array,
    cols: Array,
    spans: Array,
    stacked: Any,
    totals: Array,
    each: Any,
    out: Any,
) -> None:
    """Copy each problem out of the stack, and make its start feasible."""
    (beta, lower, upper, group), (K, linear, diagonal) = each, out
    start, all_lower, all_upper, all_group, all_linear, ridge = stacked
    for k in range(len(spans)):
        first, n = spans[k, 0], spans[k, 1] - spans[k, 0]
        for i in range(K.shape[1]):
            row, known = K[k, i], n if i < n else 0
            line = values[lines[first + min(i, n - 1)]]
            for j in range(known):
                row[j] = line[np.uint64(cols[np.uint64(first + j)])]
            for j in range(known, len(row)):
                row[j] = 0.0
        for i in range(n):
            v = first + i
            lower[k, i], upper[k, i], group[k, i] = all_lower[v], all_upper[v], all_group[v]
            beta[k, i] = min(max(start[v], lower[k, i]), upper[k, i])
            linear[k, i] = all_linear[v]
        for i in range(min(n, K.shape[1])):
            K[k, i, i] += ridge[first + i] if len(ridge) else 0.0
            diagonal[k, i] = K[k, i, i]
        _meet_totals((beta[k, :n], lower[k, :n], upper[k, :n], group[k, :n]), totals)


@compiled
def _measure(
    K: Array,
    linear: Array,
    each: Any,
    sizes: Array,
    numbers: Array,
    ends: Array,
    tol: float,
    unit: float,
    gradient: Array,
    figures: Any,
    multipliers: Array,
) -> None:
    objectives, violations, tolerances, aims = figures
    for k in range(len(sizes)):
        n, objectives[k], violations[k] = sizes[k], 0.0, 0.0
        variables = each[0][k, :n], each[1][k, :n], each[2][k, :n], each[3][k, :n]
        beta, g = variables[0], gradient[k, :n]
        for i in range(min(n, K.shape[1])):
            g[i] = linear[k, i] - dot(K[k, i], beta, n)
        objectives[k] = (dot(beta, linear[k], n) + dot(beta, g, n)) / 2
        find_extremes(g, variables, numbers[:n], ends[0], ends[1])
        for number in range(ends.shape[1]):
            violations[k] = max(violations[k], ends[0, number] - ends[1, number])
        tolerances[k] = tol * (unit or abs(_level(ends, 1) - _level(ends, 0)) / 2)
        # A nu machine's tolerance moves with its margin, so it must be looked at again on the way.
        aims[k] = max(0.9 * tolerances[k], 0.0 if unit else 0.01 * violations[k])
        _find_multipliers(g, variables, ends, multipliers[k])


@helper
def _meet_totals(variables: Any, totals: Array) -> None:
    """Move the first variables that have room until each group has its total."""
    beta, lower, upper, group = variables
    for number in range(len(totals)):
        excess, size = group_excess(beta, group, number, totals[number])
        missing = -excess
        for i in range(len(beta) if abs(missing) > 1e-14 * size else 0):
            if group[i] == number and abs(missing) > 1e-14 * size:
                value = min(max(beta[i] + missing, lower[i]), upper[i])
                missing, beta[i] = missing - (value - beta[i]), value


@helper
def _level(ends: Array, number: int) -> float:
    """The `midpoint` of a group's top and bottom."""
    top, bottom = ends[0, number], ends[1, number]
    if top == -inf:
        return bottom if bottom < inf else 0.0
    return (top + bottom) / 2 if bottom < inf else top


@helper
def _find_multipliers(g: Array, variables: Any, ends: Array, out: Array) -> None:
    """Each group's mean gradient over its free variables, or the middle of its range."""
    beta, lower, upper, group = variables
    for number in range(len(out)):
        total, count = 0.0, 0
        for i in range(len(beta)):
            if (group[i] == number) & (min(beta[i] - lower[i], upper[i] - beta[i]) > 0):
                total, count = total + g[i], count + 1
        out[number] = total / count if count else _level(ends, number)
