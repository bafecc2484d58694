"""Several trainers on many problems."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import (
    Array,
    ConvergenceWarning,
    Progress,
    alone,
    check_choice,
    has_workers,
    refuse_backends,
    run_on_workers,
    warn,
)
from ..fitting import Data, Fitter
from ..machines import Machine, as_trained, check_given, check_machine, without_inner_folds
from ._comparison import check_test
from ._curves import Curve, curves
from ._entrants import Rules
from ._entry_list import named_trainers, under_rules
from ._optimum import COSTS
from ._race import Race
from ._results import Results, Row

#: A race's rows, and its curves by trainer.
Outcome = tuple[list[Row], dict[str, Curve]]


class Study(Results):
    """A `Table` with a row per problem and trainer."""

    _curves: Mapping[Any, dict[str, Curve]] = {}  # by problem and trainer

    def __init__(self, races: Mapping[Any, Outcome], rules: Rules) -> None:
        super().__init__([rows for rows, _ in races.values()], rules)
        self._curves = {problem: found for problem, (_, found) in races.items() if found}

    def plot(
        self,
        against: str | None = None,
        cost: str = "seconds",
        ax: Any = None,
        *,
        gap: Any = None,
        styles: Any = None,
    ) -> Any:
        """Draw the trainers' performance profiles, or how their cost grows, and return the Axes.

        A profile (Dolan and More 2002) is the share of the problems that a trainer has solved
        within some factor of the best trainer's cost. Only a fit that got to the finish line
        counts.

        Parameters
        ----------
        against
            "C" or "rows" draws the cost against that instead. The legend then gives each trainer's
            fitted slope: the p in cost ~ C^p.
        cost
            "seconds", "iterations", "kernel_evaluations" or "memory_mb".
        ax
            The Axes to draw on, one for each gap. By default, a new figure's.
        gap
            One of the study's gaps, or a list of them. By default profiles have a panel for each,
            and other pictures show the least.
        styles
            A dict that gives some trainers, by name, a dict of matplotlib's options for a line.
        """
        from ..plotting import plot_growth, plot_profiles

        check_choice("against", against, (None, "C", "rows"))
        check_choice("cost", cost, (*COSTS, "memory_mb"))
        if gap is None:
            gap = self.gaps if against is None and cost in COSTS else self.gaps[-1:]
        gaps = np.ravel(gap).tolist()
        if not set(gaps) <= set(self.gaps if cost in COSTS else self.gaps[-1:]):
            raise ValueError(f"The study has no {cost} to gap={gap}. Its gaps are {self.gaps}.")
        panels = {f"To a gap of {each:g}": self._costs(cost, each) for each in gaps}
        panels = panels or {"": self._costs(cost, None)}
        if against is None:
            return plot_profiles(panels, cost, list(self._curves.values()), ax, styles)
        sizes = self[against][:: len(set(self["trainer"]))].astype(float)
        if len(np.unique(sizes[np.isfinite(sizes)])) < 2:
            raise ValueError(f"The problems do not differ in {against}, so no growth can be drawn.")
        return plot_growth(sizes, against, panels, cost, list(self._curves.values()), ax, styles)

    def _costs(self, cost: str, gap: float | None) -> dict[str, Array]:
        """Each trainer's cost on each problem: infinite if it failed, and NaN if it is not
        known."""
        suffix = f" to {gap:g}" if len(self.gaps) > 1 and cost in COSTS else ""
        is_done = self["status"] == "converged"
        if self.gaps:
            is_done = ~np.isnan(self[f"seconds{suffix}"])
        trainers = list(dict.fromkeys(self["trainer"]))
        known = np.where(is_done, self[cost + suffix], np.inf)
        return dict(zip(trainers, known.reshape(-1, len(trainers)).T))

    def plot_curves(
        self, problems: Any = None, cost: str = "seconds", ax: Any = None, *, styles: Any = None
    ) -> Any:
        """Draw the curves of a race, in a panel for each problem, and return the Axes.

        Parameters
        ----------
        problems
            The name of one problem, or a list of them. By default all, up to 36.
        cost
            "seconds", "iterations" or "kernel_evaluations".
        ax, styles
            As in `plot`.
        """
        from ..plotting import plot_curves

        names = list(self._curves) if problems is None else problems
        names = names if isinstance(names, list) else [names]
        if not names or any(name not in self._curves for name in names):
            raise ValueError(f"The study has curves for {list(self._curves)}, not for {names}.")
        return plot_curves({name: self._curves[name] for name in names}, cost, ax, styles)


def study_trainers(
    problems: Mapping[Any, Any],
    trainers: Any,
    repeats: int = 3,
    *,
    test: Mapping[Any, Any] | None = None,
    tol: float | None = None,
    threads: int | None = None,
    gap: Any = None,
    progress: bool | None = None,
) -> Study:
    """Run `compare_trainers` on each of many problems, and gather the results in one table.

    Ctrl-C returns the problems that are finished. Within ``joblib.parallel_config``, the problems
    go to that backend's workers, each of which times one fit at a time.

    Parameters
    ----------
    problems
        A dict that maps each problem's name to (machine, X, y) or (machine, X, y, sample_weight).
        For a detector, (machine, X) is enough.
    trainers, repeats, tol, threads, gap
        As in `compare_trainers`.
    test
        A dict that gives some or all of the problems, by name, their test data: (X, y) or (X, y,
        sample_weight).
    progress
        True or False shows or hides a progress bar. By default it appears after two seconds in an
        interactive session.

    Returns
    -------
    A `Table` with a row per problem and trainer, and `plot` and `plot_curves`. Its columns are
    `problem`, `rows` and `C`, followed by those of `compare_trainers`.

    Examples
    --------
    >>> from svmtoolbox import SMO, ActiveSet, SupportVectorMachine, datasets, study_trainers
    >>> problems = {C: (SupportVectorMachine(C=C), *datasets.moons()) for C in (1, 100)}
    >>> study_trainers(problems, [SMO(), ActiveSet()])["C"].tolist()
    [1.0, 1.0, 100.0, 100.0]
    """
    rules, tests = Rules.of(repeats, tol, threads, gap), {} if test is None else test
    check_choice("progress", progress, (None, True, False))
    if not isinstance(problems, Mapping):
        raise TypeError("problems must be a dict that maps each name to (machine, X, y).")
    if not problems:
        raise ValueError("problems is empty.")
    if not (isinstance(tests, Mapping) and all(name in problems for name in tests)):
        raise ValueError("test must be a dict that maps the problems' names to (X, y).")
    posed = [(*_checked(n, problem, tests.get(n)), tests.get(n)) for n, problem in problems.items()]
    named = None if trainers is None else under_rules(named_trainers(trainers, posed[0][0]), rules)
    jobs = [(each, named_trainers(named, each), rules, held, data) for each, data, held in posed]
    finished: dict[int, Outcome] = {}

    def report(number: int, outcome: Outcome) -> None:
        finished[number] = outcome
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

    races = {}
    for number, (name, (machine, data, _)) in enumerate(zip(problems, posed)):
        if number in finished:
            races[name], C = finished[number], _C(machine, data)
            for row in races[name][0]:
                row.update(problem=name, rows=np.count_nonzero(data.weights), C=C)
    return Study(races, rules)


def _C(machine: Machine, data: Data) -> float:
    """The machine's C on this data, or NaN if it has none."""
    C = getattr(machine, "C", np.nan)
    if C is None:
        machine, data = as_trained(machine, data)
        C = Fitter(data).settle(machine.fit_settings).chosen["C"]
    return float(C)


def _checked(name: Any, problem: Any, test: Any) -> tuple[Machine, Data]:
    if not (isinstance(problem, tuple | list) and len(problem) in (2, 3, 4)):
        raise TypeError(f"Problem {name!r} must be (machine, X, y) or (machine, X, y, weights).")
    machine, X, y, weights = (*problem, None, None)[:4]
    try:
        machine = without_inner_folds(check_machine(machine))
        data = check_given(machine, X, y, weights)
        if test is not None:
            check_test(test, machine, data)
        return machine, data
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In problem {name!r}: {error}") from error


def _race(
    machine: Machine, trainers: Mapping[str, Any], rules: Rules, test: Any, data: Data
) -> Outcome:
    race = Race(machine, trainers, rules, test, data)
    with alone():  # finding the optimum must not slow another race down
        return list(race.rows.values()), curves(race.machines, race.rows.values(), race.optimum)
