"""Pictures of searches and of the regularisation path."""

import numbers
from itertools import takewhile
from typing import Any

import numpy as np

from ..common import Array
from ..selection import PathPieces, SearchResults
from ._style import BLUE, ORANGE, RED, add_legend, axes, label, name_ticks, short

_STAR = {"marker": "*", "ms": 15, "mfc": RED, "mec": "white", "ls": "", "zorder": 5}


def positions(axis: Any, values: list[Any]) -> Array:
    """Where to draw `values` along an axis, which is scaled or labelled to suit them."""
    numeric = all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values)
    if numeric and np.isfinite(values).all():
        if min(values) > 0 and max(values) > 20 * min(values):
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        return np.array(values, float)
    name_ticks(axis, values)
    return np.arange(len(values))


def plot_search(found: SearchResults, ax: Any = None) -> Any:
    """The error over the first two parameters that vary, with a star on the best point."""
    ax = axes(ax)
    (_draw_grid if found.axes else _draw_points)(found, ax)
    best = ", ".join(f"{name} = {short(value)}" for name, value in found.params.items())
    label(ax, title=f"Least error {found.error:.4g}, at {best}")
    return ax


def _draw_points(found: SearchResults, ax: Any) -> None:
    """Points that form no grid: the error against one parameter, or as colours over two."""
    from matplotlib.colors import PowerNorm

    names = takewhile(lambda name: name != "error", found.table.columns)
    columns = {name: found.table[name].tolist() for name in names}
    shown = [name for name, values in columns.items() if len(set(map(repr, values))) > 1][:2]
    if not shown:
        columns, shown = {"point": list(range(len(found.errors)))}, ["point"]
    at = [_scattered(axis, columns[name]) for axis, name in zip((ax.xaxis, ax.yaxis), shown)]
    if len(shown) == 1:
        at.append(found.errors)
        ax.plot(*at, "o", color=BLUE)
        label(ax, shown[0], "estimated error")
    else:
        drawn = ax.scatter(*at, s=70, c=found.errors, cmap="viridis_r", norm=PowerNorm(0.5))
        ax.figure.colorbar(drawn, ax=ax, label="estimated error")
        unjudged = np.isnan(found.errors)
        if unjudged.any():
            crosses = ax.plot(*(each[unjudged] for each in at), "x", color="grey")
            add_legend(ax, [(crosses[0], "dropped or failed")])
        label(ax, *shown)
    ax.plot(*(each[found.place[0]] for each in at), **_STAR)


def _scattered(axis: Any, values: list[Any]) -> Array:
    """As `positions`, for values that may repeat."""
    distinct = {repr(value): value for value in values}
    places = dict(zip(distinct, positions(axis, list(distinct.values()))))
    return np.array([places[repr(value)] for value in values])


def _draw_grid(found: SearchResults, ax: Any) -> None:
    """The error as a curve, or as a surface if two or more parameters vary."""
    names = list(found.axes)
    shown = [name for name in names if len(found.axes[name]) > 1][:2] or names[:1]
    place = dict(zip(names, found.place))
    errors = found.errors[tuple(slice(None) if name in shown else place[name] for name in names)]
    if len(shown) == 1:
        x = positions(ax.xaxis, found.axes[shown[0]])
        ax.plot(np.sort(x), errors[np.argsort(x)], "o-", color=BLUE)
        ax.plot(x[place[shown[0]]], found.error, **_STAR)
        label(ax, shown[0], "estimated error")
    else:
        from matplotlib.colors import PowerNorm

        style = {"origin": "lower", "aspect": "auto", "cmap": "viridis_r", "norm": PowerNorm(0.5)}
        ax.figure.colorbar(ax.imshow(errors.T, **style), ax=ax, label="estimated error")
        ax.plot(*(place[name] for name in shown), **_STAR)
        for axis, name in zip((ax.xaxis, ax.yaxis), shown):
            name_ticks(axis, found.axes[name])
        label(ax, *shown)


def plot_descent(found: SearchResults, ax: Any = None) -> Any:
    """The criterion at each point of a gradient search."""
    ax = axes(ax)
    ax.plot(np.arange(1, len(found.errors) + 1), found.errors, ".-", color=BLUE)
    ax.plot(found.place[0] + 1, found.error, **_STAR)
    ax.xaxis.get_major_locator().set_params(integer=True)
    label(ax, "fits", "radius-margin bound", f"Least bound {found.error:.4g}")
    return ax


def plot_path(pieces: PathPieces, ax: Any = None) -> Any:
    """alpha_i / C_i along the path."""
    from matplotlib.collections import LineCollection
    from matplotlib.lines import Line2D

    events, part = pieces.results["C"], pieces.model.parts[0]
    first = events[min(1, len(events) - 1)]
    Cs = np.geomspace(first / 2, events[-1] * 1.05, 600)
    shares = np.array([pieces.alpha(min(C, events[-1])) / min(C, events[-1]) for C in Cs])
    ax, entries = axes(ax), []
    for sign, colour, name in zip((-1, 1), (BLUE, ORANGE), pieces.model.classes.tolist()):
        own = (shares / part.weights).T[part.targets == sign]
        lines = np.stack([np.broadcast_to(Cs, own.shape), own], axis=2)
        ax.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.7, alpha=0.7))
        entries.append((Line2D([], [], color=colour), name))
    ax.set(xscale="log", xlim=Cs[[0, -1]], ylim=(-0.03, 1.03))
    label(ax, "C", "α / C, for each row")
    add_legend(ax, entries, loc="center right")
    return ax
