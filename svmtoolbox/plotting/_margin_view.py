"""Views that are true in any dimension, since each row is drawn at its own value of f."""

from typing import Any

import numpy as np

from .._support import Array, Rows
from ..fitting import Data, Model
from ..machines import Machine, is_stock, predicts_from_f
from . import _asking as ask
from . import _regions as regions
from ._held_out import HeldOut
from ._marks import Marks
from ._picture import Picture
from ._style import NO_LABELS, faint, ink, label, name_ticks, thickness
from ._variation import remaining_variation
from ._view import View

_FAR = 8.0  # margins or deviations. If rows lie further out, the axis is compressed there.
_BATCH = 2**21  # values of f


def margin_view(machine: Machine, held: HeldOut | None) -> View:
    """The view that suits a fitted machine. It serves its earlier states in training too."""
    model = machine.model_
    if model.task.is_regression:
        if not model.has_bounds:
            raise ValueError('This machine no longer holds y, which view="margin" needs.')
        return AgainstActual()
    needs_bands = _has_own_regions(machine) or model.level is None
    return (ClassBands if needs_bands else AcrossF)(model, held)


def _has_own_regions(machine: Machine) -> bool:
    """Whether a subclass's `predict` says something else than f does about the rows trained on."""
    model = machine.model_
    return len(model.given_data) == len(model.data) and not predicts_from_f(machine)


class AcrossF(View):
    """f across, and the remaining variation upwards. The boundary and margins are straight."""

    def __init__(self, model: Model, held: HeldOut | None) -> None:
        others = None if held is None else held.features
        f = np.concatenate([model.values(X)[:, 0] for X in (model.data.X, others) if X is not None])
        heights, n = remaining_variation(model, f, None, others), len(model.data)
        self._heights, self._others = heights[:n], np.column_stack([f, heights])[n:]
        self._reach = np.abs(f).max() + 1

    def draw(self, picture: Picture, machine: Machine) -> Marks:
        ax, model = picture.ax, machine.model_
        f, level = model.values(model.data.X)[:, 0], model.level or 0.0
        has_classes = model.task.has_classes
        labels = model.classes if has_classes else NO_LABELS
        marks = Marks(picture, model.data, np.column_stack([f, self._heights]))
        regions.straight_levels(picture, ax.axvline, has_classes, level)
        _compress_tails(ax, "x", f[marks.shown] * has_classes)
        _compress_tails(ax, "y", self._heights[marks.shown])
        marks.classes(labels)
        marks.support_vectors(model)
        cuts, shades = regions.bands_of_f(picture.look.colours(labels), level)
        if picture.tints_classes:
            _shade_across(ax, cuts, shades)
        ax.set_yticks([])
        label(ax, "f(x)", "remaining variation")
        return marks

    def places(self, machine: Machine, held: HeldOut) -> Array:
        return self._others

    def slack_ends(self, machine: Machine) -> Array:
        model = machine.model_
        margins = (
            np.where(model.data.y == model.classes[-1], 1, -1) if model.task.has_classes else 0
        )
        return np.column_stack([np.where(ask.has_slack(machine), margins, np.nan), self._heights])

    def probabilities(self, machine: Any) -> tuple[list[Array], Array]:
        if not is_stock(machine):  # its probabilities need not follow from f
            return super().probabilities(machine)
        f = np.sinh(np.linspace(-1, 1, 2000) * np.arcsinh(3 * self._reach))
        return [f], machine.model_.probabilities(f[:, None]).T


