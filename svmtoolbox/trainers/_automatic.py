"""The default trainer."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .._support import Array
from ..solver import Batch, TrainingState
from ._active_set import ActiveSet, FreeSetTooLarge, largest_free_set
from ._base import Trainer
from ._chunking import STEPS_PER_VARIABLE, Chunking
from ._coordinate_descent import CoordinateDescent
from ._newton import Newton, newton_obstacle
from ._smo import pair_steps_on_each

# Only their `steps` are used. The settings, such as tol and max_iter, are Automatic's own.
_CHUNKING, _ACTIVE_SET = Chunking(), ActiveSet()
_NEWTON, _COORDINATES = Newton(), CoordinateDescent()

_MOST_FREE = 2000  # free variables, beyond which the active-set method hands back


class Automatic(Trainer):
    """The default trainer, which chooses among the others to suit the problem.

    ``solution.algorithm`` names those that it used. It takes `Newton` if the kernel has `Features`
    and the rows far outnumber them, and `CoordinateDescent` for the linear kernel on wide sparse
    data. Otherwise it starts with `Chunking`, and hands over to `Newton` or `ActiveSet` if progress
    is slow, as at a large C, a small `tol` or a kernel matrix of low rank. Many small problems,
    such as pairs of classes or folds, are solved together by the loop of `SMO`. It decides by
    counting operations, not by timing them, so a fit is repeatable.

    Parameters
    ----------
    tol, max_iter, max_time, memory_mb, threads, progress, callback, backend
        See `Trainer`.

    Examples
    --------
    >>> from svmtoolbox import Automatic, Linear, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(kernel=Linear(), C=1e6, trainer=Automatic(max_time=10))
    >>> svm.fit(*datasets.moons(5000)).solution.algorithm
    'Newton'
    """

    allows_float32 = allows_backend = True

    def steps(self, state: TrainingState) -> Iterator[int]:
        first_choice, trial = _trainer_on_w(state)
        if trial:
            yield from _chunk_until_it_crawls(state, may_leave_early=True, budget=trial)
        if first_choice:
            yield from _while_it_gains(state, state.hand_to(first_choice))
        yield from _chunk_until_it_crawls(state, may_leave_early=True)
        with suppress(FreeSetTooLarge):
            most_free = max(_MOST_FREE, 1.5 * state.free_count)
            for taken in state.hand_to(_ACTIVE_SET):
                yield taken
                if state.free_count > most_free:
                    break
            yield from _chunk_until_it_crawls(state, may_leave_early=False)
            yield from state.hand_to(_ACTIVE_SET)
        yield from state.hand_to(_CHUNKING)

    def batch_steps(self, batch: Batch) -> Array:
        batch.algorithm = "SMO"
        return pair_steps_on_each(batch)


def _trainer_on_w(state: TrainingState) -> tuple[Trainer | None, float]:
    """The trainer that works on w, if one may be quicker than working sets; and the nanoseconds of
    pair steps to try first. Those win if they are few, as at a small C."""
    problem, n = state.problem, len(state.problem)
    F = problem.gram.features() if n > 512 and problem.unit is not None else None
    if F is None:
        return None, 0.0
    d, stored = F.dimension, F.stored_values
    is_tall = n > 4 * d and newton_obstacle(problem, state.memory) is None
    newtons_cost = 1.5e7 + 6 * d**3 + 120 * n * d
    chunkings_cost = 3 * n**2 * problem.gram.evaluator.cost  # with few pair steps
    is_surely_quicker = newtons_cost < chunkings_cost if stored is None else d**3 < 3000 * n
    if is_tall and n > 1000 and is_surely_quicker:
        return _NEWTON, 0.0
    if n > 1000 and stored is not None and stored < 0.05 * d:
        return _COORDINATES, 0.0
    return (_NEWTON, 0.02 * newtons_cost) if is_tall else (None, 0.0)


def _while_it_gains(state: TrainingState, rounds: Iterator[int]) -> Iterator[int]:
    """The rounds, until a dozen in a row have failed to halve the violation."""
    least, idle = state.violation, 0
    for taken in rounds:
        yield taken
        least, idle = (state.violation, 0) if state.violation < least / 2 else (least, idle + 1)
        if idle == 12:
            return


def _chunk_until_it_crawls(
    state: TrainingState, may_leave_early: bool, budget: float = math.inf
) -> Iterator[int]:
    """Chunking's rounds, until pair steps pass a `budget` or the active-set method should win.

    That method should win once pair steps have cost more than it would need in all. With
    `may_leave_early`, the rounds also end when a working set uses up its pair steps far from the
    optimum, as at a very large C. More pair steps would leave ever more variables between their
    bounds.
    """
    spent, last = 0.0, state.objective  # costs are in nanoseconds, roughly
    for taken in state.hand_to(_CHUNKING):
        yield taken
        size, free = len(state.working_set), min(state.free_count, state.problem.rank + 2)
        cost, gain = taken * (60 + 0.3 * size), abs(state.objective - last)
        share = gain / (max(abs(state.objective), abs(last)) or 1.0)
        spent, last = spent + cost, state.objective
        if spent > budget:
            return
        if free > 0.7 * largest_free_set(state.memory) or taken < 4 * size:
            continue
        steps = 2 * state.free_count + 100 + 20 * share * np.count_nonzero(state.beta)
        if spent > steps * (1000 + 0.5 * free * (free + 128) + len(state.active)):
            return
        is_exhausted = taken >= STEPS_PER_VARIABLE * size and share > 0.2
        if may_leave_early and is_exhausted and cost > 0.15 * size * len(state.active):
            return
