"""Solving training sets together, with as little Python for each as can be."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._support import Array
from .._support.jit import clock
from ..gram import CHECKED_SIGMAS, Gram
from ..solver import SMALL, Stack, TrainingState, magnifies_residuals
from ._binary_model import BinaryModel, TrainingSet, binary_model, row_bounds
from ._settings import FitSettings
from ._warm_start import stacked_start, warm_start

_MOST_VARIABLES = 2**20  # in one stack


def most_rows_together(settings: FitSettings, gram: Gram, duplicates: Array | None = None) -> int:
    """The largest training set for a batch. A large batch needs a compiled kernel, and neither
    merges rows nor works on w."""
    largest = settings.trainer.largest_in_batch
    is_first = True if duplicates is None else duplicates == np.arange(len(gram))
    if (
        np.mean(is_first) < 0.5
        or gram.evaluator.rank < SMALL
        or not settings.formulation.is_row_wise
    ):
        return min(largest, SMALL)
    return min(largest, max(gram.largest_panel(True), SMALL))


def solve_together(
    settings: FitSettings,
    gram: Gram,
    sets: Sequence[TrainingSet],
    previous: Sequence[BinaryModel | None],
    deadline: float,
) -> list[tuple[BinaryModel | None, bool]]:
    """Each set's model, and whether that is final. If not, the set needs the trainer's own `solve`,
    which may start from the model if there is one."""
    trainer, count = settings.trainer, 1
    trainer.check_parameters()
    if settings.formulation.is_row_wise and sets:
        count = max(_MOST_VARIABLES // max(len(each.rows) for each in sets), 1)
    stacks = (slice(first, first + count) for first in range(0, len(sets), count))
    parts = [
        p for at in stacks for p in _solve_stack(settings, gram, sets[at], previous[at], deadline)
    ]
    if trainer.callback is not None:  # a batch is one round, so it sees each problem at its end
        for part, solution in (
            (p, p.solution) for p, is_final in parts if p and is_final and p.solution.iterations
        ):
            problem = settings.pose(gram, part)
            trainer.callback(
                TrainingState.at(problem, solution, trainer.tol, trainer.memory_for(problem))
            )
    return parts


def _solve_stack(
    settings: FitSettings,
    gram: Gram,
    sets: Sequence[TrainingSet],
    previous: Sequence[BinaryModel | None],
    deadline: float,
) -> list[tuple[BinaryModel | None, bool]]:
    """Pose the sets as one problem, and solve each one's own stretch of it."""
    formulation, rows = settings.formulation, [each.rows for each in sets]
    columns = rows, [each.targets for each in sets], [each.weights for each in sets]
    joined = sets[0] if len(sets) == 1 else TrainingSet(*map(np.concatenate, columns))
    problem = settings.pose(gram, joined)
    if formulation.is_row_wise:
        if not np.array_equal(problem.rows, joined.rows):
            raise ValueError(f"{formulation.name} is_row_wise, so each row needs one variable.")
        edges = np.array([0, *map(len, rows)]).cumsum()
        start = stacked_start(previous, joined, edges, problem)
    else:
        edges, start = np.array([0, len(problem)]), np.zeros(len(problem))
        if previous[0] is not None and len(previous[0].rows):
            start = warm_start(previous[0], joined, problem, None).beta
    stack = Stack(problem, edges, start)
    if settings.trainer.supports(problem):
        stack.solve(settings.trainer, most_rows_together(settings, gram), deadline)

    def whole_part(k: int) -> BinaryModel:
        posed = problem if len(sets) == 1 else settings.pose(gram, sets[k])
        return binary_model(formulation, posed, sets[k], stack.solution(k), settings.trainer.tol)

    is_plain = formulation.is_row_wise and not magnifies_residuals(problem)
    results = _Results(joined, stack) if is_plain else None
    return [
        (results.part(k, status) if results else whole_part(k), True)
        if status
        else (whole_part(k) if stack.has_gained(k) else None, False)
        for k, status in enumerate(stack.statuses)
    ]


