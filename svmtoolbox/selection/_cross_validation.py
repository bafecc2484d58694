"""Cross-validation."""

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from ..common import Array, check_count, check_groups
from ..fitting import Data, Model, Refitter, given_data, has_own, recipe_of
from ._base import ErrorEstimate, Judge, Verdict
from ._dropping import DROPPED, cannot_win
from ._measures import Loss, LossMeasure, ScorerMeasure, Tested, check_loss, defined_summary
from ._refits import each_refit, warn_unless_converged, worst_status
from ._splits import refitters, splits


class CrossValidation(ErrorEstimate):
    """Estimates the error by k-fold cross-validation. It suits every machine.

    The rows are divided into folds, and each fold is predicted by a machine trained on the others.
    The estimate is the weighted loss of those predictions. It is a search's default criterion.

    Nothing leaks from the held-out rows: the scaling, the categories, the means that fill gaps, the
    default gamma and C, and balanced class weights are all fitted again for each fold.

    Parameters
    ----------
    folds
        A number of folds, which are shuffled, and have the classes in the same proportions. Or a
        list of (train, test) row numbers, or a scikit-learn splitter.
    seed
        The random seed of that shuffle.
    loss
        For labels: "error" (the default), "balanced_error", "log_loss", "hinge"; or "auc",
        "average_precision" or "f1", each as 1 minus the score. The first two are means over the
        folds, since machines whose b differs cannot share one ranking.
        For numbers: "squared_error" (the default), "absolute_error" or "pinball" (the default for
        `QuantileRegression`). Or a function ``loss(y, outputs)`` that returns a loss for each row.
        It may return one number instead, and is then passed `sample_weight` if the weights differ.
    response_method
        If `loss` is a function, the machine's method that gives its `outputs`: "predict" (the
        default), "decision_function" or "predict_proba". With two classes, the last gives the
        second class's probability.
    scoring
        In place of `loss`, a scikit-learn scorer or its name. The estimate is then minus the mean
        score over the folds.
    positive
        The class that "f1" and "average_precision" are about. With two classes it is by default 1
        or True where the labels are of that kind, and else the rarer.

    Examples
    --------
    >>> from svmtoolbox import CrossValidation, SupportVectorMachine, datasets
    >>> CrossValidation(folds=10).estimate(SupportVectorMachine().fit(*datasets.iris())) < 0.06
    True
    """

    response_method: str | None = None  # for a pickle that lacks these parameters
    scoring: Any = None
    positive: Any = None

    def __init__(
        self,
        *,
        folds: Any = 5,
        seed: int = 0,
        loss: Loss = None,
        response_method: str | None = None,
        scoring: Any = None,
        positive: Any = None,
    ) -> None:
        self.folds = folds
        self.seed = seed
        self.loss = loss
        self.response_method = response_method
        self.scoring = scoring
        self.positive = positive
        self._check_parameters()

    def _check_parameters(self) -> None:
        if isinstance(self.folds, Iterator):  # a generator could be used only once
            self.folds = list(self.folds)
        if isinstance(self.folds, str) or not (
            isinstance(self.folds, Iterable) or hasattr(self.folds, "split")
        ):
            check_count("folds", self.folds, 2)
        check_count("seed", self.seed, 0)
        check_loss(self.loss, self.response_method, self.positive)
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise TypeError(f"scoring must be one scorer, or its name, not {self.scoring!r}.")
        if self.scoring is not None and self.loss is not None:
            raise ValueError("Pass loss or scoring, but not both.")

    def per_row(self, machine: Any, groups: Any = None) -> Array:
        """Each row's loss when it is held out, or NaN if no fold tests it. See `estimate`."""
        validator, tested = self._validated(machine, groups)
        return validator.measure.per_row(tested)

    def estimate(self, machine: Any, groups: Any = None) -> float:
        """The weighted loss over the held-out rows of all folds, for a fitted machine.

        `groups` names each row's group, such as its patient, for rows that must be held out
        together. If `folds` is a number, each group stays in one fold. If it is a scikit-learn
        splitter, that is passed the groups. By default they are those that `fit` was given.
        """
        validator, tested = self._validated(machine, groups)
        return defined_summary(validator.measure, tested)[0]

    def _validated(self, machine: Any, groups: Any) -> tuple["_Validator", list[Tested]]:
        model, data = self._model(machine), given_data(machine)
        if groups is None and not isinstance(self.folds, Iterable):
            groups = data.group_numbers()
        criterion = self._grouped(groups, model.settings, data)
        validator = _Validator(criterion, model.settings, data.grouped(groups), model)
        tested, status = validator.test(model.settings, slice(None))
        warn_unless_converged(status, "in a fold")
        return validator, tested

    def _grouped(self, groups: Any, machine: Any, data: Data) -> Self:
        if groups is None:
            return self
        listed = copy.copy(self)
        listed.folds = _splits_for(self, machine, data, check_groups(groups, len(data)))
        return listed

    def _by_rank(self, machine: Any, data: Data) -> Self:
        if not (self.loss is None and self.scoring is None):
            return self
        folds = refitters(Refitter(data), _splits_for(self, machine, data, None))
        has_pairs = any(len(np.unique(data.y[test])) > 1 for _, test in folds)
        return copy.copy(self).set_params(loss="auc") if has_pairs else self

    @property
    def _needs_labels(self) -> bool:
        return not (callable(self.loss) or callable(self.scoring))

    def _judge(self, data: Data) -> Judge:
        if type(self).estimate is not CrossValidation.estimate:
            return super()._judge(data)
        validators: list[_Validator] = []  # no fit on all the rows is needed

        def judge(machine: Any, rival: Array | None) -> Verdict:
            if not validators:
                validators.append(_Validator(self, machine, data))
            return validators[0].verdict(machine, rival)

        return judge


