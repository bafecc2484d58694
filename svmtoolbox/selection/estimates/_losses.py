"""The losses that have names. Each is weighted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._support import EPSILON, Array


class Sample(NamedTuple):
    """Some held-out rows.

    Attributes
    ----------
    y, outputs, weights
        What each row should be predicted as, what the machine gave for it, and its weight.
    labels
        Those that can be predicted, in rising order. Outputs with a column for each are in it too.
    sought
        The places in `labels` of the classes that a measure of retrieval is averaged over.
    quantile
        The one that a regression aims at.
    """

    y: Array
    outputs: Array
    weights: Array
    labels: Array
    sought: range
    quantile: float

    def each_sought(self, score: Callable[[Array, Array, Array], float]) -> float:
        """1 minus the mean score(is in the class, is evidence for it, weights) of the classes."""
        outputs = self.outputs
        columns = outputs.T if outputs.ndim == 2 else (-outputs, outputs)
        return _one_minus_mean(
            [score(self.y == self.labels[k], columns[k], self.weights) for k in self.sought]
        )


def _one_minus_mean(scores: list[float]) -> float:
    """Of those that are defined."""
    defined = [score for score in scores if not np.isnan(score)]
    return 1 - sum(defined) / len(defined) if defined else np.nan


def by_rank(is_in: Array, evidence: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each row's rank from the top, and at each rank the weight in the class and outside it."""
    ranks = np.unique(-evidence, return_inverse=True)[1]
    return ranks, np.bincount(ranks, weights * is_in), np.bincount(ranks, weights * ~is_in)


def _auc(is_in: Array, evidence: Array, weights: Array) -> float:
    """The chance that a row of the class ranks above one outside it. A tie counts half."""
    _, inside, outside = by_rank(is_in, evidence, weights)
    pairs = inside.sum() * outside.sum()
    return float((outside * (inside.cumsum() - inside / 2)).sum() / pairs) if pairs else np.nan


def _average_precision(is_in: Array, evidence: Array, weights: Array) -> float:
    """The mean, over the class's rows, of its share of all the rows that rank as high."""
    _, inside, outside = by_rank(is_in, evidence, weights)
    precisions = inside.cumsum() / (inside + outside).cumsum()
    return float(np.average(precisions, weights=inside)) if inside.any() else np.nan


def _f1(sample: Sample) -> float:
    def score(label: object) -> float:
        is_in, is_called = sample.y == label, sample.outputs == label
        total = sample.weights[is_in].sum() + sample.weights[is_called].sum()
        return 2 * sample.weights[is_in & is_called].sum() / total if total else np.nan

    return _one_minus_mean([score(sample.labels[k]) for k in sample.sought])


def _balanced_error(sample: Sample) -> Array:
    codes = sample.labels.searchsorted(sample.y)
    totals = np.bincount(codes, sample.weights)
    factors = totals.sum() / np.count_nonzero(totals) / totals[codes]
    return np.asarray((sample.y != sample.outputs) * factors)


def _log_loss(sample: Sample) -> Array:
    of_truth = sample.outputs[np.arange(len(sample.y)), sample.labels.searchsorted(sample.y)]
    return np.asarray(-np.log(np.maximum(of_truth, EPSILON)))


def _hinge(sample: Sample) -> Array:
    """With many classes, the margin is the lead of the row's own score over the next."""
    is_own, outputs = sample.y[:, None] == sample.labels, sample.outputs
    if outputs.ndim == 1:
        return np.maximum(1 - np.where(is_own[:, 1], outputs, -outputs), 0)
    return np.maximum(1 - outputs[is_own] + np.where(is_own, -np.inf, outputs).max(axis=1), 0)


def _pinball(sample: Sample) -> Array:
    residuals = sample.y - sample.outputs
    return np.maximum(sample.quantile * residuals, (sample.quantile - 1) * residuals)


#: The method whose outputs each loss takes, and a function that gives a loss per row or one number.
NAMED: dict[str, tuple[str, Callable[[Sample], Array | float]]] = {
    "error": ("predict", lambda sample: sample.y != sample.outputs),
    "balanced_error": ("predict", _balanced_error),
    "f1": ("predict", _f1),
    "auc": ("decision_function", lambda sample: sample.each_sought(_auc)),
    "average_precision": (
        "decision_function",
        lambda sample: sample.each_sought(_average_precision),
    ),
    "hinge": ("decision_function", _hinge),
    "log_loss": ("predict_proba", _log_loss),
    "squared_error": ("predict", lambda sample: (sample.y - sample.outputs) ** 2),
    "absolute_error": ("predict", lambda sample: np.abs(sample.y - sample.outputs)),
    "pinball": ("predict", _pinball),
}
