"""The view of a machine over one or two of its features."""

from functools import partial
from typing import Any

import numpy as np

from .._support import Array
from ..machines import Machine
from . import _asking as ask
from . import _regions as regions
from ._held_out import HeldOut
from ._marks import Marks
from ._picture import Picture
from ._slice import Slice
from ._style import ink, label, name_ticks, thickness
from ._view import View

_MOST_OBLONG = 4  # Ranges that differ more than this are taken to be in different units.


class SliceView(View):
    """The predictions at `count` values of each feature of a slice, and the rows on top of them."""

    def __init__(self, cut: Slice, count: int) -> None:
        self._cut, self.title = cut, cut.title
        self._ticks = cut.ticks(count if len(cut.features) == 2 else 3 * count)
        self._are_numbers = not (any(cut.tick_labels) or any(cut.are_dates))
        if len(self._ticks) == 2 and self._are_numbers and not self.projection:
            shape = float(np.ptp(self._ticks[1]) / np.ptp(self._ticks[0]))
            self.shape = shape if 1 / _MOST_OBLONG < shape < _MOST_OBLONG else None

    def _over(self, question: Any, machine: Machine) -> Array:
        """What one of the functions in `ask` gives at each point of the slice."""
        return self._cut.evaluate(partial(question, machine), self._ticks)

    def draw(self, picture: Picture, machine: Machine) -> Marks:
        is_plane = len(self._ticks) == 2
        if machine.model_.task.is_regression:
            marks = (self._shaded if is_plane else self._fitted_curve)(picture, machine)
        else:
            marks = (self._regions if is_plane else self._curve_of_f)(picture, machine)
            marks.classes(ask.classes(machine))
        marks.support_vectors(machine.model_)
        self._frame(picture.ax)
        return marks

    def _frame(self, ax: Any) -> None:
        for limit, ticks in zip((ax.set_xlim, ax.set_ylim), self._ticks):
            limit(ticks[[0, -1]])
        self._cut.label_axes(ax)

    def _regions(self, picture: Picture, machine: Machine) -> Marks:
        level = ask.threshold(machine)
        if level is None:
            winners_at = partial(self._cut.evaluate_at, partial(ask.winners, machine))
            regions.predicted_regions(picture, self._ticks, winners_at, ask.labels(machine))
        else:
            f = self._over(ask.values, machine)
            regions.levels_of_f(picture, self._ticks, f, ask.classes(machine), level)
        return Marks(picture, machine.model_.given_data, self._cut.points)

    def _shaded(self, picture: Picture, machine: Machine) -> Marks:
        """A regression over two features. The rows' own colours are on the same scale."""
        from matplotlib.ticker import MaxNLocator

        data, f = machine.model_.given_data, self._over(ask.values, machine)
        marks, has_y = Marks(picture, data, self._cut.points), machine.model_.has_bounds
        spanned = data.y[marks.shown] if has_y else f
        levels = MaxNLocator(24).tick_values(spanned.min(), spanned.max())
        filled = picture.ax.contourf(*self._ticks, f, levels, extend="both", zorder=0)
        name = data.schema.target or "y"
        picture.shading = filled, f"{name}: predicted" + ", and actual on the rows" * has_y
        if has_y:
            marks.by_target(filled.norm)
        return marks

    def _fitted_curve(self, picture: Picture, machine: Machine) -> Marks:
        data, f = machine.model_.given_data, self._over(ask.values, machine)
        regions.tube(picture, self._ticks[0], f, ask.tube(machine), "f(x)")
        label(picture.ax, y=data.schema.target or "y")
        heights = data.y if machine.model_.has_bounds else ask.training_predictions(machine)
        marks = Marks(picture, data, np.column_stack([self._cut.points, heights]))
        marks.classes(ask.classes(machine))
        return marks

    def _curve_of_f(self, picture: Picture, machine: Machine) -> Marks:
        """f along one feature, or with many classes the number of the predicted one."""
        ax, data, level = picture.ax, machine.model_.given_data, ask.threshold(machine)
        labels, has_classes = ask.labels(machine), machine.model_.task.has_classes
        style = {"color": ink(), "linewidth": thickness(2), "marker": ""}
        if level is None:
            ax.plot(self._ticks[0], self._over(ask.winners, machine), ds="steps-mid", **style)
            name_ticks(ax.yaxis, labels.tolist(), 30)
        else:
            ax.plot(self._ticks[0], self._over(ask.values, machine), **style)
            regions.straight_levels(picture, ax.axhline, has_classes, level)
        picture.note_line("prediction" if level is None else "f(x)", linewidth=thickness(2))
        label(ax, y=(data.schema.target or "class") if level is None else "f(x)")
        return Marks(picture, data, np.column_stack([self._cut.points, _heights(machine, data.y)]))

    def places(self, machine: Machine, held: HeldOut) -> Array:
        points = self._cut.other_points
        return (
            points if points.shape[1] == 2 else np.column_stack([points, _heights(machine, held.y)])
        )

    def probabilities(self, machine: Machine) -> tuple[list[Array], Array]:
        return self._ticks, np.moveaxis(self._over(ask.probabilities, machine), -1, 0)

    def slack_ends(self, machine: Machine) -> Array:
        """Only where no feature is hidden. Over two, a row's is the nearest point of its margin."""
        model, points = machine.model_, self._cut.points
        is_regression, is_plane = model.task.is_regression, points.shape[1] == 2
        if (
            self.title
            or len(model.binary_models) > 1
            or (is_plane and (is_regression or not self._are_numbers))
        ):
            return super().slack_ends(machine)
        data, f = model.given_data, ask.values(machine, model.given_data.X)
        if not is_plane:
            ends = f + np.sign(data.y - f) * ask.tube(machine) if is_regression else f
            return np.where(
                ask.has_slack(machine)[:, None], np.column_stack([points, ends]), np.nan
            )
        wide = [3 * ticks - 2 * ticks.mean() for ticks in self._ticks]  # a margin may lie outside
        units = np.ones(2) if self.shape else np.ptp(self._ticks, axis=1)
        ends = np.full(points.shape, np.nan)
        levels = np.where(data.y == model.classes[-1], 1, -1) if model.task.has_classes else 0 * f
        grids = [
            (each, self._cut.evaluate(partial(ask.values, machine), each))
            for each in (self._ticks, wide)
        ]
        has_slack = ask.has_slack(machine)
        for level in np.unique(levels[has_slack]):
            rows = has_slack & (levels == level)
            ends[rows] = _nearest_on_level(points[rows], grids, level, units)
        return ends


def _heights(machine: Machine, y: Array) -> Array:
    """Over one feature, where rows lie: at y, at their margin of f, or at their class's number."""
    task = machine.model_.task
    if not task.has_classes:
        return y if task.is_regression else np.zeros(len(y))
    numbers = np.searchsorted(ask.labels(machine), y)
    return np.asarray(numbers if ask.threshold(machine) is None else 2 * numbers - 1)


def _nearest_on_level(points: Array, grids: list[Any], level: float, units: Array) -> Array:
    """The nearest places at which f, on any of these grids, has this value. NaN if it never
    does."""
    from contourpy import contour_generator
    from scipy.spatial import KDTree

    lines: list[Any] = []
    for (x, y), f in grids:
        lines += contour_generator(x, y, f, line_type="Separate").lines(level)
    if not lines:
        return np.full(points.shape, np.nan)
    shares = np.linspace(0, 1, 20)[:, None, None]
    places = np.vstack(
        [(line[:-1] + shares * np.diff(line, axis=0)).reshape(-1, 2) for line in lines]
    )
    return np.asarray(places[KDTree(places / units).query(points / units)[1]])
