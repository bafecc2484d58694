"""A search that needs no grid."""

import inspect
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..._support import check_number
from ...machines import Machine
from ..estimates import ErrorEstimate
from ._default_ranges import natural_values
from ._evaluation import Evaluation
from ._search import Search

#: A point: for each parameter, how many steps it is from its starting value.
Place = tuple[int, ...]

_STEPS = 4, 2, 1  # in doublings, from coarse to fine
_AMOUNTS = "C", "nu", "epsilon", "gamma", "sigma", "coef0", "factor"
_NEGLIGIBLE = 0.1  # standard errors. After a smaller gain, the steps get finer.
_REACH = 24  # doublings from the start, beyond which a parameter does not go


class AdaptiveSearch(Search):
    """Tune parameters without a grid, by moving to better nearby values in ever smaller steps.

    This pattern search starts from values that suit the data, and tries each parameter 16 times
    larger and smaller. It keeps moving while that lowers the error noticeably, and then does the
    same with factors of 4 and 2. A point is dropped once its first folds show that it is unlikely
    to win.

    Choose it if you do not know what ranges to try, or if a grid takes too long. It finds a local
    minimum, so a full `GridSearch` sometimes does better.

    Parameters
    ----------
    machine
        The machine to tune, which gives every parameter that is not searched. It is not changed.
    parameters
        Names of positive parameters, such as ``["C", "kernel__gamma"]``, or a dict that
        gives each a starting value. By default, those of `GridSearch`'s default grid. One that
        starts as an int, such as a degree, stays whole and moves by 4, 2 and 1, unless its default
        is a float. Give a float as its start to have it vary freely.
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
        machine: Machine,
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
            fresh = {
                (place, option): {n: _moved(n, v, k) for (n, v), k in zip(start.items(), place)}
                for place, option in places
                if (place, option) not in errors and max(map(abs, place)) <= _REACH
            }
            new = [key for key, point in fresh.items() if min(point.values()) > 0]
            points = [fresh[place, option] | options[option] for place, option in new]
            errors.update(zip(new, np.nan_to_num(evaluate(points, race=True), nan=math.inf)))
            return min(errors, key=errors.__getitem__)  # of equals, the first

        def around(place: Place, option: int, step: int) -> list[tuple[Place, int]]:
            moved = [(other, option) for other in _neighbours(place, step)]
            return moved + [(place, other) for other in range(len(options))]

        here = best_with([((0,) * len(start), 0)])
        for step in _STEPS:
            while True:
                before, here = errors[here], best_with(around(*here, step))
                noise = evaluate.standard_errors()[np.argmin(list(errors.values()))]
                if not before - errors[here] > _NEGLIGIBLE * np.nan_to_num(noise):
                    break

    def _start(self, evaluate: Evaluation) -> dict[str, float]:
        given: Any = [self.parameters] if isinstance(self.parameters, str) else self.parameters
        if not isinstance(given, Mapping):
            natural, present = natural_values(evaluate), evaluate.machine.get_params()
            natural |= {"C": 4 * natural["C"]} if "C" in natural else {}
            names = natural if given is None else given
            given = {name: natural.get(name, present.get(name)) for name in names}
            if is_open := [name for name in given if name in present and given[name] is None]:
                kernel = evaluate.fit(evaluate.machine).model_.space.kernel
                used = {f"kernel__{name}": value for name, value in kernel.get_params().items()}
                given |= {name: used[name] for name in is_open if np.isscalar(used.get(name))}
        if not given:
            raise ValueError(f"There is no parameter to search in {evaluate.machine!r}. Name some.")
        start = dict[str, float]()
        for name, value in given.items():
            machine = evaluate.machine.unfitted().set_params(**{name: value})  # it checks the name
            if isinstance(value, bool) or not isinstance(value, numbers.Real):
                raise ValueError(
                    f"AdaptiveSearch varies positive numbers, and {name} is {value!r}. "
                    "Give it a start, as in parameters={'C': 1.0}, or use GridSearch."
                )
            number = check_number(name, value, 0, 1 if name == "nu" else math.inf)
            start[name] = int(number) if _is_whole(machine, name, value) else number
        return start


def _is_whole(machine: Machine, name: str, value: Any) -> bool:
    """Whether a parameter counts something: it is an int, and neither its name nor its default says
    otherwise."""
    path, _, last = name.rpartition("__")
    owner = machine.get_params().get(path, machine)
    declared = inspect.signature(type(owner)).parameters.get(last)
    has_float = declared is not None and isinstance(declared.default, float)
    is_int = isinstance(value, numbers.Integral) and not has_float and last not in _AMOUNTS
    return is_int or (last in ("degree", "rank") and value == int(value))


def _moved(name: str, value: float, steps: int) -> float:
    """An amount is doubled at each step, and so are the odds of nu, which is a share. A whole
    number moves by 1, or by a quarter of its start if that is more."""
    if isinstance(value, int):
        return value + steps * max(value // 4, 1)
    if name == "nu":
        return value * 2.0**steps / (1 - value + value * 2.0**steps)
    return float(value * 2.0**steps)


def _neighbours(place: Place, step: int) -> Iterator[Place]:
    """One step along each axis, and along the valley in which the first two offset each other."""
    axes = np.eye(len(place), dtype=int)
    for direction in [*axes, *(axes[:1] - axes[1:2])]:
        for sign in 1, -1:
            yield tuple((place + sign * step * direction).tolist())
