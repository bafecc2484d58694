"""What a trainer returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._support import Array, Summarised, Table
from ..pickles import Storable

HISTORY = "iterations", "seconds", "kernel_evaluations", "objective", "kkt_violation"

#: What to try after each way of stopping short.
REMEDIES = {
    "max_iter": "Raise max_iter, lower C, pass scale=True, or use the Automatic or ActiveSet "
    "trainer. With warm_start=True, most trainers carry on from here.",
    "max_time": "Raise max_time. With warm_start=True, most trainers carry on from here.",
    "callback": "The callback asked to stop. With warm_start=True, most trainers carry on.",
    "within_gap": "It reached the `gap` of a race.",
    "precision": "float64 cannot resolve this problem to tol. Pass scale=True, lower C, or "
    "raise tol.",
    "broken_bounds": "The trainer left a variable outside its bounds. Clip each step to "
    "problem.lower and problem.upper.",
    "broken_equality": "The trainer broke an equality. Each move must keep the sum of each of "
    "problem.group's groups at its entry in problem.totals.",
}


def history_table(rounds: Any) -> Table:
    """A history, from the five figures of each round."""
    iterations, seconds, evaluations, *rest = np.array(rounds, float).reshape(-1, len(HISTORY)).T
    columns = iterations.astype(int), seconds, evaluations.astype(int), *rest
    return Table(dict(zip(HISTORY, columns)))


_NO_HISTORY = history_table([])


def _empty() -> Array:
    return np.zeros(0)


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Summarised, Storable):
    """The outcome of training: whether it reached the optimum, how closely, and at what cost.

    A fitted machine has one as its `solution`. If it solved several problems, such as pairs of
    classes, the figures are their sums, with the worst status and violation, and the arrays are
    empty.

    Attributes
    ----------
    status
        "converged", or why training stopped short: "max_iter", "max_time", "callback", or
        "precision" if it could get no closer in float64. A trainer that ends outside the
        constraints gets "broken_bounds" or "broken_equality".
    objective
        The value of the dual objective, which training maximises.
    duality_gap
        The primal objective minus the dual one. `objective` is within this much of the optimum.
    kkt_violation
        How far the variables are from the conditions for an optimum, as `DualProblem` defines it.
        If training did not converge, it includes all that rounding errors could hide.
    iterations
        The number of the trainer's steps, such as pair steps or Newton steps.
    kernel_evaluations, seconds
        How many kernel values were computed, and the time taken. The seconds leave out compilation,
        and the time inside a callback.
    beta
        The variables of the `DualProblem`. A machine's `alpha` is made from them.
    history
        A `Table` of the iterations, seconds, kernel_evaluations, objective and kkt_violation after
        each round, and at times within long rounds (less often after a warm start). Its violations
        leave out the variables that were set aside at that time, and are not updated while a
        working set is solved.
    multipliers
        The Lagrange multiplier of each equality: the gradient of that group's variables that are
        not at a bound. For a `SupportVectorMachine` it is -b.
    gradient, gradient_errors
        The objective's gradient at beta, and how far from exact each entry can be.
    algorithm
        The trainer's name, or those that `Automatic` chose, such as "Chunking, then ActiveSet".
        Semicolons separate the choices for different pairs of classes.
    stages
        If the trainer handed on: each of those names, and the count of iterations when it ended. A
        saved file keeps only `algorithm`.

    Examples
    --------
    >>> from svmtoolbox import Linear, SupportVectorMachine
    >>> solution = SupportVectorMachine(kernel=Linear()).fit([[-1], [1]], [0, 1]).solution
    >>> solution.converged, solution.objective
    (True, 0.5)
    """

    status: str
    objective: float
    duality_gap: float
    kkt_violation: float
    iterations: int
    kernel_evaluations: int
    seconds: float
    beta: Array = field(default_factory=_empty)
    history: Table = _NO_HISTORY
    multipliers: Array = field(default_factory=_empty)
    gradient: Array = field(default_factory=_empty)
    gradient_errors: Array = field(default_factory=_empty)
    algorithm: str = ""
    stages: tuple[tuple[str, int], ...] = ()

    def __post_init__(self) -> None:
        for array in self.beta, self.multipliers, self.gradient, self.gradient_errors:
            array.flags.writeable = False

    @property
    def converged(self) -> bool:
        """Whether beta meets the constraints, with a KKT violation of at most 1.5 tol."""
        return self.status == "converged"

    def to_frame(self) -> Any:
        """The history as a pandas DataFrame."""
        return self.history.to_frame()

    def _facts(self) -> dict[str, Any]:
        return ({"algorithm": self.algorithm} if self.algorithm else {}) | {
            "duality gap": self.duality_gap,
            "KKT violation": self.kkt_violation,
            "iterations": self.iterations,
            "kernel evaluations": self.kernel_evaluations,
            "seconds": self.seconds,
        }

    def __repr__(self) -> str:
        return f"Solution(status={self.status!r}, objective={self.objective:.7g})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython prefers a class's own repr to a base's summary, unless this is here."""
        super()._repr_pretty_(printer, cycle)


def continued(first: Solution, second: Solution) -> Solution:
    """The second solution, with the costs of the first, from which it started."""
    rows = [np.column_stack([each.history[name] for name in HISTORY]) for each in (first, second)]
    rows[1][:, :3] += rows[0][-1, :3]
    later = second.stages or [(second.algorithm, second.iterations)]
    stages = [(name, first.iterations + steps) for name, steps in later]
    if later[0][0] == first.algorithm:
        algorithm = second.algorithm
    else:
        algorithm = f"{first.algorithm}, then {second.algorithm}"
        stages.insert(0, (first.algorithm, first.iterations))
    return replace(
        second,
        iterations=first.iterations + second.iterations,
        kernel_evaluations=first.kernel_evaluations + second.kernel_evaluations,
        seconds=first.seconds + second.seconds,
        history=history_table(np.vstack(rows)),
        algorithm=algorithm,
        stages=tuple(stages),
    )


def worst_status(statuses: Iterable[str]) -> str:
    """The first of those that fall shortest."""
    ranks = {"within_gap": 1, "converged": 2}
    return min(statuses, key=lambda status: ranks.get(status, 0), default="converged")


def combined(parts: Sequence[Solution], seconds: float) -> Solution:
    """Several problems' solutions as one: the sums, and the worst status and violation."""
    ends = [(p.iterations, p.seconds, p.kernel_evaluations, p.objective) for p in parts]
    iterations, times, evaluations, objectives = np.cumsum(ends, axis=0).T
    times = times * (seconds / max(times[-1], 1e-9))  # the parts may have run side by side
    worst = np.maximum.accumulate([part.kkt_violation for part in parts])
    return Solution(
        status=worst_status(part.status for part in parts),
        objective=float(objectives[-1]),
        duality_gap=sum(part.duality_gap for part in parts),
        kkt_violation=float(worst[-1]),
        iterations=int(iterations[-1]),
        kernel_evaluations=int(evaluations[-1]),
        seconds=seconds,
        history=history_table(np.column_stack([iterations, times, evaluations, objectives, worst])),
        algorithm="; ".join(dict.fromkeys(part.algorithm for part in parts)),
    )
