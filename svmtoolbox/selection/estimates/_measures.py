"""How held-out rows are judged: by a loss on a machine's outputs, or by a scikit-learn scorer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..._support import Array, check_choice, optional
from ...data import without_notices
from ...fitting import Data
from ...machines import Machine, Refitter, without_inner_folds
from . import _own_losses as own_losses
from ._losses import NAMED, Sample

Loss = str | Callable[..., Any] | None

#: Some held-out rows, and what `test` gave for them.
Tested = tuple[Array, Array]


def check_loss(loss: Loss, method: str | None, positive: Any) -> None:
    check_choice("response_method", method, (None, "predict", "decision_function", "predict_proba"))
    if hasattr(loss, "get_metadata_routing"):
        raise TypeError(f"{loss!r} is a scorer. Pass it to CrossValidation as scoring=.")
    if not callable(loss):
        check_choice(
            "loss, if not a function (for a scorer's name, use scoring=),", loss, (None, *NAMED)
        )
        if method is not None:
            raise ValueError("response_method is for a function of your own, passed as loss.")
    if positive is not None and loss not in ("f1", "average_precision", "auc"):
        raise ValueError('positive is for the losses "f1", "average_precision" and "auc".')


class LossMeasure:
    """A loss, for one kind of machine on one data set.

    Attributes
    ----------
    method
        The machine's method whose outputs it takes.
    name, ranks_rows
        The loss's name, and whether it depends only on the order of those outputs.
    """

    def __init__(
        self, loss: Loss, method: str | None, positive: Any, machine: Machine, data: Data
    ) -> None:
        task, kind = machine.fit_settings().task, type(machine).__name__
        self._y, self._weights, self._labels = task.truth(data.y), data.weights, task.labels(data)
        self._sought, y = task.sought(data, positive), self._y[data.weights > 0]
        self._task, self._function = task, loss
        if not callable(loss):
            loss = loss or task.default_loss(data)
            check_choice(f"The loss for a {kind}", loss, task.losses)
            method, self._of_sample = NAMED[loss]
        else:
            self._of_sample = partial(own_losses.call, loss)
        self.method, self.name = method or "predict", getattr(loss, "__name__", loss)
        wants_probabilities = self.method == "predict_proba"
        if not (task.probability if wants_probabilities else hasattr(machine, self.method)):
            remedy = " Pass probability=True to the machine." * task.has_classes
            raise ValueError(f"The loss {self.name} needs {self.method}, which it lacks.{remedy}")
        self.ranks_rows = loss in ("auc", "average_precision")
        if callable(loss) and len(np.unique(y)) > 1:
            own_losses.check_behaviour(loss, method, y, self._labels)
            self.ranks_rows = own_losses.ranks_rows(loss, self.method, y, self._labels)

    def test(self, machine: Machine, fold: Refitter, rows: Array) -> tuple[Array, str]:
        """The outputs for some rows when the machine is fitted on a fold, and its status."""
        only = self._task.constant_prediction(fold.data)
        if only is not None:
            answer = only.repeat(len(rows)) if self.method == "predict" else np.ones((len(rows), 1))
            return self.aligned(answer, only), "converged"
        if self.method == "decision_function" and len(self._labels) == 2:
            machine = without_inner_folds(machine)
        outputs, model = fold.held_out(machine, rows, self.method)
        return self.aligned(outputs, model.classes), model.status

    def aligned(self, outputs: Array, classes: Array) -> Array:
        """The outputs of a machine that knows only some classes, as if it knew all."""
        if self.method == "predict" or len(classes) in (0, len(self._labels)):
            return outputs
        outputs = outputs if outputs.ndim == 2 else np.column_stack([-outputs, outputs])
        least = 0.0 if self.method == "predict_proba" else min(outputs.min(), -1.0)
        wide = np.full((len(outputs), len(self._labels)), least)
        wide[:, self._labels.searchsorted(classes)] = outputs
        return wide[:, 1] if self.method == "decision_function" and wide.shape[1] == 2 else wide

    def _losses(self, rows: Array, outputs: Array) -> Array:
        context = self._labels, self._sought, self._task.quantile
        sample = Sample(self._y[rows], outputs, self._weights[rows], *context)
        return np.asarray(self._of_sample(sample), float)

    def summary(self, folds: Sequence[Tested]) -> tuple[float, Array]:
        """The loss over all the folds' rows, and in each fold. A row may be in several.

        A ranking is averaged over the folds that define it, since each has a machine of its own.
        """
        if self.ranks_rows:
            each = np.array([self._in_one_fold(*fold) for fold in folds])
            weights = np.array([self._weights[rows].sum() for rows, _ in folds]) * ~np.isnan(each)
            return np.nansum(each * weights) / weights.sum() if weights.any() else np.nan, each
        rows, outputs = map(np.concatenate, zip(*folds))
        losses, weights = self._losses(rows, outputs), self._weights[rows]
        if losses.ndim == 0:
            return float(losses), np.array([self._in_one_fold(*fold) for fold in folds])
        numbers = np.arange(len(folds)).repeat([len(tested) for tested, _ in folds])
        each = np.bincount(numbers, losses * weights) / np.bincount(numbers, weights)
        return float((losses * weights).sum() / weights.sum()), each

    def _in_one_fold(self, rows: Array, outputs: Array) -> float:
        """NaN where a user's function may not be defined, since a class is absent."""
        if callable(self._function) and len(np.unique(self._y[rows])) < max(len(self._labels), 2):
            return np.nan
        return float(self._losses(rows, outputs))

    def why_undefined(self) -> str:
        labels = "" if callable(self._function) else " It needs a fold with rows of two labels."
        if not (self._y != 0).any():
            labels += " A one-class machine is given labels by a search's fit, not by its own."
        return f"The loss {self.name} is NaN.{labels}"

    def per_row(self, folds: Sequence[Tested]) -> Array:
        """Each row's mean loss. It is NaN if no fold tested the row, but 0 if it has no weight."""
        rows, outputs = map(np.concatenate, zip(*folds))
        losses, n = self._losses(rows, outputs), len(self._y)
        if losses.ndim == 0:
            raise ValueError("This loss returns one number, so it has no per-row results.")
        counts, untested = np.bincount(rows, None, n), np.where(self._weights > 0, np.nan, 0.0)
        return np.divide(np.bincount(rows, losses, n), counts, untested, where=counts > 0)


