"""The base class of searches."""

import numbers
import os
from abc import ABC, abstractmethod
from typing import Any, BinaryIO, Self

import numpy as np

from ..._support import (
    Array,
    Progress,
    Summarised,
    Table,
    at_most,
    check_count,
    not_fitted,
    readable,
    snapshot,
    warn,
)
from ...fitting import warn_unless_converged
from ...io import save
from ...machines import Machine, check_machine
from .._base import ModelSelection
from ..estimates import CrossValidation, ErrorEstimate, check_estimate
from ._chains import search_threads
from ._dropping import DROPPED
from ._evaluation import NOT_REACHED, Evaluation
from ._journal import Journal, Stopped
from ._results import SearchResults
from ._saved_search import SavedSearch


def _of_best_machine(name: str) -> Any:
    """A property that is absent where the machine's is, since scikit-learn asks by `hasattr`."""

    def get(search: "Search") -> Any:
        is_fitted = search.__sklearn_is_fitted__()
        return getattr(
            search.best_machine if is_fitted else check_machine(search.machine).unfitted(), name
        )

    return property(get, doc=f"`best_machine`'s `{name}`, if it has that.")


class Search(Summarised, ModelSelection, ABC):
    """The base class of the searches for the parameters with the least estimated error.

    A point is one choice of parameters, such as ``{"C": 10}``. To write a search of your own,
    implement `search`, which chooses the points to try. The base class estimates their errors, in
    parallel and from warm starts, records them in `results`, and fits the best. A point that fails
    is recorded with its reason.

    Ctrl-C raises `KeyboardInterrupt` as usual, but the search keeps its finished points. Fit it
    again with the same data and settings, and it carries on from there.

    Ties go to the simpler machine: a simpler kernel, a smaller C, a larger nu or epsilon, and then
    a wider kernel.

    A fitted search predicts as its `best_machine` does. So it can be the last step of a
    scikit-learn `Pipeline`, and `cross_val_score` can test the whole search on rows that it has not
    seen.

    Parameters
    ----------
    machine
        The machine to tune, which gives every parameter that is not searched. It is not changed.
    criterion
        The `ErrorEstimate` to minimise. By default ``CrossValidation()``. A loss that is left open
        is "auc" if one of two classes is rare, and "absolute_error" if a few targets are wild.
    n_jobs
        How many threads to use. -1 is as many as a `Trainer` uses by default, and -2 one fewer.
        The default is the `n_jobs` of ``joblib.parallel_config``, or else -1. If that names a
        backend such as "loky" or "dask", the backend's workers do the work.
    progress
        As in `Trainer`.

    Examples
    --------
    >>> from svmtoolbox import Search, SupportVectorMachine, datasets
    >>> class Doubling(Search):
    ...     def search(self, evaluate):
    ...         C = 0.01
    ...         while C < 1000 and evaluate([{"C": C}])[0] > 0.1:
    ...             C *= 2
    >>> Doubling(SupportVectorMachine()).fit(*datasets.moons()).best_error <= 0.1
    True
    """

    criterion: ErrorEstimate | None = None
    n_jobs: int | None = None
    progress: bool | None = None
    _results: SearchResults | None = None
    _stopped: Stopped | None = None
    #: The class of the estimate that is used if `criterion` is None.
    default_criterion: type[ErrorEstimate] = CrossValidation

    def __init__(
        self,
        machine: Machine,
        criterion: ErrorEstimate | None = None,
        *,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.machine = machine
        self.criterion = criterion
        self.n_jobs = n_jobs
        self.progress = progress

    @abstractmethod
    def search(self, evaluate: Evaluation) -> None:
        """Choose the points to try, and call `evaluate` on them as often as needed.

        `evaluate` takes a list of dicts, each as for ``machine.set_params``, and returns an array
        of their errors, with NaN where one failed. The points of one call run in parallel.

        ``evaluate(points, race=True)`` saves time in cross-validation. It drops a point, and gives
        NaN, once its first folds show that it is unlikely to beat the best of the earlier calls.
        `Evaluation` has more, such as ``evaluate.grid``.
        """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, fit the best point on all the rows, and return self.

        `groups` is as in `CrossValidation.estimate`. A detector, such as `OneClassMachine`, is
        judged against y if it is given: +1 for a usual row, and -1 for an unusual one. It trains on
        the usual rows alone.
        """
        machine, settings = check_machine(self.machine).unfitted(), snapshot(self)
        for name in "_results", "_stopped":
            vars(settings).pop(name, None)
        criterion = (
            self.default_criterion() if self.criterion is None else check_estimate(self.criterion)
        )
        if self.n_jobs is not None:
            size = abs(self.n_jobs) if isinstance(self.n_jobs, numbers.Real) else self.n_jobs
            check_count("n_jobs, if not negative,", size)
        progress = Progress(type(self).__name__, "points", 0, self.progress)
        journal = Journal(self._stopped, self._what_decides())
        evaluate = Evaluation(
            machine, criterion, (X, y, sample_weight), groups, self.n_jobs, progress, journal
        )
        try:
            with progress:
                self.search(evaluate)
            found = evaluate.results(settings)
            with at_most(search_threads(self.n_jobs)):
                found.best_machine(evaluate.kept)
        except KeyboardInterrupt as interrupt:
            if not (journal.is_replaying or np.isnan(evaluate.errors()).all()):
                self._stopped = journal.stop(self._what_decides())
                self._results = evaluate.results(settings)
                self._describe_stop(interrupt)
            raise
        self._results, self._stopped, statuses = found, None, found.table["status"].tolist()
        short = [status for status in statuses if status in ("max_iter", "max_time", "callback")]
        if short:
            warn_unless_converged(short[0], f"at {len(short)} of the search's points")
        if criterion.is_meant_as_bound and not criterion.is_bound(found.best):
            warn(
                f"{criterion!r} is not a bound at the best point, so the true error there may be "
                f"far above {found.error:.3g}. Check it with LeaveOneOut or CrossValidation."
            )
        self.advise()
        return self

    def _what_decides(self) -> Any:
        """All that the results depend on, apart from the arguments of `fit`."""
        ignored = "_results", "_stopped", "n_jobs", "progress"
        held = {name: value for name, value in vars(self).items() if name not in ignored}
        return held | {"machine": self.machine.unfitted()}

    def _describe_stop(self, interrupt: KeyboardInterrupt) -> None:
        """The exception carries the search, which ``name = Search(...).fit(X, y)`` would lose."""
        statuses = self.results["status"].tolist()
        interrupt.search = self  # type: ignore[attr-defined]
        interrupt.add_note(
            f"The search's results cover {len(statuses) - statuses.count(NOT_REACHED)} of the "
            f"{len(statuses)} points. Call its fit again to carry on. If you have no name for it, "
            "enter: import sys; search = sys.last_value.search"
        )

    def _state(self) -> dict[str, Any]:
        """A stopped search's journal holds kernel values and functions, and so is not stored."""
        return {name: value for name, value in super()._state().items() if name != "_stopped"}

    def advise(self) -> None:
        """Implement this to warn of what a finished search's `results` show."""

    @property
    def _found(self) -> SearchResults:
        if self._results is None:
            raise not_fitted(self)
        return self._results

    @property
    def best_machine(self) -> Any:
        """The machine with `best_params`, fitted on all the rows."""
        return self._found.best_machine()

    @property
    def best_params(self) -> dict[str, Any]:
        """The parameters with the least error, and any that the search settled, such as `scale`.

        ``machine.set_params(**best_params)`` is `best_machine`, before it is fitted.
        """
        return dict(self._found.params)

    @property
    def best_error(self) -> float:
        """The estimated error at `best_params`.

        It is the least of many estimates, so it tends to be below the error on new rows.
        """
        return self._found.error

    @property
    def errors(self) -> Array:
        """The estimated error at each point, or NaN where the point failed or was dropped.

        For a grid, the array has an axis for each parameter.
        """
        return np.array(self._found.errors)

    @property
    def results(self) -> Table:
        """A `Table` with a row for each point.

        It gives the point's parameters, error, status and seconds, and the standard error of that
        error over the folds. After the error comes the score that it stands for, such as
        "accuracy", "auc" or "rmse".
        """
        return self._found.table

    def to_frame(self) -> Any:
        """`results` as a pandas DataFrame."""
        return self.results.to_frame()

    def plot(self, ax: Any = None) -> Any:
        """Draw the error over the first two parameters that vary, and return the Axes.

        In a grid of more than two parameters, the others are held at their best values.
        """
        from ...plotting import plot_search

        return plot_search(self._found, ax)

    def save(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write the search, with its results and its best machine, to a file that `load` reads."""
        save(self.best_machine, path, SavedSearch.of(self, self._found))

    # As an estimator

    def predict(self, X: Any) -> Array:
        """`best_machine`'s prediction for each row of X."""
        return np.asarray(self.best_machine.predict(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """`best_machine`'s own score, such as its accuracy, whatever the criterion."""
        return float(self.best_machine.score(X, y, sample_weight))

    decision_function = _of_best_machine("decision_function")
    predict_proba = _of_best_machine("predict_proba")
    classes_ = _of_best_machine("classes_")
    n_features_in_ = _of_best_machine("n_features_in_")
    feature_names_in_ = _of_best_machine("feature_names_in_")

    def __sklearn_is_fitted__(self) -> bool:
        return self._results is not None

    def __sklearn_tags__(self) -> Any:
        return self.machine.__sklearn_tags__()

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn's metadata routing for what the machine wants, and for `groups`."""
        routing = self.machine.get_metadata_routing()
        routing.fit.add_request(param="groups", alias=True)
        return routing

    def _as_at_fit(self) -> Any:
        return self._results and self._results.settings

    def _facts(self) -> dict[str, Any]:
        if self._results is None:
            return {}
        found, missing = self._results, int(np.isnan(self._results.errors).sum())
        dropped = sum(status.startswith(DROPPED) for status in found.table["status"])
        counts = {"were dropped early": dropped, "have no result": missing - dropped}
        others = " and ".join(f"{count} {fate}" for fate, count in counts.items() if count)
        name, score = found.as_score(found.error)
        return {f"best {key}": value for key, value in found.params.items()} | {
            f"best {name}": f"{readable(score)} (hopeful: `assess` gives a fair figure)",
            "points": f"{found.errors.size}" + f", of which {others}" * bool(others),
            "time": f"{found.seconds:.3g} s",
        }
