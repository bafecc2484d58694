"""What a picture asks of a machine. It uses the public methods, so a subclass's own are drawn."""

from typing import Any

import numpy as np

from ..common import Array, Rows, holds_vectors
from ..fitting import follows_f, given_data, has_own, model_of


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


def winners(machine: Any, rows: Rows) -> Array:
    """The place in `labels` of each row's prediction, or -1 if it is something else."""
    known, predicted = labels(machine), machine.predict(given_data(machine).like_given(rows))
    return np.select([np.asarray(predicted) == label for label in known], range(len(known)), -1)


def is_cut_by_f(machine: Any) -> bool:
    """Whether one level of one function f parts the machine's predictions."""
    return len(model_of(machine).parts) == 1 and not has_own(machine, "predict")