class ScorerMeasure:
    """Minus a scikit-learn scorer's mean over the folds."""

    def __init__(self, scoring: Any, machine: Machine, data: Data) -> None:
        self._scorer = optional("sklearn.metrics", "sklearn").check_scoring(machine, scoring)
        self._y, self._weights = machine.fit_settings().task.truth(data.y), data.weights

    def test(self, machine: Machine, fold: Refitter, rows: Array) -> tuple[Array, str]:
        fitted, weights = fold.fit(machine), self._weights[rows]
        weighted = {"sample_weight": weights} if np.ptp(weights) > 0 else {}
        with without_notices():
            score = self._scorer(fitted, fold.rows_for(fitted, rows), self._y[rows], **weighted)
        return np.array(float(score)), fitted.model_.status

    def summary(self, folds: Sequence[Tested]) -> tuple[float, Array]:
        each = -np.array([score for _, score in folds])
        return float(each.mean()), each

    def why_undefined(self) -> str:
        return "The score is NaN in a fold. Use fewer folds, or a named loss."

    def per_row(self, folds: Sequence[Tested]) -> Array:
        raise ValueError("A scorer gives one number for a fold, so it has no per-row results.")


def defined_summary(
    measure: LossMeasure | ScorerMeasure, folds: Sequence[Tested]
) -> tuple[float, Array]:
    """The measure's `summary`. If the loss over all the folds is NaN, it raises and says why."""
    error, each = measure.summary(folds)
    if np.isnan(error):
        raise ValueError(measure.why_undefined())
    return error, each
