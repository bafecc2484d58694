"""The Trainer base class: settings, and the loop that every algorithm shares."""

import copy
import math
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any, Self, cast

import numpy as np

from .._support import (
    Array,
    Parameterised,
    Progress,
    check_choice,
    check_count,
    check_number,
    checkpoint,
    defining_class,
)
from .._support.jit import clock
from ..data import check_numbers
from ..gram import Backend
from ..pickles import Default
from ..solver import (
    GOAL,
    LARGE,
    SMALL,
    Batch,
    Certificate,
    DualProblem,
    History,
    Solution,
    Start,
    TrainingState,
    needs_crossover,
    stalls,
)

DEFAULT_TOL = Default(1e-3)


class NotApplicable(ValueError):
    """A trainer was given a problem that it does not support."""


class Trainer(Parameterised, ABC):
    """The base class of training algorithms, which solve a machine's `DualProblem`.

    Pass one as a machine's `trainer`. All reach the same optimum, at different speeds. A trainer
    holds only settings, so it can be reused. To write your own, subclass this and implement
    `steps`. The base class decides when to stop, keeps the history, and checks the result.

    Parameters
    ----------
    tol
        The accuracy at which training stops. It limits the *KKT violation*, which measures how far
        the variables are from the conditions for an optimum, and is zero there. `DualProblem`
        defines it. If a regression leaves C and epsilon open, the default is a share of the spread
        of y.
    max_iter
        The most iterations for one dual problem. By default it is 10 million, or 500 for each
        variable if that is more.
    max_time
        The most seconds for one fit, not counting compilation.
    memory_mb
        The most memory for kernel values and factorisations, in MiB.
    threads
        The most threads to use. By default there is one per usable core, within OMP_NUM_THREADS,
        NUMBA_NUM_THREADS, a container's quota and a Dask worker's threads. The number never changes
        a result.
    progress
        True or False shows or hides a progress bar. By default it appears after two seconds in an
        interactive session.
    callback
        A function that is called with the `TrainingState` after each *round*, which is a short run
        of iterations. If it returns True, training stops.
    backend
        An `ArrayBackend` or a `DaskBackend`, to train and predict on a GPU or a cluster. Of the
        built-in trainers, only `Chunking` and `Automatic` take one.

    Examples
    --------
    >>> from svmtoolbox import SMO, Trainer
    >>> isinstance(SMO(tol=1e-6, max_time=60), Trainer)
    True
    """

    #: Whether the gradient may be updated in float32, where that is accurate enough. It is about
    #: twice as fast for large moves. The certificate is in float64 either way.
    allows_float32 = False

    #: Whether a backend may hold the gradient. The trainer must then work on `state.active` alone,
    #: which may change between rounds, but keeps the free variables and the last working set.
    allows_backend = False

    #: Whether its `batch_steps` can use `fetch_row`. It then gets larger problems too.
    fetches_rows = False

    def __init__(
        self,
        *,
        tol: float = DEFAULT_TOL,
        max_iter: int | None = None,
        max_time: float | None = None,
        memory_mb: float = 1024,
        threads: int | None = None,
        progress: bool | None = None,
        callback: Callable[[TrainingState], Any] | None = None,
        backend: Backend | None = None,
    ) -> None:
        self.tol = tol
        self.max_iter = max_iter
        self.max_time = max_time
        self.memory_mb = memory_mb
        self.threads = threads
        self.progress = progress
        self.callback = callback
        self.backend = backend
        self._check_settings()

    def check_parameters(self) -> None:
        if not hasattr(self, "memory_mb"):
            name = type(self).__name__
            raise TypeError(f"{name}'s constructor must call super().__init__(**settings).")
        self._check_settings()

    def _check_settings(self) -> None:
        """Check the shared settings alone, as `__init__` runs before a subclass stores its own."""
        check_number("tol", self.tol)
        check_number("memory_mb", self.memory_mb)
        check_choice("progress", self.progress, (None, True, False))
        for name in "max_iter", "threads":
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.max_time is not None:
            check_number("max_time", self.max_time, closed="]")
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be callable, not {self.callback!r}.")
        if self.backend is not None and not isinstance(self.backend, Backend):
            raise TypeError(
                "backend must be ArrayBackend(namespace), DaskBackend(client) or None, not "
                f"{self.backend!r}."
            )
        if self.backend is not None and not self.allows_backend:
            raise ValueError(
                f"{type(self).__name__} cannot work with a backend. Automatic and Chunking can."
            )

    def __sklearn_clone__(self) -> Self:
        return copy.copy(self)

    @abstractmethod
    def steps(self, state: TrainingState) -> Iterator[int]:
        """A generator that improves `state`. After each round, it yields that round's iterations.

        It may loop for ever: it is resumed only while the point is not yet optimal. Keep each round
        short, since the limits and the callback are checked only between rounds.
        """

    def batch_steps(self, batch: Batch) -> Any:
        """Implement this to solve many small problems at once, such as folds or pairs of classes.

        Improve each problem of the `Batch`, and return how many iterations each took. One that the
        certificate does not then accept goes to `steps`.
        """
        raise NotImplementedError

    @property
    def largest_in_batch(self) -> int:
        """The most variables in a problem for `batch_steps`. Zero unless it has that method, from a
        class no older than its `steps` and `solve`."""
        return _largest_in_batch(cast(Any, type(self)), self.fetches_rows)

    def supports(self, problem: DualProblem) -> bool:
        """Whether this trainer applies to `problem`. If not, `solve` and `fit` raise an error."""
        if not isinstance(problem, DualProblem):
            raise TypeError(f"Expected a DualProblem, such as svm.problem, not {problem!r}.")
        return self.obstacle(problem) is None

    def obstacle(self, problem: DualProblem) -> str | None:
        """Why this trainer does not apply to `problem`, or None if it does. `fit` quotes it."""
        return None

    def memory_for(self, problem: DualProblem) -> float:
        """The bytes for this trainer: `memory_mb`, or half if the matrix stores kernel rows."""
        return self.memory_mb * 2**20 / (2 if problem.gram.stored_bytes else 1)

    def solve(self, problem: DualProblem, start: Any = None) -> Solution:
        """Solve `problem`. `start` may give first values for beta, which need not be feasible."""
        self.check_parameters()
        if not self.supports(problem):
            reason = self.obstacle(problem) or "its `supports` is False"
            raise NotApplicable(
                f"{type(self).__name__} does not apply here: {reason}. Automatic, SMO, Chunking, "
                "ActiveSet and CoordinateDescent apply to every problem."
            )
        began, n = clock(), len(problem)
        if not isinstance(start, Start):
            start = Start(np.zeros(n) if start is None else check_numbers(start, "start", n))
        gram = problem.gram.on(self.backend, self.memory_mb).view(self.threads)
        problem = problem.with_gram(gram)  # which counts its own evaluations
        certificate = Certificate(problem, start, float(self.tol), self.allows_float32)
        max_iter = int(self.max_iter or max(10**7, 500 * n))
        goal = goal_of(problem) if (goal_of := GOAL.get()) else math.inf
        history = History(problem.gram, began, bool(start.beta.any()), goal)
        is_watched = self.callback is not None
        state = TrainingState(certificate, self.memory_for(problem), max_iter, is_watched, history)
        with closing(certificate.gradient), _unchanged(problem, type(self).__name__):
            limit = self._run(state, certificate, history)
            return certificate.solution(limit, state.iterations, history, type(self).__name__)

    def _run(self, state: TrainingState, certificate: Certificate, history: History) -> str | None:
        """Step until the point is optimal or no longer improves, or return the limit it met."""
        rounds, has_stalled = self.steps(state), stalls(state, certificate)
        if not isinstance(rounds, Iterator):
            raise TypeError(f"{type(self).__name__}.steps must be a generator: it has no `yield`.")
        rounds, name = _with_ending(rounds, state, certificate), type(self).__name__
        history.add(0, state.objective, state.violation)
        with Progress(name, "iterations", None, self.progress) as progress:
            while not (certificate.ends_training() or next(has_stalled)):
                if state.objective >= history.goal:
                    return "within_gap"
                if state.steps_left <= 0:
                    return "max_iter"
                if state.iterations and state.seconds >= (self.max_time or math.inf):
                    return "max_time"
                checkpoint()
                taken = next(rounds, 0)
                if taken is None or taken < 0 or taken % 1:
                    raise TypeError(
                        "steps must yield how many iterations the round took, as in `yield 1`, and "
                        f"not {taken!r}."
                    )
                state.iterations += taken
                history.add(state.iterations, state.objective, state.violation)
                history.end_round(name, state.iterations)
                progress.advance(taken, f"violation {state.violation:.2g}")
                if self.callback is not None and history.untimed(self.callback, state) in (True,):
                    return "callback"
        return None


