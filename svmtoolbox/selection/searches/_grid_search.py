"""Grid search."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ..._support import warn
from ...machines import Machine
from ..estimates import ErrorEstimate
from ._axes import check_point_count
from ._default_ranges import default_grid
from ._evaluation import Evaluation
from ._search import Search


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
        has C or nu, a regression's epsilon, and the width of a kernel such as `RBF`, over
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
        machine: Machine,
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
            evaluate.grid(default_grid(evaluate))
        elif isinstance(self.grid, list | tuple) and self.grid:
            check_point_count(len(self.grid))
            evaluate(self.grid)
        else:
            evaluate.grid(cast(Any, self.grid))

    def advise(self) -> None:
        results, best = self.results, self.best_params
        if isinstance(self.grid, list | tuple):
            return
        names = results.columns[: results.columns.index("error")]
        # The default grid's three values of epsilon span all that helps.
        names = [name for name in names if self.grid is not None or name != "epsilon"]
        edges = [
            f"{n}={best[n]:g}" for n in names if _is_open_edge(n, best[n], results[n].tolist())
        ]
        if edges:
            warn(
                f"The best point is on the grid's edge, at {' and '.join(edges)}. Extend the grid, "
                "or use AdaptiveSearch."
            )


def _is_open_edge(name: str, best: Any, values: list[Any]) -> bool:
    """Whether `best` is an end of a numeric axis that could be extended."""
    if name.startswith("trainer"):
        return False
    if not all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in values):
        return False
    limit = best in (0, math.inf) or (best == 1 and name.endswith(("nu", "degree")))
    return best in (min(values), max(values)) and min(values) < max(values) and not limit
