"""What a trainer is given to work on."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from .._support import Array
from .._support.jit import clock
from ..pickles import Default, Storable
from ._certificate import Certificate
from ._crossover import without_strays
from ._feasibility import rebalanced
from ._first_order import largest_curvature, projected
from ._gradient import Start
from ._history import History
from ._kernel_blocks import KernelBlocks
from ._problem import DualProblem
from ._solution import Solution
from ._subproblem import Subproblem

_EXACT = 1e-9  # the crossover's tol. At a small C, a loose one would not tell I from J.


class Algorithm(Protocol):
    """A `Trainer`, as far as the state knows it."""

    tol: float
    max_iter: int | None

    def steps(self, state: "TrainingState") -> Iterator[int]: ...


#: What ends a crossover: an exact method, and one that needs little memory. `trainers` names them.
FINISHERS: list[Algorithm] = []


class TrainingState(Storable):
    """The point that a trainer has reached. `Trainer.steps` improves it, and a callback sees it.

    The state keeps the gradient up to date, caches kernel values, and decides where float32 is
    accurate enough. A trainer only chooses which variables to move, and how far. Variables are
    named by their positions in `beta`. `DualProblem` defines the symbols.

    Attributes
    ----------
    problem
        The `DualProblem` that is being solved.
    beta, gradient
        The variables, and the objective's gradient. Change them only through `move`, or a
        `Subproblem`. The gradient is up to date on the `active` variables.
    working_set
        The variables of the last move.
    iterations
        How many iterations have been taken.
    algorithms
        The names of the trainers that were passed to `hand_to`, and "crossover" if that has begun.
    memory
        The most bytes that the trainer should use for kernel values and factorisations.

    Examples
    --------
    >>> from svmtoolbox import SMO, Linear, SupportVectorMachine
    >>> trainer = SMO(callback=lambda state: print(state.working_set, state.objective))
    >>> svm = SupportVectorMachine(kernel=Linear(), trainer=trainer).fit([[-1], [1]], [0, 1])
    [1 0] 0.5
    """

    def __init__(
        self,
        certificate: Certificate,
        memory: float,
        max_iter: int,
        is_watched: bool,
        history: History,
    ) -> None:
        self._certificate, self._conditions = certificate, certificate.conditions
        self._gradient = certificate.gradient
        self._max_iter, self._is_watched, self._history = max_iter, is_watched, history
        self._blocks = KernelBlocks(certificate, memory)
        self.problem, self.memory = certificate.problem, memory
        self.beta, self.gradient = self._gradient.beta, self._gradient.values
        self.iterations, self.working_set = 0, np.zeros(0, int)
        self.algorithms: list[str] = []

    @property
    def objective(self) -> float:
        """The dual objective."""
        return self._gradient.objective

    @property
    def violation(self) -> float:
        """The largest KKT violation among the `active` variables."""
        return self._conditions.violation

    @property
    def tolerance(self) -> float:
        """The `violation` at which training ends."""
        return self._certificate.tolerance

    @property
    def seconds(self) -> float:
        """The time so far, without compilation."""
        return clock() - self._history.began

    @property
    def multipliers(self) -> Array:
        """An estimate of each equality's multiplier, to within half the violation."""
        return self._conditions.levels()[: len(self.problem.totals)]

    @property
    def diagonal(self) -> Array:
        """The diagonal of K + diag(ridge), with an entry for each variable."""
        return self._certificate.diagonal

    @cached_property
    def curvature(self) -> float:
        """About the objective's greatest curvature along any direction that keeps the equalities.

        It is the gradient's Lipschitz constant, so 1 / curvature is a safe step along the gradient.
        """
        self._gradient.keep_matrix(self.memory)
        return largest_curvature(self.problem, self._gradient.times_all)

    def hand_to(self, trainer: Algorithm) -> Iterator[int]:
        """Let another trainer go on from here, with ``yield from state.hand_to(trainer)``.

        `Solution.algorithm` will name that trainer, and a race credits it with its rounds. If it
        has a `max_iter`, or a `tol` that is looser than the fit's, it hands back there. Its other
        settings, such as `threads`, are those of the fit.
        """
        self.algorithms.append(name := type(trainer).__name__)
        return self._history.credited(name, self._within_limits(trainer))

    def _within_limits(self, trainer: Algorithm) -> Iterator[int]:
        rounds, whole, left = trainer.steps(self), self._max_iter, trainer.max_iter or math.inf
        looser = 0.0 if isinstance(trainer.tol, Default) else trainer.tol / self._certificate.tol
        while left > 0 and not (looser > 1 and self.violation <= looser * self._certificate.target):
            self._max_iter = int(min(whole, self.iterations + left))
            try:
                taken = next(rounds)
            except StopIteration:
                return
            finally:
                self._max_iter = whole
            yield taken
            left -= taken

    def cross_over(self) -> Iterator[int]:
        """Finish from a nearly optimal point, with ``yield from state.cross_over()``.

        Variables that lie just inside a bound and belong on it are put there, and `ActiveSet`
        solves for the rest. This happens by itself when a trainer's `steps` returns at such a
        point.
        """
        self.algorithms.append("crossover")
        return self._history.credited("crossover", self._crossover(*FINISHERS))

    def _crossover(self, exact: Algorithm, frugal: Algorithm) -> Iterator[int]:
        certificate = self._certificate
        self.use_float64()
        values = without_strays(certificate)
        certificate.strictness = min(_EXACT / certificate.tol, 1.0)
        self._move(self.active, values)
        yield 1
        with suppress(MemoryError):
            yield from exact.steps(self)
        certificate.strictness = 1.0  # pair steps would crawl there
        certificate.update()
        yield from frugal.steps(self)

    # Choosing variables

    @property
    def active(self) -> Array:
        """The variables that `shrink` has not set aside. Move only these."""
        return self._gradient.active

    @property
    def free_count(self) -> int:
        """How many variables lie strictly between their bounds."""
        return self._conditions.free_count

    def free(self, among: Any = None) -> Array:
        """The variables of `among`, by default the active ones, that are not at a bound."""
        return self._conditions.free(self.active if among is None else self._checked(among))

    def worst_pair(self) -> tuple[int, int]:
        """The pair (i, j) with the largest KKT violation: beta_i should rise, and beta_j fall."""
        if len(self.problem.totals) == 0:
            raise ValueError(
                "This problem has no equality, so pair steps alone cannot solve it. Move single "
                "variables, such as those of state.violators(2), or use a built-in trainer."
            )
        return self._conditions.worst_pair()

    def violators(self, count: int, kept: Any = (), among: Any = None) -> Array:
        """A working set: the variables `kept`, then about `count` with the worst KKT violations.

        The new ones are drawn from `among`, by default the active variables, and equally from those
        that should rise and those that should fall in each group.
        """
        among = self.active if among is None else self._checked(among)
        return self._conditions.violators(int(count), self._checked(kept), among)

    def shrink(self) -> None:
        """Take the variables that have settled at a bound out of `active`, if there are many.

        That saves updating their gradient. They are all checked again before training ends.
        """
        idle = self._conditions.idle(self.iterations)
        if idle is not None:
            self._gradient.set_aside(idle)

    def _checked(self, variables: Any) -> Array:
        """Numbers that compiled code, which checks no bounds, can trust."""
        variables = np.ascontiguousarray(variables, np.int64)
        if len(variables) and variables.view(np.uint64).max() >= len(self.beta):
            raise IndexError(f"Variables are numbered from 0 to {len(self.beta) - 1}.")
        return variables

    # Moving them

    def block(self, variables: Array) -> Array:
        """The submatrix of K + diag(ridge) on some distinct variables, in float64.

        It is minus the Hessian of the objective in those variables.
        """
        problem, variables = self.problem, np.asarray(variables)
        K = problem.gram.block(problem.rows[variables], problem.rows[variables])
        if problem.ridge is not None:
            K[np.diag_indices(len(K))] += problem.ridge[variables]
        return K

    def project(self, values: Any) -> Array:
        """The feasible point that is nearest to `values`, which has one for each `active` variable.

        That is every variable, unless you have called `shrink`.
        """
        values, active = np.asarray(values, float), self.active
        if values.shape != active.shape or not np.isfinite(values).all():
            raise ValueError(
                f"project needs a finite value for each of the {len(active)} active variables, "
                f"but got {np.isfinite(values).sum()} in an array of shape {values.shape}."
            )
        return projected(self.problem, active, self.beta, values)

    def move(self, variables: Array, values: Array, gradient: Array | None = None) -> None:
        """Set beta[variables] = values, and update the gradient. The new point must be feasible.

        If `variables` is `active` itself and you already know their new `gradient` in float64, pass
        it to save the update. Otherwise the first move of all the variables computes the whole
        kernel matrix, if that fits in `memory`, and later moves reuse it.
        """
        if gradient is not None and variables is self.active:
            self.working_set = variables
            self._gradient.accept(values, gradient, 1)
            self._certificate.update()
        else:
            if len(variables) == len(self.beta):
                self._gradient.keep_matrix(self.memory)
            self._move(variables, values)

    def _move(self, variables: Array, values: Array) -> None:
        self.working_set = np.asarray(variables)
        self._gradient.move(self.working_set, values)
        self._certificate.update()

    def move_towards(self, variables: Array, values: Array) -> None:
        """As `move`, for values that meet the equalities only roughly.

        The values are first adjusted so that each group keeps its sum. If the objective would then
        fall, the move stops at the best point on the way.
        """
        start, objective = self.beta[variables], self.objective
        end = rebalanced(self.problem, variables, start, values)
        slope = float((self.gradient[variables] * (end - start)).sum())
        self._move(variables, end)
        if (gain := self.objective - objective) < -1e-13 * abs(objective):
            self._move(variables, start + max(slope, 0) / (2 * (abs(slope) - gain)) * (end - start))

    def subproblem(self, variables: Any = None) -> Subproblem:
        """The problem on some variables alone, for a loop that takes many steps on them.

        Given `variables`, it holds their whole kernel block. By default it covers all the active
        variables, and takes its kernel rows from a cache as they are needed.
        """
        return self._blocks.subproblem(None if variables is None else self._checked(variables))

    def accept(self, subproblem: Subproblem, steps: int) -> None:
        """Move to the point that a `subproblem` has reached. `steps` is how many steps it took."""
        variables = subproblem.variables
        self._blocks.count_evaluations()
        beta, gradient = (each[: len(variables)] for each in (subproblem.beta, subproblem.gradient))
        if variables is self.active and gradient.dtype == np.float64:  # no other gradient is due
            self.working_set = variables
            self._gradient.accept(beta, gradient, steps)
            self._certificate.update()
        elif variables is self.active and subproblem.source is not None:
            self.working_set = variables
            self._gradient.accept_float32(beta, subproblem.gradient_change, steps)
            self._certificate.update()
        else:
            self._move(variables, beta)

    def take_steps(
        self, subproblem: Subproblem, loop: Callable[[int], tuple[int, float, float]], most: int
    ) -> int:
        """Run a loop for up to `most` steps on a subproblem, `accept` it, and return the steps.

        ``loop(count)`` must take `count` steps, or fewer once it is done, and return three numbers:
        the steps taken, what they added to the objective, and the subproblem's violation. It is
        called with growing counts, and `Solution.history` gets a row after each call.
        """
        taken, objective = 0, self.objective
        is_whole = len(subproblem.variables) == len(self.active)
        while True:
            count = min(self._history.spacing(self.iterations + taken), most - taken)
            steps, gain, violation = loop(count)
            taken, objective = taken + steps, objective + gain
            if steps < count or taken >= most or objective >= self._history.goal:
                break
            violation = max(violation, 0.0) if is_whole else self.violation
            self._blocks.count_evaluations()
            self._history.add(self.iterations + taken, objective, violation)
        self.accept(subproblem, taken)
        return taken

    # Pacing, memory and precision

    @property
    def steps_left(self) -> int:
        """How many more iterations `max_iter` allows."""
        return self._max_iter - self.iterations

    def round_length(self, longest: float) -> int:
        """How many steps the next round should take before it yields, up to `longest`.

        Rounds get longer as training goes on. If there is a callback, each of the first 1,000 steps
        is a round of its own, unless the trainer was handed the problem by another.
        """
        shows_steps = self._is_watched and not self.algorithms
        if shows_steps and self.iterations < 1000:
            return 1
        usual = max(self.iterations // 4, 1 if shows_steps else 1000)
        return int(max(min(usual, longest, self.steps_left), 1))

    @property
    def threads(self) -> int | None:
        """The most threads that the trainer should use, or None for one per usable core."""
        return self.problem.gram.threads

    @property
    def largest_subproblem(self) -> int:
        """The most variables whose whole kernel block fits in `memory`."""
        return math.isqrt(int(self.memory / (8 if self._gradient.float32 else 12)))

    @property
    def has_source(self) -> bool:
        """Whether `subproblem()` has a `source`, so that a compiled loop can fetch its own rows."""
        return self._blocks.fetches_in_loop(self._gradient.float32)

    def use_float64(self) -> None:
        """Keep the gradient in float64 from now on, as a method that solves equations needs."""
        if self._gradient.float32:
            self._certificate.examine()
            self._gradient.float32_error = 0.0
            self._certificate.advance_window()

    def __repr__(self) -> str:
        return (
            f"<TrainingState: iteration {self.iterations}, objective {self.objective:.7g}, "
            f"violation {self.violation:.3g}; of {len(self.beta)} variables, "
            f"{len(self.active)} are active and {self.free_count} free>"
        )

    def _state(self) -> dict[str, Any]:
        names = "problem", "beta", "iterations", "working_set", "memory", "seconds"
        return {name: getattr(self, name) for name in names} | {"tol": self._certificate.tol}

    @classmethod
    def at(cls, problem: DualProblem, solution: Solution, tol: float, memory: float) -> Self:
        """The state in which training ended with this solution."""
        state: Self = object.__new__(cls)
        stored = {name: getattr(solution, name) for name in ("beta", "iterations", "seconds")}
        stored |= {"problem": problem, "tol": tol, "memory": memory}
        state._restore(stored | {"working_set": np.arange(len(problem))})
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        certificate = Certificate(state["problem"], Start(state["beta"]), state["tol"], False)
        done = state["iterations"]
        history = History(state["problem"].gram, clock() - state["seconds"])
        TrainingState.__init__(self, certificate, state["memory"], done, False, history)
        self.iterations, self.working_set = done, state["working_set"]
