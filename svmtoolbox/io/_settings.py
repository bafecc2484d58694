"""Machines' parameters as JSON values. Only the built-in classes are ever constructed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import kernels, machines, trainers
from ..common import warn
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


def _without_code(trainer: trainers.Trainer) -> trainers.Trainer:
    """The trainer, short of any of the user's code. No prediction depends on that."""
    settings: dict[str, Any] = trainer.get_params(deep=False)
    built_in = type(trainer) in _BUILT_IN.values()
    if built_in and trainer.callback is None:
        return trainer
    lost = "The trainer's callback" if built_in else f"The trainer {type(trainer).__name__}"
    warn(f"{lost} is your own code, and is left out of the file. pickle would keep it.")
    if not built_in:
        trainer = trainers.Automatic()
        settings = {name: settings[name] for name in trainer.get_params() if name in settings}
    settings["callback"] = None
    return type(trainer)(**settings)


def _stored_parameters(value: Any) -> dict[str, Any]:
    """All but a trainer's backend, which is no part of a file."""
    stored = {
        name: each for name, each in value.get_params(deep=False).items() if name != "backend"
    }
    if hasattr(stored.get("categorical"), "__len__") and not isinstance(stored["categorical"], str):
        stored["categorical"] = list(stored["categorical"])  # an array would be stored as floats
    return stored


def encode(value: Any) -> Any:
    if isinstance(value, trainers.Trainer):
        value = _without_code(value)
    if type(value) in _BUILT_IN.values():
        parameters = {name: encode(each) for name, each in _stored_parameters(value).items()}
        return {"class": type(value).__name__, "parameters": parameters}
    if isinstance(value, Mapping):
        return {"pairs": [[encode(key), encode(each)] for key, each in value.items()]}
    if isinstance(value, list | tuple):
        return [encode(each) for each in value]
    if isinstance(value, Default):
        return {"default": float(value)}
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if hasattr(value, "__array__"):
        return {"array": np.asarray(value, float).tolist()}
    raise ValueError(
        f"save cannot hold {type(value).__name__}, which depends on your own code: loading never "
        "runs code from a file. Use pickle, which works for every machine."
    )


def decode(value: Any, version: int) -> Any:
    if isinstance(value, list):
        return [decode(each, version) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"pairs"}:
        return dict(value["pairs"])
    if value.keys() == {"array"}:
        return np.array(value["array"], float)
    if value.keys() == {"default"}:
        return Default(value["default"])
    require(value, "an object has none of the fields 'class', 'pairs', 'array' and 'default'")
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
