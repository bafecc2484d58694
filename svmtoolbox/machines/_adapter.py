"""The adapter between machines and the `Fitter`.

A subclass may replace `fit` or `predict`, for instance to transform its rows. Whatever refits or
draws a machine goes through this file, which calls such a method where there is one, and otherwise
goes straight to the model. Code with a shortcut of its own asks `is_stock` before it takes that.
"""

import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import wraps
from typing import Any, Protocol, Self, TypeVar
from weakref import WeakSet

import numpy as np

from .._support import Array, check_choice, is_same_rows, listed, stack
from ..data import without_notices
from ..fitting import (
    Data,
    FitSettings,
    Fitter,
    Kept,
    Model,
    any_data,
    training_data,
    warn_of_trouble,
    warn_unless_converged,
    with_table,
)

_STOCK: set[Callable[..., Any]] = set()
_NOTING: WeakSet[Callable[..., Any]] = WeakSet()


class Adaptable(Protocol):
    """What this file uses of a `Machine`, which is built on it."""

    @property
    def model_(self) -> Model: ...
    def fit_settings(self, chosen: Mapping[str, Any] = ...) -> FitSettings: ...
    def unfitted(self) -> Self: ...
    def with_model(self, model: Model) -> Self: ...
    def fit(self, *arguments: Any, **named: Any) -> Any: ...
    def predict(self, X: Any) -> Array: ...


SomeMachine = TypeVar("SomeMachine", bound=Adaptable)
Method = TypeVar("Method", bound=Callable[..., Any])


def stock(method: Method) -> Method:
    """Marks the toolbox's own `fit`, `predict` and the like, for which a shortcut may stand in."""
    _STOCK.add(method)
    return method


def _overrides(machine: Adaptable, *names: str) -> bool:
    for name in names:
        method = getattr(machine, name, None)
        if method is not None and getattr(method, "__func__", method) not in _STOCK:
            return True
    return False


def is_stock(machine: Adaptable) -> bool:
    """Whether its model alone says what it does, since it has replaced no method."""
    return not _overrides(machine, "fit", "predict", "decision_function", "predict_proba")


def predicts_from_f(machine: Adaptable) -> bool:
    """Whether a fitted machine predicts from f in the usual way, as far as its rows show."""
    if not _overrides(machine, "predict"):
        return True
    model, given = machine.model_, machine.model_.given_data
    predicted = machine.predict(given.as_given(np.arange(len(given))))
    return np.array_equal(predicted, model.predict(model.data.X))


def runs_users_code(machine: Adaptable) -> bool:
    """Whether fitting or predicting calls code that may not be thread-safe."""
    return machine.fit_settings().calls_users_code or not is_stock(machine)


def without_inner_folds(machine: SomeMachine) -> SomeMachine:
    """An unfitted copy with no probabilities or threshold, unless its own code may need them."""
    other = machine.unfitted()
    if other.fit_settings().task.has_inner_folds and is_stock(other):
        vars(other).update(probability=False, threshold=None, positive=None)
    return other


# Reading data


def check_data(machine: Adaptable, X: Any, y: Any, sample_weight: Any) -> Data:
    """What the toolbox's own `fit` makes of its arguments."""
    data = training_data(machine.fit_settings(), X, y, sample_weight)
    return data if is_stock(machine) else with_table(data, X)


def check_given(machine: Adaptable, X: Any, y: Any, sample_weight: Any) -> Data:
    """What `machine.fit` would take. A subclass's own may take rows that the toolbox would not."""
    if not _overrides(machine, "fit"):
        return check_data(machine, X, y, sample_weight)
    settings = machine.fit_settings()
    return with_table(any_data(settings.name, settings.task, X, y, sample_weight), X)


