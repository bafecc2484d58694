"""The picture of several trainers converging."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import Table
from ._legend import add_legend
from ._style import colours, figure_size, label, marker

_COSTS = {"seconds": "seconds", "kernel_evaluations": "kernel evaluations"}
_RESOLVED = 1e-12  # a relative distance below this is rounding


def plot_convergence(
    histories: Mapping[str, Table], optimum: float, is_exact: bool, ax: Any = None
) -> Any:
    """Each history's distance from the optimum, or from a bound on it, against each cost.

    One with only a start and an end is a marker. A cost that was not counted is left out.
    """
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=figure_size(10, 3.8), layout="constrained")
        ax = figure.subplots(1, 2, sharey=True)
    drawn = {}
    for panel, (cost, name) in zip(np.ravel(ax), _COSTS.items()):
        onsets = []
        for k, (trainer, colour) in enumerate(zip(histories, colours(len(histories)))):
            x = histories[trainer][cost]
            distance = (optimum - histories[trainer]["objective"]) / (abs(optimum) or 1.0)
            shown = (x > 0) & ((len(x) > 2) | (np.arange(len(x)) == len(x) - 1))
            if shown.any():
                style = {"color": colour, "marker": marker(k), "markevery": [-1]}
                style["drawstyle"] = "steps-post"  # nothing is gained until the next point
                line = panel.loglog(x[shown], np.maximum(distance[shown], _RESOLVED), **style)[0]
                drawn[trainer] = line
                onsets.append(x[shown & (distance < 0.7 * distance[0])].min(initial=x[-1]))
        if onsets:  # leave out the decades before any trainer has moved
            right = 1.5 * panel.dataLim.x1
            panel.set_xlim(max(min(onsets) / 5, panel.get_xlim()[0]), right)
        panel.grid(alpha=0.25)
        panel.tick_params(which="minor", labelbottom=False)
        label(panel, name)
        if cost == "seconds":
            goal = "the optimum" if is_exact else "a bound on the optimum"
            label(panel, y=f"relative distance from {goal}")
    add_legend(panel, [(line, trainer) for trainer, line in drawn.items()])
    return ax
