"""Starting one problem from the solution of a similar one."""

import math
from collections.abc import Sequence

import numpy as np

from .._support import Array
from ..gram import Gram
from ..solver import DualProblem, Start
from ._binary_model import BinaryModel, TrainingSet


def warm_start(
    previous: BinaryModel, training: TrainingSet, problem: DualProblem, gram: Gram | None
) -> Start:
    """A start for `problem`, from a model on other rows or with other parameters.

    Pass the `gram` if the previous outputs were computed with its kernel values.
    """
    is_known = gram is not None and np.isfinite(previous.outputs[0])
    coefficients, *known = _carried(previous, training.rows, gram if is_known else None)
    factor = _growth(previous, training, problem, coefficients)
    if factor != 1:
        coefficients, *known = (factor * each for each in (coefficients, *known))
    places = training.places_of(problem)
    if places is None:
        return Start(coefficients, *known)
    # Give each row's coefficient to one of its variables, one whose bounds allow that sign if any.
    allows = np.where(coefficients[places] > 0, problem.upper > 0, problem.lower < 0)
    taker = np.empty(len(coefficients), int)
    taker[places] = np.arange(len(problem))
    taker[places[allows]] = np.flatnonzero(allows)
    beta = np.zeros(len(problem))
    beta[taker] = coefficients
    return Start(beta, *(each[places] for each in known))


def stacked_start(
    previous: Sequence[BinaryModel | None], stack: TrainingSet, edges: Array, problem: DualProblem
) -> Array:
    """The start for several training sets, concatenated in `stack`, with one variable a row."""
    known = [(k, part) for k, part in enumerate(previous) if part and len(part.rows)]
    if not known:
        return np.zeros(len(problem))
    columns = zip(*((p.rows, p.coefficients, p.bounds, p.weights) for _, p in known))
    rows, coefficients, bounds, weights = map(np.concatenate, columns)
    spacing = max(int(rows.max()) + 1, len(problem.gram))
    old = rows + np.repeat([k * spacing for k, _ in known], [len(p.rows) for _, p in known])
    new = stack.rows + np.repeat(np.arange(len(previous)) * spacing, np.diff(edges))
    place = np.minimum(old.searchsorted(new), len(old) - 1)
    beta = np.where(old[place] == new, coefficients[place], 0.0)

    # As in `_growth`, follow a smaller C, and a larger one if many are at their bounds.
    k = int(np.abs(beta).argmax())
    new_C = abs(float((problem.upper if beta[k] > 0 else problem.lower)[k] / stack.weights[k]))
    old_C, sizes = float(bounds[place[k]] / weights[place[k]]), np.abs(coefficients)
    if not (0 < old_C < math.inf and new_C < math.inf):
        return beta
    few_are_bounded = 5 * np.count_nonzero(sizes >= bounds) <= np.count_nonzero(sizes)
    if new_C > old_C * (1 + 1e-14) and few_are_bounded:
        return beta
    limits = np.where(beta > 0, problem.upper, problem.lower)
    is_bounded = (np.abs(beta) >= bounds[place]) & (weights[place] == stack.weights)
    return np.where(is_bounded, limits, beta * (new_C / old_C))


def _carried(previous: BinaryModel, rows: Array, gram: Gram | None) -> list[Array]:
    """The coefficients on `rows`, and with a matrix, the outputs and their errors too.

    The outputs are corrected for the rows that left, and computed for those that joined. That costs
    far less than a pass over all rows.
    """
    old, arrays = previous.rows, (previous.coefficients, previous.outputs, previous.errors)
    if len(old) <= len(rows) and (old == rows[: len(old)]).all():  # any new rows come last
        left, joined = old[:0], np.arange(len(old), len(rows))
        zeros = np.zeros(len(joined))
        coefficients, outputs, errors = (np.concatenate([each, zeros]) for each in arrays)
    else:
        place = np.full(max(old[-1], rows[-1]) + 1, -1)
        place[old] = np.arange(len(old))
        place = place[rows]
        stays, joined = np.zeros(len(old), bool), np.flatnonzero(place < 0)
        stays[place[place >= 0]] = True
        left = np.flatnonzero(~stays & (previous.coefficients != 0))
        coefficients, outputs, errors = (np.where(place < 0, 0.0, each[place]) for each in arrays)
    if gram is None:
        return [coefficients]
    if len(left):
        outputs -= gram.product(rows, old[left], previous.coefficients[left])
    if len(joined):
        held = np.flatnonzero(coefficients != 0)
        outputs[joined] = gram.product(rows[joined], rows[held], coefficients[held])
    return [coefficients, outputs, errors]


def _growth(
    previous: BinaryModel, training: TrainingSet, problem: DualProblem, coefficients: Array
) -> float:
    """The factor on the coefficients that suits the new problem.

    When C changes, the bounded ones follow it. The free ones do not, so a larger C is followed only
    if many are bounded.
    """
    k = int(np.abs(coefficients).argmax())
    if coefficients[k] == 0:
        return 1.0
    row, limits = training.rows[k], problem.upper if coefficients[k] > 0 else problem.lower
    new_C = abs(float(limits[problem.rows == row].sum())) / training.weights[k]
    j = previous.rows.searchsorted(row)
    old_C, has_totals = float(previous.bounds[j] / previous.weights[j]), problem.totals.any()
    if not (0 < old_C < math.inf and new_C < math.inf):
        return float(np.abs(problem.totals).sum() / np.abs(coefficients).sum()) if has_totals else 1
    if math.isclose(new_C, old_C, rel_tol=1e-14):
        return 1.0
    follows = has_totals or new_C < old_C or 4 * previous.at_bound.sum() > previous.is_free.sum()
    return float(new_C / old_C) if follows else 1.0
