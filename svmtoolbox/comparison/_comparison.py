"""Several trainers on one problem."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._support import Table, check_count
from ..fitting import Data
from ..machines import Machine, check_given, check_machine, without_inner_folds
from ._curves import curve, optimum
from ._race import Race, columns_of, named_trainers


class Comparison(Table):
    """A `Table` with a row per trainer.

    Attributes
    ----------
    machines
        Each trainer's fitted machine by name, unless the trainer raised an error or did not apply.
    """

    def __init__(
        self, columns: Mapping[str, Sequence[Any]], machines: Mapping[str, Machine]
    ) -> None:
        super().__init__(columns)
        self.machines = dict(machines)

    @cached_property
    def _optimum(self) -> tuple[float, bool]:
        return optimum([machine.model_ for machine in self.machines.values()])

    def plot(self, ax: Any = None) -> Any:
        """Draw convergence against time and against kernel evaluations, and return the two Axes.

        Given one Axes instead of two, it draws the first picture alone. Convergence is measured
        from the optimum, which the first call finds by training to a tight tolerance. If that runs
        out of time, the duality gap gives a bound on the optimum instead.
        """
        from ..plotting import plot_convergence

        if not self.machines:
            raise ValueError("No trainer has a history to draw. See the column 'reason'.")
        statuses, curves = dict(zip(self["trainer"], self["status"])), {}
        for name, machine in self.machines.items():
            note = "" if statuses[name] == "converged" else f" ({statuses[name]})"
            curves[name + note] = curve(machine.model_)
        return plot_convergence(curves, *self._optimum, ax)


def compare_trainers(
    machine: Machine,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    trainers: Any = None,
    repeats: int = 1,
    test: Any = None,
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
    check_count("repeats", repeats)
    machine = without_inner_folds(check_machine(machine))
    data = check_given(machine, X, y, sample_weight)
    if test is not None:
        _check_test(test, machine, data)
    race = Race(machine, named_trainers(trainers, machine), int(repeats), test, data)
    rows = list(race.rows.values())
    is_all_errors = all(row["status"] == "error" for row in rows)
    if len(rows) > 1 and is_all_errors and len({row["reason"] for row in rows}) == 1:
        raise next(iter(race.errors.values()))  # all met the same one, so the problem is at fault
    return Comparison(columns_of(rows, repeats, test is not None), race.machines)


def _check_test(test: Any, machine: Machine, data: Data) -> None:
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)):
        raise TypeError("test must be (X, y) or (X, y, sample_weight).")
    if machine.fit_settings().task.has_classes:
        labels = np.ravel(test[1])
        if set(labels.tolist()).isdisjoint(data.y.tolist()):
            raise ValueError(f"No label in test is among those of y: {labels[:3].tolist()}.")
