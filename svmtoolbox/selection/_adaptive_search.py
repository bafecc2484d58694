"""A search that needs no grid."""

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..common import check_number
from ._base import ErrorEstimate
from ._default_ranges import natural_values
from ._evaluation import Evaluation
from ._search import Search

#: A point: for each parameter, how many times its starting value has been doubled.
Place = tuple[int, ...]

_STEPS = 4, 2, 1  # in doublings, from coarse to fine
_REACH = 24  # doublings from the start, beyond which a parameter does not go


class AdaptiveSearch(Search):
    """Tune parameters without a grid, by moving to better nearby values in ever smaller steps.

    This pattern search starts from values that suit the data, and tries each parameter 16 times
    larger and smaller. It keeps moving while that lowers the error, and then does the same with
    factors of 4 and 2. A point is dropped once its first folds show that it is unlikely to win.

    Choose it if you do not know what ranges to try, or if a grid takes too long. It finds a local
    minimum, so a full `GridSearch` sometimes does better.

    Parameters
    ----------
    machine
        The machine to tune, which gives every parameter that is not searched. It is not changed.
    parameters
        Names of positive, continuous parameters, such as ``["C", "kernel__gamma"]``, or a dict that
        gives each a starting value. By default, those of `GridSearch`'s default grid.
    criterion, n_jobs, progress
        See `Search`.

    Examples
    --------
    >>> from svmtoolbox import AdaptiveSearch, SupportVectorMachine, datasets
    >>> search = AdaptiveSearch(SupportVectorMachine()).fit(*datasets.checkerboard(400, squares=3))
    >>> sorted(search.best_params), search.best_error < 0.1
    (['C', 'kernel__gamma'], True)
    """

    def __init__(
        self,
        machine: Any,
        parameters: Sequence[str] | Mapping[str, float] | None = None,
        criterion: ErrorEstimate | None = None,
        *,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(machine, criterion, n_jobs=n_jobs, progress=progress)
        self.parameters = parameters

    def search(self, evaluate: Evaluation) -> None:
        start, errors = self._start(evaluate), dict[tuple[Place, int], float]()
        weights = evaluate.class_weights() if self.parameters is None else []
        options = [{"class_weight": each} for each in weights] or [{}]

        def best_with(places: list[tuple[Place, int]]) -> tuple[Place, int]:
            """Each place comes with the number of an option."""
            new = [p for p in places if p not in errors and max(map(abs, p[0])) <= _REACH]
            points = [
                {n: _doubled(n, v, k) for (n, v), k in zip(start.items(), place)} | options[option]
                for place, option in new
            ]
            errors.update(zip(new, np.nan_to_num(evaluate(points, race=True), nan=math.inf)))
            return min(errors, key=errors.__getitem__)  # of equals, the first

        def around(place: Place, option: int, step: int) -> list[tuple[Place, int]]:
            moved = [(other, option) for other in _neighbours(place, step)]
            return moved + [(place, other) for other in range(len(options))]

        here = best_with([((0,) * len(start), 0)])
        for step in _STEPS:
            while (better := best_with(around(*here, step))) != here:
                here = better

    def _start(self, evaluate: Evaluation) -> dict[str, float]:
        given = [self.parameters] if isinstance(self.parameters, str) else self.parameters
        if not isinstance(given, Mapping):
            natural, present = natural_values(evaluate), evaluate.machine.get_params()
            natural |= {"C": 4 * natural["C"]} if "C" in natural else {}
            names = natural if given is None else given
            given = {name: natural.get(name, present.get(name)) for name in names}
        if not given:
            raise ValueError(f"There is no parameter to search in {evaluate.machine!r}. Name some.")
        for name, value in given.items():
            evaluate.machine.set_params(**{name: value})  # it refuses an unknown name
            if name.endswith(("degree", "rank")) or not isinstance(value, numbers.Real):
                raise ValueError(
                    f"AdaptiveSearch varies positive, continuous numbers, and {name} is {value!r}. "
                    "Give it a start, as in parameters={'C': 1.0}, or use GridSearch."
                )
        return {
            name: check_number(name, value, 0, 1 if name == "nu" else math.inf)
            for name, value in given.items()
        }


def _doubled(name: str, value: float, times: int) -> float:
    """nu is a share, so its odds are doubled."""
    if name == "nu":
        return value * 2.0**times / (1 - value + value * 2.0**times)
    return float(value * 2.0**times)


def _neighbours(place: Place, step: int) -> Iterator[Place]:
    """One step along each axis, and along the valley in which the first two offset each other."""
    axes = np.eye(len(place), dtype=int)
    for direction in [*axes, *(axes[:1] - axes[1:2])]:
        for sign in 1, -1:
            yield tuple((place + sign * step * direction).tolist())
