"""Machines' parameters as JSON values. Only the built-in classes are ever constructed."""

import datetime as dt
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import kernels, machines, trainers
from ..kernels import Multiple, Product, Sum
from ..pickles import Default
from ._archive import require, require_names

_BUILT_IN: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *machines.BUILT_IN,
        *(kernels.Linear, kernels.Polynomial, kernels.RBF, kernels.Sigmoid, kernels.Laplacian),
        *(kernels.Precomputed, kernels.Nystroem, Sum, Product, Multiple),
        *(trainers.SMO, trainers.Chunking, trainers.ActiveSet, trainers.Automatic),
        *(trainers.Newton, trainers.CoordinateDescent, trainers.InteriorPoint),
    )
}

#: Values that JSON lacks, by their tags: the type, and how to turn one to JSON's and back.
_TAGGED: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "default": (Default, float, Default),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "datetime64": (np.datetime64, str, np.datetime64),
}

_MACHINE = "kernel trainer scale warm_start"
_CLASSIFIER = f"{_MACHINE} class_weight multiclass probability"
_TRAINER = "tol max_iter max_time memory_mb threads progress callback"

#: The parameters of format 1. Its files lack any that a class has gained since, and take the
#: defaults. Those of format 2 lack only `_SINCE_FORMAT_3`.
_SINCE_FORMAT_3 = "treat", "threshold", "positive"
_IN_FORMAT_1 = {
    "SupportVectorMachine": f"{_CLASSIFIER} C loss",
    "NuSupportVectorMachine": f"{_CLASSIFIER} nu",
    "SupportVectorRegression": f"{_MACHINE} C epsilon",
    "NuSupportVectorRegression": f"{_MACHINE} C nu",
    "OneClassMachine": f"{_MACHINE} nu",
    "Polynomial": "degree gamma coef0",
    "RBF": "gamma sigma",
    "Sigmoid": "gamma coef0",
    "Laplacian": "gamma",
    "SMO": f"{_TRAINER} selection",
    "Chunking": f"{_TRAINER} size",
    "ActiveSet": _TRAINER,
    "Automatic": _TRAINER,
}


def savable(*kinds: type) -> None:
    """Let files hold some of the toolbox's own classes from a higher layer, by their parameters."""
    _BUILT_IN.update({kind.__name__: kind for kind in kinds})


def without_code(trainer: trainers.Trainer) -> trainers.Trainer:
    """The trainer's settings, short of any of the user's code."""
    kind = type(trainer) if type(trainer) in _BUILT_IN.values() else trainers.Automatic
    settings = trainer.get_params(deep=False)
    kept = {name: settings[name] for name in kind().get_params() if name in settings}
    return kind().set_params(**kept | {"callback": None})


def _stored_parameters(value: Any) -> dict[str, Any]:
    """All but a trainer's backend, which is no part of a file."""
    stored = {
        name: each for name, each in value.get_params(deep=False).items() if name != "backend"
    }
    if hasattr(stored.get("categorical"), "__len__") and not isinstance(stored["categorical"], str):
        stored["categorical"] = list(stored["categorical"])  # it may be a set
    return stored


def encode(value: Any) -> Any:
    if type(value) in _BUILT_IN.values() and getattr(value, "callback", None) is None:
        parameters = {name: encode(each) for name, each in _stored_parameters(value).items()}
        return {"class": type(value).__name__, "parameters": parameters}
    if isinstance(value, trainers.Trainer):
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
    require(kind in _BUILT_IN, f"there is no class {kind!r}")
    made = _BUILT_IN[kind](**{name: decode(each, version) for name, each in parameters.items()})
    for name in _IN_FORMAT_1.get(kind, "").split() if version == 1 else _stored_parameters(made):
        is_later = version == 2 and name in _SINCE_FORMAT_3
        require(name in parameters or is_later, f"{kind} lacks the parameter {name!r}")
    if version < 3 and isinstance(made, machines.Machine):  # when "mean" marked no gap
        made.missing = (
            "fill" if parameters.get("missing") == "mean" else parameters.get("missing", "refuse")
        )
    return made
