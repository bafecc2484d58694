"""Several trainers on many problems."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import (
    ConvergenceWarning,
    Progress,
    Table,
    check_choice,
    check_count,
    has_workers,
    refuse_backends,
    run_on_workers,
    warn,
)
from ..fitting import Data, Fitter
from ..machines import Machine, as_trained, check_given, check_machine, without_inner_folds
from ._race import Race, Row, columns_of, named_trainers


class Study(Table):
    """A `Table` with a row per problem and trainer."""

    def plot(self, against: str | None = None, cost: str = "seconds", ax: Any = None) -> Any:
        """Draw the trainers' performance profiles, or how their cost grows, and return the Axes.

        A profile (Dolan and More 2002) is the share of the problems that a trainer has solved
        within some factor of the best trainer's cost. Only a fit that converged counts.

        Parameters
        ----------
        against
            "C" or "rows" draws the cost against that instead. The legend then gives each trainer's
            fitted slope: the p in cost ~ C^p.
        cost
            "seconds", "iterations", "kernel_evaluations" or "memory_mb".
        """
        from ..plotting import plot_growth, plot_profiles

        check_choice("against", against, (None, "C", "rows"))
        check_choice("cost", cost, ("seconds", "iterations", "kernel_evaluations", "memory_mb"))
        trainers = list(dict.fromkeys(self["trainer"]))
        known = np.where(self["status"] == "converged", self[cost], np.inf)
        costs = dict(zip(trainers, known.reshape(-1, len(trainers)).T))
        if against is None:
            return plot_profiles(costs, cost, ax)
        sizes = self[against][:: len(trainers)].astype(float)
        if len(np.unique(sizes[np.isfinite(sizes)])) < 2:
            raise ValueError(f"The problems do not differ in {against}, so no growth can be drawn.")
        return plot_growth(sizes, against, costs, cost, ax)


def study_trainers(
    problems: Mapping[Any, Any], trainers: Any, repeats: int = 3, *, progress: bool | None = None
) -> Study:
    """Run `compare_trainers` on each of many problems, and gather the results in one table.

    Ctrl-C returns the problems that are finished. Within ``joblib.parallel_config``, the problems
    go to that backend's workers, each of which times one fit at a time.

    Parameters
    ----------
    problems
        A dict that maps each problem's name to (machine, X, y) or (machine, X, y, sample_weight).
        For a detector, (machine, X) is enough.
    trainers, repeats
        As in `compare_trainers`.
    progress
        True or False shows or hides a progress bar. By default it appears after two seconds in an
        interactive session.

    Returns
    -------
    A `Table` with a row per problem and trainer, and a `plot` method. Its columns are `problem`,
    `rows` and `C`, followed by those of `compare_trainers`.

    Examples
    --------
    >>> from svmtoolbox import SMO, ActiveSet, SupportVectorMachine, datasets, study_trainers
    >>> problems = {C: (SupportVectorMachine(C=C), *datasets.moons()) for C in (1, 100)}
    >>> study_trainers(problems, [SMO(), ActiveSet()])["C"].tolist()
    [1.0, 1.0, 100.0, 100.0]
    """
    check_count("repeats", repeats)
    check_choice("progress", progress, (None, True, False))
    if not isinstance(problems, Mapping):
        raise TypeError("problems must be a dict that maps each name to (machine, X, y).")
    if not problems:
        raise ValueError("problems is empty.")
    posed = [_checked(name, problem) for name, problem in problems.items()]
    named = None if trainers is None else named_trainers(trainers, posed[0][0])
    jobs = [(each, named_trainers(named, each), int(repeats), data) for each, data in posed]
    finished: dict[int, list[Row]] = {}

    def report(number: int, rows: list[Row]) -> None:
        finished[number] = rows
        bar.advance()

    try:
        with Progress("Study", "problems", len(jobs), progress) as bar:
            bar.advance(0)
            if has_workers(None):
                refuse_backends(trainer for job in jobs for trainer in job[1].values())
                run_on_workers(_race, jobs, None, report)
            else:
                for number, job in enumerate(jobs):
                    report(number, _race(*job))
    except KeyboardInterrupt:
        if not finished:
            raise
        cover = f"{len(finished)} of the {len(jobs)}"
        warn(f"Interrupted: the results cover {cover} problems.", ConvergenceWarning)

    names, numbers = list(problems), [k for k in sorted(finished) for _ in finished[k]]
    Cs = {k: _C(*posed[k]) for k in finished}
    about = {
        "problem": [names[k] for k in numbers],
        "rows": [np.count_nonzero(posed[k][1].weights) for k in numbers],
        "C": [Cs[k] for k in numbers],
    }
    rows = [row for k in sorted(finished) for row in finished[k]]
    return Study(about | columns_of(rows, repeats, False))


def _C(machine: Machine, data: Data) -> float:
    """The machine's C on this data, or NaN if it has none."""
    C = getattr(machine, "C", np.nan)
    if C is None:
        machine, data = as_trained(machine, data)
        C = Fitter(data).settle(machine.fit_settings).chosen["C"]
    return float(C)


def _checked(name: Any, problem: Any) -> tuple[Machine, Data]:
    if not (isinstance(problem, tuple | list) and len(problem) in (2, 3, 4)):
        raise TypeError(f"Problem {name!r} must be (machine, X, y) or (machine, X, y, weights).")
    machine, X, y, weights = (*problem, None, None)[:4]
    try:
        machine = without_inner_folds(check_machine(machine))
        return machine, check_given(machine, X, y, weights)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In problem {name!r}: {error}") from error


def _race(machine: Machine, trainers: Mapping[str, Any], repeats: int, data: Data) -> list[Row]:
    return list(Race(machine, trainers, repeats, None, data).rows.values())