def note_given_data(kind: Any) -> None:
    """Make a subclass's own `fit` note its arguments, as refits and pictures need them."""
    fit = kind.fit
    if not inspect.isfunction(fit) or fit in _STOCK or fit in _NOTING:
        return

    @wraps(fit)
    def noting(self: Any, *arguments: Any, **named: Any) -> Any:
        result = fit(self, *arguments, **named)
        with suppress(TypeError, ValueError):  # no fit came of it, or these are not rows at all
            passed = inspect.signature(fit).bind(self, *arguments, **named).arguments
            X, y = (*arguments, None, None)[:2]
            weights = passed.get("sample_weight", named.get("sample_weight"))
            given = check_given(self, named.get("X", X), named.get("y", y), weights)
            given = given.grouped(passed.get("groups", named.get("groups")))
            self._model = replace(self.model_, given=given)
        return result

    _NOTING.add(noting)
    kind.fit = noting


def takes_rows_as_given(machine: Adaptable) -> bool:
    """Whether its model alone surely gives its predictions, on the rows that a caller passes."""
    model = machine.model_
    if not model.has_all_rows:
        return not _overrides(machine, "fit", "predict")
    return is_same_rows(model.given_data.X, model.data.as_read.X) and predicts_from_f(machine)


def transforms_data(machine: Adaptable) -> bool:
    """Whether a subclass's `fit` has trained on other data than it was given, and the subclass has
    no `add` or `remove` of its own to do likewise."""
    given, data = machine.model_.given, machine.model_.data.as_read
    if given is None or _overrides(machine, "add", "remove"):
        return False
    is_same = np.array_equal(given.y, data.y) and np.array_equal(given.weights, data.weights)
    return not (is_same and is_same_rows(given.X, data.X))


