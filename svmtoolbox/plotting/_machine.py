"""The picture of a fitted machine."""

from typing import Any

import numpy as np

from .._support import Array
from ..machines import Machine, check_machine
from ..selection.estimates import ErrorEstimate
from . import _asking as ask
from ._kkt import plot_kkt
from ._legend import add_legend
from ._picture import Picture
from ._style import Look, axes, label
from ._views import choose_view


def plot_machine(
    machine: Machine,
    ax: Any = None,
    *,
    view: str | None = None,
    features: Any = None,
    at: Any = None,
    flagged: Any = None,
    resolution: int = 200,
    legend: bool = True,
    colors: Any = None,
    markers: Any = None,
    ring_size: float = 1.0,
) -> Any:
    """Draw a fitted machine with its training rows, and return the Axes. ``machine.plot`` is this.

    A classifier shows its regions, boundary and margins, and a regression its fit and tube. Rows in
    I are circled, rows in J are boxed, and a marker's area is in proportion to the row's weight.

    Parameters
    ----------
    machine
        Any fitted machine.
    ax
        The Axes to draw on. By default, a new figure's.
    view
        "slice" draws the predictions over one or two features, and "surface" draws f over two in
        3-D. "margin" draws each row at its own f, which is true for any number of features. The
        default is "margin" for more than two features, unless `features` or `at` asks for a slice.
        A classifier without numeric features shows `plot_kkt` if it is given no options.
    features
        The one or two features to show, by name or number. By default the first two not in `at`.
    at
        Values for the other features: a dict by name or number, or a whole row. By default their
        weighted medians, or their commonest categories.
    flagged
        Rows to mark: row numbers, a mask, or an `ErrorEstimate`, for those that it counts.
    resolution
        How many values of each feature to evaluate. A surface has at most 60.
    legend
        Whether to draw one.
    colors, markers
        One for all rows, a list in the order of the classes, or a dict by class.
    ring_size
        Scales the rings around I and J. Zero hides them.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine().fit(*datasets.iris())
    >>> svm.plot(colors={"setosa": "black"}, ring_size=0.5).get_ylabel()
    'predicted class'
    >>> svm.plot(features=[2, 3], at={0: 6.0}).get_title()
    'Slice at feature 0 = 6, feature 1 = 3'
    """
    model, look = check_machine(machine).model_, Look(colors, markers, ring_size)
    is_bare = look.is_default and legend and all(v is None for v in (view, features, at, flagged))
    if is_bare and model.has_bounds and not (model.task.is_regression or ask.has_features(machine)):
        return plot_kkt(machine, ax)
    chosen = choose_view(machine, view, features, at, resolution)
    rows = None if flagged is None else _flagged_rows(machine, flagged)
    chosen.check_axes(ax)
    picture = Picture(axes(ax, projection=chosen.projection), look)
    marks = chosen.draw(picture, machine)
    if rows is not None:
        marks.single_out(rows, "flagged")
    label(picture.ax, title=chosen.title)
    picture.add_colour_bar(picture.ax)
    if legend:
        add_legend(picture.ax, picture.entries())
    return picture.ax


def _flagged_rows(machine: Machine, flagged: Any) -> Array:
    if isinstance(flagged, ErrorEstimate):
        return np.flatnonzero(np.asarray(flagged.per_row(machine)) >= 1)
    given, n = np.asarray(flagged), len(machine.model_.given_data)
    if given.dtype.kind in "bf" and given.shape == (n,):  # a mask, or an estimate's `per_row`
        return np.flatnonzero(given >= 1)
    if given.size and (given.dtype.kind not in "iu" or given.min() < -n or given.max() >= n):
        raise ValueError(f"flagged must be row numbers below {n}, a mask or an ErrorEstimate.")
    return np.unique(given.astype(int) % n)
