"""What a machine predicts over a line or a plane: regions, boundaries, margins and tubes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._support import Array
from ._picture import Picture, Section
from ._style import NO_LABELS, colours, faint, ink, thickness

MARGINS = "margins, f = ±1", ""
_HALVINGS = 8  # of a side of a grid's cell, to find where the prediction changes on it
_LIKELY = np.linspace(0.5, 1, 6)  # the probabilities at which the shading changes
ON_TOP = 4  # a `zorder` above the rows', so that no crowd of them hides a boundary


def boundary_name(level: float) -> tuple[str, str]:
    """Its name in a legend, and the detail."""
    return ("threshold", f", f = {level:.3g}") if level else ("boundary", "")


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
    picture: Picture,
    ticks: list[Array],
    f: Array,
    levels: list[float],
    name: tuple[str, str],
    **style: Any,
) -> None:
    """Lines where f takes these values, if it does."""
    crossed = [level for level in levels if f.min() < level < f.max()]
    if crossed:
        plural = {f"{key}s": value for key, value in style.items()}
        picture.ax.contour(*ticks, f, crossed, colors=[ink()], zorder=ON_TOP, **plural)
        picture.note_line(*name, **style)


def levels_of_f(
    picture: Picture, ticks: list[Array], f: Array, labels: Array, level: float
) -> None:
    """The regions on either side of f = `level`, with the margins if there are classes."""
    contour(picture, ticks, f, [level], boundary_name(level), **boundary_style())
    cuts, shades = bands_of_f(picture.look.colours(labels), level)
    reach = 2 + 2 * max(np.abs(f).max(), *np.abs(cuts))
    if picture.tints_classes and f.any():  # before any training, no class has a region
        picture.ax.contourf(*ticks, f, [-reach, *cuts, reach], colors=shades, zorder=0)
    if labels is not NO_LABELS:
        contour(picture, ticks, f, [-1.0, 1.0], MARGINS, **margin_style())


def predicted_regions(
    picture: Picture, ticks: list[Array], winners_at: Callable[[Array], Array], labels: Array
) -> None:
    """The region of each label. `winners_at` gives the number of the predicted one at some points.

    A vote changes in steps, so its contours follow the grid. Each of their corners is then moved to
    where the prediction really changes.
    """
    mesh = np.stack(np.meshgrid(*ticks), axis=-1)
    winners = winners_at(mesh.reshape(-1, 2)).reshape(mesh.shape[:2])
    palette, style = picture.look.colours(labels), boundary_style() | {"linewidth": thickness(0.9)}
    changes, paths = _changes(mesh, winners, winners_at), []
    for k in np.unique(winners[winners >= 0]):
        inside, plural = (winners == k) * 1.0, {f"{key}s": value for key, value in style.items()}
        if picture.tints_classes:
            tint = faint(palette[k], 0.22)
            paths += picture.ax.contourf(
                *ticks, inside, [0.5, 2], colors=[tint], zorder=0
            ).get_paths()
        if not inside.all():
            lines = picture.ax.contour(
                *ticks, inside, [0.5], colors=[ink()], zorder=ON_TOP, **plural
            )
            paths += lines.get_paths()
            picture.note_line("boundary", "", **style)
    for path in paths:
        halves = np.rint(2 * (path.vertices - mesh[0, 0]) / (mesh[1, 1] - mesh[0, 0])).astype(int)
        path.vertices = changes[halves[:, 1], halves[:, 0]]


def _changes(mesh: Array, winners: Array, winners_at: Callable[[Array], Array]) -> Array:
    """The mesh at half its spacing. Between two points that differ lies the place of the change."""
    changes = np.zeros((2 * mesh.shape[0] - 1, 2 * mesh.shape[1] - 1, 2))
    changes[::2, ::2] = mesh
    for up, across in (0, 1), (1, 0):
        ahead = winners[up:, across:]
        i, j = np.nonzero(winners[: ahead.shape[0], : ahead.shape[1]] != ahead)
        near, far = mesh[i, j], mesh[i + up, j + across]
        for _ in range(_HALVINGS * bool(len(i))):
            middle = (near + far) / 2
            is_same = (winners_at(middle) == winners[i, j])[:, None]
            near, far = np.where(is_same, middle, near), np.where(is_same, far, middle)
        changes[2 * i + up, 2 * j + across] = (near + far) / 2
    return changes


def probabilities(picture: Picture, ticks: list[Array], P: Array, labels: Array) -> None:
    """Tint each class's region the more, the likelier it is. P[k] is the probability of class k.

    With one array of ticks, the tints are upright bands.
    """
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import BoundaryNorm, ListedColormap

    def tints(colour: Any) -> list[Any]:
        return [faint(colour, strength) for strength in np.linspace(0.04, 0.36, len(_LIKELY) - 1)]

    ax, palette, options = picture.ax, picture.look.colours(labels), {"zorder": 0}
    if len(ticks) == 1:
        ticks, P = [ticks[0], np.array([0, 1])], np.stack([P, P], axis=1)
        options["transform"] = ax.get_xaxis_transform()
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    for p, colour in zip(P, palette):
        ax.contourf(*ticks, p, [*_LIKELY[:-1], 2], colors=tints(colour), **options)
    ax.set(**limits)
    levels, shades, name = _LIKELY, tints("grey"), "probability of the class of that colour"
    if len(labels) == 2:
        levels, name = np.linspace(0, 1, 2 * len(_LIKELY) - 1), f"probability of {labels[1]}"
        shades = tints(palette[0])[::-1] + tints(palette[1])
    picture.shading = (
        ScalarMappable(BoundaryNorm(levels, len(shades)), ListedColormap(shades)),
        name,
    )


def straight_levels(picture: Picture, draw_line: Any, has_margins: bool, level: float) -> None:
    """The boundary and margins where f is an axis. `draw_line` is `axhline` or `axvline`."""
    draw_line(level, color=ink(), zorder=ON_TOP, **boundary_style())
    picture.note_line(*boundary_name(level), **boundary_style())
    for margin in (-1, 1) if has_margins else ():
        draw_line(margin, color=ink(), zorder=ON_TOP, **margin_style())
        picture.note_line(*MARGINS, **margin_style())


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
        picture.note(Section.LINES, "tube", band, f", ε = {width:.3g}")
