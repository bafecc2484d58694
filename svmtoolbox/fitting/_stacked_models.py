"""The binary models of a solved stack, which stay in its arrays until they are asked for.

With hundreds of classes, making every model and its `Solution` would take longer than training.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._support import Array
from ..gram import CHECKED_SIGMAS
from ..solver import Stack
from ._binary_model import BinaryModel, TrainingSet, row_bounds


class StackedModels:
    """The fields of a solved stack's binary models, with each array for all of them together."""

    def __init__(self, joined: TrainingSet, stack: Stack) -> None:
        problem, beta = stack.problem, stack.beta
        outputs = problem.linear - stack.gradient
        self.arrays = {name: getattr(joined, name) for name in ("rows", "targets", "weights")} | {
            "coefficients": beta,
            "bounds": row_bounds(beta, problem.lower, problem.upper),
            "outputs": outputs if problem.ridge is None else outputs - problem.ridge * beta,
            "errors": stack.errors / CHECKED_SIGMAS,
        }
        self.stack, self._edges = stack, stack.edges.tolist()

    def part(self, k: int, status: str) -> BinaryModel:
        part = object.__new__(_PartOfStack)
        part.__dict__.update(source=(self, k), status=status)
        return part

    def field(self, k: int, name: str) -> Any:
        if name in self.arrays:
            return self.arrays[name][self._edges[k] : self._edges[k + 1]]
        return self.stack.solution(k) if name == "solution" else -self.stack.multipliers.item(k)


class _PartOfStack(BinaryModel):
    """Takes each field from its stack when that is first read."""

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dataclass_fields__:
            raise AttributeError(name)
        results, k = self.__dict__["source"]
        return self.__dict__.setdefault(name, results.field(k, name))

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return BinaryModel(**fields).__reduce__()


def _by_stack(
    parts: Sequence[BinaryModel],
) -> tuple[dict[StackedModels, list[int]], list[BinaryModel]]:
    """The numbers of the parts in each stack, and the parts that are in none."""
    stacked, others = defaultdict[StackedModels, list[int]](list), []
    for part in parts:
        if (source := vars(part).get("source")) is None:
            others.append(part)
        else:
            stacked[source[0]].append(source[1])
    return stacked, others


def rows_where(parts: Sequence[BinaryModel], holds: Callable[[Any], Array]) -> Iterator[Array]:
    """The rows of which something holds in any part, a stack at a time. `holds` is given an object
    with a part's arrays, and returns a mask."""
    stacked, others = _by_stack(parts)
    for results, numbers in stacked.items():
        sizes = np.diff(results.stack.edges)
        is_there = np.isin(np.arange(len(sizes)), numbers).repeat(sizes)
        yield results.arrays["rows"][is_there & holds(SimpleNamespace(**results.arrays))]
    yield from (part.rows[holds(part)] for part in others)


def objective_and_algorithm(parts: Sequence[BinaryModel]) -> tuple[float, str]:
    """The sum of the parts' objectives, and the algorithms that solved them."""
    stacked, others = _by_stack(parts)
    objectives = [part.solution.objective for part in others]
    algorithms = {part.solution.algorithm for part in others}
    for results, numbers in stacked.items():
        objectives.append(results.stack.objectives[numbers].sum())
        algorithms.add(results.stack.algorithm)
    return math.fsum(objectives), "; ".join(sorted(algorithms))
