"""The view of a machine over one or two of its features."""

import itertools
from functools import partial
from typing import Any

import numpy as np

from .._support import Array
from ..machines import Machine
from . import _asking as ask
from . import _regions as regions
from ._marks import Marks
from ._picture import Picture
from ._slice import Slice
from ._style import ink, label, name_ticks, thickness
from ._view import View


class SliceView(View):
    """The predictions at `count` values of each feature of a slice, and the rows on top of them."""

    def __init__(self, cut: Slice, count: int) -> None:
        self._cut, self.title = cut, cut.title
        self._ticks = cut.ticks(count if len(cut.features) == 2 else 3 * count)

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
        from matplotlib import dates

        for limit, ticks in zip((ax.set_xlim, ax.set_ylim), self._ticks):
            limit(ticks[[0, -1]])
        for axis, names in zip((ax.xaxis, ax.yaxis), self._cut.tick_labels):
            if names:
                name_ticks(axis, names)
        for axis in itertools.compress((ax.xaxis, ax.yaxis), self._cut.are_dates):
            axis.set_major_locator(days := dates.AutoDateLocator(minticks=3, maxticks=7))
            axis.set_major_formatter(dates.ConciseDateFormatter(days))
        label(ax, *self._cut.labels)

    def _regions(self, picture: Picture, machine: Machine) -> Marks:
        level = ask.threshold(machine)
        if level is None:
            winners = self._over(ask.winners, machine)
            regions.predicted_regions(picture, self._ticks, winners, ask.labels(machine))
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
        heights = np.searchsorted(labels, data.y) if has_classes else np.zeros(len(data))
        style = {"color": ink(), "linewidth": thickness(2), "marker": ""}
        if level is None:
            ax.plot(self._ticks[0], self._over(ask.winners, machine), ds="steps-mid", **style)
            name_ticks(ax.yaxis, labels.tolist(), 30)
        else:
            ax.plot(self._ticks[0], self._over(ask.values, machine), **style)
            regions.straight_levels(picture, ax.axhline, has_classes, level)
            heights = 2 * heights - has_classes
        picture.note_line("prediction" if level is None else "f(x)", linewidth=thickness(2))
        label(ax, y=(data.schema.target or "class") if level is None else "f(x)")
        return Marks(picture, data, np.column_stack([self._cut.points, heights]))
