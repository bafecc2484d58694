"""The direction in which the rows vary most, once what f says about them is taken out."""

import numpy as np
from scipy.linalg import eigh

from .._support import Array, Rows, deviation, scatter
from ..fitting import Model
from ..gram import Gram

_SAMPLE = 400  # rows from which the direction is found
_ROUNDING = 1e-10  # of the kernel's size. Less variation than this is none.


def remaining_variation(
    model: Model, known: Array, groups: Array | None = None, others: Rows | None = None
) -> Array:
    """Each row's place along that direction, with mean 0 and deviation 1.

    It is kernel PCA (Schoelkopf, Smola and Mueller, 1998) on what is left of the rows in feature
    space after regressing them on `known`, and on a mean for each of their `groups`. So it needs
    only the kernel. If nothing is left, the rows are just spread out.

    `others` are further encoded rows, which follow the model's own and have no say.
    """
    X, space = (
        (model.data.X, model.space)
        if others is None
        else model.space.extended(model.data.X, others)
    )
    every = np.arange(X.shape[0])
    weights = np.pad(model.data.weights, (0, len(every) - len(model.data)))
    rows = np.flatnonzero(weights)
    rows = np.sort(rows[np.argsort(scatter(rows))[:_SAMPLE]])
    groups = np.zeros(len(every), int) if groups is None else groups
    roots = np.sqrt(weights[rows] / weights[rows].sum())[:, None]
    indicators = groups[rows, None] == np.unique(groups[rows])
    explained = roots * np.column_stack([indicators, known[rows] - known[rows].mean()])
    residuals = roots * (np.eye(len(rows)) - explained @ np.linalg.pinv(explained))

    matrix = Gram.of(space, X).view(model.settings.trainer.threads)
    K = matrix.block(rows, rows)
    (variance,), direction = eigh(residuals.T @ K @ residuals, subset_by_index=[len(rows) - 1] * 2)
    if variance > _ROUNDING * np.abs(K).max():
        places = matrix.product(every, rows, residuals @ direction[:, 0])
        places, known = (_centred(each, weights, groups) for each in (places, known))
        places -= known * (weights @ (places * known)) / (weights @ known**2 or 1.0)
    else:
        places = _centred(scatter(every), weights, groups)
    places /= deviation(places, weights) or 1.0
    return places * np.copysign(1, weights @ places**3)  # an eigenvector's sign is arbitrary


def _centred(values: Array, weights: Array, groups: Array) -> Array:
    means = np.bincount(groups, weights * values) / np.maximum(np.bincount(groups, weights), 1e-300)
    return np.asarray(values - means[groups])
