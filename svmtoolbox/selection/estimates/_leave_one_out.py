"""Exact leave-one-out."""

from typing import Any

import numpy as np

from ..._support import Array
from ...fitting import Data, warn_unless_converged
from ...machines import Machine, Refitter, is_stock
from ...solver import worst_status
from ._base import ErrorEstimate
from ._left_out_values import values_without
from ._measures import Loss, LossMeasure, Tested, check_loss, defined_summary
from ._refits import each_refit


class LeaveOneOut(ErrorEstimate):
    """The leave-one-out error: each row is predicted by the machine trained on all the others.

    Choose it for small data sets, or to check a quicker estimate. The result is exact, but most
    rows need no retraining. A row is skipped where theory proves its outcome: one that is not a
    support vector, a training error, or one that the test of `XiAlpha` shows to be safe while b
    stays in place. The rest are retrained from the present solution.

    As in `remove`, the scaling, the default gamma and C, and balanced class weights stay as they
    were fitted. If the machine is a subclass with its own `fit` or `predict`, that is called for
    every row.

    Parameters
    ----------
    loss, response_method, positive
        As in `CrossValidation`. A loss that ranks rows, such as "auc", is refused, since each row
        has a machine of its own.

    Examples
    --------
    >>> from svmtoolbox import LeaveOneOut, Linear, SupportVectorMachine
    >>> X, y = [[0], [1], [2], [4], [5], [6], [7], [8]], [0, 0, 0, 1, 1, 1, 1, 0]
    >>> LeaveOneOut().per_row(SupportVectorMachine(kernel=Linear()).fit(X, y))[-1]
    np.float64(1.0)
    """

    def __init__(
        self, *, loss: Loss = None, response_method: str | None = None, positive: Any = None
    ) -> None:
        self.loss = loss
        self.response_method = response_method
        self.positive = positive
        self.check_parameters()

    def check_parameters(self) -> None:
        check_loss(self.loss, self.response_method, self.positive)

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return not callable(self.loss)

    def _held_out(self, machine: Machine) -> tuple[LossMeasure, list[Tested]]:
        model = self._model(machine)
        machine, data = machine.as_at_fit().with_model(model), model.given_data
        measure = LossMeasure(self.loss, self.response_method, self.positive, machine, data)
        if measure.ranks_rows:
            raise ValueError(
                f"LeaveOneOut cannot give the loss {measure.name}, which ranks rows: b moves "
                "against each row that is left out, and so does its rank. Use CrossValidation."
            )
        tested, status = _leave_each_out(machine, measure)
        warn_unless_converged(status, "with a row left out")
        return measure, [tested]

    def per_row(self, machine: Machine) -> Array:
        """Each row's loss when it is left out."""
        measure, tested = self._held_out(machine)
        return measure.per_row(tested)

    def estimate(self, machine: Machine) -> float:  # type: ignore[override]
        """The weighted loss over all the rows."""
        measure, tested = self._held_out(machine)
        return defined_summary(measure, tested)[0]

    def is_bound(self, machine: Machine) -> bool:
        """Whether the estimate is the leave-one-out error itself.

        It is if training converged, and the loss is "error" or a named loss for regression.
        """
        model = self._model(machine)
        is_plain = self.loss in (None, "error") or model.task.is_regression
        return model.solution.converged and is_plain and not callable(self.loss)


def _leave_each_out(machine: Machine, measure: LossMeasure) -> tuple[Tested, str]:
    """What the machine would give for each row with weight, had that row been left out."""
    model = machine.model_
    data = model.given or model.data
    rows, refitter = np.flatnonzero(data.weights), Refitter(data, model, frozen=True)
    if len(rows) < 2:
        raise ValueError("Leave-one-out needs at least two rows with weight.")
    whole = _needs_whole_refit(machine, data)
    refitted, solved = rows[whole[rows]], rows[~whole[rows]]

    def without(row: int) -> tuple[Array, str]:
        return measure.test(machine, refitter.fold(np.arange(len(data)) != row), np.array([row]))

    results = each_refit(without, refitted, machine, len(data), "Leave-one-out", "rows")
    if len(solved):
        is_label = measure.method == "predict"
        f, status = values_without(machine, refitter.gram(model.settings), solved, is_label)
        outputs = model.predictions(f) if is_label else model.decisions(f)
        results.append((measure.aligned(outputs, model.classes), status))
    pieces, statuses = zip(*results)
    return (np.append(refitted, solved), np.concatenate(pieces)), worst_status(statuses)


def _needs_whole_refit(machine: Machine, data: Data) -> Array:
    """A mask of the rows whose outputs do not follow from new values of the expansions."""
    model, task = machine.model_, machine.model_.task
    is_special = task.has_inner_folds or model.settings.adjusts_f or not task.needs_y
    if is_special or not is_stock(machine):
        return np.ones(len(data), bool)
    if not task.has_classes:
        return np.zeros(len(data), bool)
    codes = data.labels()[1]
    return np.asarray(np.bincount(codes, data.weights > 0)[codes] == 1)  # alone in its class
