"""How trainers look in pictures. A name keeps the look that it was first drawn with."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..comparison import Curve
from ._legend import Entry
from ._sheet import Sheet
from ._style import line_colours, marker, thickness

_DASHES = "-", (0, (5, 1.5)), (0, (4, 1.2, 1, 1.2)), (0, (1, 1)), (0, (7, 1.2, 1, 1.2, 1, 1.2))
_SHORT = 24  # characters. Longer names would crowd the Axes that they stood beside.

#: Each name that has been drawn, and the number that stands for its colour, dashes and marker.
_NUMBERS = {"SMO": 0, "Chunking": 1, "ActiveSet": 2}


def line_styles(names: Iterable[str], given: Any) -> dict[str, dict[str, Any]]:
    """matplotlib's options for each trainer's line, with any that the user has `given`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    names, given, palette = list(dict.fromkeys(names)), given or {}, line_colours()
    if not (isinstance(given, Mapping) and all(isinstance(v, Mapping) for v in given.values())):
        raise TypeError('styles must be a dict of dicts, such as {"SMO": {"color": "black"}}.')
    for unknown in set(given) - set(names):
        raise ValueError(f"styles names {unknown!r}, which is not among those drawn: {names}.")
    for name in (name for name in names if name not in _NUMBERS):
        beside = {_NUMBERS[other] % len(palette) for other in names if other in _NUMBERS}
        unused = (k for k in itertools.count() if k not in _NUMBERS.values())
        fitting = (
            k for k in unused if k % len(palette) not in beside or len(beside) == len(palette)
        )
        _NUMBERS[name] = next(fitting)
    styles = {}
    for name, k in ((name, _NUMBERS[name]) for name in names):
        style = {"color": palette[k % len(palette)], "marker": marker(k)}
        style |= {"linestyle": _DASHES[k % len(_DASHES)], "markeredgewidth": thickness(1)}
        styles[name] = style | normalize_kwargs(dict(given.get(name, {})), Line2D)
    return styles


def with_helpers(name: str, races: Iterable[Mapping[str, Curve]]) -> str:
    """A trainer's name, and those to which it handed on in any of these races."""
    curves = [race[name] for race in races if name in race]
    others = dict.fromkeys(each for curve in curves for each in curve.helpers)
    return f"{name}, with {' and '.join(others)}" if others else name


def add_key(sheet: Sheet, entries: Sequence[Entry], is_grid: bool = False) -> None:
    sheet.add_legend(entries, is_grid or any(len(text) > _SHORT for _, text in entries))
