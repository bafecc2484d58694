"""What the earlier formats of a saved machine lack, or meant otherwise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...fitting import Model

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


def parameters_in_format(version: int, kind: str, today: list[str]) -> list[str]:
    """Those that a file of this format holds for a class."""
    if version == 1:
        return _IN_FORMAT_1.get(kind, "").split()
    return [name for name in today if version > 2 or name not in _SINCE_FORMAT_3]


def missing_before_format_3(parameters: Mapping[str, Any]) -> str:
    """Gaps were refused by default, and "mean" marked none."""
    missing = parameters.get("missing", "refuse")
    return "fill" if missing == "mean" else str(missing)


def uncentred(model: Model) -> Model:
    """The same functions in a space that is not centred.

    Release 1.0.0 centred the kernel of a one-class machine, whose f does not allow that.
    """
    space, parts = replace(model.space, centred=False), model.binary_models
    if model.space.evaluator.is_centred:
        gram = model.settings.gram(model.data, space)
        outputs = [part.expansion_at(gram, part.rows) + part.offset for part in parts]
        parts = [replace(p, offset=p.b, outputs=values) for p, values in zip(parts, outputs)]
    return replace(model, space=space, binary_models=parts)
