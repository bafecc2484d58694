"""The pictures of a study.

`panels` has, under each panel's title, each trainer's cost on each problem: infinite if it failed,
and NaN if it is not known.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._support import Array
from ..comparison import Curve
from ._legend import sample
from ._sheet import Sheet
from ._style import add_grid, label, thickness
from ._trainers import add_key, line_styles, with_helpers

Panels = Mapping[str, Mapping[str, Array]]
Races = Sequence[Mapping[str, Curve]]


def _sheet(panels: Panels, ax: Any, styles: Any) -> tuple[Sheet, dict[str, dict[str, Any]]]:
    looks = line_styles(next(iter(panels.values())), styles)
    size = (4.8, 3.9) if len(panels) == 1 else (3.0, 2.8)
    sheet = Sheet(len(panels), "gap", ax, size, sharey=True)
    for panel, title in zip(sheet.panels, panels):
        add_grid(panel)
        label(panel, title=title)
    return sheet, looks


def plot_profiles(panels: Panels, cost: str, races: Races, ax: Any, styles: Any) -> Any:
    """For each trainer, the share of the problems solved within a factor of the least cost."""
    sheet, looks = _sheet(panels, ax, styles)
    unknown: set[str] = set()
    for panel, costs in zip(sheet.panels, panels.values()):
        unknown |= _draw_profiles(panel, costs, looks)
        label(
            panel,
            f"{cost.replace('_', ' ')}, as a multiple of the best",
            "share of the problems solved",
        )
    sheet.label_once()
    entries = [
        (sample(ls=""), f"{name}: not known")
        if name in unknown
        else (sample(**look), with_helpers(name, races))
        for name, look in looks.items()
    ]
    add_key(sheet, entries, len(panels) > 1)
    return sheet.result()


def _draw_profiles(ax: Any, costs: Mapping[str, Array], looks: Mapping[str, Any]) -> set[str]:
    """Return the trainers that have no line, since their cost is not known."""
    table = np.array(list(costs.values()))
    unknown = {name for name, row in costs.items() if np.isnan(row).any()}
    table = np.where(table == 0, 1, np.where(table < np.inf, table, np.nan))  # 0 has no ratio
    ratios = table / np.fmin.reduce(table, axis=0)
    end = 1.5 * np.nanmax(ratios, initial=1.5)
    for name, row in zip(costs, ratios):
        factors = np.sort(row[~np.isnan(row)])
        x = np.zeros(0) if name in unknown else np.unique([1, *factors, end])
        marks = {"markevery": np.isin(x, factors), "markersize": thickness(4.5)}
        shares = factors.searchsorted(x, "right") / len(row)
        ax.step(x, shares, where="post", **marks | looks[name])
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlim=(end**-0.02, end), ylim=(-0.03, 1.03))
    return unknown


def plot_growth(
    sizes: Array, size: str, panels: Panels, cost: str, races: Races, ax: Any, styles: Any
) -> Any:
    """Each trainer's cost against the problems' `sizes`, with the power law that fits it."""
    sheet, looks = _sheet(panels, ax, styles)
    notes: dict[str, list[str]] = {name: [] for name in looks}
    for panel, costs in zip(sheet.panels, panels.values()):
        panel.set(xscale="log", yscale="log")
        for name, look in looks.items():
            notes[name].append(_draw_growth(panel, sizes, costs[name], look))
        label(panel, size, cost.replace("_", " "))
    sheet.label_once()
    entries = [
        (
            sample(**look),
            f"{with_helpers(name, races)}: {'; '.join(notes[name])}".removesuffix(": "),
        )
        for name, look in looks.items()
    ]
    sheet.add_legend(entries, len(panels) > 1)
    return sheet.result()


def _draw_growth(ax: Any, sizes: Array, costs: Array, look: dict[str, Any]) -> str:
    """Return the slope, and how many points are missing, as text."""
    shown = np.isfinite(sizes + costs) & (costs > 0)
    x, y, notes = sizes[shown], costs[shown], []
    ax.plot(x, y, **look | {"linestyle": ""})
    if len(np.unique(x)) > 1:
        slope, level = np.polyfit(np.log(x), np.log(y), 1)
        ends = np.array([x.min(), x.max()])
        ax.plot(ends, np.exp(level) * ends**slope, **look | {"marker": "", "alpha": 0.7})
        notes.append(f"slope {slope:.2f}")
    if missing := np.count_nonzero(~shown):
        notes.append(f"{missing} not shown")
    return ", ".join(notes)
