"""Reading back what is on some Axes."""

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.contour import ContourSet


def scatters(ax):
    return [each for each in ax.collections if isinstance(each, PathCollection)]


def legend(ax):
    return [text.get_text() for text in (ax.get_legend() or ax.figure.legends[0]).get_texts()]


def lines_at(ax, level):
    contours = [each for each in ax.collections if isinstance(each, ContourSet) and not each.filled]
    return next(
        path.vertices
        for each in contours
        for at, path in zip(each.levels, each.get_paths())
        if at == level
    )


def rows_drawn(ax, y):
    """Each row's place, from the scatters of the classes."""
    places = np.empty((len(y), 2))
    for label, drawn in zip(np.unique(y), scatters(ax)):
        places[y == label] = drawn.get_offsets()
    return places


def points_drawn(ax):
    return {tuple(point) for each in scatters(ax) for point in np.asarray(each.get_offsets())}
