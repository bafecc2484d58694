"""A saved machine's dual problems: one, or one for each binary machine.

The file holds the arrays of all the problems concatenated, and "sizes" says where to split them.

Nothing here asks whether alpha is feasible or optimal, or what a status is called. A user's trainer
can leave alpha outside its bounds, and a machine that it fitted must open too.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from .._support import Array
from ..fitting import BinaryModel, Model, TrainingSet, row_bounds
from ..gram import Gram
from ..solver import HISTORY, Solution, history_table
from ._archive import Archive, require

_PER_ROW = "rows", "targets", "weights", "coefficients", "bounds", "outputs", "errors"
_UNKNOWN = "unknown"  # the algorithm of a machine from format 1, or from LIBSVM
_SINCE_FORMAT_2 = "multipliers", "gradient", "gradient_errors"
_SOLUTION_ARRAYS = "beta", *_SINCE_FORMAT_2
#: The columns of "figures": fields of the `BinaryModel`, and then of its `Solution`.
_OF_PART = "offset", "b", "tube"
_COSTS = "iterations", "kernel_evaluations", "seconds"
_OF_SOLUTION = "objective", "duality_gap", "kkt_violation", *_COSTS
_FIGURES = *_OF_PART, *_OF_SOLUTION
#: The arrays whose lengths are the rows of "sizes". Format 1 has only the first three.
_SIZED = "rows", "beta", "history", "multipliers", "gradient"


def part_arrays(parts: list[BinaryModel]) -> dict[str, Any]:
    """A part of a batch builds its arrays lazily and keeps them, so read copies, 1,000 at once."""
    turns = (list(map(copy.copy, parts[k : k + 1000])) for k in range(0, len(parts), 1000))
    pieces = list(map(_arrays_of, turns))
    return {
        name: np.concatenate([each.pop(name) for each in pieces], axis=int(name == "sizes"))
        for name in list(pieces[0])
    }


def _arrays_of(parts: list[BinaryModel]) -> dict[str, Any]:
    figures = attrgetter(*_OF_PART, *(f"solution.{name}" for name in _OF_SOLUTION))
    ragged = {name: [getattr(part, name) for part in parts] for name in _PER_ROW}
    ragged |= {n: [getattr(p.solution, n) for p in parts] for n in _SOLUTION_ARRAYS}
    histories = (part.solution.history for part in parts)
    ragged["history"] = [np.column_stack([h[name] for name in HISTORY]).ravel() for h in histories]
    return {name: np.concatenate(arrays) for name, arrays in ragged.items()} | {
        "sizes": np.array([list(map(len, ragged[name])) for name in _SIZED]),
        "figures": np.array([figures(part) for part in parts]),
        "status": np.array([part.solution.status for part in parts]),
        "algorithm": np.array([part.solution.algorithm or _UNKNOWN for part in parts]),
    }


@np.errstate(all="ignore")  # the checks meet overflow and infinity, and judge them themselves
def read_parts(archive: Archive, model: Model) -> list[BinaryModel]:
    """The parts of a model that has everything else."""
    count = len(model.task.keys(model.classes))
    sizes = _read_sizes(archive, model, count)
    figures = dict(zip(_FIGURES, archive.array("figures", "f", count, len(_FIGURES)).T))
    statuses, algorithms = archive.array("status", "U", count).tolist(), [_UNKNOWN] * count
    _check_figures(figures, model)
    if archive.format > 1:
        algorithms = archive.array("algorithm", "U", count).tolist()
    require(all(statuses), "'status' is blank")
    require(all(algorithms), "'algorithm' is blank")
    arrays = _read_arrays(archive, model, {name: sum(sizes[name].tolist()) for name in sizes})
    pieces = {name: np.split(array, np.cumsum(sizes[name])[:-1]) for name, array in arrays.items()}

    pieces |= {name: column.tolist() for name, column in figures.items()}
    parts = []
    for k in range(count):
        fields: dict[str, Any] = {name: pieces[name][k] for name in pieces}
        of_part = {name: fields.pop(name) for name in (*_OF_PART, *_PER_ROW)}
        fields |= {name: int(fields[name]) for name in ("iterations", "kernel_evaluations")}
        fields["history"] = history_table(fields["history"])
        fields["algorithm"] = "" if algorithms[k] == _UNKNOWN else algorithms[k]
        parts.append(BinaryModel(solution=Solution(status=statuses[k], **fields), **of_part))

    for part, implied in zip(parts, _implied_sets(replace(model, binary_models=parts))):
        _check_rows(part, implied)
    if model.has_bounds:
        gram = Gram.of(model.space, model.data.X)
        for part in parts:
            _check_against_problem(part, model, gram)
    return parts


def _read_sizes(archive: Archive, model: Model, count: int) -> dict[str, Array]:
    """Each problem's length in each of the concatenated arrays."""
    sizes = archive.array("sizes", "i", 3 if archive.format == 1 else len(_SIZED), count)
    lengths = dict(zip(_SIZED, sizes))
    variables, history = lengths["beta"], lengths["history"]
    are_lengths = sizes.min() >= 0 and not np.any(history % len(HISTORY))
    require(are_lengths, "'sizes' holds an impossible length")
    require(
        np.all((variables > 0) == model.has_all_rows)
        and np.all((history > 0) != model.is_imported),
        f"'sizes' does not suit a machine whose 'source' is {model.source!r}",
    )
    if archive.format > 1:
        gradient = lengths["gradient_errors"] = lengths["gradient"]
        # A machine that was first saved in format 1 has no gradient.
        is_possible = (gradient == variables) | (gradient == 0)
        require(is_possible.all(), "'sizes' holds an impossible length")
    return dict.fromkeys(_PER_ROW, lengths["rows"]) | lengths


