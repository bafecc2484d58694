"""A race of trainers on one problem: the timed fits, and the referee."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from .._support import Array, ConvergenceWarning, alone
from ..fitting import Data, Model, doubt_of_kernel, model_at
from ..machines import Machine
from ..solver import combined
from ..trainers import SMO, ActiveSet, Automatic, Chunking, NotApplicable, Trainer
from ._entrants import Entrant, TrainerEntrant
from ._scikit_learn_entrant import ScikitLearnEntrant, is_scikit_learn_svm

_MAX_TIME = 60.0  # for each of the default trainers
_NOT_REPEATED = "max_time", "callback"

_REASONS = {
    "max_iter": "It used up max_iter.",
    "max_time": "It used up max_time.",
    "callback": "Its callback stopped it.",
    "precision": "It stopped improving short of tol.",
    "inaccurate": "It reported success, but its KKT violation is beyond 1.5 tol.",
    "broken_bounds": "It left a variable outside its bounds.",
    "broken_equality": "It broke an equality.",
}

Row = dict[str, Any]


def named_trainers(
    trainers: Any, machine: Machine, takes_scikit_learn: bool = True
) -> dict[str, Any]:
    """The `trainers` argument, checked, with a name for each."""
    if trainers is None:
        given = machine.fit_settings().trainer
        shared = {name: getattr(given, name) for name in Automatic().get_params()}
        shared["max_time"] = given.max_time or _MAX_TIME
        shared["backend"] = None  # which two of them cannot use
        return {kind.__name__: kind(**shared) for kind in (SMO, Chunking, ActiveSet)}
    if isinstance(trainers, Mapping):
        named = {str(name): trainer for name, trainer in trainers.items()}
        if len(named) < len(trainers):
            raise ValueError(f"Two of the trainers' names read the same: {list(trainers)}.")
    else:
        named = {}
        for k, trainer in enumerate([trainers] if _can_enter(trainers) else trainers):
            name = " ".join(repr(trainer).split()).removesuffix("()")
            named[f"{name} #{k + 1}" if name in named else name] = trainer
    for trainer in named.values():
        if not (takes_scikit_learn or isinstance(trainer, Trainer)):
            raise TypeError(f"{trainer!r} does not show its steps. Pass trainers such as SMO().")
        if not _can_enter(trainer):
            raise TypeError(
                "trainers must hold trainers, such as SMO(), or scikit-learn's SVMs, "
                f"not {trainer!r}."
            )
    if not named:
        raise ValueError("trainers is empty.")
    return named


def _can_enter(trainer: Any) -> bool:
    return isinstance(trainer, Trainer) or is_scikit_learn_svm(trainer)


def columns_of(rows: Sequence[Row], repeats: int, is_tested: bool) -> dict[str, list[Any]]:
    """The rows as a table's columns. What is not known is NaN, or empty text."""
    names = ["trainer", "status", "seconds", *["spread"] * (repeats > 1), "iterations"]
    names += ["kernel_evaluations", "objective", "duality_gap", "kkt_violation", "|I|", "|J|"]
    names += ["f_difference", *["test_score"] * is_tested, "memory_mb", "threads"]
    numbers = {name: [row.get(name, np.nan) for row in rows] for name in names}
    return numbers | {name: [row.get(name, "") for row in rows] for name in ("precision", "reason")}


class Race:
    """Runs when it is made. The entrants take turns, so that a slow spell hits them all.

    Attributes
    ----------
    rows, machines, errors
        By name: each entrant's row of the table, and its fit or else what it raised.
    """

    def __init__(
        self, machine: Machine, trainers: Mapping[str, Any], repeats: int, test: Any, data: Data
    ) -> None:
        self.rows: dict[str, Row] = {name: {"trainer": name} for name in trainers}
        self.machines: dict[str, Machine] = {}
        self.errors: dict[str, Exception] = {}
        self._entrants: dict[str, Entrant] = {
            name: (ScikitLearnEntrant if is_scikit_learn_svm(each) else TrainerEntrant)(
                each, machine, data
            )
            for name, each in trainers.items()
        }
        self._fits: dict[str, list[Machine]] = {name: [] for name in trainers}
        self._outputs: dict[str, Array] = {}
        with alone(), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "Solver terminated early")  # scikit-learn's max_iter
            for _ in range(repeats):
                for name in trainers:
                    self._take_turn(name, test)
            for name in trainers:
                if name not in self.errors:
                    with self._failure_as_a_row(name):
                        self._judge(name)
        if self._outputs:
            best = max(self._outputs, key=lambda name: self.rows[name]["objective"])
            for name, f in self._outputs.items():
                self.rows[name]["f_difference"] = float(np.abs(f - self._outputs[best]).max())

    @contextmanager
    def _failure_as_a_row(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.errors[name], status, reason = error, "error", f"{type(error).__name__}: {error}"
            if isinstance(error, NotApplicable | MemoryError):
                status = "memory" if isinstance(error, MemoryError) else "unsupported"
                reason = str(error) or reason
            self.rows[name] = {"trainer": name, "status": status, "reason": reason}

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
        times = [fit.model_.solution.seconds for fit in fits]
        middle = fits[(len(fits) - 1) // 2]
        model = middle.model_
        refereed = _refereed(model)
        judged = combined([part.solution for part in refereed.binary_models], 0.0)
        status = _status(model.status, judged.converged)
        row = self._entrants[name].costs(model) | {
            "status": status,
            "reason": _REASONS.get(status) or doubt_of_kernel(refereed),
            "seconds": model.solution.seconds,
            "spread": times[-1] - times[0] if len(times) > 1 else np.nan,
            "objective": judged.objective,
            "duality_gap": judged.duality_gap,
            "kkt_violation": judged.kkt_violation,
        }
        row["|I|"], row["|J|"] = map(len, refereed.free_and_bounded())
        self._outputs[name] = np.concatenate(
            [refereed.own_values(part) for part in refereed.binary_models]
        )
        self.rows[name] |= row
        self.machines[name] = middle


def _refereed(model: Model) -> Model:
    """The model, worked out afresh from its variables alone."""
    settings, gram = model.settings, model.settings.gram(model.data, model.space)
    parts = [model_at(settings, gram, part, part.solution.beta) for part in model.binary_models]
    return replace(model, binary_models=parts)


def _status(claimed: str, is_optimal: bool) -> str:
    """The referee's verdict. It judges the nearest feasible point, so a broken one stays broken."""
    if is_optimal and not claimed.startswith("broken"):
        return "converged"
    return "inaccurate" if claimed == "converged" else claimed
