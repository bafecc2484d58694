"""Which parameters a search varies unless it is told, and the values that suit the data."""

import math
from typing import Any

import numpy as np

from ..._support import Array, snapshot
from ...fitting import Data, FitSettings
from ...machines import as_trained
from ._evaluation import Evaluation

_SAMPLE = 256  # rows, from which the size of the data in feature space is judged


def natural_values(evaluate: Evaluation) -> dict[str, float]:
    """For each such parameter, a value of the right size: a power of four, apart from nu."""
    evaluate.settle()
    machine, data = as_trained(evaluate.machine, given := evaluate.data())
    settings, names, values = machine.fit_settings(), machine.get_params(deep=False), {}
    if not (settings.task.needs_y or (given.y < 0).any()) and evaluate.criterion.needs_labels:
        raise ValueError(
            "A one-class machine has no unusual rows to be tuned on, so there is no default grid. "
            "Pass y, with -1 for each unusual row and +1 for the others, or your own criterion."
        )
    spread = _spread(data) if settings.task.is_regression else 1.0
    if "C" in names:
        mean_weight = data.weights[data.weights > 0].mean()
        values["C"] = _power_of_four(spread / mean_weight / _variance_of_features(settings, data))
    elif "nu" in names:
        values["nu"] = 0.2
    if "kernel" in names and settings.kernel_traits.width:
        name = settings.kernel_traits.width
        widths = [key for key in settings.kernel.get_params() if key.endswith(("gamma", "sigma"))]
        plain = snapshot(settings.kernel).set_params(**dict.fromkeys([*widths, name]))
        values[f"kernel__{name}"] = _power_of_four(
            settings.space(plain, data).kernel.get_params()[name]
        )
    if "epsilon" in names and settings.task.is_regression:
        values["epsilon"] = _power_of_four(spread / 16)
    return values


def default_grid(evaluate: Evaluation) -> dict[str, Any]:
    """Powers of four around the natural values, or of two for a sigma, which enters squared."""
    powers = {"C": range(-2, 7), "epsilon": range(-1, 2)}
    grid: dict[str, Any] = {
        name: value
        * (2.0 if name.endswith("sigma") else 4.0) ** np.array(powers.get(name, range(-4, 4)))
        for name, value in natural_values(evaluate).items()
    }
    if not grid:
        raise ValueError(f"{evaluate.machine!r} has no C, nu or width to search. Pass a grid.")
    if weights := evaluate.class_weights():
        grid["class_weight"] = weights
    return grid | ({"nu": [0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7]} if "nu" in grid else {})


def _power_of_four(value: float) -> float:
    return 4.0 ** round(math.log(value, 4))


def _spread(data: Data) -> float:
    """Half the range of the middle 80% of the targets, or else of them all."""
    y, weights = data.y[data.weights > 0], data.weights[data.weights > 0]
    middle = np.quantile(y, [0.1, 0.9], weights=weights, method="inverted_cdf")
    return float(np.ptp(middle) or np.ptp(y) or 2) / 2


def _variance_of_features(settings: FitSettings, data: Data) -> float:
    """The rows' mean squared distance from their mean, in feature space. f is in proportion to C
    times this. For a kernel such as `RBF` it is at most 1, which is taken in its place."""
    kernel = settings.kernel_traits
    if kernel.width or kernel.is_similarity:
        return 1.0
    rows = np.flatnonzero(data.weights)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:_SAMPLE])
    K: Array = settings.gram(data).block(rows, rows)
    shares = data.weights[rows] / data.weights[rows].sum()
    return abs(float(K.diagonal() @ shares - shares @ K @ shares)) or 1.0
