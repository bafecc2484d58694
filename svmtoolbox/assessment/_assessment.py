"""What `assess` returns."""

from typing import Any

import numpy as np

from .._support import Array, Summarised, Table, check_count, listed, rounded
from ..pickles import Storable
from ._outcomes import Outcomes
from ._scores import class_scores, regression_scores, standard_error


class Assessment(Summarised, Storable):
    """The scores of a machine or a search on held-out rows. `assess` makes one.

    Attributes
    ----------
    scores, standard_errors, baselines
        Dicts by name. For classes: "accuracy", "balanced_accuracy", "auc", "average_precision",
        "f1" and, with probabilities, "log_loss". For numbers: "r2", "rmse", "mae" and, for a
        quantile other than the median, "pinball". A baseline is the score of ignoring X.
    predictions
        Each row's held-out prediction, in the caller's order. It is None or NaN if no fold tests
        it.

    Examples
    --------
    >>> from svmtoolbox import SupportVectorRegression, assess, datasets
    >>> list(assess(SupportVectorRegression(), *datasets.sinc()).scores)
    ['r2', 'rmse', 'mae']
    """

    def __init__(
        self,
        title: str,
        outcomes: Outcomes,
        predictions: Array,
        quantile: float,
        target: str | None,
    ) -> None:
        self._title, self._outcomes, self._target = title, outcomes, target
        self.predictions = predictions
        has_classes = len(outcomes.labels) > 0
        found = list(
            class_scores(outcomes) if has_classes else regression_scores(outcomes, quantile)
        )
        self.scores = {name: float(value) for name, (value, _), _ in found}
        self.standard_errors = {name: standard_error(outcomes, d) for name, (_, d), _ in found}
        self.baselines = {name: float(baseline) for name, _, baseline in found}

    def worst_rows(self, count: int = 10) -> Table:
        """A `Table` of the rows that are most at odds with their y.

        Its last column says by how much. That is the residual; or, among the rows that were
        misclassified, the probability of the row's own class, or else how far its score trails.
        `row` is a position in X, as `iloc` takes it, and not a label of a table's index.
        """
        tested, every = self._outcomes, np.arange(len(self._outcomes.y))
        if tested.evidence is None:
            name, values = "residual", tested.y - tested.predictions
            order = np.argsort(-np.abs(values), kind="stable")
        else:
            own = tested.evidence[every, tested.codes]
            rivals = np.where(
                np.arange(len(tested.labels)) == tested.codes[:, None], -np.inf, tested.evidence
            )
            name, values = "margin", own if len(tested.labels) == 2 else own - rivals.max(axis=1)
            if tested.probabilities is not None:
                name, values = "probability of y", tested.probabilities[every, tested.codes]
            order = np.argsort(values, kind="stable")
            order = order[(tested.y != tested.predictions)[order]]
        order = order[np.sort(np.unique(tested.rows[order], return_index=True)[1])]
        at = order[: check_count("count", count)]
        columns = tested.rows, tested.y, tested.predictions, values
        return Table({n: each[at] for n, each in zip(("row", "y", "prediction", name), columns)})

    def to_frame(self) -> Any:
        """The scores, their standard errors and the baselines, as a pandas DataFrame."""
        columns = {
            "score": self.scores,
            "standard_error": self.standard_errors,
            "baseline": self.baselines,
        }
        table = Table(
            {"name": list(self.scores)} | {n: list(v.values()) for n, v in columns.items()}
        )
        return table.to_frame().set_index("name")

    def plot(self, ax: Any = None) -> Any:
        """Draw the held-out results, and return the array of Axes. `ax` may hold one for each.

        For classes there are four: the confusion matrix, the ROC curve, precision and recall, and
        calibration. For numbers there are two: predicted against true, and the residuals.
        """
        from ..plotting import plot_assessment

        return plot_assessment(self._outcomes, self.scores, self._target, ax)

    def _facts(self) -> dict[str, Any]:
        texts = {
            n: rounded([v, self.standard_errors[n], self.baselines[n]], self.standard_errors[n])
            for n, v in self.scores.items()
        }
        width = max(len(value + error) for value, error, _ in texts.values()) + 3
        facts = {n: f"{f'{v} ± {e}':<{width}}  (ignoring X: {b})" for n, (v, e, b) in texts.items()}
        labels, sought = self._outcomes.labels, self._outcomes.sought
        if len(labels):
            facts["positive"] = labels[sought[0]] if len(sought) == 1 else "each class in turn"
        if len(labels) and "auc" not in self.scores:
            facts["not defined"] = "auc and average_precision, which need two classes in a fold"
        if len(worst := self.worst_rows(5)):
            facts["worst rows"] = listed(worst["row"])
        return facts

    def _title_and_facts(self) -> tuple[str, dict[str, Any]]:
        return self._title, self._facts()

    def __repr__(self) -> str:
        return self.summary()
