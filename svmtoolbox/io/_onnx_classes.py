"""From the binary machines' f to classes and probabilities, as ONNX's matrix operations.

The methods are those of `fitting/_multiclass.py` and `fitting/_probability.py`.
"""

import numpy as np

from .._support import Array
from ..fitting import LEAST_PAIRWISE, Model, pair_numbers, tie_rules
from ._onnx_graph import Value


def class_outputs(model: Model, f: Value) -> dict[str, Value]:
    count, outputs = len(model.classes), {}
    if model.sigmoids is not None:
        slopes, intercepts = model.sigmoids.T
        outputs["predict_proba"] = _probabilities(model, f * slopes + intercepts)
        scores = outputs["predict_proba"].apply("Max", 1e-300).apply("Log")
    elif count == 2 and model.file_order is None:
        scores = f * np.array([-1.0, 1.0])
    elif model.scheme == "one-vs-rest":
        scores = f
    elif model.scheme == "dag":
        scores = _rounds_survived(f, count)
    else:
        scores = _votes(f, count, model.file_order)
    if model.threshold is not None:
        scores = (f - model.threshold) * np.array([-1.0, 1.0])
    labels = f.graph("Gather", _labels(model.classes), scores.apply("ArgMax", axis=1, keepdims=0))
    return {"predict": labels, "decision_function": f.take(0) if count == 2 else scores} | outputs


def _labels(classes: Array) -> Array:
    if classes.dtype.kind in "mM":
        raise ValueError("ONNX cannot hold labels that are dates or durations.")
    is_text = isinstance(classes[0], str)
    return np.array([str.__str__(c) for c in classes], object) if is_text else classes


def _votes(f: Value, count: int, file_order: Array | None) -> Value:
    f.graph.reserve(count**3)
    a, b = np.triu_indices(count, 1)
    sides = np.eye(count)[b] - np.eye(count)[a]
    if file_order is not None:
        signs, preference = tie_rules(file_order)
        f = f.apply("Equal", 0.0).where(signs, f)
        return (f.apply("Sign") @ sides + (count - 1.0)) / 2.0 + preference
    summed, votes = f @ sides, (f.apply("Sign") @ sides + (count - 1.0)) / 2.0
    return votes + summed / (summed.apply("Abs") + 1.0) / 4.0


def _rounds_survived(f: Value, count: int) -> Value:
    """The decision DAG. `low` is each row's first remaining class, and `gap` leads to its last."""
    numbers, classes = pair_numbers(count), np.arange(count)
    low = f.take([0]).apply("ArgMax", axis=1)  # a column of zeros
    scores = f.take([0]) * 0.0 + np.full(count, count - 1.0)
    for played, gap in enumerate(range(count - 1, 0, -1)):
        pair = f.graph("Gather", numbers.diagonal(gap), low)
        last_wins = f.apply("GatherElements", pair, axis=1).apply("Greater", 0.0)
        loser = last_wins.where(low, low + gap)
        scores = loser.apply("Equal", classes).where(float(played), scores)
        low = last_wins.where(low + 1, low)
    return scores


def _logistic(z: Value) -> Value:
    return ((z * -1.0).apply("Exp") + 1.0).apply("Reciprocal")


def _probabilities(model: Model, z: Value) -> Value:
    if len(model.classes) == 2:
        return _logistic(z * np.array([-1.0, 1.0]))
    if model.file_order is not None:
        raise ValueError(
            "ONNX cannot hold the way that LIBSVM couples three or more probabilities."
        )
    r = _logistic(z)
    p = r if model.scheme == "one-vs-rest" else _coupled(r, len(model.classes))
    p = p.apply("Max", 1e-300)
    return p / p.sum()


def _coupled(r: Value, count: int) -> Value:
    """Solve (Q + 1 1') p = 1 by elimination. The matrix is definite, so needs no pivots."""
    r = r.apply("Max", LEAST_PAIRWISE).apply("Min", 1 - LEAST_PAIRWISE)
    numbers, identity = pair_numbers(count), np.eye(count)
    below = np.tri(count, k=-1)
    R = r.take(numbers) * (below - below.T) + below.T
    A = (R * R).sum(1) * identity - R * R.apply("Transpose", perm=[0, 2, 1]) + 1.0
    p = A.take([0], 2) * 0.0 + 1.0
    for k in range(count):
        row, unit = A.take([k]), identity[:, [k]]
        factors = (A.take([k], 2) - unit) / row.take([k], 2)
        A, p = A - factors * row, p - factors * p.take([k])
    return p.take(0, 2)
