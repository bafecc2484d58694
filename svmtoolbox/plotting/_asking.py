"""What a picture asks of a machine. It uses the public methods, so a subclass's own are drawn."""

from typing import Any

import numpy as np

from ..common import Array, Rows, holds_vectors
from ..fitting import follows_f, given_data, has_own, model_of
from ._style import NO_LABELS


def has_features(machine: Any) -> bool:
    """Whether the rows that the caller passed are numeric features."""
    return holds_vectors(given_data(machine).X) and not model_of(machine).space.traits.is_matrix


def values(machine: Any, rows: Rows) -> Array:
    """f of a machine with one problem."""
    method = (
        machine.predict if model_of(machine).recipe.task.has_tube else machine.decision_function
    )
    return np.asarray(method(given_data(machine).like_given(rows)))


def tube(machine: Any) -> float:
    """The tube's half-width, or zero if `predict` is in other units than f."""
    model = model_of(machine)
    if model.has_all_rows and not follows_f(machine):
        return 0.0
    return model.parts[0].tube * model.data.encoding.unit


def labels(machine: Any) -> Array:
    """The sorted labels to tell apart: the classes, or -1 and +1 for a detector."""
    model, data = model_of(machine), given_data(machine)
    if not model.recipe.task.has_classes:
        return np.array([-1, 1])
    return model.classes if model.given is None else np.unique(data.y[data.weights > 0])


def classes(machine: Any) -> Array:
    """The labels that its training rows have, or `NO_LABELS`."""
    return labels(machine) if model_of(machine).recipe.task.has_classes else NO_LABELS


def winners(machine: Any, rows: Rows) -> Array:
    """The place in `labels` of each row's prediction, or -1 if it is something else."""
    known, predicted = labels(machine), machine.predict(given_data(machine).like_given(rows))
    return np.select([np.asarray(predicted) == label for label in known], range(len(known)), -1)


def own_predictions(machine: Any) -> Array:
    """Those on the training rows. What training left is used if it will do."""
    model, data = model_of(machine), given_data(machine)
    if has_own(machine, "fit", "predict"):
        return np.asarray(machine.predict(data.as_given(np.arange(len(data)))))
    f = np.zeros(len(data))
    f[model.parts[0].rows] = model.own_values(model.parts[0])
    return model.recipe.task.predictions(model, f[:, None])


def threshold(machine: Any) -> float | None:
    """Its model's `level`, unless it has a `predict` of its own."""
    return None if has_own(machine, "predict") else model_of(machine).level


def sizes_of_sets(machine: Any) -> str:
    free, bounded = model_of(machine).free_and_bounded()
    return f"|I| = {len(free)}, |J| = {len(bounded)}"
