"""The picture of the regularisation path."""

from typing import Any

import numpy as np

from .._support import Array
from ..selection import PathPieces
from ._legend import add_legend, sample
from ._style import colours, faint, figure_size, ink, label, thickness

_DASHES = "-", "--", ":", "-."


def plot_path(pieces: PathPieces, ax: Any = None, rows: Array | None = None) -> Any:
    """alpha_i / C_i along the path and, with three Axes, |I| and |J|, and the training error."""
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=figure_size(7.2, 6), layout="constrained")
        ax = figure.subplots(3, sharex=True, height_ratios=(3, 1.2, 1.2))
    panels, events = list(np.ravel(ax)), pieces.results["C"]
    if len(panels) not in (1, 3):
        raise ValueError(f"ax must be one Axes, for alpha alone, or three, not {len(panels)}.")
    Cs = np.geomspace(events[min(1, len(events) - 1)] / 2, events[-1] * 1.05, 600)
    for panel in panels:
        panel.set(xscale="log", xlim=Cs[[0, -1]])
    label(panels[-1], "C")
    _draw_alpha(panels[0], pieces, Cs, rows)
    if len(panels) == 3:
        sets, error = panels[1:]
        free = _steps(sets, pieces, Cs[-1], "|I|", "-")
        bounded = _steps(sets, pieces, Cs[-1], "|J|", "--")
        _steps(error, pieces, Cs[-1], "training error", "-")
        label(sets, y="rows")
        label(error, y="training error")
        add_legend(sets, [(free, "|I|, free"), (bounded, "|J|, at the bound")])
    return panels[0]


def _draw_alpha(ax: Any, pieces: PathPieces, Cs: Array, rows: Array | None) -> None:
    from matplotlib.collections import LineCollection

    part, reached = pieces.model.binary_models[0], np.minimum(Cs, pieces.results["C"][-1])
    shares = (np.array([pieces.alpha(C) / C for C in reached]) / part.weights).T
    entries, palette = [], colours(2)
    for sign, colour, name in zip((-1, 1), palette, pieces.model.classes.tolist()):
        of_class = shares[part.targets == sign]
        lines = list(np.stack([np.broadcast_to(Cs, of_class.shape), of_class], axis=2))
        shade = faint(colour, 0.7 if rows is None else 0.2)
        ax.add_collection(LineCollection(lines, colors=shade, linewidths=thickness(0.7)))
        entries.append((sample(color=colour), name))
    for k, row in enumerate([] if rows is None else rows.tolist()):
        share = shares[part.rows == row].sum(axis=0)  # a row without weight has none
        colour = colours(len(rows) + 2)[k + 2]  # type: ignore[arg-type]
        line = ax.plot(Cs, share, color=colour, lw=thickness(2), ls=_DASHES[k % 4], marker="")[0]
        entries.append((line, f"row {row}"))
    ax.set_ylim(-0.03, 1.03)
    label(ax, y="α / C, for each row")
    add_legend(ax, entries)


def _steps(ax: Any, pieces: PathPieces, end: float, column: str, dashes: str) -> Any:
    C, values = pieces.results["C"], pieces.results[column]
    style = {"where": "post", "color": ink(), "ls": dashes, "lw": thickness(1.2), "marker": ""}
    line = ax.step([*C, end], [*values, values[-1]], **style)[0]
    ax.set_ylim(0, 1.08 * max(ax.dataLim.y1, 1e-3))
    return line
