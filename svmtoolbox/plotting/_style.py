"""Colours, markers and text that all pictures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

INK = "#222222"
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"

# Okabe and Ito's colours, then some of Paul Tol's. Both sets are for colour-blind readers.
_COLOURS = [BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#F0E442"]
_COLOURS += ["#332288", "#882255", "#999933", "#888888", "#117733"]
_MARKERS = "o^sDvP<X>ph"


def colours(count: int) -> list[Any]:
    """`count` colours, all different."""
    import matplotlib

    if count <= len(_COLOURS):
        return _COLOURS[:count]
    return list(map(tuple, matplotlib.colormaps["viridis"](np.arange(count) * 0.618034 % 1)))


def marker(number: int) -> str:
    """Shapes tell classes apart too, in case the colours do not."""
    return _MARKERS[number % len(_MARKERS)]


def paler(colour: Any, strength: float) -> tuple[float, ...]:
    from matplotlib.colors import to_rgb

    return tuple(1 - strength * (1 - channel) for channel in to_rgb(colour))


def axes(ax: Any) -> Any:
    """`ax`, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(7.2, 4.8), layout="constrained")[1]


def label(ax: Any, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Label the axes with text that is shown as it is, with no mathematics read into it."""
    for write, text in (ax.set_xlabel, x), (ax.set_ylabel, y):
        if text is not None:
            write(text, parse_math=False)
    if title is not None:
        ax.set_title(title, parse_math=False, fontsize="medium")


def add_legend(ax: Any, entries: Sequence[tuple[Any, Any]], **options: Any) -> None:
    """A legend of (artist, text). Text that starts with an underscore or holds $ stays as it is."""
    if entries:
        style = {"fontsize": "small", "framealpha": 0.85, "ncols": 1 + (len(entries) - 1) // 24}
        box = ax.legend([artist for artist, _ in entries], ["-"] * len(entries), **style | options)
        for text, (_, given) in zip(box.get_texts(), entries):
            text.set(text=str(given), parse_math=False)


def beside(ax: Any) -> dict[str, Any]:
    """Legend options that keep it off the data, where the figure can make room for that."""
    figure = ax.get_figure()
    if len(figure.axes) == 1 and getattr(figure, "get_constrained_layout", bool)():
        return {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    return {"loc": "best"}


def short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def name_ticks(axis: Any, values: list[Any]) -> None:
    """Label the places 0, 1, 2, ... of an axis with these values."""
    step = 1 + len(values) // 14
    names = list(map(short, values[::step]))
    crowded = axis.axis_name == "x" and sum(map(len, names)) > 22
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(0, len(values), step), names, parse_math=False, **slant)
