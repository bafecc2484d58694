"""The explorer's picture. Its artists are kept and updated, since making them anew is slow."""

from typing import Any

import numpy as np

from .._support import Array
from ..machines import Machine
from . import _asking as ask
from . import _regions as regions
from ._points import REGRESSION, Points
from ._style import NO_LABELS, RED, colours, faint, ink, label, marker

#: The size of all the explorer's text, in points. No style changes it, since the room is fixed.
TEXT_SIZE = 8.3
_TICKS = 64  # along each side
_PAD = 1 / 6  # of the data's extent, on each side


class LiveView:
    """Draws points, and the machine that is fitted to them, on some Axes.

    Attributes
    ----------
    rulers
        Other Axes, behind those, with the background, the numbers and the names. They seldom
        change, so they need not be drawn for each frame.
    """

    def __init__(self, ax: Any) -> None:
        from matplotlib.collections import LineCollection, PathCollection

        self._ax, self._palette = ax, colours(3)
        self._fills = ax.add_collection(PathCollection([], linewidths=0, zorder=0))
        self._boundary, self._margins = (
            ax.add_collection(LineCollection([], colors=ink(), zorder=4, **style))
            for style in (regions.boundary_style(), regions.margin_style())
        )
        self._classes = [
            ax.scatter([], [], color=colour, marker=marker(k), linewidths=0, zorder=3)
            for k, colour in enumerate(self._palette)
        ]
        hollow = {"facecolors": "none", "zorder": 3}
        self._rings = [
            *(ax.scatter([], [], marker=m, edgecolors=ink(), lw=0.7, **hollow) for m in "os"),
            ax.scatter([], [], edgecolors=RED, lw=1.6, **hollow),
        ]
        box = {"facecolor": ax.get_facecolor(), "edgecolor": ink(), "boxstyle": "round"}
        style = {"textcoords": "offset points", "bbox": box, "zorder": 5, "parse_math": False}
        self._tip = ax.annotate("", (0, 0), (0, 0), fontsize=TEXT_SIZE, visible=False, **style)
        self.rulers = _rulers(ax)
        ax.set_axis_off()
        self._shown: tuple[Any, Points] | None = None
        for limits in "xlim_changed", "ylim_changed":  # as the user pans or zooms
            ax.callbacks.connect(limits, lambda _: self._shown and self._shade(*self._shown))

    @property
    def _ticks(self) -> Array:
        return np.asarray(np.linspace(self._ax.viewLim.p0, self._ax.viewLim.p1, _TICKS).T)

    def frame(self, points: Points) -> Array:
        """Set the limits around some points, and return their width and height."""
        corners = points.places if len(points.places) else np.eye(2)
        low, high = corners.min(axis=0), corners.max(axis=0)
        is_square = points.task != REGRESSION and not points.scaling
        sizes = np.full(2, (high - low).max()) if is_square else high - low
        sizes = np.where(sizes > 0, sizes, 1.0)
        self._shown, (xlim, ylim) = None, zip(low - _PAD * sizes, high + _PAD * sizes)
        self._ax.set(xlim=xlim, ylim=ylim, autoscale_on=False)
        label(self.rulers, *points.axis_names)
        return np.asarray(sizes)

    def show(self, machine: Machine, points: Points, moved_rows: Any) -> None:
        """`machine` is None if there is none."""
        areas = np.clip(22 * points.weights, 4, 400)
        for k, drawn in enumerate(self._classes):
            drawn.set(offsets=points.places[points.classes == k], sizes=areas[points.classes == k])
        sets: Any = machine.model_.free_and_bounded() if machine else ([], [])
        for drawn, rows, room in zip(self._rings, (*sets, moved_rows), (3.5, 3.5, 9)):
            drawn.set(offsets=points.places[rows], sizes=(np.sqrt(areas[rows]) + room) ** 2)
        self._shade(machine, points)

    def _shade(self, machine: Machine, points: Points) -> None:
        self._shown, shapes = (machine, points), _Shapes(self._ticks)
        if machine is not None and points.task == REGRESSION:
            shapes.add_tube(machine, faint(self._palette[1], 0.3))
        elif machine is not None:
            self._add_regions(shapes, machine, points.labels)
        self._fills.set(paths=shapes.fills, facecolor=shapes.shades or "none")
        self._boundary.set_segments(shapes.boundary)
        self._margins.set_segments(shapes.margins)

    def _add_regions(self, shapes: "_Shapes", machine: Machine, labels: Array) -> None:
        grid = np.column_stack([each.ravel() for each in np.meshgrid(*self._ticks)])
        model = machine.model_
        f, palette = model.values(grid), self._palette[:1]
        if labels is not NO_LABELS:  # a class that has no points has no region
            palette = [self._palette[k] for k in labels.searchsorted(model.classes)]
        if len(model.binary_models) == 1:
            return shapes.add_levels(f[:, 0], *regions.bands_of_f(palette, 0.0))
        for k, colour in enumerate(palette):  # where no class wins all its pairs, none is shaded
            lead = model.margins(f, np.full(len(f), k))
            shapes.add_levels(lead, [0.0, 1.0], [None, faint(colour, 0.1), faint(colour, 0.22)])

    def point_at(self, place: Array | None, text: str = "") -> None:
        """Show a note beside a point, on the side where there is room. None hides it."""
        self._tip.set(visible=place is not None, text=text)
        if place is not None:
            is_left, is_low = place < self._ticks.mean(axis=1)
            self._tip.xy, self._tip.xyann = place, (12 if is_left else -12, 12 if is_low else -12)
            self._tip.set(ha="left" if is_left else "right", va="bottom" if is_low else "top")


