"""Why a machine said what it did."""

import copy
from typing import Any

import numpy as np
from scipy import sparse

from .._support import Array, Rows, check_count, scatter
from ..data import holds_vectors, without_notices
from ..fitting import Data, read_features
from ..machines import Machine, check_given, is_stock
from ._explanation import Explanation
from ._folds import fitted_machine
from ._sampling import sampled_values
from ._shapley import exact_values

_BACKGROUND = 100  # rows
_MOST_VALUES = 2**27
_GAP, _OFFSET = 0.123, 0.4321  # any numbers that a value, or a sum of weights, is unlikely to equal


def explain(machine: Any, X: Any, background: Any = None, *, rounds: int = 8) -> Explanation:
    """Share out each row's f among its columns, as Shapley values.

    A column's value is what knowing it adds to f, on average over the orders in which the columns
    could become known. Those that are not yet known are taken from the background rows. The values
    are exact for `Linear`, `RBF`, `Laplacian` and `ChiSquare`, with their sums and multiples. For
    other kernels on more than six columns they are sampled, and come with standard errors.

    Parameters
    ----------
    machine
        A fitted machine or search.
    X
        The rows to explain, in any form that `predict` takes.
    background
        The rows to compare them with. By default 100 of the training rows, drawn by weight.
    rounds
        Where the values are sampled: four times as many rounds halve their errors.

    Examples
    --------
    >>> import numpy as np
    >>> from svmtoolbox import SupportVectorMachine, datasets, explain
    >>> X, y = datasets.moons()
    >>> why = explain(svm := SupportVectorMachine().fit(X, y), X[:5])
    >>> np.allclose(why.values.sum(axis=1) + why.base, svm.decision_function(X[:5]))
    True
    """
    machine, rounds = copy.copy(fitted_machine(machine)), check_count("rounds", rounds, 2)
    model, trained = machine.model_, machine.model_.given_data
    if model.space.traits.is_matrix:
        raise ValueError("A kernel matrix has no columns of its own to share f among.")
    rows = template = _read(machine, X)
    n, width = (*rows.X.shape, 1)[:2]
    if n * width * len(model.binary_models) > _MOST_VALUES:
        raise ValueError(f"That is over {_MOST_VALUES:,} values. Explain fewer rows at a time.")
    if background is None:
        if not model.has_all_rows:
            raise ValueError(
                "This machine no longer holds its training rows. Pass some as background."
            )
        others = _sample(trained)
    else:
        try:
            others = template = _read(machine, background, rows)  # whose schema has every category
        except (TypeError, ValueError) as error:
            raise ValueError(f"background must hold rows, in the same form as X: {error}") from None
    weights, has_overrides = others.weights / others.weights.sum(), not is_stock(machine)

    def f(A: Rows) -> Array:
        A = A.reshape(-1, *rows.X.shape[1:])
        if has_overrides:
            method = getattr(machine, model.task.f_method)
            with without_notices():
                return np.asarray(method(template.like_given(A)), float).reshape(A.shape[0], -1)
        return model.data.encoding.in_callers_units(model.values(model.data.encoding.rows(A)))

    base = (weights[:, None] * f(others.X)).sum(axis=0)
    values = (
        None if has_overrides else exact_values(model, rows.X, others.X, weights, f(rows.X) - base)
    )
    if values is None:
        A, B = (each.X.reshape(-1, width) for each in (rows, others))
        values, errors = sampled_values(f, A, B, weights, rounds, trained.schema.unused)
    else:
        errors = np.broadcast_to(0.0, values.shape)
    return Explanation(machine, rows, values, errors, base)


def _read(machine: Machine, X: Any, earlier: Data | None = None) -> Data:
    """Rows as the machine's own were read, and with any new categories of the `earlier` ones."""
    model, trained = machine.model_, machine.model_.given_data
    if model.given is None:
        rows, schema = read_features(model, X, None if earlier is None else earlier.schema)
    else:
        no_labels = np.zeros(len(machine.predict(X)), int)
        rows, schema = check_given(machine, X, no_labels, None).X, trained.schema
    count = rows.shape[0]
    return Data(rows, np.zeros(count), np.ones(count), trained.names, trained.table, schema)


def _sample(data: Data) -> Data:
    """Rows at even steps of weight, in an order that their values give. So it is the same sample
    whether a row has a weight of 3, or comes three times."""
    rows = np.flatnonzero(data.weights)
    keys: Array = scatter(np.arange(len(rows)))
    if holds_vectors(data.X):
        X = data.X[rows]
        values = X.data if sparse.issparse(X) else X
        values[:] = np.nan_to_num(np.arcsinh(values), nan=_GAP)
        mix = np.random.default_rng(0).random(X.shape[1])
        sums = X @ mix if sparse.issparse(X) else (X * mix).sum(axis=1)
        keys = np.sin(1e4 * sums)  # so that no column's order shows through
    _, first, owners = np.unique(keys, return_index=True, return_inverse=True)
    weights: Array = np.bincount(owners, data.weights[rows])
    if len(first) > _BACKGROUND:
        steps = (np.arange(_BACKGROUND) + _OFFSET) / _BACKGROUND * weights.sum()
        weights = np.bincount(weights.cumsum().searchsorted(steps), minlength=len(first)) * 1.0
    return data.subset(rows[first[weights > 0]]).reweighted(weights[weights > 0])
