"""The picture of a fitted machine."""

from typing import Any

import numpy as np

from ..common import Array, check_count
from ..fitting import given_data, has_own, model_of
from ..machines import Machine
from ..selection import ErrorEstimate
from . import _asking as ask
from . import _surfaces as surfaces
from ._kkt import plot_kkt
from ._marks import Entries, Marks
from ._slice import Slice
from ._style import RED, add_legend, axes, beside, label, name_ticks


def plot_machine(
    machine: Any,
    ax: Any = None,
    *,
    features: Any = None,
    at: Any = None,
    flagged: Any = None,
    resolution: int = 200,
    legend: bool = True,
) -> Any:
    """Draw a fitted machine with its training rows, and return the Axes. ``machine.plot`` is this.

    A classifier shows its regions, boundary and margins, and a regression its fit and tube. Rows in
    I are circled, rows in J are boxed, and a marker's area is in proportion to the row's weight.
    With more than two features a classifier shows a slice, and a regression shows predicted
    against actual. A classifier without numeric features shows `plot_kkt`.

    Parameters
    ----------
    machine
        Any fitted machine.
    ax
        The Axes to draw on. By default, a new figure's.
    features
        The one or two features to show, by name or number. By default the first two.
    at
        Values for the other features: a dict by name or number, or a whole row. By default their
        weighted medians, or their commonest categories.
    flagged
        Rows to mark: row numbers, a mask, or an `ErrorEstimate`, for those that it counts.
    resolution
        How many values of each feature to evaluate.
    legend
        Whether to draw one.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine().fit(*datasets.iris())
    >>> svm.plot(features=[2, 3], at={0: 6.0}).get_title()
    'Slice at feature 0 = 6, feature 1 = 3'
    """
    model, count = model_of(machine), check_count("resolution", resolution, 2)
    data, has_features = given_data(machine), ask.has_features(machine)
    if not has_features and (features is not None or at is not None):
        raise ValueError("This machine has no numeric features to take a slice through.")
    rows = None if flagged is None else _flagged_rows(machine, flagged)
    unsliced = features is None and at is None and model.has_bounds
    if model.recipe.task.has_tube and unsliced and not (has_features and data.X.shape[1] <= 2):
        ax = axes(ax)
        marks, entries = _against_actual(ax, machine)
    elif has_features:
        cut = Slice(data, features, at)
        ax = axes(ax)
        marks, entries = draw_slice(ax, machine, cut, count)
    else:
        return plot_kkt(machine, ax)
    if rows is not None:
        marks.ring(rows, f"flagged ({len(rows)})", "o", RED, room=9)
    if legend:
        add_legend(ax, marks.entries + entries, **beside(ax))
    return ax


def _flagged_rows(machine: Machine, flagged: Any) -> Array:
    if isinstance(flagged, ErrorEstimate):
        return np.flatnonzero(np.asarray(flagged.per_row(machine)) >= 1)
    given, n = np.asarray(flagged), len(given_data(machine))
    if given.dtype.kind in "bf" and given.shape == (n,):  # a mask, or an estimate's `per_row`
        return np.flatnonzero(given >= 1)
    if given.size and (given.dtype.kind not in "iu" or given.min() < -n or given.max() >= n):
        raise ValueError(f"flagged must be row numbers below {n}, a mask or an ErrorEstimate.")
    return np.unique(given.astype(int) % n)


def _predictions_of_own_rows(machine: Machine) -> Array:
    """A regression's, on its training rows. Those that training left are used if they will do."""
    model, data = model_of(machine), given_data(machine)
    if has_own(machine, "fit", "predict"):
        return np.asarray(machine.predict(data.as_given(np.arange(len(data)))))
    f = np.zeros(len(data))
    f[model.parts[0].rows] = model.own_values(model.parts[0])
    return model.data.encoding.in_callers_units(f)


def _against_actual(ax: Any, machine: Machine) -> tuple[Marks, Entries]:
    y, width = given_data(machine).y, ask.tube(machine)
    marks = Marks(ax, machine, np.column_stack([y, _predictions_of_own_rows(machine)]))
    ends = np.quantile(y[marks.shown], [0, 1])
    entries = surfaces.tube(ax, ends, ends, width, "predicted = actual")
    marks.plain()
    marks.support_vectors()
    label(ax, "actual", "predicted")
    return marks, entries


def draw_slice(ax: Any, machine: Machine, cut: Slice, count: int) -> tuple[Marks, Entries]:
    """Draw the predictions over a slice, and the rows on top of them."""
    ticks = cut.ticks(count if len(cut.features) == 2 else 3 * count)
    task = model_of(machine).recipe.task
    marks, entries = (_over_plane if len(ticks) == 2 else _along_line)(ax, machine, cut, ticks)
    if task.has_classes:
        marks.classes(ask.labels(machine))
    elif not (task.has_tube and len(ticks) == 2):
        marks.plain()
    marks.support_vectors()
    ax.set_xlim(ticks[0][[0, -1]])
    for axis, names in zip((ax.xaxis, ax.yaxis), cut.tick_labels):
        if names:
            name_ticks(axis, names)
    label(ax, cut.labels[0], cut.labels[1] if len(ticks) == 2 else None, cut.title)
    return marks, entries


def _over_plane(ax: Any, machine: Machine, cut: Slice, ticks: list[Array]) -> tuple[Marks, Entries]:
    from matplotlib.ticker import MaxNLocator

    model, rows = model_of(machine), cut.rows(ticks)
    marks = Marks(ax, machine, cut.points)
    ax.set_ylim(ticks[1][[0, -1]])
    if not model.recipe.task.has_tube:
        return marks, surfaces.regions(ax, machine, ticks, rows)
    f = ask.values(machine, rows).reshape(len(ticks[1]), -1)
    values = np.append(f, given_data(machine).y[marks.shown] if model.has_bounds else [])
    levels = MaxNLocator(24).tick_values(values.min(), values.max())
    filled = ax.contourf(*ticks, f, levels, cmap="viridis", zorder=0)
    ax.figure.colorbar(filled, ax=ax, label="f(x), and y on the rows")
    if model.has_bounds:
        marks.by_target(cmap="viridis", norm=filled.norm)
    return marks, []


def _along_line(ax: Any, machine: Machine, cut: Slice, ticks: list[Array]) -> tuple[Marks, Entries]:
    model, rows, heights = model_of(machine), cut.rows(ticks), given_data(machine).y
    if model.recipe.task.has_tube:
        heights = heights if model.has_bounds else _predictions_of_own_rows(machine)
        entries = surfaces.tube(ax, ticks[0], ask.values(machine, rows), ask.tube(machine), "f(x)")
        label(ax, y="y")
    else:
        entries, is_f = surfaces.curve(ax, machine, ticks[0], rows), ask.is_cut_by_f(machine)
        if model.recipe.task.has_classes:
            heights = np.searchsorted(ask.labels(machine), heights)
            heights = 2 * heights - 1 if is_f else heights
        label(ax, y="f(x)" if is_f else "class")
    return Marks(ax, machine, np.column_stack([cut.points[:, 0], heights])), entries
