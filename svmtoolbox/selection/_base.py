"""The base classes of model selection."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from ..common import Array, Parameterised
from ..fitting import Data, Model, Refitter, model_of


class Verdict(NamedTuple):
    """A machine's estimated error, its training status, and any folds' own losses."""

    error: float
    status: str
    folds: Array = np.zeros(0)


#: Judges an unfitted machine. Given a rival's losses in the folds, it may give up early.
Judge = Callable[[Any, Array | None], Verdict]


class ModelSelection(Parameterised):
    """The base of every `ErrorEstimate`, of the searches and of `RegularisationPath`.

    Examples
    --------
    >>> from svmtoolbox import ModelSelection, SpanRule
    >>> isinstance(SpanRule(), ModelSelection)
    True
    """


class ErrorEstimate(ModelSelection):
    """The base class of the estimates of a fitted machine's error on new rows.

    Call `estimate` on a fitted machine, or pass the object to a search as its `criterion`.
    `CrossValidation` and `LeaveOneOut` retrain the machine, and suit every kind. The other built-in
    estimates are formulas on the one fit, so they are quicker but rougher.

    To write your own, implement `per_row`, or else `estimate`.

    Attributes
    ----------
    is_meant_as_bound
        Set it to True in a subclass whose estimate can be far too low when `is_bound` is false. A
        search then warns if `is_bound` is false for its best machine.

    Examples
    --------
    >>> from svmtoolbox import ErrorEstimate, SupportVectorMachine, datasets
    >>> class TrainingError(ErrorEstimate):
    ...     def per_row(self, machine):
    ...         X, y, _ = machine.training_data
    ...         return machine.predict(X) != y
    >>> TrainingError().estimate(SupportVectorMachine().fit(*datasets.moons())) < 0.1
    True
    """

    is_meant_as_bound = False

    def per_row(self, machine: Any) -> Array:
        """A value for each training row, whose weighted mean is the estimate.

        For an estimate that counts rows, it is 1 for a row that is counted and 0 for any other.
        """
        raise NotImplementedError(f"{type(self).__name__} has no per-row results.")

    def estimate(self, machine: Any) -> float:
        """The machine's estimated error: the mean of `per_row`, weighted by `sample_weight`."""
        losses, weights = np.asarray(self.per_row(machine)), model_of(machine).data.weights
        return float(np.average(losses[weights > 0], weights=weights[weights > 0]))

    def is_bound(self, machine: Any) -> bool:
        """Whether the estimate is a proven upper bound on this machine's leave-one-out error."""
        model_of(machine)
        return False

    def _model(self, machine: Any) -> Model:
        model = model_of(machine)
        model.require_all_rows(type(self).__name__)
        return model

    def _grouped(self, groups: Any, machine: Any, data: Data) -> Self:
        """The same estimate, which holds the rows of each group out together."""
        if groups is not None:
            raise ValueError(f"{self!r} cannot keep groups whole. Use CrossValidation.")
        return self

    def _by_rank(self, machine: Any, data: Data) -> Self:
        """The same estimate with AUC as its loss, if that was left open and AUC can be had."""
        return self

    @property
    def _needs_labels(self) -> bool:
        """Whether it would favour a one-class machine that calls nothing unusual, if none is."""
        return False

    def _judge(self, data: Data) -> Judge:
        """A judge of machines on this data. Each fit starts from the one before."""
        refitter = Refitter(data)

        def judge(machine: Any, rival: Array | None) -> Verdict:
            fitted = refitter.fit(machine)
            return Verdict(float(self.estimate(fitted)), model_of(fitted).solution.status)

        return judge


def judge_by(criterion: ErrorEstimate, data: Data) -> Judge:
    return criterion._judge(data)  # noqa: SLF001


def with_groups(criterion: ErrorEstimate, groups: Any, machine: Any, data: Data) -> ErrorEstimate:
    return criterion._grouped(groups, machine, data)  # noqa: SLF001


def by_rank(criterion: ErrorEstimate, machine: Any, data: Data) -> ErrorEstimate:
    return criterion._by_rank(machine, data)  # noqa: SLF001


def loss_name(criterion: ErrorEstimate) -> str | None:
    """That of the loss or the scorer that it has been given, if it has a name."""
    given = (getattr(criterion, name, None) for name in ("loss", "scoring"))
    return next((name for name in given if isinstance(name, str)), None)


def needs_labels(criterion: ErrorEstimate) -> bool:
    return criterion._needs_labels  # noqa: SLF001


def check_estimate(criterion: Any) -> ErrorEstimate:
    if not isinstance(criterion, ErrorEstimate):
        raise TypeError(f"Expected an ErrorEstimate, such as SpanRule(), not {criterion!r}.")
    return criterion