def _read_arrays(archive: Archive, model: Model, lengths: dict[str, int]) -> dict[str, Array]:
    unknown = () if model.has_bounds else ("bounds", "outputs", "errors")
    arrays = {"rows": archive.array("rows", "i", lengths.pop("rows"))}
    for name, length in lengths.items():
        may_be_infinite = name in ("bounds", "errors", "gradient_errors", "history", *unknown)
        read = archive.array(name, "f", length) if may_be_infinite else archive.finite(name, length)
        arrays[name] = read
    for name in unknown:
        is_blank = np.isnan(arrays[name]).all()
        require(is_blank, f"{name!r} is given, but 'source' is {model.source!r}")
    for name in {"errors", "gradient_errors"} & set(arrays) - set(unknown):
        _check_errors(name, arrays[name], arrays["weights"], model)
    _check_history(arrays["history"].reshape(-1, len(HISTORY)))
    return arrays


def _check_figures(figures: dict[str, Array], model: Model) -> None:
    """The duality gap may be anything: a fit that stops early can have no primal objective."""
    tube, objective, violation = figures["tube"], figures["objective"], figures["kkt_violation"]
    costs = [figures[name] for name in _COSTS]
    require(
        np.isfinite([figures["offset"], figures["b"]]).all(), "b in 'figures' is NaN or infinite"
    )
    require(_is_amount(costs), "a count or a time in 'figures' is negative or not finite")
    if model.is_imported:
        unknown = np.isnan([tube, objective, violation]).all()
        require(unknown, "'figures' holds results of training, but 'source' is 'libsvm'")
        return
    require(np.isfinite(objective).all(), "an objective in 'figures' is NaN or infinite")
    require(_is_amount(violation), "a KKT violation in 'figures' is negative or not finite")
    is_possible = _is_amount(tube) if model.task.is_regression else not tube.any()
    require(is_possible, "the tube's width in 'figures' is impossible")


def _check_history(history: Array) -> None:
    """The objective may be infinite: a hard margin's is, where the classes' hulls touch."""
    *costs, objective, violation = history.T
    is_possible = _is_amount([*costs, violation]) and not np.isnan(objective).any()
    require(is_possible, "'history' holds an impossible number")


def _check_errors(name: str, errors: Array, weights: Array, model: Model) -> None:
    """Rounding errors come from squares, which overflow to NaN if the bounds are vast."""
    C = model.settings.parameters.get("C", 1.0)
    is_vast = weights.max(initial=0) * (C if C < math.inf else 1.0) > 1e100
    is_possible = (errors >= 0) | (is_vast & np.isnan(errors))
    require(is_possible.all(), f"{name!r} holds NaN or a negative number")


