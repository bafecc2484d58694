"""The pictures of a study.

`costs` has each trainer's cost on each problem: infinite if it failed, and NaN if it is not known.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import Array
from ._legend import add_legend
from ._style import axes, colours, label, marker


def plot_profiles(costs: Mapping[str, Array], cost: str, ax: Any = None) -> Any:
    """For each trainer, the share of the problems solved within a factor of the least cost."""
    ax, table = axes(ax), np.array(list(costs.values()))
    table = np.where(table == 0, 1, table)  # a count of nothing has no ratio
    is_unknown, table = np.isnan(table).any(axis=1), np.where(table < np.inf, table, np.nan)
    ratios = table / np.fmin.reduce(table, axis=0)
    end, entries = 1.5 * np.nanmax(ratios, initial=1.5), []
    for k, (trainer, colour) in enumerate(zip(costs, colours(len(costs)))):
        if is_unknown[k]:
            entries.append((ax.plot([], [], linestyle="")[0], f"{trainer}: not known"))
            continue
        factors = np.sort(ratios[k][~np.isnan(ratios[k])])
        x = np.unique([1, *factors, end])
        shares = factors.searchsorted(x, "right") / ratios.shape[1]
        marks = {"marker": marker(k), "markevery": np.isin(x, factors), "markersize": 5}
        entries.append((ax.step(x, shares, where="post", color=colour, **marks)[0], trainer))
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlim=(0.95, end), ylim=(-0.03, 1.03))
    ax.grid(alpha=0.25)
    name = cost.replace("_", " ")
    label(ax, f"{name}, as a multiple of the best", "share of the problems solved")
    add_legend(ax, entries)
    return ax


def plot_growth(
    sizes: Array, size: str, costs: Mapping[str, Array], cost: str, ax: Any = None
) -> Any:
    """Each trainer's cost against the problems' `sizes`, with the power law that fits it."""
    ax, entries = axes(ax), []
    ax.set(xscale="log", yscale="log")
    for k, (trainer, colour) in enumerate(zip(costs, colours(len(costs)))):
        shown = np.isfinite(sizes + costs[trainer]) & (costs[trainer] > 0)
        x, y, notes = sizes[shown], costs[trainer][shown], []
        points = ax.plot(x, y, color=colour, marker=marker(k), linestyle="")[0]
        if len(np.unique(x)) > 1:
            slope, level = np.polyfit(np.log(x), np.log(y), 1)
            ends = np.array([x.min(), x.max()])
            ax.plot(ends, np.exp(level) * ends**slope, color=colour, linewidth=1, alpha=0.7)
            notes.append(f"slope {slope:.2f}")
        if missing := np.count_nonzero(~shown):
            notes.append(f"{missing} not shown")
        entries.append((points, f"{trainer}: {', '.join(notes)}" if notes else trainer))
    ax.grid(alpha=0.25)
    label(ax, size, cost.replace("_", " "))
    add_legend(ax, entries)
    return ax
