"""Functions on a machine: its recipe and model, copies of it, and which methods are its own.

The layers above reach a fit only through these, and through those of `_given_data.py`.
"""

import copy
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ..common import snapshot
from ..trainers import Trainer
from ._model import Model
from ._recipe import Recipe
from ._results import Fittable

Method = TypeVar("Method", bound=Callable[..., Any])
SomeMachine = TypeVar("SomeMachine", bound=Fittable)

_STOCK: set[Callable[..., Any]] = set()


def stock(method: Method) -> Method:
    """Marks the toolbox's own `fit`, `predict` and the like, for which a shortcut may stand in.
    A subclass's version must be called."""
    _STOCK.add(method)
    return method


def is_stock(method: Callable[..., Any]) -> bool:
    return getattr(method, "__func__", method) in _STOCK


def has_own(machine: Any, *methods: str) -> bool:
    """Whether a subclass has replaced any of these methods."""
    present = (getattr(machine, name) for name in methods if hasattr(machine, name))
    return not all(map(is_stock, present))


def check_machine(machine: Any) -> Any:
    if not isinstance(machine, Fittable):
        inner = [name for name in ("machine_", "best_machine") if name in dir(machine)]
        raise TypeError(
            f"Expected a machine, such as SupportVectorMachine(), not {machine!r}."
            + "".join(f" Pass its {name}." for name in inner)
        )
    return machine


def recipe_of(machine: Any, chosen: Mapping[str, Any] | None = None) -> Recipe:
    """What the machine's parameters say, with any values `chosen` for those that are open. It
    raises if any is wrong."""
    recipe: Recipe = check_machine(machine)._recipe(chosen or {})  # noqa: SLF001
    return recipe


def model_of(machine: Any) -> Model:
    model: Model = check_machine(machine)._fitted  # noqa: SLF001
    return model


def holding(machine: SomeMachine, model: Model | None) -> SomeMachine:
    """A copy of the machine with its own parameters, and this model."""
    other: SomeMachine = snapshot(check_machine(machine))
    other.trainer = copy.copy(machine.trainer)  # a user's may hold a log that it writes to
    other._model = model  # noqa: SLF001
    return other


def unfitted(machine: Any) -> Any:
    return holding(machine, None)


def with_trainer(machine: Any, trainer: Trainer) -> Any:
    """An unfitted copy with this trainer, whether or not its constructor takes one."""
    other = unfitted(machine)
    other.trainer = trainer
    return other


def without_inner_folds(machine: Any) -> Any:
    """An unfitted copy with no probabilities or threshold, unless its own code may need them."""
    other = unfitted(machine)
    if recipe_of(other).task.has_inner_folds and not has_own(other, "fit", "predict"):
        other.probability, other.threshold, other.positive = False, None, None
    return other


def runs_users_code(machine: Any) -> bool:
    """Whether fitting or predicting calls a user's kernel, callback, `fit` or `predict`."""
    return recipe_of(machine).calls_users_code or has_own(machine, "fit", "predict")
