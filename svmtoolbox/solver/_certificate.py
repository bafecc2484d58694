"""Bounding the errors in a point's gradient, so that `verdict` can judge it."""

import math
from functools import cache, cached_property
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import clock, compiled
from ..gram import CHECKED_SIGMAS
from ._conditions import Conditions, sample
from ._feasibility import (
    balanced,
    broken_constraint,
    feasible,
    is_clean,
    magnifies_residuals,
    residuals,
)
from ._gradient import Gradient, Start
from ._history import History
from ._problem import DualProblem
from ._solution import Solution
from ._verdict import ALLOWED, verdict
from ._window import WindowedGradient

_FAR = 1e300
_SPOT_CHECKS = 16  # gradients that are always computed afresh, in case an error was not foreseen


class Certificate:
    """A point is *converged* if it is feasible and its exact KKT violation is within 1.5 tol.

    The exact violation is bounded from the computed one, by allowing for three errors: what the
    gradient's updates have gathered, what even a fresh float64 gradient has, and what the
    equalities' residual adds where the data has a large offset.

    Attributes
    ----------
    gradient, conditions
        The point that is being judged, and its KKT conditions.
    target
        `tol`, in the units of the gradient.
    resolution
        About the least violation that float64 can show.
    tolerance
        The larger of those two: the violation at which training ends.
    strictness
        A factor on `target` in `tolerance`, for training that should go on beyond `tol`.
    is_out_of_reach
        Whether some free variable's gradient cannot be known to within `target`.
    """

    def __init__(self, problem: DualProblem, start: Start, tol: float, float32: bool) -> None:
        self.problem, self.tol, self._gram = problem, tol, problem.gram
        self._plain_diagonal = cache(lambda: problem.gram.diagonal(problem.rows))
        kind = Gradient if self._gram.backend is None else WindowedGradient
        magnitudes = self._gram.magnitudes(problem.rows, self._plain_diagonal)
        self.gradient = kind(problem, start, magnitudes)
        self.conditions = Conditions(problem, self.gradient)
        self._examinations, self._is_examined, self.strictness = 0, False, 1.0
        self._broken: str | None = None
        is_cold, beta = start.outputs is None, feasible(problem, start.beta)
        if float32 and is_cold:
            self.gradient.allow_float32(tol)
        if beta.any() if is_cold else beta is not start.beta:
            self.gradient.move(self.gradient.everything, beta)
        self.update()
        if float32 and not is_cold and self.conditions.violation > self.tolerance:
            self.gradient.allow_float32(tol)  # skipped if the warm start is already optimal

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of K + diag(ridge). It can be costly, and not all trainers need it."""
        plain, ridge = self._plain_diagonal(), self.problem.ridge
        return plain if ridge is None else plain + ridge

    def update(self) -> None:
        """Follow a change of the point."""
        gradient, unit, self._is_examined = self.gradient, self.problem.unit, False
        self.conditions.scan()
        if unit is None:
            low, high = self.conditions.levels().tolist()
            unit = abs(high - low) / 2
        self.target = self.tol * unit
        self.resolution, self.is_out_of_reach = gradient.rounding_ceiling(), False
        if self.resolution > 0.1 * self.target:  # the ceiling may be far too high: look closer
            bounds = gradient.rounding_bounds()
            self.resolution = _typical(bounds, gradient.beta)
            worst = bounds[self.conditions.free(gradient.active)].max(initial=self.resolution)
            self.is_out_of_reach = bool(2 * worst > ALLOWED * self.target)
        self.tolerance = max(self.strictness * self.target, self.resolution)

    def ends_training(self) -> bool:
        """Whether the point is optimal, once every variable and rounding error is checked."""
        self.advance_window()
        if self._is_optimal():
            return True
        self.advance_window()
        return False

    def advance_window(self) -> None:
        """With a backend, go on to the next window of variables if this one is done."""
        gradient, conditions = self.gradient, self.conditions
        if self._gram.backend and gradient.advance_window(
            conditions.violation, self.tolerance, conditions.levels()
        ):
            self.update()
            gradient.set_aim(conditions.violation)

    def _is_optimal(self) -> bool:
        gradient, conditions = self.gradient, self.conditions
        is_chasing_errors = self._is_chasing_errors()
        if conditions.violation > self.tolerance and not is_chasing_errors:
            return False
        if gradient.catch_up():
            self.update()
        if conditions.violation > self.tolerance and not is_chasing_errors:
            return False
        self.examine()
        if is_chasing_errors or self._examinations > 1:
            gradient.float32_error = 0.0
        return conditions.violation <= self.tolerance

    def _is_chasing_errors(self) -> bool:
        """Whether steps may be chasing old errors: float32's, or those of a far larger beta."""
        gradient = self.gradient
        if gradient.noise <= 4 * max(self.conditions.violation, self.tolerance):
            return False
        return gradient.float32 or bool(np.abs(gradient.beta).max() < 0.01 * gradient.largest)

    def examine(self) -> None:
        """Clear the point of rounding, and make its violation over all variables trustworthy."""
        if self._is_examined:
            return
        problem, gradient, self._broken = self.problem, self.gradient, None
        has_changed = gradient.catch_up()
        if magnifies_residuals(problem) or not is_clean(problem, gradient.beta, gradient.largest):
            self._broken = broken_constraint(problem, gradient.beta, gradient.largest)
            if self._broken is None:
                self._tidy()
            has_changed = True
        if has_changed:
            self.update()
        self._correct()
        gradient.refresh()
        self._examinations, self._is_examined = self._examinations + 1, True

    def _tidy(self) -> None:
        """Meet the bounds exactly, and the equalities as nearly as matters."""
        problem, gradient = self.problem, self.gradient
        beta = np.minimum(np.maximum(gradient.beta, problem.lower), problem.upper)
        if np.abs(residuals(problem, beta)).max(initial=0) > 1e-13 * np.abs(beta).sum():
            beta = feasible(problem, beta)

        # A variable that rounding left a hair from its bound would count as free, and fix b.
        free = np.flatnonzero((problem.lower < beta) & (beta < problem.upper))
        harmless = 1e-3 * self.tolerance / max(gradient.largest_value, 1e-300)
        widths = problem.upper[free] - problem.lower[free]
        hair = np.minimum(min(1e-13 * gradient.largest, harmless), 1e-9 * widths)
        for bound in problem.lower, problem.upper:
            near = free[np.abs(beta[free] - bound[free]) <= hair]
            beta[near] = bound[near]

        if magnifies_residuals(problem):
            room = np.minimum(beta - problem.lower, problem.upper - beta)
            for number, total in enumerate(problem.totals):
                group = np.flatnonzero(problem.group == number)
                beta[group] = balanced(beta[group], room[group], total, gradient.magnitudes[group])
        gradient.move(gradient.everything, beta)

    def _correct(self) -> None:
        """Recompute each gradient whose error could alter the KKT conditions."""
        gradient = self.gradient
        spot_checks = sample(gradient.everything, _SPOT_CHECKS, self._examinations)
        spare = (ALLOWED - 1.02) / 2 * self.target - gradient.rounding_ceiling()  # at each end
        harmless = max(spare, 0.1 * self.tolerance)
        while True:
            doubt = CHECKED_SIGMAS * gradient.errors()
            doubtful = doubt > harmless
            if doubtful.any():
                doubtful &= self.conditions.slack(gradient.everything) <= doubt
            doubtful[spot_checks], spot_checks = True, spot_checks[:0]
            chosen = np.flatnonzero(doubtful)
            if len(chosen) == 0:
                return
            corrections, expected = gradient.recompute(chosen), doubt[chosen]
            if (corrections > 2 * expected + 0.01 * self.tolerance).any():
                gradient.recompute(gradient.everything)  # something unforeseen has spoilt them
            elif 4 * corrections.max() > expected.max() > 0:
                gradient.errors()[:] *= 4 * corrections.max() / expected.max()
            self.update()

    def solution(
        self, limit: str | None, iterations: int, history: History, trainer: str
    ) -> Solution:
        """The verdict on the present point, if the trainer of this name met this limit or none."""
        self.examine()
        problem, gradient = self.problem, self.gradient
        doubt = gradient.beta * gradient.errors()
        if np.square(doubt / (abs(gradient.objective) or 1)).sum() > 2e-6**2:
            gradient.recompute(np.flatnonzero(doubt))  # for the objective's sake
            gradient.refresh()
            self.update()

        bounds = gradient.rounding_bounds()
        errors = bounds + CHECKED_SIGMAS * gradient.errors()
        is_centred = self._gram.evaluator.is_centred
        all_errors = errors + self._effect_of_residual() if is_centred else errors
        status, violation = self._verdict(all_errors, limit)
        multipliers = self._multipliers(bounds)
        ridge, gap = np.zeros(0) if problem.ridge is None else problem.ridge, math.inf
        if self._broken is None:
            gap = duality_gap(gradient.values, self.conditions.variables, ridge, multipliers)
        rounds = history.ending_at(iterations, gradient.objective, violation)
        names = [name for name, _ in history.stages] or [trainer]
        return Solution(
            status=status,
            objective=gradient.objective,
            duality_gap=gap,
            kkt_violation=violation,
            iterations=iterations,
            kernel_evaluations=problem.gram.evaluations,
            seconds=float(rounds["seconds"][-1]),
            beta=gradient.beta,
            history=rounds,
            multipliers=multipliers,
            gradient=gradient.values,
            gradient_errors=errors,
            algorithm=", then ".join(names if len(names) < 9 else dict.fromkeys(names)),
            stages=() if names == [trainer] else tuple(history.stages),
        )

    def _effect_of_residual(self) -> Array:
        """What the true kernel adds to the centred one's gradient, if the sums are off."""
        beta = self.gradient.beta
        residual = math.fsum([*beta[beta != 0].tolist(), *(-self.problem.totals).tolist()])
        return np.abs(residual * self._gram.centring_term(self.problem.rows))

    def _verdict(self, errors: Array, limit: str | None) -> tuple[str, float]:
        """The status, and the violation to report with it."""
        if self._broken is not None:
            return self._broken, self.conditions.violation
        point = self.gradient.values, errors, self.conditions.variables, len(self.problem.totals)
        is_converged, worst = verdict(*point, float(self.target))
        if is_converged:
            return "converged", self.conditions.violation
        return limit or "precision", worst

    def _multipliers(self, bounds: Array) -> Array:
        """Each group's mean gradient over its free variables, or the middle of its range."""
        problem, gradient = self.problem, self.gradient
        multipliers = self.conditions.levels()[: len(problem.totals)]
        free = self.conditions.free(gradient.active)
        for number in range(len(multipliers)):
            members = free[problem.group[free] == number]
            if len(members) and self.is_out_of_reach:  # a wild row's gradient is mostly error
                members = members[bounds[members] <= max(self.target, 100 * bounds[members].min())]
            if len(members) and self.conditions.violation > ALLOWED * self.tolerance:
                # Some may be strays, which are only just inside a bound and say nothing of it.
                beta = gradient.beta[members]
                room = np.minimum(beta - problem.lower[members], problem.upper[members] - beta)
                weights = np.square(np.minimum(room / (gradient.largest or 1.0), 1)) + 1e-300
                multipliers[number] = np.average(gradient.values[members], weights=weights)
            elif len(members):
                multipliers[number] = gradient.values[members].sum() / len(members)
        return multipliers


