"""The picture of the optimality conditions."""

from typing import Any

import numpy as np

from .._support import Array
from ..machines import Machine, check_machine
from ._legend import add_legend
from ._style import axes, colours, ink, label, thickness


def plot_kkt(machine: Machine, ax: Any = None) -> Any:
    """Draw alpha_i / C_i against y_i f(x_i), coloured by set, and return the Axes.

    At the optimum every row lies on a step: J on the top, I on the riser at 1, the rest on the
    floor. Regression shows the residual instead, and one class shows f. Where C_i is infinite,
    alpha is divided by its largest value. With many classes, every binary machine's rows are shown.

    Parameters
    ----------
    machine
        Any fitted machine.
    ax
        The Axes to draw on. By default, a new figure's.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, plot_kkt
    >>> plot_kkt(SupportVectorMachine().fit(*datasets.moons())).get_xlabel()
    'y f(x)'
    """
    model = check_machine(machine).model_
    if model.is_imported:
        raise ValueError("A LIBSVM file does not hold C, which this picture needs.")
    if not model.has_bounds:
        model.require_all_rows("this picture")

    def joined(name: str) -> Array:
        return np.concatenate([getattr(part, name) for part in model.binary_models])

    f = np.concatenate([model.own_values(part) for part in model.binary_models])
    y = joined("targets")
    alpha, bounds, risers = np.abs(joined("coefficients")), joined("bounds"), [0.0]
    if model.task.is_regression:
        width = model.binary_models[0].tube
        x, name, alpha, risers = y - f, "y − f(x)", joined("coefficients"), [-width, width]
    elif model.task.has_classes:
        x, name, alpha, risers = y * f, "y f(x)", y * joined("coefficients"), [1.0]
    else:
        x, name = f, "f(x)"
    unbounded = np.isinf(bounds).any()
    share = alpha / (np.abs(alpha).max() or 1.0 if unbounded else bounds)

    ax, entries = axes(ax), []
    sets = (
        ("α = 0", alpha == 0),
        ("J, at the bound", joined("at_bound")),
        ("I, free", joined("is_free")),
    )
    for (text, chosen), colour, shape in zip(sets, colours(3), "^so"):
        drawn = ax.scatter(
            x[chosen], share[chosen], thickness(4.5) ** 2, colour, marker=shape, alpha=0.75, lw=0
        )
        drawn.set_rasterized(len(x) > 3000)
        if chosen.any():
            entries.append((drawn, f"{text} ({chosen.sum()})"))
    for riser in risers:
        ax.axvline(riser, color=ink(), lw=thickness(0.7), ls="--", zorder=0)
    label(ax, name, "α / largest α" if unbounded else "α / C")
    add_legend(ax, entries[::-1])
    return ax
