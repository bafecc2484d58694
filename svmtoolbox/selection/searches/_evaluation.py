"""The points that a search tries: judging them, and choosing the best."""

import itertools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ..._support import Array, Progress, Table, snapshot
from ...data import check_groups
from ...fitting import Data, Kept
from ...machines import Machine, Refitter, check_given
from ..estimates import ErrorEstimate, Verdict, loss_name
from ._axes import grid_axes
from ._chains import Chain, Judges, Outcome, failure, judge_chains
from ._dropping import standard_error
from ._journal import Journal
from ._results import SearchResults
from ._settling import RANKINGS, TwoClasses, robust_if_wild, settled_units

NOT_REACHED = "not reached"


class Evaluation:
    """The `evaluate` that `Search.search` is given. Call it on points. It remembers them all.

    Attributes
    ----------
    machine, criterion
        A copy of the search's machine, and its criterion. With a rare class, a loss that was left
        open has become "auc": by their errors, all machines that ignore that class would tie.

    Examples
    --------
    >>> from svmtoolbox import Search, SupportVectorMachine, datasets
    >>> class AroundOneOverN(Search):
    ...     def search(self, evaluate):
    ...         n = evaluate.data().weights.sum()
    ...         evaluate.grid({"C": [1 / n, 100 / n]})
    >>> AroundOneOverN(SupportVectorMachine()).fit(*datasets.moons(100)).best_params
    {'C': 1.0}
    """

    def __init__(
        self,
        machine: Machine,
        criterion: ErrorEstimate,
        arguments: tuple[Any, Any, Any],
        groups: Any,
        n_jobs: int | None,
        progress: Progress,
        journal: Journal,
    ) -> None:
        self.machine, self.criterion, self._arguments = machine, criterion, arguments
        self._n_jobs, self._progress, self._journal = n_jobs, progress, journal
        self._checked: dict[tuple[Any, ...], Data] = {}
        self._axes: dict[str, list[Any]] = {}
        self._points: list[dict[str, Any]] = []
        self._outcomes: list[Outcome] = []
        self._machines: dict[int, Any] = {}  # by point, for those whose parameters are valid
        self._groups, self._settled, self._classes = groups, dict[str, Any](), TwoClasses(math.nan)
        self.kept, self._refitters = Kept(), dict[int, Refitter]()
        if groups is not None and not criterion.takes_groups:
            raise ValueError(f"{criterion!r} cannot keep groups whole. Use CrossValidation.")
        if groups is not None:
            self._groups = check_groups(groups, len(self.data()))
        self._stated_loss = loss_name(criterion)
        with suppress(TypeError, ValueError):  # each point reports what is wrong with it
            self._classes = TwoClasses.of(machine, self.data(machine))
            criterion = robust_if_wild(criterion, machine, self.data(machine))
            # A search that carries on must keep its folds, which may have been drawn at random.
            whole, has_rare = Refitter(self.data()), self._classes.has_rare
            self.criterion, self.kept = journal.answer(
                self._groups,
                lambda: (criterion.for_search(whole, self._groups, has_rare), self.kept),
            )
        self._tunes_weights = False

    def settle(self) -> None:
        """Call this first if the points' values follow the data, and are not the caller's.

        The machine then goes on scaling its columns as it would with C and the width left open.
        """
        self._settled = settled_units(self.machine, self.data(self.machine))
        self.machine.set_params(**self._settled)

    def class_weights(self) -> list[Any]:
        """The values of `class_weight` to try unasked, if any. They are not the caller's, so they
        do not shift the best machine's probabilities."""
        values = self._classes.class_weights(self.machine, loss_name(self.criterion))
        self._tunes_weights = bool(values)
        return values

    def __call__(self, points: Iterable[Mapping[str, Any]], race: bool = False) -> Array:
        """The error at each point. With `race`, it is NaN at a point that was dropped because its
        first folds showed that it cannot beat the best of the earlier calls."""
        if isinstance(points, Mapping | str):
            raise TypeError(f"evaluate takes a list of dicts, such as [{points!r}].")
        new = [self._add(point) for point in list(points)]
        valid = [number for number in new if number in self._machines]
        self._progress.expect(len(valid))
        if valid:
            self._judge(valid, self._best_folds() if race else None)
        return self.errors()[new]

    def _judge(self, new: list[int], rival: Array | None) -> None:
        """Judge those of these points that a stopped `fit` has not."""
        chains = [(chain, self.data(chain[0][1])) for chain in self._chains(new)]
        question = repr(self.machine), {number: self._points[number] for number in new}, rival
        finished, judges = self._journal.answer(question, lambda: (dict[int, Outcome](), Judges()))

        def report(number: int, outcome: Outcome) -> None:
            finished[number] = outcome
            self._report(number, outcome)

        for number, outcome in finished.copy().items():
            self._report(number, outcome)
        jobs = [
            (rest, data, rival)
            for chain, data in chains
            if (rest := [each for each in chain if each[0] not in finished])
        ]
        if jobs:
            judge_with = partial(self.criterion.judge, groups=self._groups)
            judge_chains(judge_with, jobs, self._n_jobs, report, self.kept, judges)

    def _best_folds(self) -> Array | None:
        if np.isnan(errors := self.errors()).all():
            return None
        return np.asarray(self._outcomes[np.nanargmin(errors)][0].folds, float)

    def grid(self, axes: Mapping[str, Any]) -> Array:
        """Judge every combination of some values. The errors have an axis for each parameter.

        If these are the search's only points, its `errors` and its picture have those axes too.
        """
        checked, first = grid_axes(axes), len(self._points)
        self._axes = {} if first else checked
        errors = self(dict(zip(checked, values)) for values in itertools.product(*checked.values()))
        return errors.reshape(list(map(len, checked.values())))

    def record(
        self, point: Mapping[str, Any], verdict: Verdict | float, seconds: float = math.nan
    ) -> None:
        """Add a point that the search has judged by itself, with its error or its `Verdict`."""
        number = self._add(point)
        if number in self._machines:
            self._report(
                number,
                (verdict if isinstance(verdict, Verdict) else Verdict(float(verdict)), seconds),
            )

    def fit(self, machine: Machine) -> Machine:
        """A copy of a machine, fitted on all the rows. Each such fit starts from the last."""
        data = self.data(machine)
        return self._refitters.setdefault(id(data), Refitter(data, kept=self.kept)).fit(machine)

    def once(self, point: Any, work: Callable[[], Any]) -> Any:
        """work(), or what that returned for this point before Ctrl-C, if the search carries on.

        Put it around slow work that the search does by itself, such as a `fit` and its error.
        """
        result, self._refitters = self._journal.answer(point, lambda: (work(), self._refitters))
        return result

    def data(self, machine: Machine | None = None) -> Data:
        """The rows as a machine reads them, by default the search's. It has `X`, `y` and `weights`.

        In that X, a category is a code and a gap is NaN. Do not change the arrays.
        """
        machine = machine or self.machine
        settings = machine.fit_settings()
        kernel = settings.kernel_traits
        kind = (
            kernel.is_matrix,
            kernel.rows,
            kernel.needs_all_columns,
            settings.missing == "refuse",
            settings.treatments,
        )
        if kind not in self._checked:
            data = check_given(machine, *self._arguments).grouped(self._groups)
            data = settings.task.with_labels(data, self._arguments[1])
            self._checked[kind] = self._journal.answer(data, lambda: data)
        return self._checked[kind]

    def errors(self) -> Array:
        """The error at each point so far."""
        return np.array([verdict.error for verdict, _ in self._outcomes])

    def standard_errors(self) -> Array:
        """That of each of those errors over the folds, or NaN if it has none."""
        return np.array([standard_error(np.asarray(v.folds, float)) for v, _ in self._outcomes])

    def _add(self, point: Any) -> int:
        if not isinstance(point, Mapping):
            raise TypeError(f"Each point must be a dict such as {{'C': 10}}, not {point!r}.")
        number = len(self._points)
        if self._axes and number == math.prod(map(len, self._axes.values())):
            self._axes = {}  # the points are no longer one grid
        point = {name: v.item() if isinstance(v, np.generic) else v for name, v in point.items()}
        self._points.append(point if self._axes else snapshot(point))  # the caller may reuse it
        self._outcomes.append((Verdict(math.nan, NOT_REACHED), math.nan))
        try:
            machine = self.machine.unfitted().set_params(**self._points[number])
            machine.fit_settings()
            if "threshold" in point and loss_name(self.criterion) in RANKINGS:
                raise ValueError('A ranking does not depend on threshold. Use a loss such as "f1".')
            self._machines[number] = machine
        except (TypeError, ValueError) as error:
            self._outcomes[number] = failure(error), 0.0
        return number

    def _report(self, number: int, outcome: Outcome) -> None:
        self._outcomes[number] = outcome
        self._progress.advance()

    def _chains(self, new: list[int]) -> list[Chain]:
        """The points, in groups that differ in C or nu alone, the most regularised first."""
        along = "C" if any("C" in self._points[number] for number in new) else "nu"
        chains: dict[str, Chain] = {}
        for number in new:
            others = {name: value for name, value in self._points[number].items() if name != along}
            chains.setdefault(repr(others), []).append((number, self._machines[number]))
        for chain in chains.values():
            chain.sort(key=lambda each: _complexity(each[1]))
        return list(chains.values())

    def results(self, settings: Any) -> SearchResults:
        errors, points = self.errors(), self._points
        if not points:
            raise ValueError("The search tried no point. Its `search` must call `evaluate`.")
        if np.isnan(errors).all():
            whole, reason = "grid" if self._axes else "search", self._outcomes[0][0].status
            raise ValueError(
                f"Every point of the {whole} failed. At {points[0]}: {reason.split(': ', 2)[-1]}"
            )
        tied = np.flatnonzero(np.isclose(errors, np.nanmin(errors), rtol=1e-12, atol=0)).tolist()
        best = min(tied, key=lambda number: _complexity(self._machines[number]))
        unchanged = self.machine.get_params()  # for a point that leaves a parameter out
        columns = {
            name: [point.get(name, unchanged.get(name)) for point in points]
            for name in dict.fromkeys(itertools.chain(*points))
        }
        outcomes: dict[str, Any] = {
            "error": errors,
            "status": [verdict.status for verdict, _ in self._outcomes],
            "seconds": [seconds for _, seconds in self._outcomes],
            "standard_error": self.standard_errors(),
        }
        finish = self._finish(self._machines[best])
        shape = tuple(map(len, self._axes.values())) or errors.shape
        found = SearchResults(
            table=Table(columns | outcomes),
            errors=errors.reshape(shape).copy(),
            params=self._settled | points[best] | finish,
            error=float(errors[best]),
            place=tuple(map(int, np.unravel_index(best, shape))),
            best=self._machines[best].unfitted().set_params(**finish),
            data=self.data(self._machines[best]),
            seconds=self._journal.seconds,
            axes=self._axes,
            settings=settings,
            loss=loss_name(self.criterion),
        )
        name, scores = found.as_score(errors)
        found.table = Table(columns | {"error": errors, name: scores} | outcomes)
        return found

    def _finish(self, best: Any) -> dict[str, Any]:
        """The further parameters that make the best machine predict as the criterion intends."""
        loss, task, finish = loss_name(self.criterion), best.fit_settings().task, dict[str, Any]()
        threshold = self._classes.threshold(loss)
        if self._tunes_weights and best.class_weight is not None and task.probability is True:
            finish["probability"] = "natural"  # these class weights only served the ranking
        if threshold and self._stated_loss is None:  # the caller's loss is still the error
            is_weighted = getattr(self.machine, "class_weight", None) is not None
            threshold = None if task.probability or is_weighted else "error"
        if threshold and task.threshold is None:
            finish["threshold"] = threshold
            if threshold == "f1" and getattr(self.criterion, "positive", None) is not None:
                finish["positive"] = self.criterion.positive  # type: ignore[attr-defined]
        return finish


def _complexity(machine: Machine) -> tuple[float, ...]:
    """A key that sorts simpler machines first."""
    kernel = machine.fit_settings().kernel_traits
    values = (getattr(machine, name, 0) for name in ("C", "nu", "epsilon"))
    C, nu, epsilon = (float(v) if isinstance(v, numbers.Real) else 0.0 for v in values)
    gamma = 0.0 if kernel.gamma is None else float(np.mean(kernel.gamma))
    return (*kernel.complexity, C or -nu, nu - epsilon, gamma)
