"""The steps of one fit, kept so that the machine can be shown as it was after any of them."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._support import Array
from ..fitting import Data, model_at
from ..machines import Machine, Refitter
from ..solver import TrainingState
from ..trainers import Trainer

_MOST_KEPT = 2000


class Step(NamedTuple):
    """Where training stood after a round, and the rows that the round worked on."""

    iterations: int
    seconds: float
    beta: Array
    working_rows: Array


class Recording:
    """Fits a copy of a machine with this trainer. Of very many steps, later ones are thinned out.

    Attributes
    ----------
    fitted
        The machine at the end, which is the last of `steps`.
    """

    def __init__(self, machine: Machine, data: Data, trainer: Trainer) -> None:
        self.steps: list[Step] = []
        self._callback, trainer = trainer.callback, copy.copy(trainer)
        trainer.callback = self._keep
        self.fitted = Refitter(data, merge=False).fit(machine.unfitted(trainer))
        self._model = model = self.fitted.model_
        self._gram, end = model.settings.gram(model.data, model.space), model.solution
        self.steps = [step for step in self.steps if len(step.beta) == len(end.beta)]
        seconds = self.steps[-1].seconds if self.steps else end.seconds
        self.steps[-1:] = [Step(end.iterations, seconds, end.beta, np.zeros(0, int))]

    def _keep(self, state: TrainingState) -> Any:
        chosen, before = state.working_set, self.steps[-1].beta if self.steps else np.zeros(0)
        if len(chosen) == len(state.beta):  # to ring every row would say nothing
            chosen = np.flatnonzero(state.beta != (before if len(before) == len(chosen) else 0))
        rows = state.problem.rows[chosen]
        self.steps.append(Step(state.iterations, state.seconds, state.beta.copy(), rows))
        if len(self.steps) > _MOST_KEPT:
            del self.steps[_MOST_KEPT // 4 : -1 : 2]
        return self._callback and self._callback(state)

    def machine_after(self, step: Step) -> Any:
        if step is self.steps[-1]:
            return self.fitted
        part = model_at(self._model.settings, self._gram, self._model.binary_models[0], step.beta)
        return self.fitted.with_model(replace(self._model, binary_models=[part]))
