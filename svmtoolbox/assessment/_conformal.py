"""Intervals and sets of labels that cover new rows as often as they claim."""

import copy
import io
import math
import os
from typing import Any, BinaryIO, Self

import numpy as np

from .._support import (
    Array,
    Parameterised,
    Summarised,
    check_number,
    copy_with,
    listed,
    not_fitted,
    snapshot,
    warn,
)
from ..io import Archive, load, save
from ..machines import Machine, is_stock
from ._calibration import Calibration, band, label_scores
from ._folds import Folds, fitted_machine, machine_of, units_of


class Conformal(Summarised, Parameterised):
    """Adds to a regression an interval for each new row, and to a classifier a set of labels.

    It uses CV+ (Barber, Candes, Ramdas and Tibshirani 2021), which judges a new row by the errors
    of the folds on the rows that they held out. So no rows are given up. If new rows are drawn as
    the training rows were, about `coverage` of them are covered. What is proven is less: nearly
    2 coverage - 1, on average over rows and training sets, and not for each kind of row.

    Parameters
    ----------
    machine
        A classifier or a regression, or a search of one, which is then run inside each fold. It is
        not changed. With a `QuantileRegression`, each fold fits a low and a high quantile, so the
        width follows x (Romano, Patterson and Candes 2019).
    coverage
        The share of new rows whose y should be covered.
    folds, seed
        As in `CrossValidation`, but each row must be held out once. By default there are ten, or
        one for each row or group if those are fewer. A fold for each row is the jackknife+.

    Examples
    --------
    >>> from svmtoolbox import Conformal, SupportVectorRegression, datasets
    >>> conformal = Conformal(SupportVectorRegression()).fit(*datasets.sinc(200))
    >>> X, y = datasets.sinc(1000, seed=1)
    >>> low, high = conformal.interval(X).T
    >>> bool(0.85 < ((low <= y) & (y <= high)).mean() < 0.95)
    True
    """

    _fit: "_Fit | None" = None

    def __init__(
        self, machine: Any, coverage: float = 0.9, *, folds: Any = None, seed: int = 0
    ) -> None:
        self.machine = machine
        self.coverage = coverage
        self.folds = folds
        self.seed = seed
        self.check_parameters()

    def check_parameters(self) -> None:
        check_number("coverage", self.coverage, 0, 1)
        if not machine_of(self.machine).fit_settings().task.needs_y:
            raise ValueError("Conformal needs a classifier or a regression, and not a detector.")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the folds' machines and one on all the rows, and return self.

        With weights, it is their share that is covered. With `groups`, the new rows are taken to
        come from new groups.
        """
        self.check_parameters()
        settings, model, plain = snapshot(self), self.machine, machine_of(self.machine)
        vars(settings).pop("_fit", None)
        divided = Folds(model, X, y, sample_weight, groups, self.folds, self.seed)
        data, total = divided.data, self._total_weight(divided)
        labels, scores = plain.fit_settings().task.labels(data), []
        variants, whole = self._variants(), divided.on_all_rows(model)
        if len(labels) > len(whole.model_.classes):
            unknown = np.setdiff1d(labels, whole.model_.classes)
            raise ValueError(
                f"class_weight leaves out {listed(unknown)}, so no set could cover those rows. "
                "Give them a sample_weight of zero too."
            )

        def use(machine: Machine, rows: Array, X: Any) -> tuple[Machine, Array]:
            found = label_scores(machine, X, labels) if len(labels) else machine.predict(X)
            return machine.strip() if is_stock(machine) else machine, found

        by_fold = list(zip(*(divided.each(each, use) for each in variants)))
        if len({machine.model_.task.quantile for machine, _ in by_fold[0]}) < len(variants):
            raise ValueError("Conformal sets the quantiles, so its search must not tune quantile.")
        for rows, results in zip(divided.tests, by_fold):
            if len(labels):
                ((_, by_label),) = results
                scores.append(by_label[np.arange(len(rows)), labels.searchsorted(data.y[rows])])
            else:
                low, high = band([predictions for _, predictions in results])
                scores.append(np.maximum(low - data.y[rows], data.y[rows] - high))
        calibration = Calibration(
            [[machine for machine, _ in results] for results in by_fold],
            [np.sort(each) for each in scores],
            [data.weights[rows[s.argsort()]] / total for rows, s in zip(divided.tests, scores)],
            float(self.coverage),
        )
        self._fit = settings, whole, calibration
        return self

    def _variants(self) -> list[Any]:
        """What each fold fits: the machine, or its forms for a low and a high quantile."""
        tail = (1 - self.coverage) / 2
        for name in {"quantile", "machine__quantile"} & self.machine.get_params().keys():
            if self.machine.get_params()[name] != 0.5:
                warn("Conformal fits the quantiles that it needs. Yours serves predict alone.")
            return [copy.copy(self.machine).set_params(**{name: q}) for q in (tail, 1 - tail)]
        return [self.machine]

    def _total_weight(self, divided: Folds) -> float:
        """That of the training rows and of a new row, or group, which weighs as a typical one."""
        data = divided.data
        if not np.array_equal(np.sort(np.concatenate(divided.tests)), np.flatnonzero(data.weights)):
            raise ValueError("Conformal needs folds that hold each row out exactly once.")
        units = np.bincount(units_of(data), data.weights / data.weights.max())
        count = float(1 / np.square(units / units.sum()).sum())
        if count < (needed := self.coverage / (1 - self.coverage)) - 1e-9:
            kind = "rows" if data.groups is None else "groups"
            here = np.count_nonzero(units)
            is_uneven = count < here - 0.05
            worth = f", whose uneven weights or sizes count as {count:.1f}" if is_uneven else ""
            raise ValueError(
                f"coverage={self.coverage:g} needs at least {math.ceil(needed - 1e-9)} {kind}, but "
                f"there are too few: {here}{worth}."
            )
        return float(data.weights.sum() * (1 + 1 / count))

    @property
    def _fitted(self) -> "_Fit":
        if self._fit is None:
            raise not_fitted(self)
        return self._fit

    @property
    def machine_(self) -> Any:
        """The machine that was fitted on all the rows. For a search, it is the best."""
        return self._fitted[1]

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `label_sets`."""
        return np.asarray(self.machine_.classes_)

    def predict(self, X: Any) -> Array:
        """The prediction of `machine_` for each row of X."""
        return np.asarray(self.machine_.predict(X))

    def interval(self, X: Any) -> Array:
        """For a regression, (low, high) for each row of X, as an array with two columns."""
        if self.machine_.model_.task.has_classes:
            raise ValueError("A classifier has no intervals. Call label_sets.")
        self.predict(X)  # which says what is wrong with X, or new in it
        return self._fitted[2].interval(X)

    def label_sets(self, X: Any) -> Array:
        """For a classifier, whether each row's set holds each of `classes_`.

        A set may be empty: it is one of the rows that are allowed to go uncovered.
        """
        if not self.machine_.model_.task.has_classes:
            raise ValueError("A regression has no labels. Call interval.")
        self.predict(X)
        return self._fitted[2].label_sets(X, self.classes_)

    def plot(self, ax: Any = None, *, feature: Any = None, at: Any = None, test: Any = None) -> Any:
        """Draw a regression's band, or the sizes of a classifier's sets, and return the Axes.

        Parameters
        ----------
        ax
            The Axes to draw on. By default, a new figure's.
        feature, at
            Draw the band along this feature, with the others held as in `plot_machine`. Without
            them, rows of several features are put in the order of their predictions.
        test
            Rows to show in place of the training rows, as (X, y). The title gives their coverage.
        """
        from ..plotting import plot_conformal

        return plot_conformal(self, self._fitted[2].coverage, ax, feature, at, test)

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write it, with the folds' machines, to a file that `load` reads."""
        settings, machine, calibration = self._fitted
        arrays = {}
        for k, fold in enumerate(calibration.machines):
            arrays[f"fold_{k}"] = np.stack([calibration.scores[k], calibration.shares[k]])
            for place, each in enumerate(fold):
                each.save(content := io.BytesIO())
                arrays[f"fold_{k}_{place}"] = np.frombuffer(content.getvalue(), np.uint8)
        shape = [len(calibration.machines), len(calibration.machines[0])]
        save(machine, path, SavedConformal(self, settings, shape), arrays)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def __sklearn_tags__(self) -> Any:
        return self.machine.__sklearn_tags__()

    def _as_at_fit(self) -> Any:
        return self._fit and self._fit[0]

    def _facts(self) -> dict[str, Any]:
        if self._fit is None:
            return {}
        scores = self._fit[2].scores
        return {
            "coverage": self._fit[2].coverage,
            "rows": sum(map(len, scores)),
            "folds": len(scores),
        }


