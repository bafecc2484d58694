"""Fitting a machine, or running a search, once for each fold."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from .._support import Array, Progress, check_count
from ..data import without_notices
from ..fitting import Data, warn_unless_converged
from ..machines import Machine, Refitter, check_given, check_machine, fitted_copy, is_stock
from ..selection.estimates import each_refit, refitters, splits
from ..selection.searches import Search
from ..solver import worst_status


def machine_of(model: Any) -> Machine:
    """A machine itself, or the one that a search tunes."""
    return check_machine(model.machine if isinstance(model, Search) else model)


def fitted_machine(model: Any) -> Machine:
    """A fitted machine itself, or a fitted search's best."""
    machine = check_machine(model.best_machine if isinstance(model, Search) else model)
    machine.model_  # noqa: B018  # it raises unless the machine is fitted
    return machine


def units_of(data: Data) -> Array:
    """A number from zero up for each independent observation: a group, or else a row."""
    groups = data.group_numbers()
    return np.arange(len(data)) if groups is None else np.unique_inverse(groups)[1]


class Folds:
    """A machine or a search, and rows that are divided as `CrossValidation` would divide them.

    ``folds=None`` gives ten folds, or one for each row or group if those are fewer.

    Attributes
    ----------
    data
        The checked rows.
    tests
        For each fold, the rows with weight that it holds out.
    """

    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, folds: Any, seed: int
    ) -> None:
        machine, self._given = machine_of(model).unfitted(), (X, y, groups)
        task = machine.fit_settings().task
        self.data = task.with_labels(check_given(machine, X, y, sample_weight).grouped(groups), y)
        if folds is None:
            folds = int(np.clip(len(np.unique(units_of(self.data)[self.data.weights > 0])), 2, 10))
        if np.isscalar(folds):
            check_count("folds", folds, 2)
        self._whole = Refitter(self.data)
        self._whole.check(machine)
        pairs = splits(
            folds, check_count("seed", seed, 0), self.data, not task.is_regression, groups
        )
        self._folds = refitters(self._whole, pairs)
        self.tests = [rows for _, rows in self._folds]

    def each(
        self, model: Any, use: Callable[[Machine, Array, Any], Any], more: Any = ()
    ) -> list[Any]:
        """For each fold, use(its machine, its held-out rows, those rows as the machine takes them).

        The first fold also gets the rows in `more`.
        """
        machine, statuses = machine_of(model).unfitted(), []
        tests = [np.append(self.tests[0], more).astype(int), *self.tests[1:]]

        def work(k: int) -> Any:
            fold = self._folds[k][0]
            if machine.fit_settings().task.constant_prediction(fold.data) is not None:
                raise ValueError(
                    "A fold has only one class to train on. Each needs two rows or groups."
                )
            with without_notices():
                fitted = fold.fit(
                    self._tuned(model, fold) if isinstance(model, Search) else machine
                )
                statuses.append(fitted.model_.status)
                return use(fitted, tests[k], fold.rows_for(fitted, tests[k]))

        if isinstance(model, Search):  # which has the threads
            with Progress("Searches", "folds", len(tests), model.progress) as progress:
                results = []
                for k in range(len(tests)):
                    results.append(work(k))
                    progress.advance()
        else:
            results = each_refit(work, range(len(tests)), machine, len(self.data), "Folds", "folds")
        warn_unless_converged(worst_status(statuses), "in a fold")
        return results

    def on_all_rows(self, model: Any) -> Machine:
        """The machine, or the search's best, fitted on all the rows."""
        if isinstance(model, Search):
            X, y, groups = self._given
            return fitted_machine(copy.copy(model).fit(X, y, self.data.weights, groups))
        return fitted_copy(machine_of(model).unfitted(), self.data)

    def _tuned(self, search: Search, fold: Refitter) -> Machine:
        """The machine that a search picks from a fold's training rows. The others have no
        weight."""
        (X, y, groups), weights, machine = self._given, fold.weights, machine_of(search)
        if not is_stock(machine):  # its own `fit` may take no notice of weights
            rows = np.flatnonzero(weights)
            X, y, weights = fold.rows_for(machine, rows), fold.y[rows], weights[rows]
            groups = None if groups is None else np.asarray(groups)[rows]
        best = copy.copy(search).fit(X, y, weights, groups).best_params
        return machine.unfitted().set_params(**best)