@contextmanager
def _unchanged(problem: DualProblem, trainer: str) -> Iterator[None]:
    """The certificate reads the problem's arrays too, so it would pass a solution to another."""
    names = "linear", "lower", "upper", "ridge", "totals", "group"
    before = {name: _checksum(getattr(problem, name)) for name in names}
    yield
    for name in names:
        if _checksum(getattr(problem, name)) != before[name]:
            raise ValueError(f"{trainer} changed problem.{name}. Work on a copy of it.")


def _checksum(values: Array | None) -> int:
    return 0 if values is None else zlib.crc32(np.ascontiguousarray(values).data)


def _with_ending(rounds: Iterator[int], state: TrainingState, judge: Certificate) -> Iterator[int]:
    """A trainer's rounds, and then the crossover if it needs one. Only a trainer that has returned
    gets it: one that still runs is never taken over, however slowly it gains."""
    yield from rounds
    if "crossover" not in state.algorithms and needs_crossover(judge):
        yield from state.cross_over()


@lru_cache(64)
def _largest_in_batch(kind: type, fetches_rows: bool) -> int:
    names = "batch_steps", "fetches_rows", "steps", "solve"
    batches, promise, *others = (defining_class(kind, name) for name in names)
    if batches is Trainer or not all(issubclass(batches, other) for other in others):
        return 0
    return LARGE if fetches_rows and issubclass(promise, batches) else SMALL
