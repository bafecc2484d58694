"""Solving training sets together, with as little Python for each as can be."""

import copy
import math
from collections.abc import Sequence

import numpy as np

from .._support import Array
from .._support.jit import clock
from ..gram import Gram
from ..solver import SMALL, Stack, TrainingState, magnifies_residuals
from ._binary_model import BinaryModel, TrainingSet, binary_model
from ._settings import FitSettings
from ._stacked_models import StackedModels
from ._warm_start import stacked_start, warm_start

_MOST_VARIABLES = 2**20  # in one stack

#: A set's model, and whether that is final. If not, the set needs the trainer's own `solve`, which
#: may start from the model if there is one.
Outcome = tuple[BinaryModel | None, bool]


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
) -> list[Outcome]:
    """Solve the sets in stacks, as far as the trainer's `batch_steps` takes them."""
    trainer, outcomes = settings.trainer, []
    trainer.check_parameters()
    for at in _stacks(settings, sets):
        outcomes += _solve_stack(settings, gram, sets[at], previous[at], deadline)
    if trainer.callback is not None:  # a batch is one round, so it sees each problem at its end
        for part, is_final in outcomes:
            if part is not None and is_final and part.solution.iterations:
                problem = settings.pose(gram, part)
                memory = trainer.memory_for(problem)
                trainer.callback(TrainingState.at(problem, part.solution, trainer.tol, memory))
    return outcomes


def _stacks(settings: FitSettings, sets: Sequence[TrainingSet]) -> list[slice]:
    """Which sets go into each stack. Only a row-wise formulation can pose several as one."""
    count = 1
    if settings.formulation.is_row_wise and sets:
        count = max(_MOST_VARIABLES // max(len(each.rows) for each in sets), 1)
    return [slice(first, first + count) for first in range(0, len(sets), count)]


def _end_to_end(sets: Sequence[TrainingSet]) -> tuple[TrainingSet, Array]:
    """The sets as one, and the edges between them."""
    rows = [each.rows for each in sets]
    columns = rows, [each.targets for each in sets], [each.weights for each in sets]
    joined = sets[0] if len(sets) == 1 else TrainingSet(*map(np.concatenate, columns))
    return joined, np.array([0, *map(len, rows)]).cumsum()


def _solve_stack(
    settings: FitSettings,
    gram: Gram,
    sets: Sequence[TrainingSet],
    previous: Sequence[BinaryModel | None],
    deadline: float,
) -> list[Outcome]:
    """Pose the sets as one problem, and solve each one's own stretch of it."""
    formulation, (joined, edges) = settings.formulation, _end_to_end(sets)
    problem = settings.pose(gram, joined)
    if formulation.is_row_wise:
        if not np.array_equal(problem.rows, joined.rows):
            raise ValueError(f"{formulation.name} is_row_wise, so each row needs one variable.")
        start = stacked_start(previous, joined, edges, problem)
    else:
        edges, start = np.array([0, len(problem)]), np.zeros(len(problem))
        if previous[0] is not None and len(previous[0].rows):
            start = warm_start(previous[0], joined, problem, None).beta
    stack = Stack(problem, edges, start)
    if settings.trainer.supports(problem):
        stack.solve(settings.trainer, most_rows_together(settings, gram), deadline)
    is_plain = formulation.is_row_wise and not magnifies_residuals(problem)
    stacked = StackedModels(joined, stack) if is_plain else None

    def outcome(k: int, status: str | None) -> Outcome:
        if status and stacked:
            return stacked.part(k, status), True
        if not status and not stack.has_gained(k):
            return None, False
        posed = problem if len(sets) == 1 else settings.pose(gram, sets[k])
        part = binary_model(formulation, posed, sets[k], stack.solution(k), settings.trainer.tol)
        return part, bool(status)

    return [outcome(k, status) for k, status in enumerate(stack.statuses)]


def values_in_folds(
    settings: FitSettings,
    gram: Gram,
    parts: Sequence[BinaryModel],
    folds: Sequence[Array],
    count: int,
) -> tuple[list[Array], Array]:
    """For a row-wise formulation: f on each row of each part, when its fold is held out; and by
    part and fold, whether a batch found those values.

    A row is held out by bounds of zero, so its gradient gives its f.
    """
    largest, trainer = most_rows_together(settings, gram), settings.trainer
    values, is_found = [], np.zeros((len(parts), count), bool)
    for at in _stacks(settings, parts):
        joined, edges = _end_to_end(parts[at])
        whole, fold_of = settings.pose(gram, joined), np.concatenate(folds[at])
        start = np.concatenate([part.coefficients for part in parts[at]])
        f = np.concatenate([part.outputs - part.offset for part in parts[at]])
        for fold in range(count):
            problem, is_held = copy.copy(whole), fold_of == fold
            problem.lower = np.where(is_held, 0.0, whole.lower)
            problem.upper = np.where(is_held, 0.0, whole.upper)
            stack = Stack(problem, edges, start)
            if trainer.supports(problem):
                stack.solve(trainer, largest, clock() + (trainer.max_time or math.inf))
            levels = stack.multipliers.sum(axis=1).repeat(np.diff(edges))
            f[is_held] = (problem.linear - stack.gradient + levels)[is_held]
            is_found[at, fold] = [status is not None for status in stack.statuses]
        values += np.split(f, edges[1:-1])
    return values, is_found
