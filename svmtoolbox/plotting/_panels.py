"""Sheets of machines: one for each point of a grid, or for each pair of classes."""

import itertools
import textwrap
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from .._support import Array, Progress
from ..machines import Classifier, Machine, check_given, check_machine, fitted_copy
from ..selection.searches import grid_axes
from . import _asking as ask
from ._picture import Picture, differing_details, shared_entries
from ._sheet import Sheet
from ._style import Look, label, short
from ._view import View
from ._views import choose_view

_MOST_PANELS = 100


def plot_panels(
    machine: Machine,
    X: Any,
    y: Any,
    grid: Mapping[str, Any],
    sample_weight: Any = None,
    *,
    ax: Any = None,
    columns: int | None = None,
    figsize: Any = None,
    view: str | None = None,
    features: Any = None,
    at: Any = None,
    resolution: int = 120,
    legend: bool = True,
    colors: Any = None,
    markers: Any = None,
    ring_size: float = 1.0,
) -> Array:
    """Fit a machine at each point of a grid, and draw them all with shared axes and one legend.

    It returns an array of Axes, with a dimension for each of the grid's keys.

    Parameters
    ----------
    machine
        Gives the parameters that do not vary. It is left as it is.
    X, y, sample_weight
        As in `fit`. For a one-class machine, y is None.
    grid
        The values of one or two parameters, for at most 100 panels. With two, the first varies down
        the sheet and the second across it.
    ax
        The Axes to draw on, one for each point. By default, a new figure's.
    columns, figsize
        For a new figure: how many panels stand side by side, and its size in inches.
    view, features, at, resolution, legend, colors, markers, ring_size
        As in `plot_machine`.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, plot_panels
    >>> grid = {"C": [0.1, 10], "kernel__gamma": [0.1, 1, 10]}
    >>> plot_panels(SupportVectorMachine(), *datasets.moons(60), grid).shape
    (2, 3)
    """
    values, look = grid_axes(grid), Look(colors, markers, ring_size)
    shape = tuple(map(len, values.values()))
    if len(shape) > 2 or np.prod(shape) > _MOST_PANELS:
        raise ValueError(
            f"A sheet shows one or two parameters in at most {_MOST_PANELS} panels, but the grid "
            f"is {' x '.join(map(str, shape))}."
        )
    points = [dict(zip(values, point)) for point in itertools.product(*values.values())]
    fitted = _fitted(machine, points, X, y, sample_weight)
    views = [choose_view(each, view, features, at, resolution) for each in fitted]

    titles = []
    for point in points:
        settings = [f"{name.removeprefix('kernel__')} = {short(v)}" for name, v in point.items()]
        titles.append(", ".join(settings) if sum(map(len, settings)) < 30 else "\n".join(settings))
    if columns is None and ax is None and len(shape) == 2:
        columns = shape[1]
    sheet = _sheet(views, "point of the grid", ax, columns, figsize)
    _draw(sheet, fitted, views, titles, [look] * len(points), legend)
    return sheet.panels.reshape(shape)


def plot_pairs(
    machine: Machine,
    *,
    ax: Any = None,
    columns: int | None = None,
    figsize: Any = None,
    view: str | None = None,
    features: Any = None,
    at: Any = None,
    resolution: int = 120,
    legend: bool = True,
    colors: Any = None,
    markers: Any = None,
    ring_size: float = 1.0,
) -> Array:
    """Draw each of a classifier's binary machines in a panel, and return the array of Axes.

    Each has its own boundary, margins, I and J, and a class looks the same in all of them.

    Parameters
    ----------
    machine
        A fitted classifier, with at most 100 `machines`: pairs, or each class against the rest.
    ax, columns, figsize
        As in `plot_panels`.
    view, features, at, resolution, legend, colors, markers, ring_size
        As in `plot_machine`.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, plot_pairs
    >>> plot_pairs(SupportVectorMachine().fit(*datasets.iris()))[0].get_title().splitlines()[0]
    'setosa against versicolor'
    """
    model = check_machine(machine).model_
    if not model.task.has_classes or len(model.binary_models) > _MOST_PANELS:
        raise ValueError(f"plot_pairs needs a classifier with at most {_MOST_PANELS} machines.")
    look, names = ask.look_for(machine, Look(colors, markers, ring_size)), model.classes.tolist()
    palette = dict(zip(names, look.colours(model.classes)))
    shapes = dict(zip(names, look.markers(model.classes)))
    binary, titles, looks = cast(Classifier, machine).machines, [], []
    for key in binary:
        if model.scheme == "one-vs-rest":
            titles.append(f"{key} against the rest")
            pair = ["grey", palette[key]], [".", shapes[key]]
            looks.append(Look(*pair, ring_size, names=["the rest", key]))
        else:
            titles.append(f"{key[0]} against {key[1]}")
            looks.append(Look([palette[k] for k in key], [shapes[k] for k in key], ring_size))
    parts, frame = list(binary.values()), model.data.as_read
    views = [choose_view(each, view, features, at, resolution, frame=frame) for each in parts]
    sheet = _sheet(views, "binary machine", ax, columns, figsize)
    _draw(sheet, parts, views, titles, looks, legend)
    return sheet.panels


def _sheet(views: list[View], each: str, ax: Any, columns: int | None, figsize: Any) -> Sheet:
    if ax is not None and not (columns is None and figsize is None):
        raise ValueError("columns and figsize are for a new figure. Leave them out, or ax.")
    shape, is_flat = views[0].shape, not views[0].projection
    panel = (
        (2.7, 2.5)
        if shape is None
        else (2.7 / max(shape, 1) ** 0.5, 0.5 + 2.5 * min(shape, shape**0.5))
    )
    options = {
        "sharex": is_flat,
        "sharey": is_flat,
        "subplot_kw": {"projection": views[0].projection},
    }
    sheet = Sheet(len(views), each, ax, panel, columns, figsize, **options)
    for view, own in zip(views, sheet.panels):
        view.check_axes(own)
    return sheet


def _draw(
    sheet: Sheet,
    machines: list[Any],
    views: list[View],
    titles: list[str],
    looks: list[Look],
    legend: bool,
) -> None:
    pictures = [Picture(ax, look) for ax, look in zip(sheet.panels, looks)]
    for picture, view, machine in zip(pictures, views, machines):
        view.draw(picture, machine)
    for picture, view, machine, title in zip(pictures, views, machines, titles):
        details = [] if "epsilon" in title else differing_details(picture, pictures)
        lines = [
            *(textwrap.fill(each, 30) for each in title.splitlines()),
            ask.sizes_of_sets(machine),
            *details,
        ]
        label(
            picture.ax,
            title="\n".join(filter(None, [*lines, None if sheet.is_own else view.title])),
        )
        view.keep_shape(picture.ax)
    if not views[0].projection:
        sheet.label_once()
    if views[0].title and sheet.is_own:
        sheet.figure.suptitle(views[0].title, parse_math=False, fontsize="medium")
    pictures[0].add_colour_bar(sheet.panels)
    if legend:
        sheet.add_legend(shared_entries(pictures))
    sheet.thin_ticks()


def _fitted(machine: Machine, points: list[dict[str, Any]], *arguments: Any) -> list[Any]:
    machines = [check_machine(machine).unfitted().set_params(**point) for point in points]
    fitted = []
    with Progress("Panels", "fits", len(points), None) as progress:
        for each in machines:
            fitted.append(fitted_copy(each, check_given(each, *arguments)))
            progress.advance()
    return fitted