def given_followed_by(machine: Adaptable, X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
    """The data that `fit` was given, with more rows in the form that `fit` takes."""
    old, new = machine.model_.given_data, check_given(machine, X, y, sample_weight).grouped(groups)
    if new.X.shape[1:] != old.X.shape[1:]:
        raise ValueError(f"X has shape {new.X.shape}, but the rows at fit had {old.X.shape}.")
    if not (old.names is None or new.names is None or np.array_equal(old.names, new.names)):
        raise ValueError(f"X has the columns {listed(new.names)}, not {listed(old.names)}.")
    data = old.followed_by(new, stack(old.X, new.X))
    return data if old.table is None else replace(data, table=old.like_given(data.X))


# Fitting


class Refitter(Fitter):
    """Fits copies of machines on one data set, sharing kernel values and warm starts.

    An `ErrorEstimate` uses one to retrain, and `of` makes one. Nothing leaks into a `fold` from the
    rows that it holds out. If a subclass has its own `fit` or `predict`, that is called.

    Examples
    --------
    >>> import numpy as np
    >>> from svmtoolbox import Refitter, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine().fit(*datasets.moons(100))
    >>> whole, is_held = Refitter.of(svm), np.arange(100) % 5 == 0
    >>> predicted = whole.fold(~is_held).predict(svm, np.flatnonzero(is_held))
    >>> bool(np.mean(predicted == whole.y[is_held]) > 0.8)
    True
    """

    @classmethod
    def of(cls, machine: Adaptable) -> Self:
        """That of a fitted machine's training rows. Its first fits start from that machine."""
        machine.model_.require_all_rows("refitting")
        return cls(machine.model_.given_data, machine.model_)

    @property
    def y(self) -> Array:
        """Each row's target."""
        return self.data.as_read.y.copy()

    @property
    def weights(self) -> Array:
        """Each row's weight, which is zero if it is held out."""
        return self.data.weights.copy()

    def fit(self, machine: SomeMachine) -> SomeMachine:
        """A copy of the machine, fitted on these rows."""
        if not _overrides(machine, "fit"):
            return machine.with_model(self.model(machine))
        fresh, rows = copy.deepcopy(machine.unfitted()), self._training_rows(machine)
        weights = self.data.weights[rows]
        weighted = {} if (weights == 1).all() else {"sample_weight": weights}
        targets = [self.data.as_read.y[rows]] if machine.fit_settings().task.needs_y else []
        with without_notices() if self._whole else nullcontext():
            fresh.fit(
                self.rows_for(machine, rows), *targets, **weighted, **self._groups(machine, rows)
            )
        fresh.model_  # noqa: B018  # it raises if no fit came of that
        return fresh

    def predict(self, machine: Adaptable, rows: Any, method: str = "predict") -> Array:
        """Fit a copy of the machine, and call one of its methods on the rows with these numbers."""
        check_choice("method", method, ("predict", "decision_function", "predict_proba"))
        outputs, model = self.held_out(machine, np.arange(len(self.data))[rows], method)
        warn_unless_converged(model.status, "in a refit")
        return outputs

    def held_out(self, machine: Adaptable, rows: Array, method: str) -> tuple[Array, Model]:
        """The same, with the model in place of any warning."""
        if _overrides(machine, "fit", method) or not hasattr(type(machine), method):
            fitted = self.fit(machine)
            with without_notices():
                outputs = getattr(fitted, method)(self.rows_for(fitted, rows))
            return np.asarray(outputs), fitted.model_
        model = self.model(machine)
        if model.reads_stored_values:
            f = model.values_within(self.gram(model.settings), rows)
            names = {"predict": "predictions", "decision_function": "decisions"}
            return getattr(model, names.get(method, "probabilities"))(f), model
        return getattr(model, method)(model.data.X[rows]), model

    def model(self, machine: Adaptable) -> Model:
        """What the toolbox's own `fit` makes from the machine's parameters."""
        return self.train(self.settle(machine.fit_settings))

    def check(self, machine: Adaptable) -> None:
        """Raise now if the rows do not suit the machine, and not later in a fold."""
        if not _overrides(machine, "fit"):
            settings = machine.fit_settings()
            settings.task.check_size(self.data, settings.trainer.memory_mb)
            settings.task.training_sets(self.data)

    def _training_rows(self, machine: Adaptable) -> Array:
        """What a subclass's own `fit` is given. It may not know that weight zero deletes a row."""
        weights = machine.fit_settings().task.training_weights(self.data)
        is_whole = self._whole is None and np.array_equal(weights, self.data.weights)
        return np.arange(len(self.data)) if is_whole else np.flatnonzero(weights)

    def _groups(self, machine: Adaptable, rows: Array) -> dict[str, Array]:
        """The argument that gives a subclass's own `fit` the groups, if it needs them."""
        groups = self.data.group_numbers()
        if groups is None or not machine.fit_settings().task.has_inner_folds:
            return {}
        taken = inspect.signature(machine.fit).parameters.values()
        if not any(each.name == "groups" or each.kind == each.VAR_KEYWORD for each in taken):
            raise ValueError(
                f"{type(machine).__name__}.fit must take groups and pass them on, or the folds "
                "behind its probabilities or threshold would split them."
            )
        return {"groups": groups[rows]}

    def rows_for(self, machine: Adaptable, rows: Array) -> Any:
        """Some rows, as the machine's public methods take them after this refitter's `fit`."""
        is_cut = _overrides(machine, "fit") and machine.fit_settings().kernel_traits.is_matrix
        if is_cut and self.data.X.shape == (len(self.data),) * 2:
            return self.data.X[rows][:, self._training_rows(machine)]
        return self.data.as_given(rows)


def fitted_copy(machine: SomeMachine, data: Data, kept: Kept | None = None) -> SomeMachine:
    """A copy of the machine, fitted as its `fit` would do it, with the same warnings."""
    refitter = Refitter(data, kept=kept)  # while it lives, its kernel values serve the warnings
    fitted = refitter.fit(machine)
    if not _overrides(machine, "fit"):
        warn_of_trouble(fitted.model_)
    return fitted


def as_trained(machine: SomeMachine, data: Data) -> tuple[SomeMachine, Data]:
    """The unfitted machine and the encoded rows, as they reach the toolbox's own training.

    A subclass's `fit` may transform the rows and store how, so it is called to find out.
    """
    if not _overrides(machine, "fit"):
        return machine, machine.fit_settings().encoded(data)
    fitted = Refitter(data).fit(machine)
    return fitted.unfitted(), fitted.model_.data
