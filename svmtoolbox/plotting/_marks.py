"""The training rows in a picture: their classes, weights and sets."""

from typing import Any

import numpy as np

from ..common import Array
from ..fitting import given_data, model_of
from ._style import BLUE, INK, colours, marker

Entries = list[tuple[Any, Any]]


class Marks:
    """Draws rows at `points`, with areas in proportion to their weights.

    `entries` gathers what the legend should show.
    """

    def __init__(self, ax: Any, machine: Any, points: Array) -> None:
        self._ax, self._model, self._points = ax, model_of(machine), points
        self._y, weights = given_data(machine).y, given_data(machine).weights
        self.shown = weights > 0
        typical = float(np.clip(8000 / self.shown.sum(), 5, 28))
        self._areas = weights * min(typical / weights[self.shown].mean(), 300 / weights.max())
        self._line = float(np.clip(typical / 24, 0.35, 0.8))
        self.entries: Entries = []

    def _scatter(self, chosen: Array, areas: Array, name: Any, **style: Any) -> Any:
        from matplotlib.lines import Line2D

        drawn = self._ax.scatter(*self._points[chosen].T, s=areas[chosen], zorder=3, **style)
        if name is not None and chosen.any():
            hollow = "facecolors" in style
            key = {"mfc": "none", "mec": style["edgecolors"]} if hollow else {"c": style["color"]}
            sample = Line2D(
                [], [], ls="", marker=style.get("marker", "o"), ms=5 + 3 * hollow, **key
            )
            self.entries.append((sample, name))
        return drawn

    def classes(self, classes: Array) -> None:
        for k, (name, colour) in enumerate(zip(classes.tolist(), colours(len(classes)))):
            style = {"color": colour, "marker": marker(k), "linewidths": 0.3, "edgecolors": "white"}
            self._scatter(self.shown & (self._y == classes[k]), self._areas, name, **style)

    def plain(self) -> None:
        self._scatter(self.shown, self._areas, None, color=BLUE, linewidths=0)

    def by_target(self, **style: Any) -> None:
        y = self._y[self.shown]
        self._scatter(
            self.shown, self._areas, None, c=y, edgecolors="white", linewidths=0.4, **style
        )

    def ring(
        self, rows: Array, name: str, shape: str, colour: str = INK, room: float = 3.5
    ) -> None:
        """Draw a shape around some rows."""
        chosen = np.zeros(len(self.shown), bool)
        chosen[rows] = True
        areas = (np.sqrt(self._areas) + room * self._line / 0.8) ** 2
        width = self._line if colour == INK else 1.6
        style = {"marker": shape, "facecolors": "none", "edgecolors": colour, "linewidths": width}
        self._scatter(chosen & self.shown, areas, name, **style)

    def support_vectors(self) -> None:
        """Circles for I and squares for J."""
        model = self._model
        if len(model.data) != len(self.shown):  # a subclass's `fit` has trained on other rows
            return None
        if not model.has_bounds:
            name = {"libsvm": "support vectors", "linear": "w"}.get(model.source, "vectors kept")
            name = "landmarks" if model.space.traits.has_landmarks else name
            return self.ring(model.support, name, "o")
        free, bounded = model.free_and_bounded()
        self.ring(free, f"I, free ({len(free)})", "o")
        self.ring(bounded, f"J, at the bound ({len(bounded)})", "s")
