"""Grid search."""

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..common import snapshot, warn
from ._base import ErrorEstimate
from ._default_ranges import default_grid
from ._evaluation import Evaluation, SearchResults
from ._search import Search

_MOST_POINTS = 100_000


class GridSearch(Search):
    """Try every combination of some parameters, and keep the one with the least estimated error.

    Choose it to see the error over a whole range, or for parameters that are not numbers. To save
    time, each fit starts from the solution at the previous C. See `Search` for ties, points that
    fail, and Ctrl-C.

    Parameters
    ----------
    machine
        The machine to tune, which gives every parameter that is not searched. It is not changed.
    grid
        A dict that maps names such as "C", "kernel__gamma", "kernel" or "trainer" to the values to
        try. Or a list of points, such as ``[{"C": 1}, {"C": 10, "scale": True}]``. The default grid
        has C or nu, a regression's epsilon, and the gamma of an `RBF` or `Laplacian` kernel, over
        ranges that suit X and y.
    criterion, n_jobs, progress
        See `Search`.

    Examples
    --------
    >>> from svmtoolbox import GridSearch, SpanRule, SupportVectorMachine, datasets
    >>> grid = {"C": [0.01, 1, 100], "kernel__gamma": [0.01, 1, 3, 1000]}
    >>> search = GridSearch(SupportVectorMachine(), grid, criterion=SpanRule())
    >>> search.fit(*datasets.moons()).errors.shape
    (3, 4)
    """

    def __init__(
        self,
        machine: Any,
        grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        *,
        criterion: ErrorEstimate | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(machine, criterion, n_jobs=n_jobs, progress=progress)
        self.grid = grid

    def search(self, evaluate: Evaluation) -> None:
        if self.grid is None:
            evaluate.grid(grid_axes(default_grid(evaluate)))
        elif isinstance(self.grid, list | tuple) and self.grid:
            _check_size(len(self.grid))
            evaluate(self.grid)
        else:
            evaluate.grid(grid_axes(self.grid))

    def _advise(self, found: SearchResults) -> None:
        # The default grid's three values of epsilon span all that helps.
        complete = ["epsilon"] if self.grid is None else []
        edges = [
            f"{name}={found.params[name]:g}"
            for name, values in found.axes.items()
            if name not in complete and _is_open_edge(name, found.params[name], values)
        ]
        if edges:
            where = " and ".join(edges)
            warn(
                f"The best point is on the grid's edge, at {where}. Extend the grid, or use "
                "AdaptiveSearch."
            )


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
        _check_size(math.prod(map(len, axes.values())))
        if not axes[name]:
            raise ValueError(f"grid[{name!r}] is empty.")
    if not axes:
        raise ValueError("grid is empty. Name a parameter, or pass None for the default grid.")
    return axes


def _check_size(points: int) -> None:
    if points > _MOST_POINTS:
        raise ValueError(
            f"The grid has more than the limit of {_MOST_POINTS:,} points. Give fewer, or use "
            "AdaptiveSearch."
        )


def _is_open_edge(name: str, best: Any, values: list[Any]) -> bool:
    """Whether `best` is an end of a numeric axis that could be extended."""
    if name.startswith("trainer") or len(values) < 2:
        return False
    if not all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in values):
        return False
    limit = best in (0, math.inf) or (best == 1 and name.endswith(("nu", "degree")))
    return best in (min(values), max(values)) and not limit
