"""What to tell a user whose fit is not to be trusted."""

import math
from typing import Any

import numpy as np

from .._support import ConvergenceWarning, deviation, warn
from ..kernels.engine import drowning_feature
from ..solver import REMEDIES, Solution
from ._data import Data
from ._model import Model

_SAMPLE = 256  # rows, from which the columns' variances are judged


def warn_of_trouble(model: Model) -> None:
    if model.status != "converged":
        solution, tol, gram = model.solution, model.settings.trainer.tol, model.gram()
        part = next(part for part in model.binary_models if not part.solution.converged)
        unit = model.settings.pose(gram, part).unit or 1.0
        change = "tightened" if unit < 0.4 else "loosened" if unit > 2.5 else ""
        here = f", which is {change} to {tol * unit:.2g} here" if change else ""
        advice = REMEDIES[solution.status]
        if solution.status == "precision":
            advice = _why_imprecise(model, part.solution, unit)
        warn(
            f"Training stopped ({solution.status}) with a KKT violation of "
            f"{solution.kkt_violation:.3g}, against tol={tol:g}{here}. {advice}",
            ConvergenceWarning,
        )
    if model.task.is_regression and not model.settings.scale_target:
        _warn_of_the_targets_scale(model)
    if model.settings.parameters["scale"] == "auto" and not model.settings.scale:
        _warn_of_a_drowning_column(model)
    if doubt := doubt_of_kernel(model):
        warn(f"{doubt} Use another kernel, or other parameters.", ConvergenceWarning)


def doubt_of_kernel(model: Model) -> str:
    """Why even a certified fit may not be the best one, or empty text."""
    if model.space.traits.is_definite:
        return ""
    sample = model.support[:: len(model.support) // 64 + 1]
    if not model.gram().is_indefinite_on(sample):
        return ""
    return (
        "The kernel is not positive semi-definite on this data, so the optimum may be local and "
        "f poor."
    )


def _warn_of_the_targets_scale(model: Model) -> None:
    """A stated C or epsilon is in the units of y, whatever those are."""
    part = model.binary_models[0]
    C = math.inf if "C" in model.chosen else model.settings.parameters.get("C", math.inf)
    spread = deviation(part.targets, part.weights)
    if 0 < spread < min(part.tube, 0.1) and "epsilon" not in model.chosen:
        cause = f"The tube's half-width, {part.tube:.3g}, is more than"
    elif spread > max(10, 20 * C * part.weights.mean()):
        if deviation(part.outputs, part.weights) > 0.3 * spread:
            return
        cause = f"C={C:g} is far below"
    else:
        return
    warn(
        f"{cause} the deviation of y, {spread:.3g}, so f is almost constant. Leave C and epsilon "
        "open, or choose them in the units of y."
    )


def _warn_of_a_drowning_column(model: Model) -> None:
    kernel, data = model.space.traits, model.data
    if (
        not kernel.width
        or kernel.rows != "numbers"
        or kernel.picks_columns
        or not model.has_features
    ):
        return
    rows = np.flatnonzero(data.weights)
    rows = rows[:: len(rows) // _SAMPLE + 1]
    feature = drowning_feature(model.space.transform, data.X[rows], data.weights[rows])
    if feature is not None and feature < data.X.shape[1] - data.encoding.indicators:
        name = _column_of(data, feature)
        warn(
            f"Column {name!r} varies so much more than the others that the "
            "kernel sees little else: a width that you state applies to the columns in their own "
            "units. Leave the width open, or pass scale=True. scale=False says that this is meant."
        )


def _column_of(data: Data, feature: int) -> Any:
    """The caller's name or number for a feature that is no indicator."""
    read = data.as_read
    for left_out in sorted([*data.encoding.codes, *data.encoding.unused]):
        feature += left_out <= feature
    return feature if read.names is None else read.names[feature]


def _why_imprecise(model: Model, solution: Solution, unit: float) -> str:
    """What to try after the status "precision". It names the likely cause in this data."""
    settings, rows = model.settings.parameters, np.flatnonzero(model.data.weights)
    trainer, violation = model.settings.trainer, model.solution.kkt_violation / unit
    is_resolved = solution.gradient_errors.max(initial=0) < 1e-3 * trainer.tol * unit
    if is_resolved and violation > 10 * trainer.tol:
        return (
            f"{type(trainer).__name__} stopped improving, though float64 could show a smaller "
            "violation. Try another trainer, such as Automatic or ActiveSet. One of your own must "
            "raise the objective, through state.move or state.accept, and not return early."
        )
    gram, weights = model.gram(), model.data.weights[rows]
    sizes = gram.magnitudes(rows) ** 2
    largest, usual = sizes.max(), np.quantile(sizes, 0.9, method="lower")
    causes = []
    if largest > 1e12 * usual:
        causes.append(
            f"Row {rows[sizes.argmax()]} lies very far from most others: check it for a wild value."
        )
    if largest > 1e4 and model.space.traits.is_matrix:
        causes.append(f"The kernel's values reach {largest:.0e}: make it from scaled features.")
    elif largest > 1e4:
        remedy = (
            "lower gamma or the degree"
            if model.space.transform.deviation is not None
            else "pass scale=True"
        )
        causes.append(f"The kernel works with numbers as large as {largest:.0e}: {remedy}.")
    if weights.max() > 1e6 * weights.min():
        causes.append(
            f"The weights run from {weights.min():.0e} to {weights.max():.0e}: narrow that range."
        )
    targets = np.abs(model.data.y[rows]) if model.task.is_regression else np.zeros(len(rows))
    if targets.max() > 1e13 * trainer.tol * unit:
        causes.append(
            f"The target of row {rows[targets.argmax()]} has a size of {targets.max():.0e}: check "
            "it for a wild value, or centre and rescale y."
        )
    looser = []
    if "C" in settings or "nu" in settings:
        looser.append("lower C" if "C" in settings else "raise nu")
    if violation < 0.1:
        looser.append(f"raise tol to {10 ** np.ceil(np.log10(max(violation, 2 * trainer.tol))):g}")
    last = ", or ".join(looser) or "check that the formulation's problem is bounded"
    opening = "float64 cannot resolve this problem to tol."
    return " ".join([opening, *causes, f"{last[0].upper()}{last[1:]}."])


def warn_unless_converged(status: str, what: str) -> None:
    if status != "converged":
        remedy = REMEDIES[status].partition(" With warm_start")[0]
        warn(f"Training stopped short ({status}) {what}. {remedy}", ConvergenceWarning)
