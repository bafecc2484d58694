"""Legends, which stand outside the Axes so that they cover no data."""

import textwrap
from collections.abc import Sequence
from typing import Any

from ._style import thickness, users_setting

#: An artist that shows how something is drawn, and the text beside it.
Entry = tuple[Any, Any]

_MOST_WIDTH = 0.45  # of the Axes' own, for a legend at their side
_MOST_SHARED_WIDTH = 0.25  # of the figure's
_GAP = 4  # points
_LONGEST = 44  # characters in a line of a legend


def sample(**style: Any) -> Any:
    """A line or a marker for a legend alone."""
    from matplotlib.lines import Line2D

    line = Line2D([], [], markeredgewidth=thickness(1))  # some style sheets would draw no edges
    line.set(**style)
    return line


def _legend(owner: Any, entries: Sequence[Entry], longest: int = _LONGEST, **options: Any) -> Any:
    """Text that starts with an underscore or holds $ stays as it is."""
    size = users_setting("legend.fontsize") or "small"
    artists, blanks = [artist for artist, _ in entries], ["-"] * len(entries)
    box = owner.legend(artists, blanks, fontsize=size, frameon=False, **options)
    for text, (_, given) in zip(box.get_texts(), entries):
        text.set(text=textwrap.fill(str(given), longest), parse_math=False)
    return box


def _columns(entries: Sequence[Entry]) -> int:
    return 1 + (len(entries) - 1) // 20


def add_shared_legend(figure: Any, entries: Sequence[Entry], may_grow: bool = True) -> None:
    """One legend for all the Axes of a figure.

    It stands at their side. If it would crush them there, the figure grows to hold it below.
    """
    if not entries:
        return
    box = _legend(figure, entries, loc="outside right upper", ncols=_columns(entries))
    width = box.get_window_extent().width / _columns(entries)
    share = width * _columns(entries) / figure.bbox.width
    if not figure.figure.get_constrained_layout():
        figure.subplots_adjust(right=max(0.98 - share, 0.5))
    elif may_grow and share > _MOST_SHARED_WIDTH:
        box.remove()
        columns = max(int(0.95 * figure.bbox.width / width), 1)
        box = _legend(figure, entries, loc="outside lower center", ncols=columns, columnspacing=1)
        figure.set_figheight(figure.get_figheight() + box.get_window_extent().height / figure.dpi)


def add_legend(ax: Any, entries: Sequence[Entry], has_bar: bool = False) -> None:
    """A legend beside the Axes. It goes below them if they are narrow, or have a colour bar."""
    if not entries:
        return
    side: Any = {"loc": "upper left", "bbox_to_anchor": (1.12 if ax.name == "3d" else 1, 1)}
    box = _legend(ax, entries, ncols=_columns(entries), borderaxespad=0.3, **side)
    size, room = box.get_window_extent(), ax.bbox.width
    is_below = has_bar or (size.width > _MOST_WIDTH * room and _columns(entries) == 1)
    if is_below:
        box = _below(ax, entries, room * _columns(entries) / size.width)
    if not ax.figure.figure.get_constrained_layout():
        _make_room(ax, box, is_below)


def _below(ax: Any, entries: Sequence[Entry], columns: float) -> Any:
    """In as many columns as there is room for. With less than one, its lines are broken."""
    from matplotlib.transforms import offset_copy

    whole, labels = ax.figure.figure, ax.xaxis.get_tightbbox()
    drop = _GAP + (0 if labels is None else max(ax.bbox.y0 - labels.y0, 0) * 72 / whole.dpi)
    anchor = offset_copy(ax.transAxes, whole, y=-drop, units="points")
    place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": anchor}
    longest = min(max(len(str(text)) for _, text in entries), _LONGEST)
    longest = max(int(longest * columns) - 2, 16) if columns < 1 else _LONGEST
    # Most entries are shorter than the longest.
    place |= {"ncols": max(int(1.3 * columns), 1), "borderaxespad": 0, "columnspacing": 1}
    return _legend(ax, entries, longest, **place)


def _make_room(ax: Any, box: Any, is_below: bool) -> None:
    """With no layout engine to do it, shrink the Axes until the legend is within their slot."""
    figure, slot = ax.figure, ax.get_subplotspec()
    reach = box.get_window_extent().transformed(figure.transSubfigure.inverted())
    left, bottom, width, height = ax.get_position(original=True).bounds
    if is_below:
        is_last = slot is None or slot.is_last_row()
        limit = 0.0 if is_last else slot.get_position(figure).y0 - 0.03
        excess = min(max(limit - reach.y0, 0), height / 2)
        ax.set_position((left, bottom + excess, width, height - excess))
    else:
        limit = 1.0 if slot is None or slot.is_last_col() else slot.get_position(figure).x1
        ax.set_position((left, bottom, width - min(max(reach.x1 - limit, 0), width / 2), height))
    ax.set_in_layout(True)  # `set_position` took them out, and a later `tight_layout` needs them
