"""Pictures of several trainers converging."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import check_choice
from ..comparison import COSTS, FINISHED, Curve
from ._legend import Entry, sample
from ._sheet import Sheet
from ._style import add_grid, ink, label, thickness
from ._trainers import add_key, line_styles, with_helpers

_RESOLVED = 1e-12  # a relative distance below this is rounding
_MOST_PANELS = 36


def plot_convergence(race: Mapping[str, Curve], cost: Any, ax: Any, styles: Any) -> Any:
    """One race, with a panel for each cost."""
    if cost is None:
        cost = ["seconds", "kernel_evaluations", "iterations"][: 2 if ax is None else np.size(ax)]
    costs = list(cost) if isinstance(cost, list | tuple) and cost else [cost]
    for each in costs:
        check_choice("cost", each, COSTS)
    looks = line_styles(race, styles)
    sheet = Sheet(len(costs), "cost", ax, (3.8, 3.0), sharey=True)
    for panel, each in zip(sheet.panels, costs):
        _draw(panel, race, each, looks)
        if panel is not sheet.panels[0]:
            label(panel, y="")
    add_key(sheet, _entries([race], looks))
    return sheet.result()


def plot_curves(races: Mapping[Any, Mapping[str, Curve]], cost: str, ax: Any, styles: Any) -> Any:
    """A panel for each race, which is titled with its name."""
    check_choice("cost", cost, COSTS)
    if len(races) > _MOST_PANELS:
        raise ValueError(f"Choose at most {_MOST_PANELS} of the {len(races)} problems.")
    looks = line_styles((name for race in races.values() for name in race), styles)
    sheet = Sheet(len(races), "problem", ax, (2.9, 2.5), sharey=True)
    for panel, (title, race) in zip(sheet.panels, races.items()):
        _draw(panel, race, cost, looks)
        label(panel, title=textwrap.fill(str(title), 30))
    sheet.label_once()
    add_key(sheet, _entries(list(races.values()), looks), len(races) > 1)
    return sheet.result()


def _draw(ax: Any, race: Mapping[str, Curve], cost: str, looks: Mapping[str, Any]) -> None:
    """A curve with only a start and an end is a marker. A cost that was not counted is left out."""
    ax.set(xscale="log", yscale="log")
    onsets = []
    for name, curve in race.items():
        x, y = curve.points[cost], np.maximum(curve.points["distance"], _RESOLVED)
        shown = (x > 0) & ((len(x) > 2) | (np.arange(len(x)) == len(x) - 1))
        if not shown.any():
            continue
        onsets.append(x[shown & (y < 0.7 * y[0])].min(initial=x[-1]))
        own = max(int(np.sum(shown & ~curve.points["is_handed_on"])), 1)
        x, y = x[shown], y[shown]
        style = looks[name] | {"drawstyle": "steps-post", "markevery": [-1]}  # it gains in steps
        if curve.status not in FINISHED:
            style["markerfacecolor"] = ax.get_facecolor()
        ax.plot(x[:own], y[:own], **style)
        if own < len(x):
            ax.plot(x[own - 1 :], y[own - 1 :], **style | _handed_on())
    if onsets:  # leave out the decades before any trainer has moved
        ax.set_xlim(max(min(onsets) / 5, ax.get_xlim()[0]), 1.5 * ax.dataLim.x1)
    add_grid(ax)
    ax.tick_params(which="minor", labelbottom=False, labelleft=False)
    if np.ptp(np.log10(ax.get_xlim())) < 1.5:  # so that there are two numbers to read
        ax.set_xlim(
            10 ** np.floor(np.log10(ax.get_xlim()[0])), 10 ** np.ceil(np.log10(ax.get_xlim()[1]))
        )
    is_exact = all(curve.is_exact for curve in race.values())
    goal = "the optimum" if is_exact else "a bound on the optimum"
    label(ax, cost.replace("_", " "), f"relative gap to {goal}")


def _handed_on() -> dict[str, Any]:
    return {"linestyle": "-", "linewidth": thickness(3.5), "alpha": 0.25, "marker": ""}


def _entries(races: list[Mapping[str, Curve]], looks: Mapping[str, Any]) -> list[Entry]:
    entries, curves = [], [curve for race in races for curve in race.values()]
    for name, look in looks.items():
        status = races[0][name].status if len(races) == 1 else FINISHED[0]
        text = with_helpers(name, races) + f" ({status})" * (status not in FINISHED)
        entries.append((sample(**look), text))
    if any(curve.points["is_handed_on"].any() for curve in curves):
        entries.append((sample(color=ink(), **_handed_on()), "after it handed on"))
    if any(curve.status not in FINISHED for curve in curves):
        entries.append((sample(ls="", marker="o", mfc="none", mec=ink()), "did not finish"))
    return entries
