"""Decomposition into working sets."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._support import Array, check_choice, check_count, store_arguments
from ..gram import Backend
from ..solver import Subproblem, TrainingState, sample
from ._base import DEFAULT_TOL, Trainer
from ._smo import solve_by_pairs

_SMALLEST = 512  # a problem this small is one working set
_LARGEST = 3072  # beyond this a block leaves the processor's last cache

#: The most pair steps that a working set is given, for each of its variables.
STEPS_PER_VARIABLE = 30


class Chunking(Trainer):
    """Optimises a few hundred or thousand variables at a time, while the rest are held fixed.

    Each round chooses such a *working set*, solves it by the pair steps of `SMO`, and then updates
    the gradient. The set's kernel values stay in the processor's cache, and the update is one large
    product on several threads. That makes it the fastest trainer on most data. See Osuna, Freund
    and Girosi (1997), and Joachims (1999) for shrinking, which sets aside the variables that have
    settled at a bound.

    Parameters
    ----------
    size
        The number of variables in a working set. Up to half are kept from the last set, if they are
        not at a bound, and the rest are those that violate the KKT conditions most. By default the
        size adapts to the problem. "grow" is Vapnik's original form, whose set holds all the
        support vectors, as far as `memory_mb` allows, and the worst violators.
    tol, max_iter, max_time, memory_mb, threads, progress, callback, backend
        See `Trainer`. An iteration is one pair step within a working set.

    Examples
    --------
    >>> from svmtoolbox import Chunking, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(trainer=Chunking(size=32)).fit(*datasets.moons())
    >>> svm.solution.converged
    True
    """

    allows_float32 = allows_backend = True

    size: int | str | None

    def __init__(
        self,
        *,
        size: int | str | None = None,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        max_time: float | None = None,
        memory_mb: float = 1024,
        threads: int | None = None,
        progress: bool | None = None,
        callback: Callable[[TrainingState], Any] | None = None,
        backend: Backend | None = None,
    ) -> None:
        store_arguments(locals())
        self.check_parameters()

    def check_parameters(self) -> None:
        super().check_parameters()
        if isinstance(self.size, str):
            check_choice("size, if not a number,", self.size, ["grow"])
        elif self.size is not None:
            check_count("size", self.size, 2)

    def steps(self, state: TrainingState) -> Iterator[int]:
        chosen = np.zeros(0, np.int64)
        while True:
            state.shrink()
            chosen = _grown_set(state) if self.size == "grow" else self._next_set(state, chosen)
            subproblem = state.subproblem(chosen)
            most = min(max(STEPS_PER_VARIABLE * len(chosen), 1000), 10**8 // len(chosen))
            yield solve_by_pairs(state, subproblem, _aim(state, subproblem), most)

    def _next_set(self, state: TrainingState, last: Array) -> Array:
        """The last set's newest free variables, up to half of the size, and the worst violators."""
        size = min(int(self.size or _suitable_size(state)), state.largest_subproblem)
        if len(state.active) <= size:
            return state.active
        newest_first = state.free(last[::-1] if len(last) else None)
        most_kept = min(size // 2, max(size - 2 * max(len(state.problem.totals), 1), 0))
        kept = newest_first[:most_kept][::-1]
        fresh = size - len(kept)
        return state.violators(fresh, kept, _candidates(state, kept, fresh))


def _grown_set(state: TrainingState) -> Array:
    """Every support vector, and half as many of the worst violators."""
    active, most = state.active, state.largest_subproblem
    support = active[state.beta[active] != 0]
    fresh = min(max(len(support) // 2, min(len(active) // 8, 256), 4), most // 2)
    if len(support) + fresh > most:
        support = state.free(support)[: most - fresh]
    return state.violators(fresh, support)


def _suitable_size(state: TrainingState) -> int:
    """Twice the free variables, since those are revisited most. A size near the whole is rounded up
    to it."""
    size, active = min(max(2 * state.free_count, _SMALLEST), _LARGEST), len(state.active)
    return active if active < 1.3 * size else size + -size % 64


def _candidates(state: TrainingState, free: Array, wanted: int) -> Array | None:
    """The variables to choose the worst violators from, or None for all the active ones.

    While violators abound, the very worst are outliers that lie together, and a step on them alone
    bends f too far. So a sample is taken that holds about twice as many as are wanted.
    """
    problem, active = state.problem, state.active
    counts = np.bincount(problem.group[free], minlength=max(len(problem.totals), 1))
    if len(active) < 6 * wanted or wanted < 64 or not counts.all():
        return None
    multipliers = np.bincount(problem.group[free], state.gradient[free]) / counts
    probe, clearly = sample(active, 512, state.iterations), 0.04 * state.violation
    beta, excess = state.beta[probe], state.gradient[probe] - multipliers[problem.group[probe]]
    should_rise = (beta == problem.lower[probe]) & (excess > clearly)
    should_fall = (beta == problem.upper[probe]) & (excess < -clearly)
    share = np.count_nonzero(should_rise | should_fall) / len(probe)
    if share * len(active) <= 2 * wanted:
        return None
    return sample(active, int(2 * wanted / share), state.iterations)


def _aim(state: TrainingState, subproblem: Subproblem) -> float:
    """The violation to solve a working set to."""
    if subproblem.variables is not state.active:  # more is wasted while the rest are far off
        return max(0.125 * subproblem.violation, 0.9 * state.tolerance)
    if len(state.problem) <= 128:  # three more digits cost microseconds
        return max(1e-3 * state.tolerance, subproblem.resolution)
    # A nu machine's tolerance moves with its margin, so it must be looked at again on the way.
    return max(0.01 * state.violation if state.problem.unit is None else 0.0, 0.9 * state.tolerance)