def _is_amount(values: Any) -> bool:
    """Whether all the values are finite, and none is negative."""
    return bool(np.all(np.isfinite(values) & (np.asarray(values) >= 0)))


def _implied_sets(model: Model) -> Sequence[TrainingSet]:
    """The rows, targets and weights that each problem must have, given the training data."""
    data, classes, task = model.data, model.classes, model.task
    if model.source == "reduced":
        n, has_classes = len(data), task.has_classes
        require(not has_classes or np.isin(data.y, classes).all(), "'y' is not among 'classes'")
        require(np.all(data.weights == 1), "'sample_weight' must be 1 for each vector")
        return [TrainingSet(np.arange(n), np.zeros(n), np.ones(n))] * len(task.keys(classes))
    return task.implied_sets(model.data, model.split)


def _check_rows(saved: TrainingSet, implied: TrainingSet) -> None:
    require(
        np.array_equal(saved.rows, implied.rows),
        "'rows' does not agree with 'y', 'sample_weight', 'classes' and 'sizes'",
    )
    require(np.array_equal(saved.targets, implied.targets), "'targets' does not agree with 'y'")
    weights_agree = _agree(saved.weights, implied.weights)
    require(weights_agree, "'weights' is not 'sample_weight' times 'class_weights'")


def _check_against_problem(part: BinaryModel, model: Model, gram: Gram) -> None:
    """The bounds and coefficients must be those of the dual problem, times one positive scale."""
    if len(part.rows) == 0:
        return
    try:
        problem = model.settings.pose(gram, part)
    except ValueError as error:  # nu may be infeasible on the support vectors alone
        require(not model.has_all_rows, f"'machine_at_fit' does not suit the data: {error}")
        return
    places = part.places_of(problem)

    def by_row(values: Array) -> Array:
        return values if places is None else np.bincount(places, values)

    lower, upper = by_row(problem.lower), by_row(problem.upper)
    bounds = row_bounds(part.coefficients, lower, upper)
    if not model.has_all_rows:  # merged duplicates may have had coefficients of both signs
        between = np.clip(part.bounds, np.minimum(-lower, upper), np.maximum(-lower, upper))
        bounds = np.where((lower < 0) & (upper > 0), between, bounds)
    # A total may be spread over fewer rows once the machine is stripped.
    is_rescaled = problem.unit is None or (problem.totals.any() and not model.has_all_rows)
    if is_rescaled and not part.bounds.any():  # the scale underflowed
        return
    agrees = _is_positive_multiple if is_rescaled else _agree
    require(
        agrees(part.bounds, bounds), "'bounds' does not agree with 'weights' and 'machine_at_fit'"
    )
    beta = part.solution.beta
    require(len(beta) <= len(problem), "'sizes' holds an impossible length")
    multipliers = len(part.solution.multipliers)
    require(multipliers in (0, len(problem.totals)), "'multipliers' has the wrong length")
    if len(beta) == len(problem):  # shorter if stripped, or if format 1 merged duplicates
        beta_agrees = agrees(part.coefficients, by_row(beta), 1e-12 * np.abs(beta).sum())
        require(beta_agrees, "'coefficients' does not agree with 'beta'")


def _agree(saved: Array, implied: Array, slack: float = 0.0) -> bool:
    """Whether they are equal, but for rounding."""
    is_close = np.abs(saved - implied) <= 1e-9 * np.abs(implied) + slack + 1e-300
    return bool(np.all((is_close & np.isfinite(implied)) | (saved == implied)))


def _is_positive_multiple(saved: Array, implied: Array, slack: float = 0.0) -> bool:
    largest = np.abs(implied).argmax()
    if not 0 < abs(implied[largest]) < math.inf:
        return _agree(saved, implied, slack)
    if abs(implied[largest]) < 1e-280:  # so near underflow that the ratios are lost
        return bool(np.isfinite(saved).all())
    factor = saved[largest] / implied[largest]
    return bool(0 < factor < math.inf) and _agree(saved, factor * implied, factor * slack)
