"""Adding rows to a fit, and removing them."""

from dataclasses import replace

import numpy as np

from .._support import Array, stack
from ._data import Data
from ._fitter import Fitter
from ._model import Model


def with_rows_added(model: Model, new: Data) -> Model:
    """The optimum on the model's rows followed by `new`, which is as it was read."""
    old = model.data
    if (old.y.dtype.kind in "biuf") != (new.y.dtype.kind in "biuf"):
        raise ValueError("The new labels and the old must both be text, or both be numbers.")
    encoding = old.encoding.up_to(new.X, new.weights, dict(old.encoding.latest))
    features = encoding.rows(new.X)
    X, space = model.space.extended(old.X, features)
    is_as_read = old.X is old.as_read.X and features is new.X
    read = old.as_read.followed_by(new, X if is_as_read else stack(old.as_read.X, new.X))
    data = read.encoded(encoding, X)
    start = model if space is model.space else replace(model, space=space)
    added = np.arange(len(old), X.shape[0])
    return Fitter(data, start, frozen=True).train(model.settings, added)


def with_rows_removed(model: Model, gone: Array) -> Model:
    """The optimum without the rows that the mask `gone` marks. Later rows move up."""
    data = model.data.reweighted(model.data.weights * ~gone)
    if not data.weights.any():
        raise ValueError("That would remove every row that has weight.")
    model = Fitter(data, model, frozen=True).train(model.settings, np.flatnonzero(gone))
    kept, numbers = np.flatnonzero(~gone), np.cumsum(~gone) - 1
    read, (X, space) = data.as_read, model.space.reduced(data.X, kept)
    rows = X if data.X is read.X else read.X[kept]
    names = read.names if rows.shape[1:] == read.X.shape[1:] else None
    groups = None if read.groups is None else read.groups[kept]
    rest = Data(rows, read.y[kept], read.weights[kept], names, schema=read.schema, groups=groups)
    parts = [replace(part, rows=numbers[part.rows]) for part in model.binary_models]
    return replace(model, data=rest.encoded(data.encoding, X), space=space, binary_models=parts)
