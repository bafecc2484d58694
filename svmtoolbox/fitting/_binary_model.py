"""One dual problem's share of a fit: the rows that go in, and the function that comes out."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._support import Array
from ..formulations import Formulation
from ..gram import CHECKED_SIGMAS, Gram
from ..pickles import Storable
from ..solver import DualProblem, Solution, balanced, magnifies_residuals, with_further_errors


@dataclass(frozen=True, eq=False)
class TrainingSet(Storable):
    """Sorted row numbers, their targets (+1 or -1 in classification) and positive weights W_i."""

    rows: Array
    targets: Array
    weights: Array

    def subset(self, chosen: Array) -> "TrainingSet":
        return TrainingSet(self.rows[chosen], self.targets[chosen], self.weights[chosen])

    def places_of(self, problem: DualProblem) -> Array | None:
        """The place here of each variable's row, or None if the variables are just these rows."""
        if len(problem) == len(self.rows) and (problem.rows == self.rows).all():
            return None
        place = np.full(len(problem.gram), -1)
        place[self.rows] = np.arange(len(self.rows))
        places = place[problem.rows]
        if places.min() < 0 or not np.bincount(places, minlength=len(self.rows)).all():
            raise ValueError(
                "The formulation's problem must have a variable for each of `rows`, and none for "
                "any other row. Pass rows=rows to DualProblem."
            )
        return places


@dataclass(frozen=True, eq=False)
class BinaryModel(TrainingSet):
    """f(x) = sum_j coefficients_j k(x_j, x) - b, with one array entry for each of `rows`.

    A regression or a two-class machine has one, and many classes have several.

    Attributes
    ----------
    bounds
        C_i: the largest size that each coefficient may have. NaN if unknown.
    outputs, errors
        K @ coefficients, and the typical size of their rounding errors. They spare a warm start its
        first pass over the data. NaN if unknown.
    offset
        What b becomes with a centred kernel, which `outputs` and prediction use.
    tube
        The half-width of the tube, in regression.
    """

    coefficients: Array
    bounds: Array
    outputs: Array
    errors: Array
    offset: float
    b: float
    solution: Solution
    tube: float = 0.0

    @cached_property
    def status(self) -> str:
        return self.solution.status

    @property
    def at_bound(self) -> Array:
        return np.asarray(np.abs(self.coefficients) >= self.bounds)

    @property
    def is_free(self) -> Array:
        return np.asarray((self.coefficients != 0) & ~self.at_bound)

    def on(self, rows: Array) -> Array:
        """The coefficients of some of its rows."""
        return self.coefficients[self.rows.searchsorted(rows)]

    def expansion_at(self, gram: Gram, rows: Array) -> Array:
        """The sum over the support vectors, less the threshold, at any rows of the matrix."""
        support = np.flatnonzero(self.coefficients != 0)
        return gram.product(rows, self.rows[support], self.coefficients[support]) - self.offset


def binary_model(
    formulation: Formulation,
    problem: DualProblem,
    training: TrainingSet,
    solution: Solution,
    tol: float,
) -> BinaryModel:
    """The function that a solution stands for."""
    decision = formulation.decision(problem, solution, training.targets)
    places = training.places_of(problem)
    if not (math.isfinite(decision.b) and 0 < decision.scale < math.inf):
        raise ValueError(f"{formulation.name} must give a finite b and scale, not {decision!r}.")
    outputs = problem.linear - solution.gradient
    if problem.ridge is not None:
        outputs -= problem.ridge * solution.beta
    summed = [solution.beta, problem.lower, problem.upper]
    shared = [outputs, solution.gradient_errors / CHECKED_SIGMAS]
    if places is not None:
        variable = np.empty(len(training.rows), int)
        variable[places] = np.arange(len(problem))
        summed = [np.bincount(places, each) for each in summed]
        shared = [each[variable] for each in shared]
    arrays = [*summed, *shared]
    coefficients, lower, upper, outputs, errors = (
        arrays if decision.scale == 1 else (each / decision.scale for each in arrays)
    )
    bounds, b = row_bounds(coefficients, lower, upper), decision.b
    shown = decision.solution or solution
    if magnifies_residuals(problem):
        total = float(problem.totals.sum()) / decision.scale
        coefficients, effects = _with_exact_sum(
            problem.gram, training.rows, coefficients, bounds, total
        )
        effects = decision.scale * (effects if places is None else effects[places])
        shown = with_further_errors(shown, problem, effects, tol)
        if problem.gram.evaluator.is_centred:  # centring has moved b and the gradient by a constant
            shift = float((coefficients * problem.gram.centring_term(training.rows)).sum())
            shift += total * problem.gram.evaluator.centring_level if total else 0.0
            b, moved = b + shift, shift * decision.scale
            shown = replace(
                shown, multipliers=shown.multipliers - moved, gradient=shown.gradient - moved
            )
    if decision.scale != 1:
        shown = replace(shown, kkt_violation=shown.kkt_violation / decision.scale)
    return BinaryModel(
        rows=training.rows,
        targets=training.targets,
        weights=training.weights,
        coefficients=coefficients,
        bounds=bounds,
        outputs=outputs,
        errors=errors,
        offset=decision.b,
        b=b,
        solution=shown,
        tube=decision.tube,
    )


def _with_exact_sum(
    gram: Gram, rows: Array, coefficients: Array, bounds: Array, total: float
) -> tuple[Array, Array]:
    """The coefficients with their sum put right, and how far that leaves each row's f in doubt.

    Rescaling, adding and sharing out the variables has rounded the sum, and a large offset in the
    data magnifies that.
    """
    sizes, magnitudes = np.abs(coefficients), gram.magnitudes(rows)
    exact = balanced(coefficients, np.minimum(sizes, bounds - sizes), total, magnitudes)
    residual = math.fsum([*exact[sizes > 0].tolist(), -total])
    effects = np.abs((exact - coefficients) * magnitudes).sum() * magnitudes
    return exact, effects + np.abs(residual * gram.centring_term(rows))


def row_bounds(coefficients: Array, lower: Array, upper: Array) -> Array:
    """C_i: the size of the bound that each coefficient has moved towards."""
    if not (lower.astype(bool) & upper.astype(bool)).any():  # as in classification, and far quicker
        return np.asarray(upper - lower)
    return np.where((coefficients < 0) & (lower < 0) | (upper == 0), -lower, upper)
