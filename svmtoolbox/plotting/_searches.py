"""Pictures of searches."""

import numbers
import textwrap
from itertools import takewhile
from typing import Any

import numpy as np

from .._support import Array, readable
from ..selection.searches import SearchResults
from ._legend import add_legend
from ._style import RED, axes, colours, label, name_ticks, setting, short

_STAR = {"marker": "*", "ms": 15, "mfc": RED, "mec": "white", "mew": 1, "ls": "", "zorder": 5}


def positions(axis: Any, values: list[Any]) -> Array:
    """Where to draw `values` along an axis, which is scaled or labelled to suit them."""
    numeric = all(isinstance(v, numbers.Real) and not isinstance(v, bool) for v in values)
    if numeric and np.isfinite(values).all():
        least = min(filter(None, values), default=0)
        if min(values) > 0 and max(values) > 20 * least:
            axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        elif min(values) == 0 and max(values) > 20 * least:
            getattr(axis.axes, f"set_{axis.axis_name}scale")("symlog", linthresh=least)
        return np.array(values, float)
    name_ticks(axis, values)
    return np.arange(len(values))


def plot_search(found: SearchResults, ax: Any = None) -> Any:
    """The score over the first two parameters that vary, with a star on the best point."""
    ax = axes(ax)
    (_draw_grid if found.axes else _draw_points)(found, ax)
    tried = (each for each in found.params.items() if each[0] in found.table.columns)
    best = ", ".join(f"{name}={short(value)}" for name, value in tried)
    name, score = found.as_score(found.error)
    label(ax, title=textwrap.fill(f"Best {name} {readable(score)}, at {best}", 64))
    return ax


def _shading(found: SearchResults) -> dict[str, Any]:
    """The style's colour map, with its top and most of its range for the best scores."""
    from matplotlib import colormaps, colors

    cmap = colormaps.get_cmap(setting("image.cmap"))
    if found.as_score(1.0)[1] > found.as_score(0.0)[1]:
        return {"cmap": cmap.reversed(), "norm": colors.PowerNorm(0.5)}
    return {"cmap": cmap, "norm": colors.PowerNorm(2)}


def _draw_points(found: SearchResults, ax: Any) -> None:
    """Points that form no grid: the error against one parameter, or as colours over two."""
    names = takewhile(lambda name: name != "error", found.table.columns)
    columns = {name: found.table[name].tolist() for name in names}
    shown = [name for name, values in columns.items() if len(set(map(repr, values))) > 1][:2]
    if not shown:
        columns, shown = {"point": list(range(len(found.errors)))}, ["point"]
    at = [_scattered(axis, columns[name]) for axis, name in zip((ax.xaxis, ax.yaxis), shown)]
    score, scores = found.as_score(found.errors)
    if len(shown) == 1:
        at.append(scores)
        ax.plot(*at, "o", color=colours(1)[0])
        label(ax, shown[0], f"estimated {score}")
    else:
        order = np.argsort(-found.errors)  # of points that differ in a third parameter, the best
        drawn = ax.scatter(*(each[order] for each in at), 70, scores[order], **_shading(found))
        label(ax, *shown)
        unjudged = np.isnan(found.errors)
        if has_bar := np.count_nonzero(~unjudged) > 1:  # the best point's error is in the title
            ax.figure.colorbar(drawn, ax=ax, label=f"estimated {score}")
        if unjudged.any():
            crosses = ax.plot(
                *(each[unjudged] for each in at), "x", color="grey", mew=1, zorder=0.5
            )
            has_failed = any(each.startswith("failed") for each in found.table["status"])
            why = "could not win, or failed" if has_failed else "could not win"
            add_legend(ax, [(crosses[0], why)], bool(has_bar))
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
    score, scores = found.as_score(errors)
    if len(shown) == 1:
        x = positions(ax.xaxis, found.axes[shown[0]])
        ax.plot(np.sort(x), scores[np.argsort(x)], "o-", color=colours(1)[0])
        ax.plot(x[place[shown[0]]], found.as_score(found.error)[1], **_STAR)
        label(ax, shown[0], f"estimated {score}")
    else:
        style = {"origin": "lower", "aspect": "auto", **_shading(found)}
        ax.figure.colorbar(ax.imshow(scores.T, **style), ax=ax, label=f"estimated {score}")
        ax.plot(*(place[name] for name in shown), **_STAR)
        for axis, name in zip((ax.xaxis, ax.yaxis), shown):
            name_ticks(axis, found.axes[name])
        label(ax, *shown)


def plot_descent(found: SearchResults, ax: Any = None) -> Any:
    """The criterion at each point of a gradient search."""
    ax = axes(ax)
    ax.plot(np.arange(1, len(found.errors) + 1), found.errors, ".-", color=colours(1)[0])
    ax.plot(found.place[0] + 1, found.error, **_STAR)
    ax.xaxis.get_major_locator().set_params(integer=True)
    label(ax, "fits", "radius-margin bound", f"Least bound {found.error:.4g}")
    return ax