def values_in_folds(
    settings: FitSettings,
    gram: Gram,
    parts: Sequence[BinaryModel],
    folds: Sequence[Array],
    count: int,
) -> Iterator[tuple[Array, Array]]:
    """For a row-wise formulation: f on each row of each part, when its fold is held out.

    A row is held out by bounds of zero, so its gradient gives its f. For a stack of parts at a
    time, this yields those values end to end, and by part and fold, whether they were found.
    """
    largest, trainer = most_rows_together(settings, gram), settings.trainer
    size = max(_MOST_VARIABLES // max(map(len, folds)), 1)
    for at in (slice(first, first + size) for first in range(0, len(parts), size)):
        *joined, start, f = (
            np.concatenate(each)
            for each in zip(
                *(
                    (p.rows, p.targets, p.weights, p.coefficients, p.outputs - p.offset)
                    for p in parts[at]
                )
            )
        )
        whole, fold_of = settings.pose(gram, TrainingSet(*joined)), np.concatenate(folds[at])
        sizes, found = np.array(list(map(len, folds[at]))), []
        for fold in range(count):
            problem, is_held = copy.copy(whole), fold_of == fold
            problem.lower, problem.upper = (
                np.where(is_held, 0.0, each) for each in (whole.lower, whole.upper)
            )
            stack = Stack(problem, np.append(0, sizes.cumsum()), start)
            if trainer.supports(problem):
                stack.solve(trainer, largest, clock() + (trainer.max_time or math.inf))
            levels = stack.multipliers.sum(axis=1).repeat(sizes)
            f[is_held] = (problem.linear - stack.gradient + levels)[is_held]
            found.append([status is not None for status in stack.statuses])
        yield f, np.transpose(found)


def _by_stack(
    parts: Sequence[BinaryModel],
) -> tuple[dict["_Results", list[int]], list[BinaryModel]]:
    """The numbers of the parts in each stack, and the parts that are in none."""
    stacked, others = defaultdict[_Results, list[int]](list), []
    for part in parts:
        if (source := vars(part).get("source")) is None:
            others.append(part)
        else:
            stacked[source[0]].append(source[1])
    return stacked, others


def rows_where(parts: Sequence[BinaryModel], holds: Callable[[Any], Array]) -> Iterator[Array]:
    """The rows of which something holds in any part, a stack at a time. `holds` is given an object
    with a part's arrays, and returns a mask."""
    stacked, others = _by_stack(parts)
    for results, numbers in stacked.items():
        sizes = np.diff(results.stack.edges)
        is_there = np.isin(np.arange(len(sizes)), numbers).repeat(sizes)
        yield results.arrays["rows"][is_there & holds(SimpleNamespace(**results.arrays))]
    yield from (part.rows[holds(part)] for part in others)


def headline(parts: Sequence[BinaryModel]) -> tuple[float, str]:
    """The objective and the algorithm of all the parts together, without making each `Solution`."""
    stacked, others = _by_stack(parts)
    objectives = [each.stack.objectives[numbers].sum() for each, numbers in stacked.items()]
    algorithms = [each.stack.algorithm for each in stacked] + [
        part.solution.algorithm for part in others
    ]
    objective = math.fsum(objectives + [part.solution.objective for part in others])
    return objective, "; ".join(sorted(set(algorithms)))


class _Results:
    """The fields of a solved stack's binary models, with each array for all of them together."""

    def __init__(self, joined: TrainingSet, stack: Stack) -> None:
        problem, beta = stack.problem, stack.beta
        outputs = problem.linear - stack.gradient
        self.arrays = {name: getattr(joined, name) for name in ("rows", "targets", "weights")} | {
            "coefficients": beta,
            "bounds": row_bounds(beta, problem.lower, problem.upper),
            "outputs": outputs if problem.ridge is None else outputs - problem.ridge * beta,
            "errors": stack.errors / CHECKED_SIGMAS,
        }
        self.stack, self._edges = stack, stack.edges.tolist()

    def part(self, k: int, status: str) -> BinaryModel:
        part = object.__new__(_PartOfStack)
        part.__dict__.update(source=(self, k), status=status)
        return part

    def field(self, k: int, name: str) -> Any:
        if name in self.arrays:
            return self.arrays[name][self._edges[k] : self._edges[k + 1]]
        return self.stack.solution(k) if name == "solution" else -self.stack.multipliers.item(k)


class _PartOfStack(BinaryModel):
    """Takes each field from its stack when that is first read. Making them all would take longer
    than training did, and most are never asked for."""

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        results, k = self.__dict__["source"]
        return self.__dict__.setdefault(name, results.field(k, name))

    def __reduce__(self) -> tuple[Any, ...]:
        return BinaryModel(
            *(getattr(self, name) for name in self.__dataclass_fields__)
        ).__reduce__()
