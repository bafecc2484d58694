"""Judging many machines, on threads or on a joblib backend.

The unit of work is a *chain*: machines that differ in C or nu alone, in rising order. A chain
stays in one place, so its kernel matrix is shared and each fit starts from the last.
"""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

from ..common import Array, at_most, available, parallel_map
from ..fitting import THREADS_FROM, Data, recipe_of, runs_users_code, with_trainer
from ..jit import clock
from ..machines import Machine
from ._base import ErrorEstimate, Verdict, judge_by
from ._dropping import DROPPED
from ._workers import has_workers, refuse_backends, requested_jobs, run_on_workers

#: Each machine comes with the number of its point.
Chain = list[tuple[int, Machine]]

#: What became of a point, and the seconds that it took.
Outcome = tuple[Verdict, float]

#: A chain, its data, and the best losses in the folds so far if its points may be dropped early.
Job = tuple[Chain, Data, Array | None]


def failure(error: Exception) -> Verdict:
    return Verdict(math.nan, f"failed: {type(error).__name__}: {error}")


def _walk(
    criterion: ErrorEstimate, chain: Chain, data: Data, rival: Array | None
) -> Iterator[tuple[int, Outcome]]:
    judge = judge_by(criterion, data)
    for point, machine in chain:
        began = clock()
        try:
            verdict = judge(machine, rival)
            if math.isnan(verdict.error) and not verdict.status.startswith(DROPPED):
                raise ValueError("The criterion is NaN.")
        except Exception as error:
            verdict = failure(error)
        yield point, (verdict, clock() - began)


def _walk_remotely(criterion: ErrorEstimate, *job: Any) -> list[tuple[int, Outcome]]:
    return list(_walk(criterion, *job))


def search_threads(n_jobs: int | None) -> int | None:
    """The most threads that a search may use in this process, or None if nobody has said."""
    jobs = requested_jobs(n_jobs)
    if jobs is None:
        return None
    return int(jobs if jobs > 0 else max(available(None) + 1 + jobs, 1))  # -1 is all of them


def judge_chains(
    criterion: ErrorEstimate,
    chains: list[Job],
    n_jobs: int | None,
    report: Callable[[int, Outcome], None],
) -> None:
    """Call report(point, outcome) as the points finish."""

    def report_chain(_: int, outcomes: list[tuple[int, Outcome]]) -> None:
        for point, outcome in outcomes:
            report(point, outcome)

    if has_workers(n_jobs):
        refuse_backends(recipe_of(machine).trainer for chain, *_ in chains for _, machine in chain)
        run_on_workers(_walk_remotely, [(criterion, *job) for job in chains], n_jobs, report_chain)
    else:
        _on_threads(criterion, chains, n_jobs, report)


def _on_threads(
    criterion: ErrorEstimate,
    chains: list[Job],
    n_jobs: int | None,
    report: Callable[[int, Outcome], None],
) -> None:
    limit = search_threads(n_jobs)
    threads = available(limit)
    if n_jobs is None and any(runs_users_code(chain[0][1]) for chain, *_ in chains):
        threads = 1  # it may not be thread-safe
    if limit is None and len(chains[0][1]) < THREADS_FROM:
        threads = 1
    threads = min(threads, len(chains))

    def work(job: Job) -> None:
        chain = [(point, _with_share(machine, threads, n_jobs)) for point, machine in job[0]]
        for point, outcome in _walk(criterion, chain, *job[1:]):
            report(point, outcome)

    with at_most(limit):
        parallel_map(work, chains, threads)


def _with_share(machine: Machine, chains: int, n_jobs: int | None) -> Machine:
    """A copy that keeps to its share of the memory, and to `n_jobs` threads."""
    trainer = copy.copy(recipe_of(machine).trainer)
    trainer.memory_mb /= chains
    trainer.threads = n_jobs if n_jobs and n_jobs > 0 else trainer.threads
    return with_trainer(machine, trainer)
