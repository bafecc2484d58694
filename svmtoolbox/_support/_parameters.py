"""Objects that are described by their constructor's arguments, as in scikit-learn."""

import copy
import inspect
import math
import numbers
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Self, cast

import numpy as np

from ..pickles import Storable

_IMMUTABLE = str, int, float
_CHOOSABLE = str, bool, np.bool_, type(None)


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    """The constructor's named arguments, and a base class's where it passes on ``**settings``."""
    found: dict[str, Any] = {}
    for base in kind.__mro__[:-1]:
        if "__init__" in vars(base):
            arguments = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            for each in arguments:
                if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
                    found.setdefault(each.name, each.default)
            if all(each.kind != each.VAR_KEYWORD for each in arguments):
                break
    return found


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return np.array2string(value, separator=", ", threshold=8, precision=4, max_line_width=999)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_show(key)}: {_show(item)}" for key, item in value.items()) + "}"
    if inspect.isfunction(value):
        return value.__name__
    return repr(value.item() if isinstance(value, np.generic) else value)


def store_arguments(arguments: dict[str, Any]) -> None:
    """Given a constructor's ``locals()``, store each argument on `self` under its own name."""
    for name, value in arguments.items():
        if name != "self":
            setattr(arguments["self"], name, value)


def copy_with(thing: Any, **attributes: Any) -> Any:
    """A shallow copy with some other attributes, even if its constructor does not take them."""
    vars(other := copy.copy(thing)).update(attributes)
    return other


def snapshot(value: Any) -> Any:
    """A copy of a parameter that no later edit of its arrays, lists, dicts or parts can reach."""
    if value is None or isinstance(value, _IMMUTABLE):
        return value
    if isinstance(value, Parameterised):
        copied = copy.copy(value)
        held, names = vars(copied), _defaults(cast(Any, type(value)))
        held.update({name: snapshot(held[name]) for name in names if name in held})
        return copied
    if type(value) in (list, tuple):
        return type(value)(map(snapshot, value))
    if type(value) is dict:
        return {key: snapshot(item) for key, item in value.items()}
    is_container = isinstance(value, Mapping) or hasattr(value, "__array__")
    return copy.deepcopy(value) if is_container else value


def changed_parameters(before: Any, after: Any) -> list[str]:
    """The names of the parameters whose values differ, in two objects of one class."""
    old, new = before.get_params(deep=False), after.get_params(deep=False)
    return [name for name in new if not _is_same(old.get(name), new[name])]


def _is_same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, Parameterised):
        return type(one) is type(other) and not changed_parameters(one, other)
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return _is_same(list(one.items()), list(other.items()))
    if type(one) in (list, tuple) and type(other) in (list, tuple):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return np.array_equal(one, other)


class Parameterised(Storable):
    """Gives `get_params`, `set_params` and a repr to a class that stores its arguments by name."""

    @property
    def _defaults(self) -> dict[str, Any]:
        kind: type = type(self)
        return _defaults(kind)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments; with `deep`, also nested ones such as ``kernel__gamma``."""
        params = {name: getattr(self, name) for name in self._defaults if hasattr(self, name)}
        nested = {
            f"{name}__{key}": item
            for name, value in params.items()
            if deep and isinstance(value, Parameterised)
            for key, item in value.get_params().items()
        }
        return params | nested

    def set_params(self, **params: Any) -> Self:
        """Change arguments, nested ones too, and return self. On an error nothing changes.

        A nested object is replaced by a changed copy, so others that share it are not affected.
        """
        changed: Self = copy.copy(self)
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, rest = key.partition("__")
            if not self._can_set(name):
                known = ", ".join(self._defaults) or "none"
                raise ValueError(
                    f"{type(self).__name__} has no parameter {name!r}; it has {known}."
                )
            if rest:
                nested.setdefault(name, {})[rest] = value
            else:
                setattr(changed, name, value)
        for name, inner in nested.items():
            part = changed._nested(name)
            if not isinstance(part, Parameterised):
                raise ValueError(f"{name}={part!r} has no parameter {next(iter(inner))!r}.")
            setattr(changed, name, copy.copy(part).set_params(**inner))
        changed.check_parameters()
        for name in {key.partition("__")[0] for key in params}:  # another thread may be fitting
            setattr(self, name, getattr(changed, name))
        return self

    def _can_set(self, name: str) -> bool:
        return name in self._defaults

    def _nested(self, name: str) -> Any:
        """The object that ``name__...`` refers to."""
        return getattr(self, name)

    def check_parameters(self) -> None:
        """Raise if an argument is invalid. `set_params` calls this, and so may a constructor."""

    def __repr__(self) -> str:
        defaults = self._defaults
        shown = {name: _show(value) for name, value in self.get_params(deep=False).items()}
        given = [
            f"{name}={text}"
            for name, text in shown.items()
            if text != _show(defaults[name]) and f"{text}.0" != _show(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(given)})"


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = math.inf, *, closed: str = ""
) -> float:
    """`value` as a float between `low` and `high`. `closed` holds "[" and "]" for allowed ends."""
    if type(value) in (float, int) and low < value < min(high, 1e308):
        return float(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    left, right = "[" if "[" in closed else "(", "]" if "]" in closed else ")"
    if not (low < number < high or (number, left) == (low, "[") or (number, right) == (high, "]")):
        positive = (low, high, left) == (0, math.inf, "(")
        wanted = "positive" if positive else f"in {left}{low:g}, {high:g}{right}"
        finite = " and finite" if positive and right == ")" else ""
        raise ValueError(f"{name} must be {wanted}{finite}, not {number:g}.")
    return number


def check_count(name: str, value: Any, least: int = 1) -> int:
    """`value` as a whole number of at least `least`."""
    number = check_number(name, value, -math.inf)
    if number != int(number) or number < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {number:g}.")
    return int(number)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, _CHOOSABLE) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def defining_class(kind: type, member: str) -> type:
    """The class from which another has one of its methods or attributes."""
    return next(base for base in kind.__mro__ if member in vars(base))
