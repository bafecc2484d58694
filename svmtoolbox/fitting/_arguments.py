"""From the arguments of `fit`, `add` and `predict` to checked data."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..common import Rows, check_rows, check_weights, holds_vectors
from ..kernels import check_training_rows, traits
from ..tables import (
    Schema,
    check_names,
    column_names,
    is_table,
    notice,
    read_training_rows,
    take_rows,
    target_name,
)
from ._data import Data
from ._model import Model
from ._recipe import Recipe
from ._tasks import Task

_FEW_CATEGORIES = 12  # a column with no more than this is never taken for an identifier


def training_data(owner: str, recipe: Recipe, X: Any, y: Any, sample_weight: Any) -> Data:
    """What the toolbox's own `fit` makes of its arguments."""
    rows, schema = _training_rows(recipe, X)
    data = with_targets(owner, recipe.task, rows, y, sample_weight)
    data = replace(data, names=column_names(X), schema=replace(schema, target=target_name(y)))
    _require_weight(data)
    if schema.categories or recipe.missing == "mean":
        _check_columns(data)
    return data


def any_data(owner: str, task: Task, X: Any, y: Any, sample_weight: Any) -> Data:
    """What a subclass's own `fit` may take, though the toolbox would not."""
    try:
        rows = check_rows(X, objects=True, copy=True)
    except ValueError:  # such as gaps, which it may fill
        rows = X.tocsr(copy=True) if hasattr(X, "tocsr") else np.array(X, ndmin=1)
    data = with_targets(owner, task, rows, y, sample_weight)
    data = replace(data, names=column_names(X), schema=Schema(target=target_name(y)))
    _require_weight(data)
    return data


def with_table(data: Data, X: Any) -> Data:
    return replace(data, table=take_rows(X, np.arange(len(data)))) if is_table(X) else data


def with_targets(owner: str, task: Task, rows: Rows, y: Any, sample_weight: Any) -> Data:
    """Checked rows, with their targets and weights."""
    if y is None and task.needs_y:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.")
    n = rows.shape[0]
    return Data(rows, task.check_targets(y, n), check_weights(sample_weight, n))


def _require_weight(data: Data) -> None:
    if not data.weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to train on.")


def _training_rows(recipe: Recipe, X: Any) -> tuple[Rows, Schema]:
    """A user's kernel gets text as it is, unless the machine is told to encode it."""
    kernel = traits(recipe.kernel)
    is_encoded = recipe.categorical is not None or recipe.missing != "refuse"
    if kernel.is_matrix and is_encoded:
        raise ValueError("categorical and missing apply to features, not to a kernel matrix.")
    if kernel.is_matrix or (kernel.takes_objects and not is_encoded):
        return check_training_rows(recipe.kernel, X), Schema()
    return read_training_rows(X, recipe.categorical, recipe.missing)


def _check_columns(data: Data) -> None:
    """Look for a column that has no value, or has another category in nearly every row."""
    X = data.X[np.flatnonzero(data.weights)]
    names = range(X.shape[1]) if data.names is None else data.names
    gaps = X.indices[np.isnan(X.data)] if sparse.issparse(X) else np.nonzero(np.isnan(X))[1]
    for j in np.flatnonzero(np.bincount(gaps) == X.shape[0])[:1]:
        raise ValueError(f"Column {names[j]!r} has no value in any row with weight. Drop it.")
    for j in data.schema.categories:
        count = len(np.unique(sparse.csr_array(X[:, [j]]).toarray()))
        if count > max(X.shape[0] / 2, data.weights.sum() / 2, _FEW_CATEGORIES):
            notice(
                f"Column {names[j]!r} has {count} categories in {X.shape[0]} rows, like an "
                "identifier or free text. Such categories say nothing about new rows: drop it."
            )


def read_features(model: Model, X: Any) -> tuple[Rows, Schema]:
    """X as it is read, if it has the columns that the model was fitted on."""
    read = model.data.as_read
    known, schema = read.X, read.schema
    check_names(read.names, column_names(X))
    if holds_vectors(known):
        rows, schema = schema.read(X, model.recipe.missing)
    else:
        rows = check_rows(X, objects=True)
    if known.ndim == 1 and rows.ndim == 2:  # objects that happen to be sequences of one length
        return np.fromiter(X, dtype=object, count=len(X)), schema
    if model.is_imported and (sparse.issparse(rows) or rows.shape[1] > known.shape[1]):
        return rows, schema  # a LIBSVM model gives no width, and a data file's is its largest index
    if rows.shape[1:] != known.shape[1:]:
        raise ValueError(
            f"X has {rows.shape[-1]} features, but {type(model.settings).__name__} is expecting "
            f"{known.shape[1]} features as input"
            + (": one per training row." if model.space.traits.is_matrix else ".")
            + (" Pass n_features to read_libsvm." if sparse.issparse(rows) else "")
        )
    model.data.encoding.notice_new_categories(rows, schema, read.names)
    return rows, schema


def check_features(model: Model, X: Any) -> Rows:
    """X, encoded as the model's own rows were."""
    return model.data.encoding.rows(read_features(model, X)[0])


def further_data(model: Model, X: Any, y: Any, sample_weight: Any) -> Data:
    """What `add` makes of its arguments."""
    is_matrix, owner = model.space.traits.is_matrix, type(model.settings).__name__
    rows, schema = (
        (check_rows(X), model.data.as_read.schema) if is_matrix else read_features(model, X)
    )
    return replace(with_targets(owner, model.recipe.task, rows, y, sample_weight), schema=schema)
