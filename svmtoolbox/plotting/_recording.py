"""The steps of one fit, kept so that the machine can be shown as it was after any of them."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._support import Array, ConvergenceWarning, copy_with
from ..fitting import Data, model_at
from ..machines import Machine, Refitter
from ..solver import TrainingState
from ..trainers import Trainer

_MOST_KEPT = 2000


class Step(NamedTuple):
    """Where training stood, and the rows that the last round worked on.

    Within a round no callback is called, so there `beta` is None, and is found by training again.
    """

    iterations: int
    beta: Any
    working_rows: Array


class Recording:
    """Fits a copy of a machine with this trainer. Of very many steps, later ones are thinned out.

    Attributes
    ----------
    fitted
        The machine at the end, which is the last of `steps`.
    iterations
        Each step's.
    """

    def __init__(self, machine: Machine, data: Data, trainer: Trainer) -> None:
        self._rounds: list[Step] = []
        self._is_thinned = False
        self._machine, self._data, self._trainer = machine, data, trainer
        self.fitted = self._fit(callback=self._keep)
        self._model = model = self.fitted.model_
        self._gram, end = model.gram(), model.solution
        none = np.zeros(0, int)
        within = [] if self._is_thinned else end.history["iterations"].tolist()
        steps = {k: Step(k, None, none) for k in within}
        steps |= {s.iterations: s for s in self._rounds if s.beta.shape == end.beta.shape}
        steps |= {0: Step(0, np.zeros(len(end.beta)), none)}
        steps |= {end.iterations: Step(end.iterations, end.beta, none)}
        self.iterations = np.array(sorted(steps))
        self.steps = [steps[k] for k in self.iterations]

    def seconds(self) -> Array:
        """When each step is reached in a fit that is not slowed down by being recorded."""
        count = max(self.iterations[-1], 1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            history = self._fit(max_iter=count, callback=None).model_.solution.history
        shares = history["iterations"] / max(history["iterations"][-1], 1)  # its path may differ
        seconds = np.interp(self.iterations / count, shares, history["seconds"])
        return np.asarray(seconds - seconds[0])

    def _fit(self, **settings: Any) -> Any:
        trainer = copy_with(self._trainer, **settings)
        return Refitter(self._data, merge=False).fit(self._machine.unfitted(trainer))

    def _keep(self, state: TrainingState) -> Any:
        chosen, before = state.working_set, self._rounds[-1].beta if self._rounds else []
        if len(chosen) == len(state.beta):  # to ring every row would say nothing
            chosen = np.flatnonzero(
                state.beta != (before if np.shape(before) == chosen.shape else 0)
            )
        self._rounds.append(Step(state.iterations, state.beta.copy(), state.problem.rows[chosen]))
        if len(self._rounds) > _MOST_KEPT:
            del self._rounds[_MOST_KEPT // 4 : -1 : 2]
            self._is_thinned = True
        return self._trainer.callback and self._trainer.callback(state)

    def helper_at(self, step: Step) -> str:
        """Such as ", by SMO", if the trainer had handed that step on."""
        name = next(
            (n for n, end in self._model.solution.stages if 0 < step.iterations <= end), None
        )
        return "" if name in (None, type(self._trainer).__name__) else f", by {name}"

    def machine_after(self, step: Step) -> Any:
        if step is self.steps[-1]:
            return self.fitted
        settings, last = self._model.settings, self._model.binary_models[0]
        if step.beta is None:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return self._fit(max_iter=step.iterations, callback=lambda _: None, progress=False)
        part = model_at(settings, self._gram, last, step.beta)
        return self.fitted.with_model(replace(self._model, binary_models=[part]))
