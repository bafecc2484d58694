"""The base class of error estimates."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from ..._support import Array, defining_class
from ...fitting import Model
from ...machines import Machine, Refitter, check_machine
from .._base import ModelSelection


class Verdict(NamedTuple):
    """What an `ErrorEstimate` tells a search about one machine.

    Attributes
    ----------
    error
        The estimate.
    status
        That of the worst fit behind it.
    folds
        If it is a mean over folds, the loss in each. They give the search its standard error.

    Examples
    --------
    >>> from svmtoolbox import Verdict
    >>> Verdict(0.15, folds=[0.1, 0.2]).status
    'converged'
    """

    error: float
    status: str = "converged"
    folds: Any = ()


#: judge(machine, is_racing) yields verdicts on an unfitted machine. See `ErrorEstimate.judge`.
Judge = Callable[[Machine, bool], Iterator[Verdict]]


class ErrorEstimate(ModelSelection):
    """The base class of the estimates of a fitted machine's error on new rows.

    Call `estimate` on a fitted machine, or pass the object to a search as its `criterion`.
    `CrossValidation` and `LeaveOneOut` retrain the machine, and suit every kind. The other built-in
    estimates are formulas on the one fit, so they are quicker but rougher.

    To write your own, implement `per_row`, or else `estimate`. Give that method an argument
    `groups`, and it is passed each row's group, or None. A search refuses groups otherwise.

    Attributes
    ----------
    is_meant_as_bound
        Set it to True in a subclass whose estimate can be far too low when `is_bound` is false. A
        search then warns if `is_bound` is false for its best machine.
    needs_labels
        Set it to True if it would favour a one-class machine that calls nothing unusual. A search
        that is given no unusual rows then has no default grid.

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
    needs_labels = False

    def per_row(self, machine: Machine) -> Array:
        """A value for each training row, whose weighted mean is the estimate.

        For an estimate that counts rows, it is 1 for a row that is counted and 0 for any other.
        """
        raise NotImplementedError(f"{type(self).__name__} has no per-row results.")

    def estimate(self, machine: Machine, groups: Any = None) -> float:
        """The machine's estimated error: the weighted mean of `per_row`, or what `judge` finds.

        `groups` names each row's group. By default they are those that `fit` was given, as numbers.
        """
        model = check_machine(machine).model_
        if self._has_judge and defining_class(type(self), "per_row") is ErrorEstimate:
            groups = model.given_data.group_numbers() if groups is None else np.asarray(groups)
            *_, verdict = self.judge(Refitter.of(machine), groups)(machine.as_at_fit(), False)
            return float(verdict.error)
        losses, weights = np.asarray(self._asked(self.per_row, machine, groups)), model.data.weights
        return float(np.average(losses[weights > 0], weights=weights[weights > 0]))

    def is_bound(self, machine: Machine) -> bool:
        """Whether the estimate is a proven upper bound on this machine's leave-one-out error."""
        check_machine(machine).model_  # noqa: B018  # it raises if there is no fit
        return False

    def _model(self, machine: Machine) -> Model:
        model = check_machine(machine).model_
        model.require_all_rows(type(self).__name__)
        return model

    def _asked(self, method: Callable[..., Any], machine: Machine, groups: Any) -> Any:
        if not _takes_groups(method):
            if groups is not None:
                raise ValueError(f"{self!r} cannot keep groups whole. Use CrossValidation.")
            return method(machine)
        if groups is None and _takes_groups(self._own_method):
            groups = machine.model_.given_data.group_numbers()
        return method(machine, groups=groups)

    @property
    def _own_method(self) -> Callable[..., Any]:
        is_inherited = defining_class(type(self), "estimate") is ErrorEstimate
        return self.per_row if is_inherited else self.estimate

    @property
    def takes_groups(self) -> bool:
        """Whether it is told the rows' groups, which a search otherwise refuses."""
        return self._has_judge or _takes_groups(self._own_method)

    @property
    def _has_judge(self) -> bool:
        return defining_class(type(self), "judge") is not ErrorEstimate

    def for_search(self, refitter: Refitter, groups: Any, has_rare_class: bool) -> Self:
        """The estimate that a search uses. Draw any random folds here, so that all points share
        them."""
        return self

    def judge(self, refitter: Refitter, groups: Any) -> Judge:
        """How a search uses this estimate. By default it fits all the rows, and calls `estimate`.

        Implement it to skip that fit, to keep folds from one machine to the next, or to be raced.
        Return a generator function ``verdicts(machine, is_racing)``, which is called on one
        unfitted machine after another, and yields a `Verdict`. If it yields one after each fold,
        with the losses so far, a search that `is_racing` stops asking once the machine cannot win.
        """

        def verdicts(machine: Machine, is_racing: bool) -> Iterator[Verdict]:
            fitted = refitter.fit(machine)
            yield Verdict(float(self._asked(self.estimate, fitted, groups)), fitted.model_.status)

        return verdicts


def _takes_groups(method: Callable[..., Any]) -> bool:
    return "groups" in inspect.signature(method).parameters


def loss_name(criterion: ErrorEstimate) -> str | None:
    """That of the loss or the scorer that it has been given, if it has a name."""
    given = (getattr(criterion, name, None) for name in ("loss", "scoring"))
    return next((name for name in given if isinstance(name, str)), None)


def check_estimate(criterion: Any) -> ErrorEstimate:
    if not isinstance(criterion, ErrorEstimate):
        raise TypeError(f"Expected an ErrorEstimate, such as SpanRule(), not {criterion!r}.")
    return criterion
