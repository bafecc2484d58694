"""Colours, markers and text that all pictures share. They follow matplotlib's rcParams."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import Array, check_number, listed

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"

# Okabe and Ito's colours, then some of Paul Tol's. Both sets are for colour-blind readers.
_COLOURS = [BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", RED, "#F0E442"]
_COLOURS += ["#332288", "#882255", "#999933", "#888888", "#117733"]
_MARKERS = "o^DvP<X>ph*"  # no square, which stands for J


def setting(name: str) -> Any:
    import matplotlib

    return matplotlib.rcParams[name]  # type: ignore[index]


def users_setting(name: str) -> Any:
    """One of the rcParams, or None if it has matplotlib's default."""
    import matplotlib

    is_default = setting(name) == matplotlib.rcParamsDefault[name]  # type: ignore[index]
    return None if is_default else setting(name)


def ink() -> Any:
    """The colour of boundaries and rings: that of the text, so that it shows on any background."""
    return setting("text.color")


def thickness(points: float) -> float:
    """A line's width, scaled as the style scales matplotlib's own."""
    return float(points * setting("lines.linewidth") / 1.5)


def _from_style(what: str) -> list[Any]:
    cycle = users_setting("axes.prop_cycle")
    return [] if cycle is None else list(dict.fromkeys(cycle.by_key().get(what, [])))


def colours(count: int) -> list[Any]:
    """`count` colours, all different. They are the style's own, if it has enough."""
    import matplotlib

    for palette in _from_style("color"), _COLOURS:
        if count <= len(palette):
            return palette[:count]
    spread = 0.1 + 0.8 * (np.arange(count) * 0.618034 % 1)
    return list(map(tuple, matplotlib.colormaps["turbo"].resampled(4096)(spread)))


def line_colours() -> list[Any]:
    """The style's own colours, or else ours but for the two that hardly show as thin lines."""
    own = _from_style("color")
    return (
        own if len(own) > 1 else [c for c in _COLOURS if c not in ("#F0E442", "#332288")] + [ink()]
    )


def marker(number: int) -> Any:
    """Shapes tell classes apart too, in case the colours do not."""
    shapes = _from_style("marker") or _MARKERS
    return shapes[number % len(shapes)]


def faint(colour: Any, strength: float) -> Any:
    """A tint through which the background shows, whether that is light or dark."""
    from matplotlib.colors import to_rgba

    return to_rgba(colour, strength)


class Look:
    """The user's choices of `colors`, `markers` and `ring_size`, as `plot_machine` takes them."""

    def __init__(
        self, colors: Any = None, markers: Any = None, ring_size: float = 1.0, names: Any = None
    ) -> None:
        self.names = names  # for the legend, in place of the labels
        self._colours, self._markers = colors, markers
        self.ring_size = check_number("ring_size", ring_size, closed="[")
        self._labels: list[Any] = []

    def among(self, labels: Array) -> "Look":
        """The same, where classes take their usual looks by their places among these labels. So a
        class looks the same in each of its pairs."""
        other = copy.copy(self)
        vars(other)["_labels"] = labels.tolist()
        return other

    def _places(self, labels: Array) -> tuple[list[int], list[Any]]:
        """Each label's place, and all the labels that those are places among."""
        wanted = labels.tolist()
        known = self._labels if set(wanted) <= set(self._labels) else wanted
        return [known.index(label) for label in wanted], known

    def colours(self, labels: Array) -> list[Any]:
        from matplotlib.colors import is_color_like

        given = self._colours
        is_one = isinstance(given, str) or (isinstance(given, tuple) and is_color_like(given))
        places, known = self._places(labels)
        palette = colours(len(known))
        chosen = _for_each("colors", given, is_one, labels, [palette[k] for k in places], known)
        for wrong in (each for each in chosen if not is_color_like(each)):
            raise ValueError(f"colors holds {wrong!r}, which matplotlib does not take as a colour.")
        return chosen

    def markers(self, labels: Array) -> list[Any]:
        (places, known), given = self._places(labels), self._markers
        usual = list(map(marker, places))
        return _for_each("markers", given, isinstance(given, str), labels, usual, known)


#: Stands for the labels of rows that have no classes.
NO_LABELS = np.array([None])


def _for_each(
    name: str, given: Any, is_one: bool, labels: Array, usual: list[Any], known: list[Any]
) -> list[Any]:
    """A value for each label: from one for all, a list in the labels' order, or a dict by label."""
    if given is None or is_one:
        return [given] * len(labels) if is_one else usual
    if isinstance(given, Mapping):
        for unknown in (label for label in given if label not in known):
            which = "there are none" if labels is NO_LABELS else f"they are {listed(labels)}"
            raise ValueError(f"{name} names {unknown!r}, which is not among the classes: {which}.")
        return [given.get(label, default) for label, default in zip(labels.tolist(), usual)]
    if np.ndim(np.array(given, object)) == 0 or len(given) < len(labels):
        raise ValueError(
            f"{name} must be one value, a dict by class, or a list of {len(labels)}, not {given!r}."
        )
    return list(given)[: len(labels)]


def figure_size(width: float = 7.2, height: float = 4.8) -> tuple[float, float]:
    """This size in inches, unless the style sets one."""
    return users_setting("figure.figsize") or (width, height)


def sheet_size(width: float, height: float) -> tuple[float, float]:
    """This size in inches, scaled with the style's text. A style's own size is for one picture."""
    from matplotlib.font_manager import FontProperties

    factor = FontProperties(size=users_setting("axes.titlesize") or "medium").get_size() / 10
    return width * factor, height * factor


def check_axes(ax: Any) -> Any:
    from matplotlib.axes import Axes

    if not isinstance(ax, Axes):
        raise TypeError(
            f"ax must be one matplotlib Axes, not {type(ax).__name__}. "
            "Pass any other option by name."
        )
    return ax


def given_axes(ax: Any, count: int, each: str) -> list[Any]:
    """The user's Axes, if there is one for `each` thing that is to be drawn."""
    panels = list(map(check_axes, np.ravel(np.array(ax, object))))
    if len(panels) != count:
        raise ValueError(f"ax must hold {count} Axes, one for each {each}, not {len(panels)}.")
    return panels


def axes(ax: Any, projection: str | None = None, height: float = 4.8) -> Any:
    """`ax`, or those of a new figure that is so many inches high."""
    if ax is not None:
        return check_axes(ax)
    from matplotlib import pyplot

    return pyplot.figure(figsize=figure_size(height=height), layout="compressed").add_subplot(
        projection=projection
    )


def label(ax: Any, x: str | None = None, y: str | None = None, title: str | None = None) -> None:
    """Label the axes with text that is shown as it is, with no mathematics read into it."""
    for write, text in (ax.set_xlabel, x), (ax.set_ylabel, y):
        if text is not None:
            write(text, parse_math=False)
    if title is not None:
        ax.set_title(title, parse_math=False, fontsize=users_setting("axes.titlesize") or "medium")


def add_grid(ax: Any) -> None:
    """A faint one, unless the style has its own."""
    if not setting("axes.grid"):
        ax.grid(True, alpha=0.25)


def short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def name_ticks(axis: Any, values: list[Any], most: int = 13) -> None:
    """Label the places 0, 1, 2, ... of an axis with these values, or with `most` of them."""
    step = 1 + (len(values) - 1) // most
    names = list(map(short, values[::step]))
    crowded = axis.axis_name == "x" and sum(map(len, names)) > 22
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(range(0, len(values), step), names, parse_math=False, **slant)