@compiled
def duality_gap(g: Array, variables: Any, ridge: Array, multipliers: Array) -> float:
    """The sum of what each variable could gain alone, with the equalities priced in."""
    beta, lower, upper, group = variables
    gap = 0.0
    for i in range(len(beta)):
        slope = g[i] - multipliers[group[i]] if len(multipliers) else g[i]
        if len(ridge) and ridge[i] > 0:
            room = upper[i] - beta[i] if slope > 0 else beta[i] - lower[i]
            step = min(room, abs(slope) / ridge[i])
            gap += step * (abs(slope) - ridge[i] * step / 2)
        else:  # with no branch on the sign, and no zero times infinity
            gap += max(
                slope * min(upper[i] - beta[i], _FAR), slope * max(lower[i] - beta[i], -_FAR)
            )
    return gap if gap < 1e-50 * _FAR else math.inf


def _typical(bounds: Array, beta: Array) -> float:
    """The mean of the bounds, with each variable counting by its size."""
    sizes = np.abs(beta)
    total = sizes.sum()
    return float((bounds * (sizes / total)).sum() if total else bounds.min())


def judge(problem: DualProblem, beta: Array, tol: float) -> Solution:
    """The solution that describes `beta`, computed afresh in float64 and with no step taken."""
    problem = problem.with_gram(problem.gram.view(None))
    history = History(problem.gram, clock())
    return Certificate(problem, Start(beta), tol, False).solution("max_iter", 0, history, "")


def starts_in_float32(problem: DualProblem, tol: float) -> bool:
    """Whether a fit from zero would take kernel values in float32, if its trainer allows that."""
    return Certificate(problem, Start(np.zeros(len(problem))), tol, True).gradient.float32
