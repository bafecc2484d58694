"""What takes part in a race of trainers, and the rules that hold for all."""

import tracemalloc
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._support import at_most, available, check_count, check_number, copy_with
from .._support.jit import compilations
from ..fitting import Data, Model
from ..machines import Machine, Refitter
from ..solver import starts_in_float32
from ..trainers import Trainer
from ._optimum import FinishLine

_WARM_UP_ITERATIONS = 50
_QUIET = {"callback": None, "progress": False}
_LEAST_GAP = 1e-10  # the optimum is not known much better
LEAST_TOL = 1e-13  # times the first, when it is lowered to reach a gap


@dataclass(frozen=True)
class Rules:
    """The arguments of `compare_trainers`, checked. The gaps go from the widest to the least."""

    repeats: int
    tol: float | None
    threads: int | None
    gaps: tuple[float, ...]

    @classmethod
    def of(cls, repeats: Any, tol: Any, threads: Any, gap: Any) -> Self:
        given: Any = [] if gap is None else np.ravel(np.array(gap, object))
        gaps = {check_number("gap", each, _LEAST_GAP, 1, closed="[") for each in given}
        if gap is not None and not gaps:
            raise ValueError("gap is empty.")
        return cls(
            check_count("repeats", repeats),
            None if tol is None else float(check_number("tol", tol)),
            None if threads is None else check_count("threads", threads),
            tuple(sorted(gaps, reverse=True)),
        )


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Give the toolbox, BLAS and OpenMP this many threads within the block."""
    from threadpoolctl import threadpool_limits

    with at_most(threads), threadpool_limits(threads):
        yield


class Entrant(ABC):
    """One way to fit one machine on one data set."""

    @abstractmethod
    def timed_fit(self) -> Machine:
        """A fitted machine, whose `solution.seconds` is a fair time."""

    @abstractmethod
    def costs(self, model: Model) -> dict[str, Any]:
        """Those of the table's columns of costs that are known, given the model of a timed fit."""


class TrainerEntrant(Entrant):
    """A `Trainer`. Duplicate rows are not merged, so it solves the problem as it was posed."""

    def __init__(
        self, trainer: Trainer, machine: Machine, data: Data, rules: Rules, line: FinishLine | None
    ) -> None:
        self._trainer = copy_with(trainer, tol=rules.tol or trainer.tol)
        self._trainer.threads = rules.threads or trainer.threads
        self._threads = available(self._trainer.threads)
        self._machine, self._data, self._line = machine, data, line
        self._least_tol = rules.tol or LEAST_TOL * trainer.tol
        self._is_warm = False

    def _fit(self, **settings: Any) -> Machine:
        machine = self._machine.unfitted(copy_with(self._trainer, **settings))
        with thread_limit(self._threads), self._line.stopping() if self._line else nullcontext():
            fitted: Machine = Refitter(self._data, merge=False).fit(machine)
        return fitted

    def timed_fit(self) -> Machine:
        """One without the callback, during which nothing was compiled or loaded.

        Showing each step to a callback slows a trainer down, so the callback sees a fit of its own
        first. If it stops that fit, there is no other.
        """
        if not self._is_warm:
            self._is_warm = True
            with suppress(ValueError):  # a nu machine may have no margin yet
                self._fit(
                    max_iter=min(self._trainer.max_iter or 1e9, _WARM_UP_ITERATIONS), **_QUIET
                )
            if self._trainer.callback is not None:
                watched = self._fit()
                if watched.model_.status == "callback":
                    return watched
        while True:
            before, fitted = compilations(), self._fit(callback=None)
            if compilations() != before:
                continue
            tighter = fitted.model_.settings.trainer.tol / 10
            can_tighten = tighter >= self._least_tol
            if not (self._line and can_tighten and self._line.is_short(fitted.model_)):
                return fitted
            self._trainer.tol = tighter

    def costs(self, model: Model) -> dict[str, Any]:
        largest = max(model.binary_models, key=lambda part: len(part.rows))
        problem = model.settings.pose(model.gram(), largest)
        tol = model.settings.trainer.tol
        is_rough = self._trainer.allows_float32 and starts_in_float32(problem, tol)
        costs = {
            "iterations": model.solution.iterations,
            "kernel_evaluations": model.solution.kernel_evaluations,
            "threads": self._threads,
            "precision": "float32" if is_rough else "float64",
        }
        return costs if model.status == "callback" else costs | {"memory_mb": self._peak_mb()}

    def _peak_mb(self) -> float:
        """The most that a fit has allocated at once. Tracing that is slow, so it is not timed."""
        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        try:
            tracemalloc.reset_peak()
            before = tracemalloc.get_traced_memory()[0]
            self._fit(**_QUIET)
            return round((tracemalloc.get_traced_memory()[1] - before) / 2**20, 2)
        finally:
            if not was_tracing:
                tracemalloc.stop()
