"""A grid's values, checked."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..._support import snapshot

_MOST_POINTS = 100_000


def grid_axes(grid: Any) -> dict[str, list[Any]]:
    """Each parameter's values, checked."""
    if not isinstance(grid, Mapping):
        raise TypeError(
            f"grid must be a dict such as {{'C': [1, 10]}}, or a list of points, not {grid!r}."
        )
    axes = {}
    for name, values in grid.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise TypeError(f"grid[{name!r}] must be a list of values, such as [{values!r}].")
        values = itertools.islice(values, _MOST_POINTS + 1)
        axes[name] = [v.item() if isinstance(v, np.generic) else snapshot(v) for v in values]
        check_point_count(math.prod(map(len, axes.values())))
        if not axes[name]:
            raise ValueError(f"grid[{name!r}] is empty.")
    if not axes:
        raise ValueError("grid is empty. Name a parameter, or pass None for the default grid.")
    return axes


def check_point_count(points: int) -> None:
    if points > _MOST_POINTS:
        raise ValueError(
            f"The grid has more than the limit of {_MOST_POINTS:,} points. Give fewer, or use "
            "AdaptiveSearch."
        )
