"""What a picture asks of a machine. It uses the public methods, so a subclass's own are drawn."""

from typing import Any

import numpy as np

from .._support import Array, Rows, dense
from ..data import holds_vectors
from ..machines import Machine, is_stock, predicts_from_f
from ._style import NO_LABELS, Look


def has_features(machine: Machine) -> bool:
    """Whether the rows that the caller passed are numeric features."""
    return holds_vectors(machine.model_.given_data.X) and not machine.model_.space.traits.is_matrix


def as_input(machine: Machine, rows: Rows) -> Any:
    """A grid's rows as `predict` takes them. Its margin must not take a count below zero."""
    given = machine.model_.given_data
    if machine.model_.space.traits.rows == "counts":
        rows, has_negative = dense(rows), np.ravel((given.X < 0).sum(axis=0)) > 0
        rows = np.where(has_negative, rows, np.maximum(rows, 0))
    return given.like_given(rows)


def values(machine: Machine, rows: Rows) -> Array:
    """f of a machine with one problem."""
    return np.asarray(getattr(machine, machine.model_.task.f_method)(as_input(machine, rows)))


def probabilities(machine: Any, rows: Rows) -> Array:
    return np.asarray(machine.predict_proba(as_input(machine, rows)))


def has_slack(machine: Machine) -> Array:
    """For a machine with one problem, whether each training row lies beyond its margin or tube."""
    model = machine.model_
    return model.slacks(model.values(model.data.X)[:, 0]) > model.settings.trainer.tol


def look_for(machine: Machine, look: Look) -> Look:
    """A binary machine holds the rows of the other classes too, with no weight."""
    model = machine.model_
    return look.among(np.unique(model.given_data.y)) if model.task.has_classes else look


def tube(machine: Machine) -> float:
    """The tube's half-width, or zero if `predict` is in other units than f."""
    model = machine.model_
    if model.has_all_rows and not predicts_from_f(machine):
        return 0.0
    return model.binary_models[0].tube * model.data.encoding.unit


def labels(machine: Machine) -> Array:
    """The sorted labels to tell apart: the classes, or -1 and +1 for a detector."""
    model, data = machine.model_, machine.model_.given_data
    if not model.task.has_classes:
        return np.array([-1, 1])
    return model.classes if model.given is None else np.unique(data.y[data.weights > 0])


def classes(machine: Machine) -> Array:
    """The labels that its training rows have, or `NO_LABELS`."""
    return labels(machine) if machine.model_.task.has_classes else NO_LABELS


def winners(machine: Machine, rows: Rows) -> Array:
    """The place in `labels` of each row's prediction, or -1 if it is something else."""
    known, predicted = labels(machine), machine.predict(as_input(machine, rows))
    return np.select([np.asarray(predicted) == label for label in known], range(len(known)), -1)


def training_predictions(machine: Machine) -> Array:
    """The predictions on the training rows. A stock machine reuses the outputs of its fit."""
    model, data = machine.model_, machine.model_.given_data
    if not is_stock(machine):
        return np.asarray(machine.predict(data.as_given(np.arange(len(data)))))
    f = np.zeros(len(data))
    f[model.binary_models[0].rows] = model.own_values(model.binary_models[0])
    return model.predictions(f[:, None])


def threshold(machine: Machine) -> float | None:
    """Its model's `level`, unless it has methods of its own."""
    return machine.model_.level if is_stock(machine) else None


def sizes_of_sets(machine: Machine) -> str:
    free, bounded = machine.model_.free_and_bounded()
    return f"|I| = {len(free)}, |J| = {len(bounded)}"
