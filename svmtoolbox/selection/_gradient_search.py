"""Minimising the radius-margin bound by its gradient."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..common import Array, ConvergenceWarning, at_most, check_count, warn
from ..fitting import Refitter, as_trained, fitted_copy, has_own
from ..jit import clock
from ._base import ErrorEstimate, Verdict
from ._bounds import RadiusMargin
from ._chains import search_threads
from ._evaluation import Evaluation
from ._search import Search
from ._smooth_bound import bound_and_gradient, from_logs, starting_point, to_logs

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
        ``RadiusMargin()``, the one estimate that has a gradient.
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

    _default_criterion = RadiusMargin

    def __init__(
        self,
        machine: Any,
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

        if type(evaluate.criterion) is not RadiusMargin:
            raise ValueError(
                f"{self.criterion!r} has no gradient. Use RadiusMargin(), or else GridSearch."
            )
        machine = evaluate.machine
        if isinstance(self.parameters, Mapping):
            machine.set_params(**self.parameters)
        else:
            evaluate.settle()
        data = evaluate.data(machine)
        if has_own(machine, "predict"):  # the bound refuses one that does not follow f
            RadiusMargin().per_row(fitted_copy(machine, data))
        names = [self.parameters] if isinstance(self.parameters, str) else list(self.parameters)
        machine, data = as_trained(machine, data)
        machine, start = starting_point(machine, data, names)
        refitter = Refitter(data)

        def objective(logs: Array) -> tuple[float, Array]:
            began = clock()
            value, gradient, status = bound_and_gradient(refitter, machine, start, logs)
            evaluate.record(from_logs(logs, start), (Verdict(value, status), clock() - began))
            return math.log(value), gradient / value

        options = {"maxiter": check_count("max_iter", self.max_iter), "ftol": 1e-6, "gtol": 1e-4}
        box = [(each - _RANGE, each + _RANGE) for each in to_logs(start)]
        with at_most(search_threads(None)):
            result = minimize(objective, to_logs(start), jac=True, bounds=box, options=options)
        if result.nit >= options["maxiter"]:
            message = f"The search was still improving at max_iter={self.max_iter}. Raise it."
            warn(message, ConvergenceWarning)

    def plot(self, ax: Any = None) -> Any:
        """Draw the bound at each point tried, and return the Axes."""
        from ..plotting import plot_descent

        return plot_descent(self._found, ax)
