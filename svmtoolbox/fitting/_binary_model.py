"""One dual problem's share of a fit: the rows that go in, and the function that comes out."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..common import Array
from ..formulations import Formulation
from ..gram import CHECKED_SIGMAS, KernelMatrix, matrix_of
from ..pickles import Storable
from ..trainers import DualProblem, Solution, balanced, magnifies_residuals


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

    def expansion_at(self, matrix: KernelMatrix, rows: Array) -> Array:
        """The sum over the support vectors, less the threshold, at any rows of the matrix."""
        support = np.flatnonzero(self.coefficients != 0)
        return matrix.product(rows, self.rows[support], self.coefficients[support]) - self.offset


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
    bounds = row_bounds(coefficients, lower, upper)
    shown = decision.solution or solution
    if decision.scale != 1:
        shown = replace(shown, kkt_violation=shown.kkt_violation / decision.scale)
    results = coefficients, bounds, outputs, errors, decision.b, decision.b, shown, decision.tube
    part = BinaryModel(training.rows, training.targets, training.weights, *results)
    return corrected(part, problem, decision.scale, tol) if magnifies_residuals(problem) else part


def corrected(part: BinaryModel, problem: DualProblem, scale: float, tol: float) -> BinaryModel:
    """The part with its sum exact and any centring undone, for where those matter."""
    total = float(problem.totals.sum()) / scale
    part = _with_exact_sum(part, matrix_of(problem.gram), total, tol * (problem.unit or 1.0))
    return _for_the_true_kernel(part, matrix_of(problem.gram), total, scale)


def row_bounds(coefficients: Array, lower: Array, upper: Array) -> Array:
    """C_i: the size of the bound that each coefficient has moved towards."""
    return np.where((coefficients < 0) & (lower < 0) | (upper == 0), -lower, upper)


def _with_exact_sum(
    part: BinaryModel, matrix: KernelMatrix, total: float, tol: float
) -> BinaryModel:
    """Rescaling, adding and sharing out the variables has rounded their sum, and a large offset in
    the data magnifies that. Put the sum right, and withdraw the certificate if that cannot be."""
    sizes, magnitudes = np.abs(part.coefficients), matrix.magnitudes(part.rows)
    room = np.minimum(sizes, part.bounds - sizes)
    coefficients = balanced(part.coefficients, room, total, magnitudes)
    residual = math.fsum([*coefficients[sizes > 0].tolist(), -total])
    effects = np.abs((coefficients - part.coefficients) * magnitudes).sum() * magnitudes
    effects += np.abs(residual * matrix.dropped(part.rows))
    harm = 2 * float(effects.max(initial=0, where=room > 0 if room.any() else sizes > 0))
    solution = part.solution
    if harm > 0.1 * tol:
        status = "precision" if solution.converged else solution.status
        solution = replace(solution, status=status, kkt_violation=solution.kkt_violation + harm)
    return replace(part, coefficients=coefficients, solution=solution)


def _for_the_true_kernel(
    part: BinaryModel, matrix: KernelMatrix, total: float, scale: float
) -> BinaryModel:
    """Centring the kernel has moved b, the multipliers and the gradient by one constant."""
    if not matrix.evaluator.drops_terms:
        return part
    shift = float((part.coefficients * matrix.dropped(part.rows)).sum())
    shift += total * matrix.evaluator.dropped_level if total else 0.0
    solution = replace(
        part.solution,
        multipliers=part.solution.multipliers - shift * scale,
        gradient=part.solution.gradient - shift * scale,
    )
    return replace(part, b=part.offset + shift, solution=solution)