def _rulers(ax: Any) -> Any:
    rulers = ax.figure.add_axes(ax.get_position(), sharex=ax, sharey=ax, zorder=-1, navigate=False)
    rulers.tick_params(labelsize=TEXT_SIZE, labelcolor=ink(), pad=3)
    rulers.ticklabel_format(scilimits=(-2, 5))  # so that no number is long
    rulers.locator_params(nbins=6)
    for axis in rulers.xaxis, rulers.yaxis:
        axis.label.set_fontsize(TEXT_SIZE)
        axis.get_offset_text().set_fontsize(TEXT_SIZE)
    return rulers


class _Shapes:
    """The filled areas and the lines of one frame."""

    def __init__(self, ticks: Array) -> None:
        self._ticks = ticks
        self.fills: list[Any] = []
        self.shades: list[Any] = []
        self.boundary: list[Any] = []
        self.margins: list[Any] = []

    def add_levels(self, f: Array, cuts: list[float], shades: list[Any]) -> None:
        """A line at each cut, and between them each shade that is not None."""
        from contourpy import contour_generator
        from matplotlib.path import Path

        (x, y), z = self._ticks, f.reshape(_TICKS, -1)
        contours: Any = contour_generator(
            x, y, z, line_type="Separate", fill_type="ChunkCombinedCode"
        )
        for cut in cuts:
            (self.margins if cut else self.boundary).extend(contours.lines(cut))
        for low, high, shade in zip([-np.inf, *cuts], [*cuts, np.inf], shades):
            (vertices,), (codes,) = contours.filled(low, high)
            if shade is not None and vertices is not None:
                self.fills.append(Path(vertices, codes))
                self.shades.append(shade)

    def add_tube(self, machine: Machine, shade: Any) -> None:
        from matplotlib.path import Path

        x = np.linspace(self._ticks[0, 0], self._ticks[0, -1], 300)
        curve = np.column_stack([x, machine.predict(x[:, None])])
        half = np.array([0, ask.tube(machine)])
        self.boundary, self.margins = [curve], [curve - half, curve + half]
        self.fills, self.shades = [Path(np.vstack([curve - half, curve[::-1] + half]))], [shade]
