"""Cross-validation."""

import copy
import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from ..._support import Array, check_count, defining_class
from ...fitting import warn_unless_converged
from ...machines import Machine, Refitter
from ...solver import worst_status
from ._base import ErrorEstimate, Judge, Verdict
from ._measures import Loss, LossMeasure, ScorerMeasure, Tested, check_loss, defined_summary
from ._refits import each_refit
from ._splits import FixedSplitter, refitters, splits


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
        The class that "f1" and "average_precision" are about. With two classes it is by default the
        machine's own `positive`, or 1 or True where the labels are of that kind, or else the rarer.

    Examples
    --------
    >>> from svmtoolbox import CrossValidation, SupportVectorMachine, datasets
    >>> CrossValidation(folds=10).estimate(SupportVectorMachine().fit(*datasets.iris())) < 0.06
    True
    """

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
        self.check_parameters()

    def check_parameters(self) -> None:
        if isinstance(self.folds, Iterator):  # a generator could be used only once
            self.folds = list(self.folds)
        gives_splits = isinstance(self.folds, Iterable) or hasattr(self.folds, "split")
        if isinstance(self.folds, str) or not gives_splits:
            check_count("folds", self.folds, 2)
        check_count("seed", self.seed, 0)
        check_loss(self.loss, self.response_method, self.positive)
        if not (self.scoring is None or isinstance(self.scoring, str) or callable(self.scoring)):
            raise TypeError(f"scoring must be one scorer, or its name, not {self.scoring!r}.")
        if self.scoring is not None and self.loss is not None:
            raise ValueError("Pass loss or scoring, but not both.")

    def per_row(self, machine: Machine, groups: Any = None) -> Array:
        """Each row's loss when it is held out, or NaN if no fold tests it. See `estimate`."""
        validator, tested = self._validated(machine, groups)
        return validator.measure.per_row(tested)

    def estimate(self, machine: Machine, groups: Any = None) -> float:
        """The weighted loss over the held-out rows of all folds, for a fitted machine.

        `groups` names each row's group, such as its patient, for rows that must be held out
        together. If `folds` is a number, each group stays in one fold. If it is a scikit-learn
        splitter, that is passed the groups. By default they are those that `fit` was given.
        """
        validator, tested = self._validated(machine, groups)
        return defined_summary(validator.measure, tested)[0]

    def _validated(self, machine: Machine, groups: Any) -> tuple["_Validator", list[Tested]]:
        model, at_fit = self._model(machine), machine.as_at_fit()
        if groups is None and not isinstance(self.folds, Iterable):
            groups = model.given_data.group_numbers()
        validator = _Validator(
            self, at_fit, Refitter(model.given_data.grouped(groups), model), groups
        )
        tested, status = validator.test(at_fit, slice(None))
        warn_unless_converged(status, "in a fold")
        return validator, tested

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return not (callable(self.loss) or callable(self.scoring))

    def for_search(self, refitter: Refitter, groups: Any, has_rare_class: bool) -> Self:
        """With a splitter asked just once. For a rare class an open loss becomes AUC, if it can."""
        other, data = copy.copy(self), refitter.data
        if hasattr(self.folds, "split"):
            other.folds = FixedSplitter(splits(self.folds, self.seed, data, True, groups))
        if has_rare_class and self.loss is None and self.scoring is None:
            folds = refitters(refitter, splits(other.folds, self.seed, data, True, groups))
            if any(len(np.unique(data.y[test])) > 1 for _, test in folds):
                other.loss = "auc"
        return other

    def judge(self, refitter: Refitter, groups: Any) -> Judge:
        """No machine is fitted on all the rows, and each fold starts from its own last fit."""
        if defining_class(type(self), "estimate") is not CrossValidation:
            return super().judge(refitter, groups)
        validators: list[_Validator] = []

        def verdicts(machine: Machine, is_racing: bool) -> Iterator[Verdict]:
            if not validators:
                validators.append(_Validator(self, machine, refitter, groups))
            return validators[0].verdicts(machine, is_racing)

        return verdicts


class _Validator:
    """Cross-validates machines like the given one. Each fold starts from its own last fit."""

    def __init__(
        self, criterion: CrossValidation, machine: Machine, whole: Refitter, groups: Any
    ) -> None:
        data, has_labels = whole.data, not machine.fit_settings().task.is_regression
        self.measure = (
            LossMeasure(
                criterion.loss, criterion.response_method, criterion.positive, machine, data
            )
            if criterion.scoring is None
            else ScorerMeasure(criterion.scoring, machine, data)
        )
        whole.check(machine)
        self._folds = refitters(
            whole, splits(criterion.folds, criterion.seed, data, has_labels, groups)
        )
        self._rows = len(data)

    def test(self, machine: Machine, which: slice) -> tuple[list[Tested], str]:
        """The results of some of the folds, and the worst status of their fits."""
        folds = self._folds[which]

        def work(fold: tuple[Refitter, Array]) -> tuple[Array, str]:
            return self.measure.test(machine, *fold)

        results = each_refit(work, folds, machine, self._rows, "Cross-validation", "folds")
        tested = [(rows, outputs) for (_, rows), (outputs, _) in zip(folds, results)]
        return tested, worst_status(status for _, status in results)

    def verdicts(self, machine: Machine, is_racing: bool) -> Iterator[Verdict]:
        """One for all the folds, or in a race one for each further fifth of them."""
        count, tested, status = len(self._folds), list[Tested](), "converged"
        step = math.ceil(count / 5) if is_racing else count
        for start in range(0, count, step):
            more, latest = self.test(machine, slice(start, start + step))
            tested, status = tested + more, worst_status([status, latest])
            is_last = len(tested) == count
            error, each = (
                defined_summary(self.measure, tested) if is_last else self.measure.summary(tested)
            )
            yield Verdict(error, status, each)
