"""The picture of a fitted machine."""

from typing import Any

import numpy as np

from .._support import Array, check_choice
from ..machines import Machine, check_machine, is_stock
from ..selection.estimates import ErrorEstimate
from . import _asking as ask
from . import _regions as regions
from ._held_out import HeldOut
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
    test: Any = None,
    slacks: bool = False,
    shading: str = "f",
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
        default is "margin" for more than two features and for strings, unless `features` or `at`
        asks for a slice.
    features
        The one or two features to show, by name or number. By default the first two not in `at`.
    at
        Values for the other features: a dict by name or number, or a whole row. By default their
        weighted medians, or their commonest categories.
    flagged
        Rows to mark: row numbers, a mask, or an `ErrorEstimate`, for those that it counts.
        Of an estimate's values for each row, those of 1 or more count.
    test
        Held-out rows, as (X, y), to draw over the faded training rows. Their errors are crossed.
    slacks
        Whether to join each row that has slack to its margin, or to the tube.
    shading
        "f" tints the regions on either side of the boundary and the margins. "probability" tints
        them by `predict_proba`.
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
    look = ask.look_for(check_machine(machine), Look(colors, markers, ring_size))
    _check_layers(machine, slacks, shading)
    held = None if test is None else HeldOut(machine, test)
    chosen = choose_view(machine, view, features, at, resolution, held)
    rows = None if flagged is None else _flagged_rows(machine, flagged)
    ends = chosen.slack_ends(machine) if slacks else None
    probabilities = chosen.probabilities(machine) if shading == "probability" else None
    chosen.check_axes(ax)
    is_low = chosen.shape and probabilities is None and not machine.model_.task.is_regression
    height = min(1.1 + 4.7 * (chosen.shape or 1), 4.8) if is_low else 4.8  # else a legend is below
    picture = Picture(
        axes(ax, chosen.projection, max(height, 3.2)), look, tints_classes=probabilities is None
    )
    marks = chosen.draw(picture, machine)
    if ax is None:
        chosen.keep_shape(picture.ax)
    if ends is not None:
        marks.slacks(ends)
    if held is not None:
        marks.held_out(chosen.places(machine, held), held, ask.classes(machine))
    if rows is not None:
        marks.single_out(rows, "flagged")
    if probabilities is not None:
        regions.probabilities(picture, *probabilities, ask.labels(machine))
    label(picture.ax, title=chosen.title)
    picture.add_colour_bar(picture.ax)
    if legend:
        add_legend(picture.ax, picture.entries(), picture.shading is not None)
    return picture.ax


def _check_layers(machine: Machine, slacks: bool, shading: str) -> None:
    check_choice("slacks", slacks, (False, True))
    check_choice("shading", shading, ("f", "probability"))
    if shading == "probability" and not hasattr(machine, "predict_proba"):
        raise ValueError('shading="probability" needs a classifier with probability=True.')
    if slacks and not (machine.model_.has_bounds and is_stock(machine)):
        raise ValueError(
            "Slacks need the training rows' targets, and the toolbox's own fit and predict."
        )


def _flagged_rows(machine: Machine, flagged: Any) -> Array:
    if isinstance(flagged, ErrorEstimate):
        return np.flatnonzero(np.asarray(flagged.per_row(machine)) >= 1)
    given, n = np.asarray(flagged), len(machine.model_.given_data)
    if given.dtype.kind in "bf" and given.shape == (n,):  # a mask, or an estimate's `per_row`
        return np.flatnonzero(given >= 1)
    if given.size and (given.dtype.kind not in "iu" or given.min() < -n or given.max() >= n):
        raise ValueError(f"flagged must be row numbers below {n}, a mask or an ErrorEstimate.")
    return np.unique(given.astype(int) % n)
