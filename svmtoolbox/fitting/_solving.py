"""From training sets to binary models: pose each problem, start it warm, and solve in parallel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .._support import Array, Progress, available, parallel_map
from .._support.jit import clock
from ..gram import Gram
from ..solver import GOAL, continued, judge
from ._batches import most_rows_together, solve_together
from ._binary_model import BinaryModel, TrainingSet, binary_model
from ._merging import solve_merged
from ._settings import FitSettings
from ._warm_start import warm_start

#: Rows. Smaller problems spend their time in Python, where threads only get in each other's way.
THREADS_FROM = 500


def solve(
    settings: FitSettings,
    gram: Gram,
    training: TrainingSet,
    previous: BinaryModel | None = None,
    is_same_kernel: bool = True,
    duplicates: Array | None = None,
) -> BinaryModel:
    """Solve one training set, starting from `previous`, and with `duplicates` merged."""
    problem, trainer, start = settings.pose(gram, training), settings.trainer, None
    if previous is not None and len(previous.rows):
        start = warm_start(previous, training, problem, gram if is_same_kernel else None)
    if duplicates is None:
        solution = trainer.solve(problem, start)
    else:
        solution = solve_merged(trainer, problem, start, training, duplicates)
    return binary_model(settings.formulation, problem, training, solution, trainer.tol)


def model_at(settings: FitSettings, gram: Gram, training: TrainingSet, beta: Array) -> BinaryModel:
    """The binary model that some values of the variables stand for, with no training."""
    problem, tol = settings.pose(gram, training), settings.trainer.tol
    return binary_model(settings.formulation, problem, training, judge(problem, beta, tol), tol)


def solve_all(
    settings: FitSettings,
    gram: Gram,
    sets: Sequence[TrainingSet],
    previous: Sequence[BinaryModel | None],
    is_same_kernel: bool,
    duplicates: Array | None,
    is_fold: bool = False,
) -> list[BinaryModel]:
    """Solve several training sets, all within one `max_time`: in batches, or else on threads."""
    trainer = settings.trainer
    deadline = clock() + (trainer.max_time or math.inf)
    # After `add`, a set that has not changed is its own previous model, and stays if it converged.
    solved = {
        k: old for k, old in enumerate(previous) if old is sets[k] and old.status == "converged"
    }

    # A lone problem is not worth compiling a batch's loops for, and a dear kernel keeps its rows.
    # A race to a gap reads each problem's history, which a batch does not keep.
    may_batch = trainer.largest_in_batch and GOAL.get() is None
    begun: dict[int, BinaryModel] = {}
    if may_batch and (len(sets) > 1 or (is_fold and not gram.stored_bytes)):
        most = most_rows_together(settings, gram, duplicates)
        some = [k for k, each in enumerate(sets) if k not in solved and len(each.rows) <= most]
        found = solve_together(
            settings, gram, [sets[k] for k in some], [previous[k] for k in some], deadline
        )
        for k, (part, is_final) in zip(some, found):
            if part is not None:
                (solved if is_final else begun)[k] = part

    def solve_one(k: int) -> BinaryModel:
        limited = settings
        if trainer.max_time and (len(left) > 1 or k in begun):
            least = trainer.max_time / len(left) / 4  # each gets a little, so that all are usable
            limited = settings.with_trainer(max_time=max(deadline - clock(), least))
        if k not in begun:
            return solve(limited, gram, sets[k], previous[k], is_same_kernel, duplicates)
        first = begun[k].solution
        if trainer.max_iter:
            limited = limited.with_trainer(max_iter=max(trainer.max_iter - first.iterations, 1))
        part = solve(limited, gram, sets[k], begun[k], True, duplicates)
        return replace(part, solution=continued(first, part.solution))

    left = [k for k in range(len(sets)) if k not in solved]
    if len(left) > 1:
        threads = outer_threads(settings, max(len(sets[k].rows) for k in left))
        progress = Progress("Training", "problems", len(left), trainer.progress)
        solved |= zip(left, counted_map(solve_one, left, threads, progress))
    elif left:  # its trainer shows its own progress
        solved[left[0]] = solve_one(left[0])
    return [solved[k] for k in range(len(sets))]


def counted_map(
    function: Callable[[Any], Any], items: Sequence[Any], threads: int, progress: Progress
) -> list[Any]:
    """`parallel_map`, with a progress bar."""

    def work(item: Any) -> Any:
        result = function(item)
        progress.advance()
        return result

    with progress:
        return parallel_map(work, items, threads)


def outer_threads(settings: FitSettings, rows: int) -> int:
    """How many problems of so many rows may be solved at once, within the trainer's memory."""
    trainer = settings.trainer
    if settings.calls_users_code or rows < THREADS_FROM:
        return 1
    most_bytes = 20.0 * (rows + 32) ** 2  # the whole kernel matrix, and a factor of it
    fitting = int(trainer.memory_mb * 2**20 // most_bytes)
    return max(min(available(trainer.threads and int(trainer.threads)), fitting), 1)
