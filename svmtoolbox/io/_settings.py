"""Machines' parameters as JSON values. Only the built-in classes are ever constructed."""

import datetime as dt
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._support import Parameterised
from ..machines import Machine
from ..pickles import CLASSES, Default
from ..trainers import Automatic, Trainer
from ._archive import require, require_names
from .earlier import missing_before_format_3, parameters_in_format

#: Values that JSON lacks, by their tags: the type, and how to turn one to JSON's and back.
_TAGGED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "default": (Default, float, Default),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "datetime64": (np.datetime64, str, np.datetime64),
}


def _is_built_in(kind: Any) -> bool:
    return kind in CLASSES.values() and issubclass(kind, Parameterised)


def without_code(trainer: Trainer) -> Trainer:
    """The trainer's settings, short of any of the user's code."""
    kind = type(trainer) if _is_built_in(type(trainer)) else Automatic
    settings = trainer.get_params(deep=False)
    kept = {name: settings[name] for name in kind().get_params() if name in settings}
    return kind().set_params(**kept | {"callback": None})


def _stored_parameters(value: Any) -> dict[str, Any]:
    """All but a trainer's backend, which is no part of a file."""
    stored = dict(value.get_params(deep=False))
    stored.pop("backend", None)
    if hasattr(stored.get("categorical"), "__len__") and not isinstance(stored["categorical"], str):
        stored["categorical"] = list(stored["categorical"])  # it may be a set
    return stored


def encode(value: Any) -> Any:
    if _is_built_in(type(value)) and getattr(value, "callback", None) is None:
        parameters = {name: encode(each) for name, each in _stored_parameters(value).items()}
        return {"class": type(value).__name__, "parameters": parameters}
    if isinstance(value, Trainer):
        raise ValueError(
            f"save cannot hold {value!r}, since loading never runs code from a file. Use pickle. "
            "Or first set_params(trainer=None), which changes no prediction."
        )
    if isinstance(value, Mapping):
        return {"pairs": [[encode(key), encode(each)] for key, each in value.items()]}
    if isinstance(value, list | tuple | range):
        items = [encode(each) for each in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    for name, (kind, to_plain, _) in _TAGGED.items():
        if isinstance(value, kind):
            return {name: to_plain(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "__array__") and np.ndim(value):
        array = np.asarray(value)
        return {"array": array.tolist()} if array.dtype.kind == "f" else encode(array.tolist())
    raise ValueError(
        f"save cannot hold {type(value).__name__}, which depends on your own code or another "
        "library's: loading never runs code from a file. Use pickle, which holds anything."
    )


def decode(value: Any, version: int) -> Any:
    if isinstance(value, list):
        return [decode(each, version) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"pairs"}:
        return dict(decode(value["pairs"], version))
    if value.keys() == {"tuple"}:
        return tuple(decode(value["tuple"], version))
    if value.keys() == {"array"}:
        return np.array(value["array"], float)
    for name, (_, _, from_plain) in _TAGGED.items():
        if value.keys() == {name}:
            return from_plain(value[name])
    require(
        value, f"an object lacks a field: 'class', 'pairs', 'tuple', 'array' or one of {[*_TAGGED]}"
    )
    require_names(value, ("class", "parameters"), "an object")
    kind, parameters = value["class"], value["parameters"]
    require(_is_built_in(CLASSES.get(kind)), f"there is no class {kind!r}")
    made = CLASSES[kind](**{name: decode(each, version) for name, each in parameters.items()})
    for name in parameters_in_format(version, kind, list(_stored_parameters(made))):
        require(name in parameters, f"{kind} lacks the parameter {name!r}")
    if version < 3 and isinstance(made, Machine):
        made.missing = missing_before_format_3(parameters)
    return made
