"""Judging many machines, on threads or on a joblib backend.

The unit of work is a *chain*: machines that differ in C or nu alone, in rising order. A chain
stays in one place, so its kernel matrix is shared and each fit starts from the last.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from ..._support import (
    Array,
    at_most,
    available,
    copy_with,
    has_workers,
    parallel_map,
    refuse_backends,
    requested_jobs,
    run_on_workers,
)
from ..._support.jit import clock
from ...fitting import THREADS_FROM, Data, Kept
from ...machines import Machine, Refitter, runs_users_code
from ..estimates import Judge, Verdict
from ._dropping import DROPPED, cannot_win

#: Each machine comes with the number of its point.
Chain = list[tuple[int, Machine]]

#: What became of a point, and the seconds that it took.
Outcome = tuple[Verdict, float]

#: An estimate's `judge`, with any groups filled in.
JudgeWith = Callable[[Refitter], Judge]
#: A chain, its data, and the best losses in the folds so far if its points may be dropped early.
Job = tuple[Chain, Data, Array | None]
#: The judge of each chain that is under way, by the chain's last point. It holds the latest fits,
#: so after Ctrl-C the next point starts from where it would have.
Judges = dict[int, Callable[[], Judge]]


def failure(error: Exception) -> Verdict:
    return Verdict(math.nan, f"failed: {type(error).__name__}: {error}")


def _judge(judge_with: JudgeWith, data: Data, kept: Kept | None) -> Callable[[], Judge]:
    """It is made when a point first needs it, so that an error is recorded as that point's."""
    return cache(partial(judge_with, Refitter(data, kept=kept)))


def _walk(
    judge: Callable[[], Judge], chain: Chain, rival: Array | None
) -> Iterator[tuple[int, Outcome]]:
    for point, machine in chain:
        began = clock()
        try:
            verdict = _last_verdict(judge()(machine, rival is not None), rival)
        except Exception as error:
            verdict = failure(error)
        yield point, (verdict, clock() - began)


def _last_verdict(verdicts: Iterator[Verdict], rival: Array | None) -> Verdict:
    """Given a rival's loss in each fold, it stops asking once the machine cannot win."""
    verdict = Verdict(math.nan)
    for verdict in verdicts:
        done = len(verdict.folds)
        if (
            rival is not None
            and done < len(rival)
            and cannot_win(np.asarray(verdict.folds, float), rival)
        ):
            return Verdict(math.nan, f"{DROPPED} after {done} of {len(rival)} folds")
    if math.isnan(verdict.error):
        raise ValueError("The criterion is NaN.")
    return verdict


def _walk_remotely(
    judge_with: JudgeWith, chain: Chain, data: Data, rival: Any
) -> list[tuple[int, Outcome]]:
    return list(_walk(_judge(judge_with, data, None), chain, rival))


def search_threads(n_jobs: int | None) -> int | None:
    """The most threads that a search may use in this process, or None if nobody has said."""
    jobs = requested_jobs(n_jobs)
    if jobs is None:
        return None
    return int(jobs if jobs > 0 else max(available(None) + 1 + jobs, 1))  # -1 is all of them


def judge_chains(
    judge_with: JudgeWith,
    chains: list[Job],
    n_jobs: int | None,
    report: Callable[[int, Outcome], None],
    kept: Kept,
    judges: Judges,
) -> None:
    """Call report(point, outcome) as the points finish."""

    def report_chain(_: int, outcomes: list[tuple[int, Outcome]]) -> None:
        for point, outcome in outcomes:
            report(point, outcome)

    if has_workers(n_jobs):
        refuse_backends(
            machine.fit_settings().trainer for chain, *_ in chains for _, machine in chain
        )
        run_on_workers(_walk_remotely, [(judge_with, *job) for job in chains], n_jobs, report_chain)
    else:
        _on_threads(judge_with, chains, n_jobs, report, kept, judges)


def _on_threads(
    judge_with: JudgeWith,
    chains: list[Job],
    n_jobs: int | None,
    report: Callable[[int, Outcome], None],
    kept: Kept,
    judges: Judges,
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
        last = chain[-1][0]
        judge = judges.setdefault(last, _judge(judge_with, job[1], kept))
        for point, outcome in _walk(judge, chain, job[2]):
            report(point, outcome)
        del judges[last]

    with at_most(limit):
        parallel_map(work, chains, threads)


def _with_share(machine: Machine, chains: int, n_jobs: int | None) -> Machine:
    """A copy that keeps to its share of the memory, and to `n_jobs` threads."""
    trainer = machine.fit_settings().trainer
    threads = n_jobs if n_jobs and n_jobs > 0 else trainer.threads
    share = copy_with(trainer, memory_mb=trainer.memory_mb / chains, threads=threads)
    return machine.unfitted(share)
