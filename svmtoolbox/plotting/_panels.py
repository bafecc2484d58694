"""A sheet of pictures, one for each point of a grid."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._support import Array, Progress
from ..machines import Machine, check_given, check_machine, fitted_copy
from ..selection.searches import grid_axes
from . import _asking as ask
from ._legend import add_shared_legend
from ._picture import Picture, shared_entries
from ._style import Look, figure_size, label, short
from ._views import choose_view

_MOST_PANELS = 100


def plot_panels(
    machine: Machine,
    X: Any,
    y: Any,
    grid: Mapping[str, Any],
    sample_weight: Any = None,
    *,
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
    view, features, at, resolution, legend, colors, markers, ring_size
        As in `plot_machine`.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorMachine, datasets, plot_panels
    >>> grid = {"C": [0.1, 10], "kernel__gamma": [0.1, 1, 10]}
    >>> plot_panels(SupportVectorMachine(), *datasets.moons(60), grid).shape
    (2, 3)
    """
    from matplotlib import pyplot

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

    rows, columns = (1, *shape)[-2:]
    size = figure_size(2.6 * columns + 2.4, 2.4 * rows + 0.9)
    figure, is_flat = pyplot.figure(figsize=size, layout="constrained"), not views[0].projection
    options: Any = {"subplot_kw": {"projection": views[0].projection}, "squeeze": False}
    sheet = figure.subplots(rows, columns, sharex=is_flat, sharey=is_flat, **options)
    pictures = [Picture(ax, look) for ax in sheet.flat]
    for picture, chosen, each, point in zip(pictures, views, fitted, points):
        chosen.draw(picture, each)
        settings = [f"{name.removeprefix('kernel__')} = {short(v)}" for name, v in point.items()]
        heading = ", ".join(settings) if sum(map(len, settings)) < 30 else "\n".join(settings)
        label(picture.ax, title=f"{heading}\n{ask.sizes_of_sets(each)}")
    if is_flat:
        _label_once(figure, sheet)
    if views[0].title:
        figure.suptitle(views[0].title, parse_math=False, fontsize="medium")
    pictures[0].add_colour_bar(sheet)
    if legend:
        add_shared_legend(figure, shared_entries(pictures))
    return np.asarray(sheet.reshape(shape))


def _fitted(machine: Machine, points: list[dict[str, Any]], *arguments: Any) -> list[Any]:
    machines = [check_machine(machine).unfitted().set_params(**point) for point in points]
    fitted = []
    with Progress("Panels", "fits", len(points), None) as progress:
        for each in machines:
            fitted.append(fitted_copy(each, check_given(each, *arguments)))
            progress.advance()
    return fitted


def _label_once(figure: Any, sheet: Array) -> None:
    style = {"parse_math": False, "fontsize": sheet[0, 0].xaxis.label.get_fontsize()}
    figure.supxlabel(sheet[0, 0].get_xlabel(), **style)
    figure.supylabel(sheet[0, 0].get_ylabel(), **style)
    for ax in sheet.flat:
        label(ax, "", "")
