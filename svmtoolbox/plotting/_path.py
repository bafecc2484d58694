"""The picture and the film of the regularisation path."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._support import Array, check_choice, check_count
from ..selection import PathPieces
from ._asking import sizes_of_sets
from ._legend import Entry, add_legend, sample
from ._picture import Picture
from ._stage import Stage
from ._style import Look, check_axes, colours, faint, figure_size, ink, label, thickness
from ._views import choose_view

_DASHES = "-", "--", ":", "-."


def plot_path(pieces: PathPieces, ax: Any, rows: Array | None, against: str) -> Any:
    """alpha_i / C_i along the path and, with three Axes, |I| and |J|, and the training error."""
    check_choice("against", against, ("C", "1/C"))
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=figure_size(7.2, 6), layout="constrained")
        ax = figure.subplots(3, sharex=True, height_ratios=(3, 1.2, 1.2))
    panels = list(map(check_axes, np.ravel(ax)))
    if len(panels) not in (1, 3):
        raise ValueError(f"ax must be one Axes, for alpha alone, or three, not {len(panels)}.")
    power = 1 if against == "C" else -1
    add_legend(panels[0], _draw_alpha(panels[0], pieces, rows, power))
    for panel in panels[1:]:
        panel.set(xscale=panels[0].get_xscale(), xlim=panels[0].get_xlim())
    label(panels[-1], "C" if against == "C" else "1 / C")
    if len(panels) == 3:
        sets, error = panels[1:]
        free = _steps(sets, pieces, power, "|I|", "-")
        bounded = _steps(sets, pieces, power, "|J|", "--")
        _steps(error, pieces, power, "training error", "-")
        label(sets, y="rows")
        label(error, y="training\nerror")
        add_legend(sets, [(free, "|I|, free"), (bounded, "|J|, at the bound")])
    return panels[0]


def animate_path(
    pieces: PathPieces,
    machine_at: Callable[[float], Any],
    frames: int,
    ax: Any,
    legend: bool,
    **options: Any,
) -> Any:
    """The machine at some of the events, beside the path with a line at that C."""
    look = Look(*(options.pop(name) for name in ("colors", "markers", "ring_size")))
    events, count = np.unique(pieces.results["C"]), check_count("frames", frames)
    between = np.sqrt(events * np.append(events[1:], events[-1]))  # at one, I is unclear
    between[0] = max(between[0], _ends(pieces)[0])
    Cs = between[np.unique(np.linspace(len(between) - 1, 0, count).round().astype(int))].tolist()
    view = choose_view(machine_at(Cs[len(Cs) // 2]), **options, resolution=100)
    stage = Stage(ax, [None, view.projection], "of the path and the machine")
    left, right = stage.panels
    view.check_axes(right)
    _draw_alpha(left, pieces, None, 1, look)
    label(left, "C")
    cursor = left.axvline(Cs[0], color=ink(), lw=thickness(1.2), marker="")

    def draw(C: float) -> list[Picture]:
        picture, machine = Picture(right, look), machine_at(C)
        right.clear()
        view.draw(picture, machine)
        view.keep_shape(right)
        label(
            right,
            title="\n".join(filter(None, [f"C = {C:.3g}", sizes_of_sets(machine), view.title])),
        )
        cursor.set_xdata([C, C])
        return [picture]

    return stage.film(draw, Cs, legend)


def _ends(pieces: PathPieces) -> tuple[float, float]:
    """The range of C to show. Nothing happens before the second event."""
    events = pieces.results["C"]
    return events[min(1, len(events) - 1)] / 2, events[-1] * 1.05


def _shares(pieces: PathPieces, power: int) -> list[Array]:
    """Each row's alpha_i / C_i against C^power, as the corners of a line.

    Between two events it is straight against 1 / C. Against C it curves, so more points are taken.
    """
    part, (low, high) = pieces.model.binary_models[0], _ends(pieces)
    common = np.geomspace(low, high, 2 if power < 0 else 600)
    order, last = np.argsort(pieces.places, kind="stable"), pieces.results["C"][-1]
    counts, lines = np.bincount(pieces.places, minlength=len(part.rows)), []
    for own, weight in zip(np.split(order, counts.cumsum()[:-1]), part.weights):
        starts = pieces.starts[own]
        C = np.union1d(common, np.append(starts, last).clip(low, high))
        at = C.clip(starts[0], last)  # beyond those, alpha is drawn in proportion to C
        piece = own[starts.searchsorted(at, "right") - 1]
        alpha = pieces.values[piece] + (at - pieces.starts[piece]) * pieces.slopes[piece]
        lines.append(np.column_stack([C**power, (alpha / (at * weight)).clip(0, 1)]))
    return lines


def _draw_alpha(
    ax: Any, pieces: PathPieces, rows: Array | None, power: int, look: Look | None = None
) -> list[Entry]:
    from matplotlib.collections import LineCollection

    part, lines, entries = pieces.model.binary_models[0], _shares(pieces, power), []
    classes = pieces.model.classes
    for sign, colour, name in zip((-1, 1), (look or Look()).colours(classes), classes.tolist()):
        of_class = [line for line, target in zip(lines, part.targets) if target == sign]
        shade = faint(colour, 0.7 if rows is None else 0.2)
        ax.add_collection(LineCollection(of_class, colors=shade, linewidths=thickness(0.7)))
        entries.append((sample(color=colour, marker=""), name))
    ends = np.array(_ends(pieces)) ** power
    for k, row in enumerate([] if rows is None else rows.tolist()):
        places = np.flatnonzero(part.rows == row)  # a row without weight has none
        x, share = lines[places[0]].T if len(places) else (ends, [0, 0])
        colour = colours(len(rows) + 2)[k + 2]  # type: ignore[arg-type]
        line = ax.plot(x, share, color=colour, lw=thickness(2), ls=_DASHES[k % 4], marker="")[0]
        entries.append((line, f"row {row}"))
    ax.set(xscale="log" if power > 0 else "linear", xlim=ends if power > 0 else (0, 0.55 * ends[0]))
    ax.set_ylim(-0.03, 1.03)
    label(ax, y="α / C, for each row")
    return entries


def _steps(ax: Any, pieces: PathPieces, power: int, column: str, dashes: str) -> Any:
    C, values = pieces.results["C"], pieces.results[column]
    style = {"where": "post", "color": ink(), "ls": dashes, "lw": thickness(1.2), "marker": ""}
    line = ax.step(np.append(C, _ends(pieces)[1]) ** power, [*values, values[-1]], **style)[0]
    ax.set_ylim(0, 1.08 * max(ax.dataLim.y1, 1e-3))
    return line