def _splits_for(criterion: CrossValidation, machine: Any, data: Data, groups: Any) -> list[Any]:
    has_labels = not recipe_of(machine).task.has_tube
    return splits(criterion.folds, criterion.seed, data, has_labels, groups)


class _Validator:
    """Cross-validates machines like the given one. Each fold starts from its own last fit."""

    def __init__(
        self, criterion: CrossValidation, machine: Any, data: Data, start: Model | None = None
    ) -> None:
        self.measure = (
            LossMeasure(
                criterion.loss, criterion.response_method, criterion.positive, machine, data
            )
            if criterion.scoring is None
            else ScorerMeasure(criterion.scoring, machine, data)
        )
        if not has_own(machine, "fit"):
            recipe = recipe_of(machine)  # report bad data now, and not in a fold
            recipe.task.check_size(data, recipe.trainer.memory_mb)
            recipe.task.training_sets(data)
        self._folds = refitters(Refitter(data, start), _splits_for(criterion, machine, data, None))
        self._rows = len(data)

    def test(self, machine: Any, which: slice) -> tuple[list[Tested], str]:
        """The results of some of the folds, and the worst status of their fits."""
        folds = self._folds[which]

        def work(fold: tuple[Refitter, Array]) -> tuple[Array, str]:
            return self.measure.test(machine, *fold)

        results = each_refit(work, folds, machine, self._rows, "Cross-validation", "folds")
        tested = [(rows, outputs) for (_, rows), (outputs, _) in zip(folds, results)]
        return tested, worst_status(status for _, status in results)

    def verdict(self, machine: Any, rival: Array | None) -> Verdict:
        """With a rival's loss in each fold, it stops once the machine cannot win."""
        count, tested, statuses = len(self._folds), list[Tested](), []
        step = count if rival is None else math.ceil(count / 5)
        for start in range(0, count, step):
            if tested and cannot_win(self.measure.summary(tested)[1], np.asarray(rival)):
                return Verdict(math.nan, f"{DROPPED} after {start} of {count} folds")
            more, status = self.test(machine, slice(start, start + step))
            tested += more
            statuses.append(status)
        error, each = defined_summary(self.measure, tested)
        return Verdict(error, worst_status(statuses), each)
