"""From the arguments of `fit`, `add` and `predict` to checked data."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows
from ..data import (
    Records,
    Schema,
    TrainingTable,
    as_table,
    check_rows,
    check_weights,
    column_names,
    holds_vectors,
    is_table,
    places_by_name,
    take_columns,
    take_rows,
    target_name,
)
from ..gram import check_training_rows
from ..kernels.engine import takes_objects
from ._data import Data
from ._model import Model
from ._settings import FitSettings
from ._tasks import Task


def training_data(settings: FitSettings, X: Any, y: Any, sample_weight: Any) -> Data:
    """What the toolbox's own `fit` makes of its arguments."""
    owner, kernel = settings.name, settings.kernel_traits
    rows, schema = _rows_for_the_kernel_alone(settings, X), Schema()
    if rows is None:
        table = TrainingTable(X, settings.treatments)
        targets, weights = _targets_and_weights(
            owner, settings.task, table.length, y, sample_weight
        )
        _require_weight(weights)
        # A user's kernel may count on its columns' places, or look a row up by its number.
        keeps_all = kernel.needs_all_columns or kernel.rows == "any"
        rows, schema = table.read(targets, weights, settings.missing, keeps_all)
        data = Data(rows, targets, weights, table.names)
    else:
        data = replace(
            with_targets(owner, settings.task, rows, y, sample_weight), names=column_names(X)
        )
        _require_weight(data.weights)
    settings.task.question_targets(data)
    return replace(data, schema=replace(schema, target=target_name(y)))


def _rows_for_the_kernel_alone(settings: FitSettings, X: Any) -> Rows | None:
    """X, if it is a kernel matrix, or text or other objects that a user's kernel gets as such."""
    kernel = settings.kernel_traits
    if kernel.is_matrix:
        if settings.treatments is not None:
            raise ValueError("categorical and treat apply to features, not to a kernel matrix.")
        return check_training_rows(settings.kernel, X)
    if kernel.rows == "objects" and settings.treatments is not None:
        raise ValueError(
            "categorical and treat do not apply, since the kernel takes text as it is."
        )
    if takes_objects(kernel) and settings.treatments is None:
        rows = check_rows(X, objects=True, copy=True, missing="keep", names=column_names(X))
        return None if holds_vectors(rows) else rows
    return None


def any_data(owner: str, task: Task, X: Any, y: Any, sample_weight: Any) -> Data:
    """What a subclass's own `fit` may take, though the toolbox would not."""
    try:
        rows = check_rows(X, objects=True, copy=True)
    except ValueError:  # such as gaps, which it may fill
        rows = X.tocsr(copy=True) if hasattr(X, "tocsr") else np.array(X, ndmin=1)
    data = with_targets(owner, task, rows, y, sample_weight)
    data = replace(data, names=column_names(X), schema=Schema(target=target_name(y)))
    _require_weight(data.weights)
    return data


def with_table(data: Data, X: Any) -> Data:
    return replace(data, table=take_rows(X, np.arange(len(data)))) if is_table(X) else data


def with_targets(owner: str, task: Task, rows: Rows, y: Any, sample_weight: Any) -> Data:
    """Checked rows, with their targets and weights."""
    return Data(rows, *_targets_and_weights(owner, task, rows.shape[0], y, sample_weight))


def _targets_and_weights(
    owner: str, task: Task, n: int, y: Any, sample_weight: Any
) -> tuple[Array, Array]:
    if y is None and task.needs_y:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    return task.check_targets(y, n), check_weights(sample_weight, n)


def _require_weight(weights: Array) -> None:
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to train on.")


def read_features(model: Model, X: Any, schema: Schema | None = None) -> tuple[Rows, Schema]:
    """X as it is read, if it has the columns that the model was fitted on.

    The `schema` from an earlier call keeps the codes of the new categories that it met.
    """
    read = model.data.as_read
    known, schema = read.X, schema or read.schema
    if holds_vectors(known):
        rows, schema = schema.read(X, model.settings.missing, read.names)
    else:
        rows = _read_objects(X, read)
    if model.is_imported and (sparse.issparse(rows) or rows.shape[1] > known.shape[1]):
        return rows, schema  # a LIBSVM model gives no width, and a data file's is its largest index
    if rows.shape[1:] != known.shape[1:]:
        raise ValueError(
            f"X has {rows.shape[-1]} features, but {model.settings.name} is expecting "
            f"{known.shape[1]} features as input"
            + (": one per training row." if model.space.traits.is_matrix else ".")
            + (" Pass n_features to read_libsvm." if sparse.issparse(rows) else "")
        )
    model.data.encoding.notice_what_is_new(rows, schema, read.names)
    return rows, schema


def _read_objects(X: Any, known: Data) -> Rows:
    """Rows that are no numbers, in the form of the `known` ones: a list of things, or a table."""
    width = known.X.shape[1] if known.X.ndim == 2 else None
    if width is not None and (width > 1 or getattr(X, "ndim", None) != 1):
        X = as_table(X, known.names)
        places = places_by_name(known.names, column_names(X))
        X = X if places is None else take_columns(X, list(places.values()))
    if isinstance(X, Records):
        return np.array([X.values(place) for place in range(len(X.columns))], object).T
    rows = check_rows(X, objects=True)
    if width is None and rows.ndim == 2 and not is_table(X):  # sequences that have one length
        return np.fromiter(X, dtype=object, count=len(X))
    if (width or 1) != (found := rows.shape[1] if rows.ndim == 2 else 1):
        raise ValueError(f"X has {found} column(s), but the machine was fitted on {width or 1}.")
    return rows.reshape(len(rows), *known.X.shape[1:])


def check_features(model: Model, X: Any) -> Rows:
    """X, encoded as the model's own rows were."""
    return model.data.encoding.rows(read_features(model, X)[0])


def further_data(model: Model, X: Any, y: Any, sample_weight: Any) -> Data:
    """What `add` makes of its arguments."""
    is_matrix, owner = model.space.traits.is_matrix, model.settings.name
    rows, schema = (
        (check_rows(X), model.data.as_read.schema) if is_matrix else read_features(model, X)
    )
    return replace(with_targets(owner, model.task, rows, y, sample_weight), schema=schema)