class ClassBands(View):
    """A band for each predicted class, so a row is misclassified just if it is in another's band.

    Across is the least y f(x) over the binary machines that the row's own class is in. So I lies at
    1, J to the left of that, and the other rows to the right.
    """

    def __init__(self, model: Model, held: HeldOut | None) -> None:
        data, self._model, others = model.data, model, None if held is None else held.features
        self._margins, self._predictions = _margins_and_predictions(model, data.X, data.y)
        margins, y, n = self._margins, data.y, len(data)
        if held is not None:
            margins = np.append(margins, _margins_and_predictions(model, others, held.y)[0])
            y = np.append(y, held.y)
        groups = np.unique(y, return_inverse=True)[1]
        spread = 0.42 * np.tanh(remaining_variation(model, margins, groups, others) / 2)
        self._spread, self._others = spread[:n], np.column_stack([margins, spread])[n:]

    def _layout(self, machine: Machine) -> tuple[Data, Array, list[Any], Array]:
        """The rows that are drawn, the labels, the name of each band, and the rows' places."""
        model, margins, predictions = machine.model_, self._margins, self._predictions
        if model is not self._model:
            margins, predictions = _margins_and_predictions(model, model.data.X, model.data.y)
        data, labels = model.data, model.classes if model.task.has_classes else ask.labels(machine)
        if _has_own_regions(machine):
            data, labels = model.given_data, ask.labels(machine)
            predictions = ask.training_predictions(machine)
        names = list(dict.fromkeys([*labels.tolist(), *predictions.tolist()]))
        return (
            data,
            labels,
            names,
            np.column_stack([margins, _bands(names, predictions) + self._spread]),
        )

    def places(self, machine: Machine, held: HeldOut) -> Array:
        bands = _bands(self._layout(machine)[2], held.predictions)
        return np.column_stack([self._others[:, 0], self._others[:, 1] + bands])

    def slack_ends(self, machine: Machine) -> Array:
        model, (margins, heights) = machine.model_, self._layout(machine)[3].T
        level = float(model.task.has_classes)
        has_slack = margins < level - model.settings.trainer.tol
        return np.column_stack([np.where(has_slack, level, np.nan), heights])

    def draw(self, picture: Picture, machine: Machine) -> Marks:
        ax, model = picture.ax, machine.model_
        (data, labels, names, points), has_classes = self._layout(machine), model.task.has_classes
        marks = Marks(picture, data, points)
        for k, colour in enumerate(picture.look.colours(labels) if has_classes else []):
            ax.axhspan(k - 0.5, k + 0.5, color=faint(colour, 0.16), lw=0, zorder=0)
        edges = np.arange(1, len(names)) - 0.5
        style = regions.boundary_style() | {"linewidth": thickness(0.9)}
        ax.hlines(edges, 0, 1, ink(), transform=ax.get_yaxis_transform(), **style)
        picture.note_line("boundary", "", **style)
        for level, dashes, name in [(0, ":", "f = 0"), (1, "--", "margin")][: 1 + has_classes]:
            style = regions.margin_style() | {"linestyle": dashes}
            ax.axvline(level, color=ink(), zorder=regions.ON_TOP, **style)
            picture.note_line(name, "", **style)
        _compress_tails(ax, "x", points[marks.shown, 0] * has_classes)
        marks.classes(labels if has_classes else NO_LABELS)
        marks.support_vectors(model)
        ax.set_ylim(len(names) - 0.5, -0.5)
        name_ticks(ax.yaxis, names, 30)
        across = "y f(x)" + ", against the nearest rival class" * (len(model.binary_models) > 1)
        target = data.as_read.schema.target or "class"
        label(ax, across if has_classes else "f(x)", f"predicted {target}")
        return marks


def _bands(names: list[Any], predictions: Array) -> Array:
    places = dict(zip(names, range(len(names))))
    return np.array([places.get(name, np.nan) for name in predictions.tolist()])


def _margins_and_predictions(model: Model, X: Rows, labels: Array) -> tuple[Array, Array]:
    """On encoded rows. One whose class has no weight counts as of the predicted class."""
    found = []
    size = max(_BATCH // len(model.binary_models), 1)
    for start in range(0, len(labels), size):
        f, y = model.values(X[start : start + size]), labels[start : start + size]
        predictions = model.predictions(f)
        codes = model.classes.searchsorted(np.where(np.isin(y, model.classes), y, predictions))
        found.append((model.margins(f, codes), predictions))
    margins, predictions = map(np.concatenate, zip(*found))
    return margins, predictions


class AgainstActual(View):
    """A regression's predictions against y. The tube is straight, with I on its edges."""

    def draw(self, picture: Picture, machine: Machine) -> Marks:
        data = machine.model_.given_data
        marks = Marks(picture, data, np.column_stack([data.y, ask.training_predictions(machine)]))
        ends = np.quantile(data.y[marks.shown], [0, 1])
        regions.tube(picture, ends, ends, ask.tube(machine), "predicted = actual")
        marks.classes(NO_LABELS)
        marks.support_vectors(machine.model_)
        name = f" {data.schema.target}" if data.schema.target else ""
        label(picture.ax, f"actual{name}", f"predicted{name}")
        return marks

    def places(self, machine: Machine, held: HeldOut) -> Array:
        return np.column_stack([held.y, held.predictions])

    def slack_ends(self, machine: Machine) -> Array:
        y = machine.model_.given_data.y
        edges = y + np.sign(ask.training_predictions(machine) - y) * ask.tube(machine)
        return np.column_stack([y, np.where(ask.has_slack(machine), edges, np.nan)])


def _compress_tails(ax: Any, axis: str, values: Array) -> None:
    """Make an axis logarithmic far from zero, if a few rows would squeeze the rest together."""
    if np.abs(values).max() > _FAR:
        getattr(ax, f"set_{axis}scale")("symlog", linthresh=2, linscale=2, base=10)
        getattr(ax, f"{axis}axis").set_major_formatter("{x:g}")


def _shade_across(ax: Any, cuts: list[float], shades: list[Any]) -> None:
    """Vertical bands, which reach past any limits that Axes sharing these may set."""
    from matplotlib.patches import Rectangle

    reach = 1e3 * max(np.abs(ax.get_xlim()).max(), *np.abs(cuts))
    for left, right, shade in zip([-reach, *cuts], [*cuts, reach], shades):
        style = {"color": shade, "lw": 0, "zorder": 0, "in_layout": False}
        band = Rectangle((left, 0), right - left, 1, transform=ax.get_xaxis_transform(), **style)
        ax.add_artist(band)  # unlike `add_patch`, it leaves the limits alone
