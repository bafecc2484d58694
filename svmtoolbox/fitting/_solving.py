"""From training sets to binary models: pose each problem, start it warm, and solve in parallel."""

import math
from collections.abc import Sequence
from typing import Any

from .._support import Array, Progress, available, parallel_map
from .._support.jit import clock
from ..gram import Gram
from ..solver import SMALL, judge
from ._binary_model import BinaryModel, TrainingSet, binary_model
from ._merging import solve_merged
from ._settings import FitSettings
from ._small_problems import solve_small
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
    is_one_of_many: bool = False,
) -> list[BinaryModel]:
    """Solve several training sets. One that is its own previous model stays, if it converged."""
    parts: list[Any] = list(sets)
    deadline = clock() + (settings.trainer.max_time or math.inf)
    due = [k for k, old in enumerate(previous) if old is not parts[k] or old.status != "converged"]
    # A lone problem is not worth compiling the batch's loop for, and a dear kernel keeps its rows.
    if len(sets) > 1 or (is_one_of_many and not gram.stored_bytes):
        small = [k for k in due if len(sets[k].rows) <= SMALL]
        if small and settings.trainer.takes_batches:
            settings.trainer.check_parameters()
            chosen = [sets[k] for k in small], [previous[k] for k in small]
            for k, part in zip(small, solve_small(settings, gram, *chosen, deadline)):
                parts[k] = part
            due = [k for k in due if parts[k] is None or parts[k] is sets[k]]
    jobs = [(sets[k], previous[k], is_same_kernel, duplicates) for k in due]
    for k, part in zip(due, _solve_in_parallel(settings, gram, jobs, deadline)):
        parts[k] = part
    return parts


def _solve_in_parallel(
    settings: FitSettings, gram: Gram, jobs: list[Any], deadline: float
) -> list[BinaryModel]:
    """`solve` with each job's arguments, all within one `max_time`."""
    if len(jobs) <= 1:
        return [solve(settings, gram, *job) for job in jobs]
    max_time = settings.trainer.max_time

    def work(job: Any) -> BinaryModel:
        limited = settings
        if max_time is not None:  # the last problems still get a little, so that all are usable
            limited = settings.with_trainer(
                max_time=max(deadline - clock(), max_time / len(jobs) / 4)
            )
        part = solve(limited, gram, *job)
        progress.advance()
        return part

    threads = outer_threads(settings, max(len(training.rows) for training, *_ in jobs))
    with Progress("Training", "problems", len(jobs), settings.trainer.progress) as progress:
        return parallel_map(work, jobs, threads)


def outer_threads(settings: FitSettings, rows: int) -> int:
    """How many problems of so many rows may be solved at once, within the trainer's memory."""
    trainer = settings.trainer
    if settings.calls_users_code or rows < THREADS_FROM:
        return 1
    most_bytes = 20.0 * (rows + 32) ** 2  # the whole kernel matrix, and a factor of it
    fitting = int(trainer.memory_mb * 2**20 // most_bytes)
    return max(min(available(trainer.threads and int(trainer.threads)), fitting), 1)
