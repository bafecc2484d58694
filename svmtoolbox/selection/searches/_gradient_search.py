"""Minimising the radius-margin bound by its gradient."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._support import Array, ConvergenceWarning, at_most, check_count, warn
from ..._support.jit import clock
from ...machines import Machine, without_inner_folds
from ..estimates import ErrorEstimate, RadiusMargin, Verdict, from_logs, to_logs
from ._chains import search_threads
from ._evaluation import Evaluation
from ._search import Search

_RANGE = math.log(1e6)  # how far from its start a parameter may go


class GradientSearch(Search):
    """Tune C and the kernel's parameters by following the gradient of the `RadiusMargin` bound.

    Choose it when there are many parameters, since the number of fits hardly grows with them. For
    example, to tune one width for each of d features, start from ``RBF(gamma=np.ones(d) / d)``.

    It runs L-BFGS on the logs of the parameters, and finds a local minimum. It works best with
    ``loss="squared_hinge"``, where the bound is smooth (Chapelle, Vapnik, Bousquet and Mukherjee).

    Parameters
    ----------
    machine
        A `SupportVectorMachine`, with the values to start from. It is not changed.
    parameters
        Names such as ``["C", "kernel__gamma"]``, or a dict that gives each a starting value. Each
        stays within a factor of a million of its start.
    criterion
        ``RadiusMargin()``, or an estimate of your own that has a `gradient` method as that does.
    max_iter
        The most L-BFGS iterations.
    progress
        As in `Trainer`.

    Examples
    --------
    >>> from svmtoolbox import GradientSearch, SupportVectorMachine, datasets
    >>> svm = SupportVectorMachine(loss="squared_hinge")
    >>> search = GradientSearch(svm, ["C", "kernel__gamma"]).fit(*datasets.moons())
    >>> bool(search.best_error < search.errors[0])
    True
    """

    default_criterion = RadiusMargin

    def __init__(
        self,
        machine: Machine,
        parameters: Sequence[str] | Mapping[str, Any] = ("C", "kernel__gamma"),
        *,
        criterion: ErrorEstimate | None = None,
        max_iter: int = 100,
        progress: bool | None = None,
    ) -> None:
        super().__init__(machine, criterion, progress=progress)
        self.parameters = parameters
        self.max_iter = max_iter

    def search(self, evaluate: Evaluation) -> None:
        from scipy.optimize import minimize

        criterion: Any = evaluate.criterion
        if not hasattr(criterion, "gradient"):
            raise ValueError(
                f"{self.criterion!r} has no gradient. Use RadiusMargin(), or else GridSearch."
            )
        names = [self.parameters] if isinstance(self.parameters, str) else list(self.parameters)
        if not names:
            raise ValueError("parameters is empty. Name some, such as ['C', 'kernel__gamma'].")
        if isinstance(self.parameters, Mapping):
            evaluate.machine.set_params(**self.parameters)
        else:
            evaluate.settle()
        machine = without_inner_folds(evaluate.machine)
        machine.set_params(trainer__tol=min(machine.fit_settings().trainer.tol, 1e-6))
        first = evaluate.once({}, lambda: evaluate.fit(machine))
        start = {name: _starting_value(first, name) for name in names}

        def measure(point: dict[str, Any]) -> tuple[Verdict, Array, float]:
            began = clock()
            fitted = evaluate.fit(machine.unfitted().set_params(**point))
            gradient = criterion.gradient(fitted, {n: np.asarray(v) for n, v in point.items()})
            verdict = Verdict(criterion.estimate(fitted), fitted.solution.status)
            return verdict, gradient, clock() - began

        def objective(logs: Array) -> tuple[float, Array]:
            point = from_logs(logs, start)
            verdict, gradient, seconds = evaluate.once(point, lambda: measure(point))
            evaluate.record(point, verdict, seconds)
            return math.log(verdict.error), gradient / verdict.error

        options = {"maxiter": check_count("max_iter", self.max_iter), "ftol": 1e-6, "gtol": 1e-4}
        box = [(each - _RANGE, each + _RANGE) for each in to_logs(start)]
        with at_most(search_threads(None)):
            result = minimize(objective, to_logs(start), jac=True, bounds=box, options=options)
        if result.nit >= options["maxiter"]:
            message = f"The search was still improving at max_iter={self.max_iter}. Raise it."
            warn(message, ConvergenceWarning)

    def plot(self, ax: Any = None) -> Any:
        """Draw the bound at each point tried, and return the Axes."""
        from ...plotting import plot_descent

        return plot_descent(self._found, ax)


def _starting_value(machine: Machine, name: str) -> Array:
    """That in a fitted machine, with what was left open filled in."""
    kernel = machine.model_.space.kernel
    params = {f"kernel__{key}": value for key, value in kernel.get_params().items()}
    params |= {"C": machine.C_} if hasattr(machine, "C_") else {}
    if name == "kernel__sigma" and params.get(name, 0) is None:
        return np.asarray((2 * np.asarray(params["kernel__gamma"], float)) ** -0.5)
    if name == "kernel__gamma" and params.get(name, 0) is None:
        return np.asarray(kernel.traits.gamma, float)
    if name not in params or name.endswith("degree"):
        raise ValueError(
            "GradientSearch needs a SupportVectorMachine, and varies C and the kernel's continuous "
            f"parameters, not {name!r} of a {type(machine).__name__}. Use GridSearch for others."
        )
    value = np.asarray(params[name])
    if value.dtype.kind not in "iuf" or not ((value > 0) & (value < np.inf)).all():
        raise ValueError(f"{name} must start positive and finite, not at {params[name]!r}.")
    return value.astype(float)