#: The parameters at `fit`, the machine on all the rows, and the calibration.
_Fit = tuple[Conformal, Machine, Calibration]


class SavedConformal(Parameterised):
    """A `Conformal`'s parameters now and at `fit`, and its numbers of folds and of their
    machines."""

    def __init__(self, conformal: Conformal, settings: Conformal, shape: list[int]) -> None:
        self.conformal = conformal
        self.settings = settings
        self.shape = shape

    def around(self, machine: Machine, archive: Archive) -> Conformal:
        folds, places = map(range, self.shape)
        scores, shares = zip(*(archive.array(f"fold_{k}", "f", 2, None) for k in folds))
        files = [[archive.array(f"fold_{k}_{j}", "u", None) for j in places] for k in folds]
        machines = [[fitted_machine(load(io.BytesIO(f.tobytes()))) for f in fold] for fold in files]
        is_sorted = all((each[:-1] <= each[1:]).all() for each in scores)
        coverage, every = float(self.settings.coverage), np.concatenate(shares)
        if not (is_sorted and (every > 0).all() and coverage - 1e-9 <= every.sum() < 1):
            raise ValueError("the folds' scores are impossible")
        calibration = Calibration(machines, list(scores), list(shares), coverage)
        conformal: Conformal = copy_with(self.conformal, _fit=(self.settings, machine, calibration))
        return conformal
