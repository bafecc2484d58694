"""A model with the linear kernel, as weights on the features."""

import numpy as np

from .._support import Array, Rows
from ._model import Model


def linear_form(model: Model) -> tuple[Rows, Array]:
    """W and c, with a row and an entry for each part, such that f = X W' + c on encoded rows."""
    space, X, weights = model.space, model.data.X, []
    for part in model.binary_models:
        used = np.flatnonzero(part.coefficients)
        weights.append(space.weights(X, part.rows[used], part.coefficients[used]))
    if weights[0] is None:
        raise AttributeError(f"coef_ exists only for the Linear kernel, not {space.kernel!r}.")
    if model.settings.adjusts_f:
        raise AttributeError(f"The f of {model.settings.formulation.name} is not linear in X.")
    W, mean = np.array(weights), space.transform.mean
    shifts = 0.0 if mean is None else (W * mean).sum(axis=1)
    constants = -np.array([part.b for part in model.binary_models]) - shifts
    return space.transform.at_full_width(W, X.shape[1]), constants
