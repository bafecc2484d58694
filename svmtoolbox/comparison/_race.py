"""A race of trainers on one problem: the timed fits, and the referee."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._support import Array, ConvergenceWarning, alone
from ..fitting import Data, Model, doubt_of_kernel
from ..machines import Machine
from ..solver import combined
from ..trainers import NotApplicable
from ._curves import helpers, work
from ._entrants import Entrant, Rules, TrainerEntrant
from ._entry_list import MAX_TIME
from ._optimum import COSTS, FinishLine, refereed
from ._results import Row
from ._scikit_learn_entrant import ScikitLearnEntrant, is_scikit_learn_svm

_NOT_REPEATED = "max_time", "callback"

_REASONS = {
    "max_iter": "It used up max_iter.",
    "max_time": "It used up max_time.",
    "callback": "Its callback stopped it.",
    "precision": "It returned or stopped improving short of tol. Its steps may be too long, go "
    "downhill, or not be made through `state.move` or `state.accept`.",
    "inaccurate": "It reported success, but its KKT violation is beyond 1.5 tol.",
    "broken_bounds": "It left a variable outside its bounds.",
    "broken_equality": "It broke an equality.",
}


class Race:
    """Runs when it is made. The entrants take turns, so that a slow spell hits them all.

    Attributes
    ----------
    rows, machines, errors
        By name: each entrant's row of the table, and its fit or else what it raised.
    optimum
        Known only in a race to a gap.
    """

    def __init__(
        self, machine: Machine, trainers: Mapping[str, Any], rules: Rules, test: Any, data: Data
    ) -> None:
        self.rows = {name: Row(trainer=name) for name in trainers}
        self.machines: dict[str, Machine] = {}
        self.errors: dict[str, Exception] = {}
        self._fits: dict[str, list[Machine]] = {name: [] for name in trainers}
        self._outputs: dict[str, Array] = {}
        self._line, self._entrants = None, dict[str, Entrant]()
        with alone(), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "Solver terminated early")  # scikit-learn's max_iter
            if rules.gaps:
                limits = (getattr(each, "max_time", None) or 0 for each in trainers.values())
                with self._failure_as_a_row(*trainers):
                    self._line = FinishLine(rules.gaps, machine, data, max(MAX_TIME, *limits))
            for name, each in trainers.items():
                kind = ScikitLearnEntrant if is_scikit_learn_svm(each) else TrainerEntrant
                self._entrants[name] = kind(each, machine, data, rules, self._line)
            for _ in range(rules.repeats):
                for name in trainers:
                    self._take_turn(name, test)
            for name in trainers:
                if name not in self.errors:
                    with self._failure_as_a_row(name):
                        self._judge(name)
        self.optimum = self._line.optimum if self._line else None
        if self._outputs:
            best = max(self._outputs, key=lambda name: self.rows[name]["objective"])
            truest = _outputs(self.optimum.model) if self.optimum else self._outputs[best]
            for name, f in self._outputs.items():
                self.rows[name]["f_difference"] = float(np.abs(f - truest).max())

    @contextmanager
    def _failure_as_a_row(self, *names: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            status, reason = "error", f"{type(error).__name__}: {error}"
            if isinstance(error, NotApplicable | MemoryError):
                status = "memory" if isinstance(error, MemoryError) else "unsupported"
                reason = str(error) or reason
            for name in names:
                self.errors[name] = error
                self.rows[name] = Row(trainer=name, status=status, reason=reason)

    def _take_turn(self, name: str, test: Any) -> None:
        fits = self._fits[name]
        if name in self.errors or (fits and fits[-1].model_.status in _NOT_REPEATED):
            return
        with self._failure_as_a_row(name):
            fits.append(self._entrants[name].timed_fit())
        if test is not None and len(fits) == 1:  # now, so that bad test data shows early
            self.rows[name]["test_score"] = fits[0].score(*test)

    def _judge(self, name: str) -> None:
        fits = sorted(self._fits[name], key=lambda fit: fit.model_.solution.seconds)
        row, middle = self.rows[name], fits[(len(fits) - 1) // 2]
        model = middle.model_
        checked = refereed(model)
        judged = combined([part.solution for part in checked.binary_models], 0.0)
        row |= self._entrants[name].costs(model) | {
            "status": _status(model.status, judged.converged),
            "seconds": model.solution.seconds,
            "objective": judged.objective,
            "duality_gap": judged.duality_gap,
            "kkt_violation": judged.kkt_violation,
            "algorithm": _credits(model),
        }
        if others := helpers(model):
            row["handed_to"] = ", ".join(others)
        row["|I|"], row["|J|"] = map(len, checked.free_and_bounded())
        if self._line is None:
            _add_costs_to_tol(row, [fit.model_ for fit in fits])
        else:
            _add_costs_to_gaps(row, model, [fit.model_ for fit in fits], self._line)
        row["reason"] = row.get("reason") or _REASONS.get(row["status"]) or doubt_of_kernel(checked)
        self._outputs[name] = _outputs(checked)
        self.machines[name] = middle


def _outputs(model: Model) -> Array:
    return np.concatenate([model.own_values(part) for part in model.binary_models])


def _add_costs_to_tol(row: Row, repeats: list[Model]) -> None:
    if row["status"] == "converged":
        row.time("seconds", [model.solution.seconds for model in repeats])
    else:
        row.at_least |= {cost: row[cost] for cost in COSTS if cost in row}
    if row["status"] == "max_time":  # its time is only the limit
        row["seconds"] = np.nan


def _add_costs_to_gaps(row: Row, model: Model, repeats: list[Model], line: FinishLine) -> None:
    """Put what it took to reach each gap in place of the whole fit's costs."""
    is_broken = row["status"].startswith("broken")
    row["relative_gap"] = reached = np.nan if is_broken else line.gap_of(model)
    whole = {cost: row.pop(cost) for cost in COSTS if cost in row}
    columns = [(gap, f" to {gap:g}") for gap in line.gaps if len(line.gaps) > 1]
    for gap, suffix in *columns, (line.gaps[-1], ""):
        if reached <= gap:
            row |= {cost + suffix: v for cost, v in line.costs(model, gap).items() if cost in whole}
            row.time(f"seconds{suffix}", [line.costs(each, gap)["seconds"] for each in repeats])
        else:
            row.at_least |= {cost + suffix: value for cost, value in whole.items()}
    if reached <= line.gaps[-1]:
        row["status"] = "within_gap"
    elif model.status == "within_gap":
        row["status"] = "inaccurate"
        row["reason"] = "The objective that it reported is higher than the true one."
    elif row["status"] == "converged":
        row["reason"] = "It met tol before it reached the gap."


def _credits(model: Model) -> str:
    """Such as "Mine (9 steps, 85.0% of the time), then crossover (3 steps, 15.0% of the time)"."""
    done = work(model)
    if len(done) < 2:
        return model.solution.algorithm
    whole = sum(seconds for _, seconds in done.values()) or 1.0
    return ", then ".join(
        f"{name} ({steps:.0f} step{'s' * int(steps != 1)}, {seconds / whole:.1%} of the time)"
        for name, (steps, seconds) in done.items()
    )


def _status(claimed: str, is_optimal: bool) -> str:
    """The referee's verdict. It judges the nearest feasible point, so a broken one stays broken."""
    if is_optimal and not claimed.startswith("broken"):
        return "converged"
    return "inaccurate" if claimed == "converged" else claimed
