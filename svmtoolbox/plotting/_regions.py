"""What a machine predicts over a line or a plane: regions, boundaries, margins and tubes."""

from typing import Any

import numpy as np

from .._support import Array
from ._picture import Picture, Section
from ._style import NO_LABELS, colours, faint, ink, thickness

MARGINS = "margins, f = ±1"
ON_TOP = 4  # a `zorder` above the rows', so that no crowd of them hides a boundary


def boundary_name(level: float) -> str:
    return f"threshold, f = {level:.3g}" if level else "boundary"


def boundary_style() -> dict[str, Any]:
    return {"linewidth": thickness(1.4), "linestyle": "-"}


def margin_style() -> dict[str, Any]:
    return {"linewidth": thickness(0.8), "linestyle": "--"}


def bands_of_f(palette: list[Any], level: float) -> tuple[list[float], list[Any]]:
    """The values of f at which the shading changes, and the shades before, between and after.

    `palette` has the colours of two classes, or the one of a detector's region.
    """
    if len(palette) == 1:
        return [level], [faint(palette[0], 0), faint(palette[0], 0.18)]
    low, high = palette
    shades = [faint(low, 0.22), faint(low, 0.1), faint(high, 0.1), faint(high, 0.22)]
    return [min(-1.0, level - 1e-6), level, max(1.0, level + 1e-6)], shades


def contour(
    picture: Picture, ticks: list[Array], f: Array, levels: list[float], name: str, **style: Any
) -> None:
    """Lines where f takes these values, if it does."""
    crossed = [level for level in levels if f.min() < level < f.max()]
    if crossed:
        plural = {f"{key}s": value for key, value in style.items()}
        picture.ax.contour(*ticks, f, crossed, colors=[ink()], zorder=ON_TOP, **plural)
        picture.note_line(name, **style)


def levels_of_f(
    picture: Picture, ticks: list[Array], f: Array, labels: Array, level: float
) -> None:
    """The regions on either side of f = `level`, with the margins if there are classes."""
    contour(picture, ticks, f, [level], boundary_name(level), **boundary_style())
    cuts, shades = bands_of_f(picture.look.colours(labels), level)
    reach = 2 + 2 * max(np.abs(f).max(), *np.abs(cuts))
    picture.ax.contourf(*ticks, f, [-reach, *cuts, reach], colors=shades, zorder=0)
    if labels is not NO_LABELS:
        contour(picture, ticks, f, [-1.0, 1.0], MARGINS, **margin_style())


def predicted_regions(picture: Picture, ticks: list[Array], winners: Array, labels: Array) -> None:
    """The region of each label, given the number of the predicted one at each point."""
    from scipy.ndimage import gaussian_filter

    palette, style = picture.look.colours(labels), boundary_style() | {"linewidth": thickness(0.9)}
    for k in np.unique(winners[winners >= 0]):
        inside = gaussian_filter((winners == k) * 1.0, 0.8)  # votes are steps: hide the grid
        picture.ax.contourf(*ticks, inside, [0.5, 2], colors=[faint(palette[k], 0.22)], zorder=0)
        contour(picture, ticks, inside, [0.5], "boundary", **style)


def straight_levels(picture: Picture, draw_line: Any, has_margins: bool, level: float) -> None:
    """The boundary and margins where f is an axis. `draw_line` is `axhline` or `axvline`."""
    draw_line(level, color=ink(), zorder=ON_TOP, **boundary_style())
    picture.note_line(boundary_name(level), **boundary_style())
    for margin in (-1, 1) if has_margins else ():
        draw_line(margin, color=ink(), zorder=ON_TOP, **margin_style())
        picture.note_line(MARGINS, **margin_style())


def tube(picture: Picture, x: Array, f: Array, width: float, name: str) -> None:
    """A regression's fit, and the tube around it."""
    ax = picture.ax
    ax.plot(x, f, color=ink(), zorder=ON_TOP, marker="", **boundary_style())
    picture.note_line(name, **boundary_style())
    if width > 0:
        shade = faint(colours(2)[1], 0.3)
        band = ax.fill_between(x, f - width, f + width, color=shade, lw=0, zorder=0)
        edges = np.column_stack([f - width, f + width])
        ax.plot(x, edges, color=ink(), zorder=ON_TOP, marker="", **margin_style())
        picture.note(Section.LINES, f"tube, ε = {width:.3g}", band)
