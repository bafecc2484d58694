"""The default trainer."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from .._support import Array
from ..solver import LARGE, Batch, TrainingState
from ._active_set import ActiveSet, FreeSetTooLarge, largest_free_set
from ._base import Trainer
from ._chunking import STEPS_PER_VARIABLE, Chunking
from ._coordinate_descent import CoordinateDescent
from ._newton import Newton, newton_obstacle
from ._smo import SMO, pair_steps_on_each

# These have default settings, so `hand_to` runs them within the fit's own tol and limits.
_CHUNKING, _ACTIVE_SET = Chunking(), ActiveSet()
_NEWTON, _COORDINATES = Newton(), CoordinateDescent()


# The cost model. Times are rough, in nanoseconds, for n variables and d features. After a change,
# run examples/benchmarks/trainers.py, which times Automatic's choices against the other trainers.

# Choosing a trainer that works on w.
_SMALL = 512  # variables. With no more, working sets are always used.
_MEDIUM = 1000  # variables. With no more, pair steps are always tried first.
_TALL = 4  # variables for each feature, above which Newton is considered
_NEWTON_START_NS = 1.5e7  # for a fit of any size
_NEWTON_FACTOR_NS = 6  # times d^3, for all of a fit's factorisations
_NEWTON_PASS_NS = 120  # times n d, for all of a fit's passes over the features
_CHUNKING_PASSES = 3  # over the n^2 kernel values, in a fit with few pair steps
_SPARSE_NEWTON_LIMIT = 3000  # d^3 / n, below which Newton wins on sparse rows
_COORDINATE_DENSITY = 0.05  # stored values in a row / d, below which coordinate descent wins
_TRIAL_SHARE = 0.02  # of Newton's time, to spend first on pair steps if the winner is unclear
_IDLE_ROUNDS = 12  # that fail to halve the violation, after which such a trainer is dropped

# Starting with SMO.
_DEAREST_FOR_SMO = 2.0  # nanoseconds for a kernel value

# Leaving Chunking for ActiveSet.
_PAIR_STEP_NS, _PAIR_SCAN_NS = 60, 0.3  # for a step, and for each variable in its working set
_UPDATE_NS = 0.15  # for each kernel value in the gradient's update after a working set
_EASY_STEPS = 4  # pair steps for each variable. A working set that takes fewer was easy.
_FAR_GAIN = 0.2  # share of the objective. A round that gains more was far from the optimum.
_BASE_STEPS, _STEPS_PER_FREE = 100, 2  # ActiveSet's steps: in any fit, and for each free variable
_STEPS_PER_SUPPORT = 20  # and for each support vector, times the last round's share of gain
_ACTIVE_STEP_NS = 1000  # for one such step, plus 1 ns for each active variable
_BLOCK_ENTRY_NS = 0.5  # and for each kernel value between a free variable and a priced one
_EXTRA_PRICED = 128  # variables that a step prices beside the free ones
_FREE_SET_SHARE = 0.7  # of the largest free set that fits in memory. With more, Chunking goes on.

# Leaving ActiveSet again, once its free set is beyond both of these.
_MOST_FREE = 2000  # variables
_MOST_GROWTH = 1.5  # times the free set that it began with


class Automatic(Trainer):
    """The default trainer, which chooses among the others to suit the problem.

    ``solution.algorithm`` names those that it used. It takes `Newton` if the kernel has `Features`
    and the rows far outnumber them, and `CoordinateDescent` for the linear kernel on wide sparse
    data. Otherwise it starts with `Chunking`, or with `SMO` on a few thousand rows, and hands over
    to `Newton` or `ActiveSet` if progress is slow, as at a large C, a small `tol` or a kernel
    matrix of low rank. Many small problems, such as pairs of classes or folds, are solved together
    by the loop of `SMO`. It decides by counting operations, not by timing them, so a fit is
    repeatable.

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

    allows_float32 = allows_backend = fetches_rows = True

    def steps(self, state: TrainingState) -> Iterator[int]:
        first_choice, trial = _trainer_on_w(state)
        if trial:
            yield from _chunk_until_it_crawls(state, may_leave_early=True, budget=trial)
        if first_choice:
            yield from _while_it_gains(state, state.hand_to(first_choice))
        elif _suits_smo(state):
            yield from state.hand_to(SMO(max_iter=len(state.problem)))  # an easy fit takes fewer
        yield from _chunk_until_it_crawls(state, may_leave_early=True)
        # If the free set grows too far, go back to Chunking, and later try ActiveSet once more. If
        # that set does not fit in memory, Chunking finishes.
        with suppress(FreeSetTooLarge):
            most_free = max(_MOST_FREE, _MOST_GROWTH * state.free_count)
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
    F = problem.gram.features() if n > _SMALL and problem.unit is not None else None
    if F is None:
        return None, 0.0
    d, stored = F.dimension, F.stored_values
    is_tall = n > _TALL * d and newton_obstacle(problem, state.memory) is None
    newton_ns = _NEWTON_START_NS + _NEWTON_FACTOR_NS * d**3 + _NEWTON_PASS_NS * n * d
    chunking_ns = _CHUNKING_PASSES * n**2 * problem.gram.cost
    newton_wins = newton_ns < chunking_ns if stored is None else d**3 < _SPARSE_NEWTON_LIMIT * n
    if is_tall and n > _MEDIUM and newton_wins:
        return _NEWTON, 0.0
    if n > _MEDIUM and stored is not None and stored < _COORDINATE_DENSITY * d:
        return _COORDINATES, 0.0
    return (_NEWTON, _TRIAL_SHARE * newton_ns) if is_tall else (None, 0.0)


def _suits_smo(state: TrainingState) -> bool:
    """On a few thousand variables, a scan of them all is quicker than a round of working sets."""
    n, cost = len(state.problem), state.problem.gram.cost
    is_cheap = _SMALL < n <= LARGE and cost <= _DEAREST_FOR_SMO
    return is_cheap and state.has_source and not state.problem.is_stiff


def _while_it_gains(state: TrainingState, rounds: Iterator[int]) -> Iterator[int]:
    """The rounds, until `_IDLE_ROUNDS` in a row have failed to halve the violation."""
    least, idle = state.violation, 0
    for taken in rounds:
        yield taken
        least, idle = (state.violation, 0) if state.violation < least / 2 else (least, idle + 1)
        if idle == _IDLE_ROUNDS:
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
    spent, last = 0.0, state.objective
    for taken in state.hand_to(_CHUNKING):
        yield taken
        size, free = len(state.working_set), min(state.free_count, state.problem.rank + 2)
        cost, gain = taken * (_PAIR_STEP_NS + _PAIR_SCAN_NS * size), abs(state.objective - last)
        share = gain / (max(abs(state.objective), abs(last)) or 1.0)
        spent, last = spent + cost, state.objective
        if spent > budget:
            return
        if free > _FREE_SET_SHARE * largest_free_set(state.memory) or taken < _EASY_STEPS * size:
            continue
        steps: float = _STEPS_PER_FREE * state.free_count + _BASE_STEPS
        steps += _STEPS_PER_SUPPORT * share * np.count_nonzero(state.beta)
        block_ns = _BLOCK_ENTRY_NS * free * (free + _EXTRA_PRICED)
        if spent > steps * (_ACTIVE_STEP_NS + block_ns + len(state.active)):
            return
        is_exhausted = taken >= STEPS_PER_VARIABLE * size and share > _FAR_GAIN
        if may_leave_early and is_exhausted and cost > _UPDATE_NS * size * len(state.active):
            return
