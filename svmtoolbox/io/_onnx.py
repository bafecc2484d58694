"""A fitted machine as an ONNX model."""

import json
import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from .._support import EPSILON, MOST_DENSE, dense
from ..fitting import Model, compacted
from ..machines import Machine, check_machine, is_stock
from ._onnx_classes import class_outputs
from ._onnx_graph import Graph, Value
from ._onnx_inputs import features
from ._onnx_kernels import Operands, kernel_sums, kernel_values

_MOST_NOISE = 0.03  # as a share of how far f varies. Beyond it, over 1% of labels tend to differ.


def to_onnx(machine: Machine) -> Any:
    """Export a fitted machine as an ``onnx.ModelProto``, for predicting without Python.

    It needs the package `onnx`. The model's input, "X", is a float64 matrix of rows. If the machine
    has categories, there is instead a 1-d input for each column that it uses, named after it: of
    strings for text, with "" for a gap, and else of float64. Dates are days since 1970.

    The outputs are named after the machine's methods: "predict" first, then "decision_function" and
    "predict_proba" if the machine has them. The model does any scaling and filling of missing
    values itself. It computes in float64, with standard matrix operations.

    A precomputed kernel and your own code cannot be exported. Each is a ValueError that names it.

    Parameters
    ----------
    machine
        A fitted machine.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, to_onnx
    >>> model = to_onnx(SupportVectorMachine().fit(*datasets.iris()))
    >>> [output.name for output in model.graph.output]
    ['predict', 'decision_function']
    """
    model, graph = check_machine(machine).model_, Graph()
    if not is_stock(machine):
        raise ValueError(f"ONNX cannot hold {type(machine).__name__}'s own fit or predict.")
    if not model.has_features:
        raise ValueError("ONNX needs numeric features, not a precomputed kernel or objects.")
    if model.data.X.shape[1] > MOST_DENSE:
        raise ValueError(
            f"ONNX takes dense rows, and the limit is {MOST_DENSE:,} features, not "
            f"{model.data.X.shape[1]:,}. Keep only the columns that occur, and fit again."
        )
    _refuse_noise(model)
    task, encoding = model.task, model.data.encoding
    f = _f(compacted(model, None), features(graph, model.data))
    if task.has_classes:
        outputs = class_outputs(model, f)
    elif task.is_regression:
        outputs = {"predict": f.take(0) * encoding.unit + encoding.in_callers_units(np.zeros(()))}
    else:
        is_inside = f.take(0).apply("GreaterOrEqual", 0.0)
        outputs = {"predict": is_inside.where(1, -1), "decision_function": f.take(0)}
    exported, names = graph.model(outputs), model.data.as_read.names
    if names is not None:
        listed = [int(name) if isinstance(name, numbers.Integral) else str(name) for name in names]
        exported.metadata_props.add(key="columns", value=json.dumps(listed))
    return exported


def _refuse_noise(model: Model) -> None:
    """If the last bit of a row changes f, another program's order of summing will too."""
    if model.status == "precision":
        rows = model.data.X[np.arange(0, len(model.data), len(model.data) // 64 + 1)]
        f, moved = model.values(rows), model.values(rows * (1 + EPSILON))
        if np.abs(moved - f).max() > _MOST_NOISE * np.abs(f - f.mean(axis=0)).max():
            raise ValueError(
                "Rounding decides this machine's f, so no other program would agree with it. "
                "Fit it with scale=True."
            )


def _f(model: Model, X: Value) -> Value:
    """A column for each binary machine."""
    space, vectors, parts = model.space.exact, model.data.X, model.binary_models
    transform, width = space.transform, vectors.shape[1]
    centre = transform.centre_of(width)  # measured from here, a huge offset costs no digits
    X.graph.reserve(vectors.shape[0] * (width + len(parts)))
    coefficients = np.zeros((vectors.shape[0], len(parts)))
    for k, part in enumerate(parts):
        coefficients[part.rows, k] = part.coefficients
    deviation = transform.deviation_of(width)
    U, V = (X - centre) / deviation, (dense(vectors) - centre) / deviation
    origin = (centre - transform.mean_of(width)) / deviation
    rows = Operands(U, V, origin, transform.far, space.centred)
    offsets = np.array([part.offset for part in parts])
    expansion = kernel_sums(space.kernel, rows, coefficients) - offsets
    if not model.settings.adjusts_f:
        return expansion
    constant, of_expansion, of_diagonal = _affine_parts(model)
    diagonal = kernel_values(space.kernel, replace(rows, V=None))
    return expansion * of_expansion + diagonal * of_diagonal + constant


def _affine_parts(model: Model) -> tuple[float, float, float]:
    """The formulation's f(expansion, diagonal), as a constant and a factor on each."""
    formulation, probes = model.settings.formulation, np.array([[0, 1, 0, -3.5], [0, 0, 1, 7.25]])
    at_zero, *values, elsewhere = formulation.f(*probes).tolist()
    factors = np.subtract(values, at_zero)
    if not np.isclose(elsewhere, at_zero + factors @ probes[:, -1]):
        raise ValueError(f"ONNX cannot hold the f of {formulation.name}, which is your own code.")
    return at_zero, factors[0], factors[1]
