"""The variables of a dual problem, and its gradient, kept up to date with a known error."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._support import Array, scatter
from .._support.jit import compiled
from ..gram import product_error
from ._problem import DualProblem
from ._rounding import rounding_bounds, rounding_ceiling


class Start(NamedTuple):
    """A starting point, which need not be feasible. If K beta and its typical errors are given,
    training skips its first pass over the data."""

    beta: Array
    outputs: Array | None = None
    errors: Array | None = None


def distinct_rows(rows: Array, count: int) -> tuple[Array, Array]:
    """np.unique(rows, return_inverse=True) without a sort, for rows below `count`."""
    is_used = np.zeros(count, bool)
    is_used[rows] = True
    return is_used.nonzero()[0], (is_used.cumsum() - 1)[rows]


def float32_error(problem: DualProblem, rows: Array, tol: float) -> float:
    """That of a kernel value on the problem's `rows`, or zero if float32 could not resolve
    `tol`."""
    error, unit = problem.gram.float32_error(rows), problem.unit or 1.0
    widths = problem.upper - problem.lower
    widths = widths[widths < np.inf]
    widest, typical = float(widths.max(initial=0)), float(widths.sum()) / len(problem)
    in_range = 1e-12 < max(widest, 1) * unit < 1e12 and not 0 < widest <= 1e-12
    in_range = in_range and np.abs(problem.linear).max() < 1e12
    return error if in_range and error < math.inf and error * typical < tol * unit else 0.0


def error_of_steps(steps: Any, g: Array, beta: Array, largest_value: float) -> Any:
    """The typical rounding error in a gradient g that has been updated so many times in float32.

    Several problems may each have a line.
    """
    size = np.abs(g).max(axis=-1) + 1 + np.abs(beta).max(axis=-1) * largest_value
    return 2.0**-25 * np.sqrt(steps + 1) * size


class Gradient:
    """beta, the objective, and g = linear - (K + diag(ridge)) beta.

    Two things make updates cheap. Only the *active* variables are updated; those that are set
    aside remember beta as it was, and catch up from the difference. And updates may use float32.
    The errors of the updates add up like a random walk, so their typical size is known, and
    `recompute` is needed only where that size matters.

    Attributes
    ----------
    largest
        The largest size that any variable has had since `refresh`. Its rounding errors
        stay in the gradient when it shrinks.
    magnitudes, largest_value
        Each variable's m_i, as in `_rounding`, and the largest m_i m_j.
    float32_error
        The typical error of a kernel value in float32, or zero while updates use float64.
    noise
        The typical error that every value has gathered since `errors` was last called.
    aim
        With a backend, the violation at which the active variables make way for others.
    """

    aim = 0.0

    def __init__(self, problem: DualProblem, start: Start, magnitudes: Array) -> None:
        self._problem, n = problem, len(problem)
        self._gram = problem.gram
        self.magnitudes = magnitudes
        self.largest_value = float(self.magnitudes.max()) ** 2
        if not self.largest_value < 1e150:
            raise ValueError("The kernel's values overflow on X. Pass scale=True, or lower gamma.")
        self._largest_linear = float(np.abs(problem.linear).max())
        if start.outputs is None or start.errors is None:
            self.beta, self.values, self._errors = np.zeros(n), problem.linear.copy(), np.zeros(n)
            self.largest = self.objective = 0.0
        else:
            self.beta, self.values = start.beta.copy(), problem.linear - start.outputs
            if problem.ridge is not None:
                self.values -= problem.ridge * self.beta
            self._errors = start.errors.astype(float)
            self.refresh()
        self.float32_error = 0.0
        # With a ridge and no bounds, rounding can feed on itself until the objective passes by far
        # the most that any positive semi-definite kernel allows.
        self._runaway = math.inf
        if problem.ridge is not None and problem.ridge.min() > 0 and not problem.totals.any():
            ceiling = float((np.square(problem.linear) / problem.ridge).sum())
            self._runaway = 1e12 * (ceiling or math.inf)
        self.noise = self.rounding_ceiling()
        self._shared_rows = np.bincount(problem.rows).max() > 1
        self._aside: list[tuple[Array, Array, Array]] = []
        self._matrix: tuple[Array, Array] | None = None  # K, and each kernel row's place in it
        self.everything = np.arange(n)
        self._activate(self.everything)

    def _distinct_rows(self, variables: Array) -> tuple[Array, Array | slice]:
        """The variables' kernel rows, once each, and how to spread results back."""
        rows = self._problem.rows[variables]
        if not self._shared_rows:
            return rows, slice(None)
        if 32 * len(rows) < len(self._problem.gram):
            return np.unique(rows, return_inverse=True)
        return distinct_rows(rows, len(self._problem.gram))

    def _activate(self, variables: Array) -> None:
        self.active = variables
        self._active_rows = self._distinct_rows(variables)

    def _times(self, variables: Array, moved: Array, change: Array, float32: bool) -> Array:
        """K[variables, moved] @ change."""
        is_active = variables is self.active
        rows, spread = self._active_rows if is_active else self._distinct_rows(variables)
        cols, change = self._columns(moved, change, float32 and self._matrix is None)
        if self._matrix is None:
            return self._gram.product(rows, cols, change, float32)[spread]
        K, place = self._matrix
        _add_rows(K, place[cols], change, total := np.zeros(len(K)))
        return np.asarray(total[place[rows]][spread])

    def times_all(self, direction: Array) -> Array:
        """(K + diag(ridge)) @ direction."""
        product = self._times(self.everything, self.everything, direction, False)
        return product if self._problem.ridge is None else product + self._problem.ridge * direction

    def keep_matrix(self, memory: float) -> None:
        """Take products from the whole matrix from now on, if it fits in so many bytes.

        A kernel whose products go through few features is quicker without.
        """
        if self._matrix is not None or self._gram.backend is not None:
            return
        rows = self._distinct_rows(self.everything)[0]
        n, place = len(rows), np.zeros(len(self._gram), int)
        if 8 * n * n <= 0.8 * memory and self._gram.evaluator.product_evaluations(n, n) >= n * n:
            place[rows] = np.arange(n)
            self._matrix = self._gram.block(rows, rows), place

    def _columns(self, moved: Array, change: Array, float32: bool) -> tuple[Array, Array]:
        """The distinct kernel rows of some variables, and the change in each one's coefficient."""
        cols, merge = self._distinct_rows(moved)
        if not isinstance(merge, slice):
            change = np.bincount(merge, change, len(cols))
            cols, change = cols[change != 0], change[change != 0]
        if not float32 and len(cols) > 256:  # sorted classes would pile up a large partial sum
            order = np.argsort(scatter(cols))
            cols, change = cols[order], change[order]
        return cols, change

    def allow_float32(self, tol: float) -> None:
        """Update in float32, unless the problem is small or float32 could not resolve `tol`."""
        if len(self._problem) > 512:
            self.float32_error = float32_error(self._problem, self._problem.rows, tol)

    @property
    def float32(self) -> bool:
        return self.float32_error > 0

    def errors(self) -> Array:
        """The typical distance of each value from what `recompute` would make it."""
        if self.noise:
            _add_in_squares(self._errors, float(self.noise))
            self.noise = 0.0
        return self._errors

    def rounding_bounds(self) -> Array:
        """The most error that each value would have even if it were recomputed."""
        bounds = np.empty(len(self.beta))
        rounding_bounds(self._problem.linear, self.magnitudes, self.beta, bounds)
        return bounds

    def rounding_ceiling(self) -> float:
        """A number above all of those, which costs nothing to find."""
        largest_term = self.largest_value * self.largest
        return rounding_ceiling(len(self.beta), self._largest_linear, largest_term)

    def refresh(self) -> None:
        """Work out `objective` and `largest` anew. Every variable must be active."""
        self.largest = float(np.abs(self.beta).max())
        self.objective = float((self.beta * (self._problem.linear + self.values)).sum() / 2)

    def move(self, variables: Array, values: Array) -> None:
        """Set beta[variables] = values, and update the active values."""
        moved, change, before = self._assign(variables, values)
        if len(moved) == 0:
            return
        where = slice(None) if self.active is self.everything else self.active
        self.values[where] -= self._times(self.active, moved, change, self.float32)
        if self._problem.ridge is not None:
            self.values[moved] -= self._problem.ridge[moved] * change
        if self.float32:
            self.noise = math.hypot(self.noise, product_error(self.float32_error, change))
        self._account_for(moved, change, before, 1)

    def accept(self, values: Array, gradient: Array, steps: int) -> None:
        """As `move` on all active variables, whose gradient was updated elsewhere `steps` times."""
        moved, change, before = self._assign(self.active, values)
        self.values[self.active] = gradient
        self._account_for(moved, change, before, steps)

    def accept_float32(self, values: Array, change_in_gradient: Array, steps: int) -> None:
        """The same, where the updates were in float32."""
        by_values = product_error(self.float32_error, values - self.beta[self.active])
        self.accept(values, gradient := self.values[self.active] + change_in_gradient, steps)
        by_steps = error_of_steps(steps, gradient, values, self.largest_value)
        self.noise = math.hypot(self.noise, by_values, by_steps)

    def _assign(self, variables: Array, values: Array) -> tuple[Array, Array, Array]:
        """Set beta. Return the variables that differ, their change, and their gradient before."""
        change = values - self.beta[variables]
        differs = np.flatnonzero(change != 0)
        moved = variables[differs]
        self.beta[variables] = values
        return moved, change[differs], self.values[moved]

    def _account_for(self, moved: Array, change: Array, before: Array, updates: int) -> None:
        self.objective += float((change * (before + self.values[moved])).sum() / 2)
        if not -math.inf < self.objective < self._runaway:
            has_nan = np.isnan(change).any()
            cause = "The trainer has set a variable to NaN, or the" if has_nan else "The"
            raise ValueError(
                f"{cause} dual objective overflows. Pass scale=True or lower C, and check that the "
                "kernel is positive semi-definite."
            )
        self.largest = max(self.largest, float(np.abs(self.beta[moved]).max(initial=0)))
        error = self.rounding_ceiling() * math.sqrt(updates)
        self.noise = math.hypot(self.noise, error)

    def set_aside(self, dropped: Array) -> None:
        """Stop updating the active variables that the mask `dropped` marks."""
        kept = self.active[~dropped]
        self._aside.append((self.active[dropped], kept, self.beta[kept]))
        self._activate(kept)

    def catch_up(self) -> bool:
        """Make every variable active again. Return whether any was not."""
        if not self._aside:
            return False
        for dropped, kept, then in self._aside:
            change = self.beta[kept] - then
            moved = np.flatnonzero(change != 0)
            self.values[dropped] -= self._times(dropped, kept[moved], change[moved], self.float32)
        self._aside = []
        self._activate(self.everything)
        return True

    def advance_window(self, violation: float, tolerance: float, levels: Array) -> bool:
        """With a backend, make other variables active if that is due. Return whether it was."""
        return False

    def set_aim(self, violation: float) -> None:
        """Set `aim`, given the violation just after `advance_window`."""

    def close(self) -> None:
        """Free the matrix, or whatever a backend holds."""
        self._matrix = None

    def exact(self, variables: Array) -> Array:
        """These values, computed afresh in float64."""
        problem, support = self._problem, np.flatnonzero(self.beta != 0)
        outputs = self._times(variables, support, self.beta[support], False)
        exact = problem.linear[variables] - outputs
        if problem.ridge is not None:
            exact -= problem.ridge[variables] * self.beta[variables]
        return np.asarray(exact)

    def recompute(self, variables: Array) -> Array:
        """Replace these values by the exact ones. Return the size of each correction."""
        exact = self.exact(variables)
        corrections = np.abs(exact - self.values[variables])
        self.values[variables] = exact
        self.errors()[variables] = 0.0
        return np.asarray(corrections)


@compiled
def _add_rows(K: Array, rows: Array, coefficients: Array, total: Array) -> None:
    """total += coefficients @ K[rows], in an order that no BLAS can change."""
    for k in range(len(rows)):
        row, coefficient = K[rows[k]], coefficients[k]
        for j in range(len(total)):
            total[j] += coefficient * row[j]


@compiled
def _add_in_squares(errors: Array, more: float) -> None:
    for i in range(len(errors)):
        errors[i] = math.sqrt(errors[i] * errors[i] + more * more)
