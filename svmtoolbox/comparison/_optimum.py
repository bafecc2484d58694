"""The optimum that trainers are measured from, and the finish line of a race to a gap."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace

import numpy as np

from .._support import Array, assigned, warn
from ..fitting import Data, Fitter, Model, model_at
from ..machines import Machine, Refitter
from ..solver import GOAL, DualProblem, Solution, judge
from ..trainers import Automatic

COSTS = "seconds", "iterations", "kernel_evaluations"

# The fit that finds the optimum has this tolerance, and this long or the slowest entrant's time.
_TOL, _LEAST_SECONDS = 1e-8, 10.0
_MARGIN = 0.99  # of the gap. The objective that a trainer keeps is a little off from the referee's.


def refereed(model: Model) -> Model:
    """The model, worked out afresh from its variables alone."""
    settings, gram = model.settings, model.gram()
    parts = [model_at(settings, gram, part, part.solution.beta) for part in model.binary_models]
    return replace(model, binary_models=parts)


@dataclass(frozen=True)
class Optimum:
    """The optimal objective of each of a machine's dual problems, or else upper bounds on them."""

    objectives: Array
    is_exact: bool
    model: Model  # the most accurate fit

    def distance(self, objective: Array | float) -> Array:
        """How far a total objective is below the optimum, as a share of it."""
        total = float(self.objectives.sum())
        return np.asarray((total - objective) / (abs(total) or 1.0))


def find_optimum(models: Sequence[Model], seconds: float = _LEAST_SECONDS) -> Optimum:
    """By a tight solve that starts from the best of these fits of one machine."""
    sound = [model for model in models if not model.status.startswith("broken")]
    best, is_exact = max(sound or models, key=lambda model: model.solution.objective), False
    unit = 1.0 if best.task.has_classes else float(np.ptp(best.binary_models[0].targets))
    limit = max(seconds, *(model.seconds for model in models))
    tight = Automatic(tol=_TOL * min(unit or 1.0, 1.0), max_time=limit, progress=False)
    with suppress(ValueError):  # the optimum of a nu machine may have no margin
        best = Fitter(best.data, best).train(replace(best.settings, trainer=tight))
        sound.append(best)
        is_exact = best.solution.converged or _slack(best.solution) == 0
    if not is_exact and sound:
        solutions = [[part.solution for part in model.binary_models] for model in sound]
        bounds = np.min([[s.objective + s.duality_gap for s in row] for row in solutions], axis=0)
        if np.isfinite(bounds).all():
            return Optimum(bounds, False, best)
    return Optimum(final_objectives(best), is_exact, best)


def final_objectives(model: Model) -> Array:
    """The referee's, for each dual problem, in the units of its history."""
    parts = refereed(model).binary_models
    return np.array([part.solution.history["objective"][-1] for part in parts])


def _slack(solution: Solution) -> float:
    """How far the optimum may lie above a tight solve's objective, unless that is negligible."""
    is_tight = solution.converged or solution.duality_gap <= 1e-7 * abs(solution.objective)
    return 0.0 if is_tight else solution.duality_gap


class FinishLine:
    """A fit has reached a gap once each of its dual problems is within that share of its
    optimum."""

    def __init__(self, gaps: Sequence[float], machine: Machine, data: Data, seconds: float) -> None:
        self.gaps, trainer = gaps, Automatic(max_time=seconds, progress=False)
        first = Refitter(data, merge=False).fit(machine.unfitted(trainer)).model_
        self.optimum = optimum = find_optimum([first], seconds)
        if not optimum.is_exact:
            warn("The optimum was not found, so gaps are measured from an upper bound on it.")
        settings, self._goals = optimum.model.settings, {}
        gram = optimum.model.gram()
        for part in optimum.model.binary_models:  # as posed: a machine may report other units
            problem = settings.pose(gram, part)
            posed = judge(problem, part.solution.beta, settings.trainer.tol)
            best = posed.objective + (0.0 if optimum.is_exact else _slack(posed))
            self._goals[_key(problem)] = best - _MARGIN * min(gaps) * abs(best)

    def stopping(self) -> AbstractContextManager[None]:
        """Within the block, a trainer is stopped at the least of the gaps."""
        return assigned(GOAL, lambda problem: self._goals.get(_key(problem), math.inf))

    def gap_of(self, model: Model) -> float:
        """The gap that a fit has reached, by the referee's own figures."""
        best, ends = self.optimum.objectives, final_objectives(model)
        return max(float(((best - ends) / np.where(best, np.abs(best), 1.0)).max()), 0.0)

    def is_short(self, model: Model) -> bool:
        """Whether a fit ended well, but needs a smaller `tol` to get to the line."""
        has_ended_well = model.status in ("converged", "within_gap", "inaccurate")
        return has_ended_well and self.gap_of(model) > min(self.gaps)

    def costs(self, model: Model, gap: float) -> dict[str, float]:
        """What a fit that has reached this gap had spent when it first did so."""
        totals = dict.fromkeys(COSTS, 0.0)
        for part, best in zip(model.binary_models, self.optimum.objectives):
            history = part.solution.history
            is_within = best - history["objective"] <= gap * (abs(best) or 1.0)
            first = history[int(is_within.argmax()) if is_within.any() else -1]
            totals = {cost: totals[cost] + first[cost] for cost in COSTS}
        # Several problems may have run side by side, or in one batch.
        apart = sum(part.solution.seconds for part in model.binary_models)
        return totals | {"seconds": totals["seconds"] * model.solution.seconds / (apart or 1.0)}


def _key(problem: DualProblem) -> int:
    return hash((problem.rows.tobytes(), problem.linear.tobytes(), problem.lower.tobytes()))
