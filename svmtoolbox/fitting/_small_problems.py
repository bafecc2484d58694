"""Solving small training sets together, with as little Python for each as can be."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..common import Array
from ..gram import CHECKED_SIGMAS, KernelMatrix
from ..trainers import Batch, DualProblem, magnifies_residuals
from ._binary_model import BinaryModel, TrainingSet, binary_model, corrected, row_bounds
from ._recipe import Recipe
from ._warm_start import stacked_start, warm_start

_MOST_VARIABLES = 2**20  # in one stack


def solve_small(
    recipe: Recipe,
    matrix: KernelMatrix,
    sets: Sequence[TrainingSet],
    previous: Sequence[BinaryModel | None],
) -> list[BinaryModel | None]:
    """The model of each set, or None for one that needs the trainer's own `solve`."""
    if not recipe.formulation.is_row_wise:
        return [_solve_alone(recipe, matrix, *each) for each in zip(sets, previous)]
    count = max(_MOST_VARIABLES // max(len(each.rows) for each in sets), 1)
    stacks = (slice(first, first + count) for first in range(0, len(sets), count))
    return [part for at in stacks for part in _solve_stack(recipe, matrix, sets[at], previous[at])]


def _solved(recipe: Recipe, problem: DualProblem, edges: Array, start: Array) -> Batch:
    batch, trainer = Batch(problem, edges, start), recipe.trainer
    batch.solve(trainer.tol, trainer.threads and int(trainer.threads), trainer.memory_mb * 2**20)
    return batch


def _solve_alone(
    recipe: Recipe, matrix: KernelMatrix, training: TrainingSet, previous: BinaryModel | None
) -> BinaryModel | None:
    problem = recipe.pose(matrix, training)
    start = np.zeros(len(problem))
    if previous is not None and len(previous.rows):
        start = warm_start(previous, training, problem, None).beta
    batch = _solved(recipe, problem, np.array([0, len(problem)]), start)
    if not batch.has_passed[0]:
        return None
    return binary_model(
        recipe.formulation, problem, training, batch.solution(0), recipe.trainer.tol
    )


def _solve_stack(
    recipe: Recipe,
    matrix: KernelMatrix,
    sets: Sequence[TrainingSet],
    previous: Sequence[BinaryModel | None],
) -> list[BinaryModel | None]:
    """Pose all the sets as one problem, and solve each one's own stretch of it."""
    rows = [each.rows for each in sets]
    columns = rows, [each.targets for each in sets], [each.weights for each in sets]
    stack = TrainingSet(*map(np.concatenate, columns))
    edges, problem = np.array([0, *map(len, rows)]).cumsum(), recipe.pose(matrix, stack)
    if not np.array_equal(problem.rows, stack.rows):
        raise ValueError(f"{recipe.formulation.name} is_row_wise, so each row needs one variable.")
    batch = _solved(recipe, problem, edges, stacked_start(previous, stack, edges, problem))
    results = _Results(stack, batch)
    parts = [results.part(k) if ok else None for k, ok in enumerate(batch.has_passed.tolist())]
    if magnifies_residuals(problem):
        return [part and corrected(part, problem, 1.0, recipe.trainer.tol) for part in parts]
    return parts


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
    for stack, numbers in stacked.items():
        sizes = np.diff(stack.batch.edges)
        is_there = np.isin(np.arange(len(sizes)), numbers).repeat(sizes)
        yield stack.arrays["rows"][is_there & holds(SimpleNamespace(**stack.arrays))]
    yield from (part.rows[holds(part)] for part in others)


def headline(parts: Sequence[BinaryModel]) -> tuple[float, str]:
    """The objective and the algorithm of all the parts together, without making each `Solution`."""
    stacked, others = _by_stack(parts)
    objectives = [stack.batch.objectives[numbers].sum() for stack, numbers in stacked.items()]
    algorithms = [Batch.algorithm] * bool(stacked) + [part.solution.algorithm for part in others]
    objective = math.fsum(objectives + [part.solution.objective for part in others])
    return objective, "; ".join(sorted(set(algorithms)))


class _Results:
    """The fields of a solved stack's binary models, with each array for all of them together."""

    def __init__(self, stack: TrainingSet, batch: Batch) -> None:
        problem, beta = batch.problem, batch.beta
        outputs = problem.linear - batch.gradient
        self.arrays = vars(stack) | {
            "coefficients": beta,
            "bounds": row_bounds(beta, problem.lower, problem.upper),
            "outputs": outputs if problem.ridge is None else outputs - problem.ridge * beta,
            "errors": batch.errors / CHECKED_SIGMAS,
        }
        self.batch, self._edges = batch, batch.edges.tolist()

    def part(self, k: int) -> BinaryModel:
        part = object.__new__(_PartOfStack)
        part.__dict__.update(source=(self, k), status="converged")
        return part

    def field(self, k: int, name: str) -> Any:
        if name in self.arrays:
            return self.arrays[name][self._edges[k] : self._edges[k + 1]]
        return self.batch.solution(k) if name == "solution" else -self.batch.multipliers.item(k)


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
