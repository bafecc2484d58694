"""What takes part in a race of trainers."""

import copy
import tracemalloc
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from .._support import available
from .._support.jit import compilations
from ..fitting import Data, Model
from ..machines import Machine, Refitter
from ..solver import starts_in_float32
from ..trainers import Trainer

_WARM_UP_ITERATIONS = 50
_QUIET = {"callback": None, "progress": False}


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

    def __init__(self, trainer: Trainer, machine: Machine, data: Data) -> None:
        self._trainer, self._machine, self._data = trainer, machine, data
        self._is_warm = False

    def _fit(self, **settings: Any) -> Machine:
        trainer = self._trainer
        if any(getattr(trainer, name) is not value for name, value in settings.items()):
            trainer = copy.copy(trainer)
            vars(trainer).update(settings)
        fitted: Machine = Refitter(self._data, merge=False).fit(self._machine.unfitted(trainer))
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
            if compilations() == before:
                return fitted

    def costs(self, model: Model) -> dict[str, Any]:
        largest = max(model.binary_models, key=lambda part: len(part.rows))
        problem = model.settings.pose(model.settings.gram(model.data, model.space), largest)
        is_rough = self._trainer.allows_float32 and starts_in_float32(problem, self._trainer.tol)
        costs = {
            "iterations": model.solution.iterations,
            "kernel_evaluations": model.solution.kernel_evaluations,
            "threads": available(self._trainer.threads),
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
