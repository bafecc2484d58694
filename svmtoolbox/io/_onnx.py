"""A fitted machine as an ONNX model."""

import json
from typing import Any

import numpy as np
from scipy import sparse

from ..common import Array, Rows
from ..fitting import Model, has_own, model_of
from ..tables import Encoding
from ._onnx_classes import class_outputs
from ._onnx_graph import Graph, Value
from ._onnx_kernels import kernel_values
from ._saved_columns import stored_names


def to_onnx(machine: Any) -> Any:
    """Export a fitted machine as an ``onnx.ModelProto``, for predicting without Python.

    It needs the package `onnx`. The model's input, "X", is a float64 matrix of rows. Its outputs
    are named after the machine's methods: "predict" first, then "decision_function" and
    "predict_proba" if the machine has them. The model does any scaling and filling of missing
    values itself. It computes in float64, with standard matrix operations.

    Columns of categories, a precomputed kernel and your own code cannot be exported. Each is a
    ValueError that names it.

    Parameters
    ----------
    machine
        A fitted machine, whose features are numbers.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, to_onnx
    >>> model = to_onnx(SupportVectorMachine(scale=True).fit(*datasets.iris()))
    >>> [output.name for output in model.graph.output]
    ['predict', 'decision_function']
    """
    model, graph = model_of(machine), Graph()
    if has_own(machine, "fit", "predict", "decision_function"):
        raise ValueError(f"ONNX cannot hold {type(machine).__name__}'s own fit or predict.")
    if not model.has_features:
        raise ValueError("ONNX needs numeric features, not a precomputed kernel or objects.")
    if model.data.encoding.codes:
        raise ValueError(
            "ONNX takes numeric features, not columns of categories. Encode them first."
        )
    X, task, encoding = Value(graph, "X"), model.recipe.task, model.data.encoding
    width = model.data.as_read.X.shape[1]
    f = _f(model.stripped(), _features(X, width, encoding))
    if task.has_classes:
        outputs = class_outputs(model, f)
    elif task.has_tube:
        outputs = {"predict": f.take(0) * encoding.unit + encoding.in_callers_units(np.zeros(()))}
    else:
        is_inside = f.take(0).apply("GreaterOrEqual", 0.0)
        outputs = {"predict": is_inside.where(1, -1), "decision_function": f.take(0)}
    exported, names = graph.model(X, width, outputs), model.data.as_read.names
    if names is not None:
        exported.metadata_props.add(key="columns", value=json.dumps(stored_names(names)))
    return exported


def _features(X: Value, width: int, encoding: Encoding) -> Value:
    """As `Encoding.rows`, for columns of numbers."""
    numeric = X.take(encoding.numeric_columns(width)) if encoding.unused else X
    if encoding.fills is not None:
        means = encoding.fills.of(np.arange(width - len(encoding.unused)))
        numeric = numeric.apply("Equal", numeric).where(numeric, means)
    if not encoding.marked:
        return numeric
    marked = X.take(list(encoding.marked))
    return numeric.apply("Concat", marked.apply("Equal", marked).where(0.0, 1.0), axis=1)


def _f(model: Model, X: Value) -> Value:
    """A column for each binary machine."""
    space, vectors, parts = model.space.exact, model.data.X, model.parts
    W: Any = [space.weights(vectors, part.rows, part.coefficients) for part in parts]
    if W[0] is not None and not model.recipe.adjusts_f:
        origin = _dense(vectors[:1])  # from a row, so that a huge offset costs no digits
        return (X - origin) @ np.transpose(W) + model.values(origin)
    X.graph.reserve(vectors.shape[0] * (vectors.shape[1] + len(parts)))
    coefficients = np.zeros((vectors.shape[0], len(parts)))
    for k, part in enumerate(parts):
        coefficients[part.rows, k] = part.coefficients
    if space.transform.deviation is not None:
        width = vectors.shape[1]
        X = (X - space.transform.mean_of(width)) / space.transform.deviation_of(width)
    K = kernel_values(space.kernel, X, space.transform.standardise(vectors))
    expansion = K @ coefficients - np.array([part.b for part in parts])
    if not model.recipe.adjusts_f:
        return expansion
    constant, of_expansion, of_diagonal = _affine_parts(model)
    return expansion * of_expansion + kernel_values(space.kernel, X, None) * of_diagonal + constant


def _dense(X: Rows) -> Array:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def _affine_parts(model: Model) -> tuple[float, float, float]:
    """The formulation's f(expansion, diagonal), as a constant and a factor on each."""
    formulation, probes = model.recipe.formulation, np.array([[0, 1, 0, -3.5], [0, 0, 1, 7.25]])
    at_zero, *values, elsewhere = formulation.f(*probes).tolist()
    factors = np.subtract(values, at_zero)
    if not np.isclose(elsewhere, at_zero + factors @ probes[:, -1]):
        raise ValueError(f"ONNX cannot hold the f of {formulation.name}, which is your own code.")
    return at_zero, factors[0], factors[1]
