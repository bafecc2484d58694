"""Sending jobs to the workers of a joblib backend, such as processes or a Dask cluster."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from ._threads import at_most, available

_ATTEMPTS = 3

#: The arguments of a call. The last is the data, which a cluster sends to each worker only once.
Job = tuple[Any, ...]

#: report(number, result) is called as each job finishes.
Report = Callable[[int, Any], None]


def requested_jobs(n_jobs: int | None) -> int | None:
    """The caller's own `n_jobs`, or else that of ``joblib.parallel_config``, or else None."""
    from joblib.parallel import SequentialBackend, get_active_backend

    # With a preference for threads, joblib would report one job whatever was configured.
    backend, configured = get_active_backend(prefer=None, require=None)
    if isinstance(backend, SequentialBackend):
        return 1
    if n_jobs is None and configured == 0:
        raise ValueError("n_jobs in joblib.parallel_config must not be 0.")
    return configured if n_jobs is None else n_jobs


def has_workers(n_jobs: int | None) -> bool:
    """Whether ``joblib.parallel_config`` asks for work to leave this process's own threads."""
    from joblib.parallel import ThreadingBackend, get_active_backend

    backend = get_active_backend(prefer="threads")[0]
    return requested_jobs(n_jobs) != 1 and not isinstance(backend, ThreadingBackend)


def refuse_backends(trainers: Iterable[Any]) -> None:
    """A trainer's backend would not reach joblib's workers."""
    if any(getattr(trainer, "backend", None) for trainer in trainers):
        raise ValueError(
            "A trainer's backend cannot be sent to joblib's workers. Either spread each fit with "
            "the backend, or spread the fits with joblib.parallel_config, but not both."
        )


def run_on_workers(
    function: Callable[..., Any], jobs: Sequence[Job], n_jobs: int | None, report: Report
) -> None:
    from joblib.parallel import get_active_backend

    streams = get_active_backend(prefer="threads")[0].supports_return_generator
    (_all_at_once if streams else _in_rounds)(function, jobs, requested_jobs(n_jobs) or -1, report)


def _numbered(
    number: int, threads: int | None, function: Callable[..., Any], *job: Any
) -> tuple[int, Any]:
    with at_most(threads):
        return number, function(*job)


def _all_at_once(
    function: Callable[..., Any], jobs: Sequence[Job], n_jobs: int, report: Report
) -> None:
    """A worker that is lost may take the only copy of the data with it, which fails the whole
    call. The jobs that remain are then sent again."""
    from joblib import Parallel, delayed

    waiting, failures = dict(enumerate(jobs)), 0
    while waiting:
        calls = [delayed(_numbered)(k, None, function, *job) for k, job in waiting.items()]
        # All at once, since Dask drops a worker's copy of the data when no task there needs it.
        at_once = {"batch_size": 1, "pre_dispatch": "all", "return_as": "generator_unordered"}
        parallel = Parallel(n_jobs, **at_once)
        try:
            for number, result in parallel(calls):
                del waiting[number]
                failures = 0
                report(number, result)
        except Exception:
            failures += 1
            if failures == _ATTEMPTS:
                raise


def _in_rounds(
    function: Callable[..., Any], jobs: Sequence[Job], n_jobs: int, report: Report
) -> None:
    """For a backend such as "multiprocessing", which returns nothing until a whole call is done.

    Each call gives every worker one job, so that progress shows and Ctrl-C keeps earlier rounds.
    That backend neither limits its workers' threads nor pickles a lambda, so both are done here.
    """
    from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects

    workers = max(min(effective_n_jobs(n_jobs), len(jobs)), 1)
    threads = max(available(None) // workers, 1)
    calls = []
    for number, (*rest, data) in enumerate(jobs):
        work = partial(_numbered, number, threads, function, *rest)
        calls.append(delayed(wrap_non_picklable_objects(work))(data))
    with Parallel(workers, batch_size=1) as parallel:
        for start in range(0, len(calls), workers):
            for number, result in parallel(calls[start : start + workers]):
                report(number, result)
