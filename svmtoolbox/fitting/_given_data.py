"""The data that a machine's `fit` is given, which a subclass may transform before training."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any
from weakref import WeakSet

import numpy as np

from ..common import is_same_rows, listed, stack
from ._arguments import any_data, training_data, with_table
from ._data import Data
from ._machines import has_own, is_stock, model_of, recipe_of
from ._results import Fittable

_WRAPPERS: WeakSet[Callable[..., Any]] = WeakSet()


def check_data(machine: Any, X: Any, y: Any, sample_weight: Any) -> Data:
    """What the toolbox's own `fit` makes of its arguments."""
    data = training_data(type(machine).__name__, recipe_of(machine), X, y, sample_weight)
    return with_table(data, X) if has_own(machine, "fit", "predict", "decision_function") else data


def check_given(machine: Any, X: Any, y: Any, sample_weight: Any) -> Data:
    """What `machine.fit` would take. A subclass's own may take rows that the toolbox would not."""
    if not has_own(machine, "fit"):
        return check_data(machine, X, y, sample_weight)
    task = recipe_of(machine).task
    return with_table(any_data(type(machine).__name__, task, X, y, sample_weight), X)


def remember_given_data(kind: type[Fittable]) -> None:
    """Make a subclass's own `fit` note its arguments.

    It may transform the rows, and refits and pictures need them as they came in.
    """
    fit = getattr(kind, "fit", None)
    if inspect.isfunction(fit) and not is_stock(fit) and fit not in _WRAPPERS:
        kind.fit = _remembering_its_data(fit)  # type: ignore[attr-defined]


def _remembering_its_data(fit: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fit)
    def remembering(self: Fittable, *arguments: Any, **named: Any) -> Any:
        result = fit(self, *arguments, **named)
        with suppress(TypeError, ValueError):  # no fit came of it, or these are not rows at all
            passed = inspect.signature(fit).bind(self, *arguments, **named).arguments
            X, y = (*arguments, None, None)[:2]
            weights = passed.get("sample_weight", named.get("sample_weight"))
            given = check_given(self, named.get("X", X), named.get("y", y), weights)
            given = given.grouped(passed.get("groups", named.get("groups")))
            self._model = replace(self._fitted, given=given)
        return result

    _WRAPPERS.add(remembering)
    return remembering


def given_data(machine: Any) -> Data:
    """A fitted machine's training data, as its own `fit` and `predict` take it."""
    model = model_of(machine)
    return model.data.as_read if model.given is None else model.given


def is_transformed(machine: Any) -> bool:
    """Whether a subclass's `fit` has trained on other data than it was given, and the subclass has
    no `add` or `remove` of its own to do likewise."""
    model = model_of(machine)
    given, data = model.given, model.data.as_read
    if given is None or has_own(machine, "add", "remove"):
        return False
    is_same = np.array_equal(given.y, data.y) and np.array_equal(given.weights, data.weights)
    return not (is_same and is_same_rows(given.X, data.X))


def given_followed_by(machine: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Data:
    """`given_data`, with more rows in the form that `fit` takes."""
    old, new = given_data(machine), check_given(machine, X, y, sample_weight).grouped(groups)
    if new.X.shape[1:] != old.X.shape[1:]:
        raise ValueError(f"X has shape {new.X.shape}, but the rows at fit had {old.X.shape}.")
    if not (old.names is None or new.names is None or np.array_equal(old.names, new.names)):
        raise ValueError(f"X has the columns {listed(new.names)}, not {listed(old.names)}.")
    data = old.followed_by(new, stack(old.X, new.X))
    return data if old.table is None else replace(data, table=old.like_given(data.X))


def follows_f(machine: Any) -> bool:
    """Whether a fitted machine predicts from f in the usual way, as far as its rows show."""
    if not has_own(machine, "predict"):
        return True
    model, given = model_of(machine), given_data(machine)
    usual = model.recipe.task.predict(model, model.data.X)
    return np.array_equal(machine.predict(given.as_given(np.arange(len(given)))), usual)
