"""Pictures of Shapley values."""

import textwrap
from typing import Any

import numpy as np

from .._support import Array, counted, dense_column, readable
from ..assessment import Explanation
from ..data import column_number, holds_vectors
from ..fitting import Data
from ._sheet import Sheet
from ._slice import Slice, name_of, text_of
from ._style import colours, faint, ink, label, thickness

_SHOWN = 10  # columns


def plot_explanation(
    why: Explanation,
    rows: Data,
    values: Array,
    errors: Array,
    base: float,
    output: str,
    row: int,
    predicted: str,
    column: Any,
    ax: Any,
) -> Any:
    """`values` and `base` are those of one `output`, and `errors` those of the `row`."""
    importance = why.importance
    column = (
        int(importance.argmax())
        if column is None
        else column_number(column, rows.names, len(importance), "column")
    )
    sheet = Sheet(3, "picture", ax, (3.7, 3.2))
    overall, reasons, effect = sheet.panels
    _draw_bars(overall, importance, lambda j: name_of(rows, j), "grey")
    label(
        overall, "mean size of its values", title=f"Importance over {counted(len(values), 'row')}"
    )

    def with_value(j: int) -> str:
        value = text_of(rows, j, dense_column(rows.X[[row]], j)[0]) if holds_vectors(rows.X) else ""
        return name_of(rows, j) + f" = {value}" * bool(value)

    shown = _draw_bars(reasons, values[row], with_value)
    if errors.any():
        reasons.errorbar(
            values[row, shown], range(len(shown)), xerr=errors[shown], fmt="none", color=ink()
        )
    change = values[row].sum()
    total = f"from the base {readable(base)} to {readable(base + change)}"
    label(reasons, f"share of {output}", title=f"Row {row}{predicted}\n{total}")
    note = _draw_effect(effect, rows, column, values[:, column], row)
    label(effect, y=f"share of {output}", title="One column's effect" + note)
    sheet.thin_ticks()
    return sheet.panels


def _draw_bars(ax: Any, values: Array, name: Any, colour: Any = None) -> Array:
    """The largest, and the sum of the rest. Return the columns that have a bar of their own."""
    order = np.argsort(-np.abs(values), kind="stable")
    order = order[: max(np.count_nonzero(values), 1)]
    shown, rest = order[:_SHOWN], order[_SHOWN : 0 if colour else None]  # sizes have no useful sum
    lengths = [*values[shown], *[values[rest].sum()] * bool(len(rest))]
    names = [textwrap.fill(name(j), 26, max_lines=2, placeholder="…") for j in shown.tolist()]
    shades = [colour or colours(2)[int(length > 0)] for length in lengths]
    ax.barh(range(len(lengths)), lengths, color=shades)
    names += [f"the other {len(rest):,}"] * bool(len(rest))
    ax.set_yticks(range(len(names)), names, parse_math=False, fontsize="small")
    ax.axvline(0, color=ink(), lw=thickness(0.7), marker="")
    ax.invert_yaxis()
    return shown


def _draw_effect(ax: Any, rows: Data, column: int, values: Array, row: int) -> str:
    """A column's values against what it holds, or the rows' order. Return a note on any gaps."""
    x: Array = np.arange(len(values))
    label(ax, "row")
    if holds_vectors(rows.X):
        cut = Slice(rows, [column], None)
        is_gap = np.isnan(dense_column(rows.X, column)) & (column not in rows.schema.categories)
        x = np.where(is_gap, np.nan, cut.points[:, 0])
        cut.label_axes(ax)
    shade = faint(colours(1)[0], np.clip(300 / len(x), 0.15, 0.8))
    ax.scatter(x, values, np.clip(4000 / len(x), 4, 20), color=shade, linewidths=0)
    ax.scatter(
        x[row], values[row], 70, facecolors="none", edgecolors=ink(), linewidths=thickness(1)
    )
    ax.axhline(0, color=ink(), lw=thickness(0.7), marker="")
    gaps = int(np.isnan(x).sum())
    return f"\n{counted(gaps, 'row')} with a gap not shown" * bool(gaps)
