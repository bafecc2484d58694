"""The rows in a picture: their classes, weights, sets and slacks, and any that were held out."""

from typing import Any

import numpy as np

from .._support import Array
from ..fitting import Data, Model
from ._held_out import HeldOut
from ._legend import sample
from ._picture import Picture, Section
from ._style import NO_LABELS, RED, faint, ink, setting, thickness

_CROWD = 3000  # rows, past which they fade, and are stored as pixels in a PDF
_LAYERS = 8  # in which a crowd's classes take turns, so that none hides another
_MOST_RINGS = 100  # past which they fade, or they would hide the rows
_LEAST_AREA = 5  # square points
_RARE = 0.2  # of the rows of the commonest class. A rarer one is drawn over all the others.
_RARE_AREA = 24  # square points, which a few rare rows have even among a crowd of others
_MOST_NAMED = 40  # classes in a legend


class Marks:
    """Draws the rows of `data` that have weight at `points`, with areas in proportion to it."""

    def __init__(self, picture: Picture, data: Data, points: Array) -> None:
        self._picture, self._y, self._points = picture, data.y, points
        self.shown = data.weights > 0
        self._drawn: list[Any] = []
        count, weights = self.shown.sum(), data.weights[self.shown]
        square_inches = picture.ax.bbox.size.prod() / picture.ax.figure.dpi**2
        typical = float(np.clip(8000 / count, 7 if count <= _CROWD else 2.5, 28))
        typical *= np.clip(square_inches / 12, 0.4, 1)
        self._line = float(np.clip(typical / 24, 0.35, 0.8))
        typical *= (setting("lines.markersize") / 6) ** 2
        per_weight = min(typical / weights.mean(), 11 * max(typical, 28) / weights.max())
        least, self._is_crowd = min(_LEAST_AREA, typical / 2), count > _CROWD
        self._areas = np.maximum(data.weights * per_weight, least)
        self._opacity = float(np.clip(_CROWD / count, 0.2, 1))
        if weights.min() < weights.max():
            for weight in weights.min(), weights.max():
                size = max(weight * per_weight, least) ** 0.5
                dot = sample(ls="", marker="o", c="grey", mew=0, ms=size)
                picture.note(Section.WEIGHTS, f"weight {float(f'{weight:.3g}'):g}", dot)

    def _scatter(self, rows: Array, areas: Array, zorder: float, **style: Any) -> Any:
        style |= {"depthshade": False} if self._points.shape[1] == 3 else {}
        style |= {"s": areas[rows], "zorder": zorder, "rasterized": self._is_crowd}
        self._drawn.append(self._picture.ax.scatter(*self._points[rows].T, **style))
        return self._drawn[-1]

    def _dots(
        self, rows: Array, shape: Any, zorder: float = 3, is_rare: bool = False, **style: Any
    ) -> Any:
        from matplotlib.markers import MarkerStyle

        fades = self._is_crowd and not (is_rare and len(rows) <= _CROWD)
        if not MarkerStyle(shape).is_filled():  # such as a cross, which is all line
            style["linewidths"] = thickness(self._line)
        elif fades:
            style["linewidths"] = 0
        else:
            style |= {"edgecolors": self._picture.ax.get_facecolor(), "linewidths": 0.3}
        style["alpha"] = self._opacity if fades else None
        return self._scatter(rows, self._areas, zorder, marker=shape, **style)

    def classes(self, labels: Array) -> None:
        """Each class in its own colour and shape. With `NO_LABELS`, all rows alike."""
        look, is_named = self._picture.look, labels is not NO_LABELS and len(labels) <= _MOST_NAMED
        layers = _LAYERS if self._is_crowd and is_named else 1
        members = [
            np.flatnonzero(self.shown & (labels is NO_LABELS or self._y == name))
            for name in labels.tolist()
        ]
        most = max(map(len, members))
        looks = zip(look.colours(labels), look.markers(labels))
        for name, rows, (colour, shape) in zip(look.names or labels.tolist(), members, looks):
            if 0 < len(rows) < _RARE * most:
                wanted = min(_RARE_AREA, 4000 / len(rows)) if most > 300 else 0
                self._areas[rows] *= max(wanted / self._areas[rows].mean(), 1)
                zorder = 3.25 - len(rows) / most / 10  # the rings of the others would hide it too
                self._dots(rows, shape, zorder, True, color=colour)
            else:
                for k in range(layers):
                    self._dots(rows[k::layers], shape, 3 + k / 1000, color=colour)
            if is_named and len(rows):
                dot = sample(ls="", marker=shape, ms=5, color=colour)
                self._picture.note(Section.CLASSES, name, dot)

    def by_target(self, norm: Any) -> None:
        """Each row in the colour that its y has on a scale."""
        shape = self._picture.look.markers(NO_LABELS)[0]
        self._dots(np.flatnonzero(self.shown), shape, c=self._y[self.shown], norm=norm)

    def support_vectors(self, model: Model) -> None:
        """Circles for I and squares for J."""
        if len(model.data) != len(self.shown):  # a subclass's `fit` has trained on other rows
            return
        if model.has_bounds:
            free, bounded = model.free_and_bounded()
            self._ring(Section.FREE, "I, free", free, "o")
            self._ring(Section.BOUNDED, "J, at the bound", bounded, "s")
        else:
            name = {"libsvm": "support vectors", "linear": "w"}.get(model.source, "vectors kept")
            name = "landmarks" if model.space.traits.has_landmarks else name
            self._ring(Section.FREE, name, model.support, "o")

    def _ring(self, section: Section, name: str, rows: Array, shape: str) -> None:
        size = self._picture.look.ring_size
        if size == 0:
            return
        room = 3.5 * self._line / 0.8 * size
        opacity = float(np.clip((_MOST_RINGS / max(len(rows), 1)) ** 0.6, 0.08, 1))
        colour = faint("grey" if len(rows) > _CROWD else ink(), opacity)  # so the boundary shows
        zorder = 3.2 if section == Section.FREE else 3.1
        width = thickness(self._line) * min(size, 1)
        style = {"marker": shape, "edgecolors": [colour], "linewidths": width}
        self._outline(rows, room, zorder, **style)
        if len(rows):
            ring = sample(ls="", marker=shape, ms=8, mfc="none", mec=ink())
            self._picture.note(section, name, ring, f" ({len(rows)})")

    def single_out(self, rows: Array, name: str) -> None:
        """A wide red ring around some rows."""
        rows = np.unique(rows[self.shown[rows]])
        width = thickness(2 * self._line)
        self._outline(rows, 9 * self._line / 0.8, 3.3, edgecolors=RED, linewidths=width)
        if len(rows):
            ring = sample(ls="", marker="o", ms=9, mfc="none", mec=RED, mew=1.6)
            self._picture.note(Section.CHOSEN, name, ring, f" ({len(rows)})")

    def slacks(self, ends: Array) -> None:
        """A segment from each row to its place in `ends`, unless that is NaN."""
        from matplotlib.collections import LineCollection

        rows = np.flatnonzero(self.shown & ~np.isnan(ends).any(axis=1))
        segments = list(np.stack([self._points[rows], ends[rows]], axis=1))
        colour = faint(RED, float(np.clip((_MOST_RINGS / max(len(rows), 1)) ** 0.6, 0.08, 0.9)))
        style = {"color": colour, "linewidth": thickness(0.9), "zorder": 2.5}
        self._picture.ax.add_collection(LineCollection(segments, **style), autolim=False)
        if len(rows):
            self._picture.note(Section.LINES, "slack", sample(color=RED, marker=""))

    def held_out(self, points: Array, held: HeldOut, labels: Array) -> None:
        """Hollow markers, over faded training rows, with a cross on each that is misclassified."""
        from matplotlib.markers import MarkerStyle

        ax, look = self._picture.ax, self._picture.look
        for drawn in self._drawn:  # a ring's opacity is in its colour
            rings = drawn.get_edgecolor()[:1, 3] if len(drawn.get_facecolor()) == 0 else []
            drawn.set_alpha(0.4 * (drawn.get_alpha() or min(rings, default=1)))
        area = float(np.clip(6000 / len(points), 6, 36)) * (setting("lines.markersize") / 6) ** 2
        style: dict[str, Any] = {"zorder": 3.4, "rasterized": len(points) > _CROWD}
        style |= {"depthshade": False} if points.shape[1] == 3 else {}
        style |= {"linewidths": thickness(np.clip(area / 28, 0.5, 1.3))}
        looks = dict(zip(labels.tolist(), zip(look.colours(labels), look.markers(labels))))
        names = np.full(len(points), None) if labels is NO_LABELS else held.y
        for name in dict.fromkeys(names.tolist()):
            colour, shape = looks.get(name, ("grey", "o"))
            face = {"facecolors": [ax.get_facecolor()], "edgecolors": [colour]}
            face = face if MarkerStyle(shape).is_filled() else {"color": colour}
            ax.scatter(*points[names == name].T, s=area, marker=shape, **face, **style)
        key = sample(ls="", marker="o", ms=6, mfc="none", mec="grey", mew=1.3)
        self._picture.note(Section.CHOSEN, "held out", key, f" ({len(points)})")
        if labels is not NO_LABELS and (wrong := held.predictions != held.y).any():
            ax.scatter(*points[wrong].T, s=1.6 * area, marker="x", color=ink(), **style)
            key = sample(ls="", marker="x", ms=7, color=ink())
            self._picture.note(Section.CHOSEN, "held out and wrong", key, f" ({wrong.sum()})")

    def _outline(self, rows: Array, room: float, zorder: float, **style: Any) -> None:
        areas = (np.sqrt(self._areas) + room) ** 2
        self._scatter(rows, areas, zorder, facecolors="none", **style)
