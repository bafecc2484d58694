"""Several trainers on one problem."""

from typing import Any

import numpy as np

from ..fitting import Data
from ..machines import Machine, check_given, check_machine, without_inner_folds
from ._curves import Curve, curves
from ._entrants import Rules
from ._entry_list import named_trainers, under_rules
from ._race import Race
from ._results import Results


class Comparison(Results):
    """A `Table` with a row per trainer.

    Attributes
    ----------
    machines
        Each trainer's fitted machine by name, unless the trainer raised an error or did not apply.
    """

    _curves: dict[str, Curve] | None = None

    def __init__(self, race: Race, rules: Rules) -> None:
        super().__init__([list(race.rows.values())], rules)
        self.machines = race.machines
        if race.optimum is not None:
            self._curves = curves(race.machines, list(self), race.optimum)

    def plot(self, ax: Any = None, *, cost: Any = None, styles: Any = None) -> Any:
        """Draw each trainer's distance from the optimum as its costs grow, and return the Axes.

        The first call finds the optimum, by training to a tight tolerance. If that runs out of
        time, the duality gap gives a bound on the optimum instead.

        Parameters
        ----------
        ax
            The Axes to draw on, one for each cost. By default, a new figure's.
        cost
            "seconds", "kernel_evaluations" or "iterations", or a list of them. By default the first
            two, or as many of the three as there are Axes.
        styles
            A dict that gives some trainers, by name, a dict of matplotlib's options for a line.
        """
        from ..plotting import plot_convergence

        if not self.machines:
            raise ValueError("No trainer has a history to draw. See the column 'reason'.")
        self._curves = self._curves or curves(self.machines, list(self), None)
        return plot_convergence(self._curves, cost, ax, styles)


def compare_trainers(
    machine: Machine,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    trainers: Any = None,
    repeats: int = 1,
    test: Any = None,
    *,
    tol: float | None = None,
    threads: int | None = None,
    gap: Any = None,
) -> Comparison:
    """Fit the same machine with each of several trainers, and tabulate their speed and accuracy.

    Times leave out compilation and callbacks. No trainer's own report is trusted: the status,
    objective, duality gap and KKT violation are recomputed from its alpha in float64. A trainer
    that raises an error, does not apply, or runs out of time or memory still gets a row, with the
    cause in the column `reason`. The manual describes each column.

    Parameters
    ----------
    machine
        The machine to fit, which gives the problem and the kernel. It is not changed.
    X, y, sample_weight
        As in `fit`.
    trainers
        A list of trainers, or a dict that names them. By default `SMO`, `Chunking` and `ActiveSet`,
        with the settings of the machine's trainer, and a `max_time` of a minute unless that sets
        one. A scikit-learn SVM may stand in for a trainer. Its C, kernel and so on are then set
        from the machine.
    repeats
        How many times to fit with each trainer. They take turns. The column `seconds` is the median
        time, and `spread` is the longest minus the shortest.
    test
        Test data, as (X, y) or (X, y, sample_weight). Each fit's `score` on it fills the column
        `test_score`.
    tol, threads
        They hold for every entrant, in place of its own. `threads` also holds for BLAS and OpenMP.
    gap
        Another finish line: each entrant runs until its objective is within this share of the
        optimum, and its costs are those up to there. With a list of gaps, each has its own columns.

    Returns
    -------
    A `Table` with a row per trainer, a `plot` method, and the fitted `machines` by name.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, compare_trainers, datasets
    >>> table = compare_trainers(SupportVectorMachine(), *datasets.moons())
    >>> table["trainer"].tolist(), bool(table["f_difference"].max() < 0.01)
    (['SMO', 'Chunking', 'ActiveSet'], True)
    """
    rules = Rules.of(repeats, tol, threads, gap)
    machine = without_inner_folds(check_machine(machine))
    data = check_given(machine, X, y, sample_weight)
    if test is not None:
        check_test(test, machine, data)
    named = named_trainers(trainers, machine)
    race = Race(
        machine, named if trainers is None else under_rules(named, rules), rules, test, data
    )
    rows = list(race.rows.values())
    is_all_errors = all(row["status"] == "error" for row in rows)
    if len(rows) > 1 and is_all_errors and len({row["reason"] for row in rows}) == 1:
        raise next(iter(race.errors.values()))  # all met the same one, so the problem is at fault
    return Comparison(race, rules)


def check_test(test: Any, machine: Machine, data: Data) -> None:
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise TypeError("test must be (X, y) or (X, y, sample_weight).")
    if machine.fit_settings().task.has_classes:
        labels = np.ravel(test[1])
        if set(labels.tolist()).isdisjoint(data.y.tolist()):
            raise ValueError(f"No label in test is among those of y: {labels[:3].tolist()}.")
