"""The usual scores, each with what its standard error needs.

A score is a smooth function of the rows' weights. Each function here returns its value, and its
derivative by each weight. Times the weight, that is the row's *influence*, and the variance of the
score is the sum of the squared influences of independent rows, or of whole groups (the
infinitesimal jackknife). For the AUC, that is the estimate of DeLong et al. (1988).
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .._support import EPSILON, Array
from ._outcomes import Outcomes

Score = tuple[float, Array]


def standard_error(outcomes: Outcomes, derivatives: Array) -> float:
    influences = np.bincount(outcomes.units, outcomes.weights * derivatives)
    count = len(np.unique(outcomes.units))
    return (
        float(np.sqrt(np.square(influences).sum() * count / (count - 1))) if count > 1 else np.nan
    )


def regression_scores(tested: Outcomes, quantile: float) -> Iterator[tuple[str, Score, float]]:
    """Each score's name, the score, and that of the best constant prediction."""
    y, W = tested.y, tested.weights
    residuals, deviations = y - tested.predictions, y - np.average(y, weights=W)
    (mse, d_mse), (variance, d_variance) = _mean(residuals**2, W), _mean(deviations**2, W)
    if variance:
        yield "r2", (1 - mse / variance, (mse * d_variance / variance - d_mse) / variance), 0.0
    yield "rmse", (mse**0.5, d_mse / (2 * mse**0.5 or 1.0)), variance**0.5
    pinballs = [("mae", 0.5, 2)] if quantile == 0.5 else [("mae", 0.5, 2), ("pinball", quantile, 1)]
    for name, q, factor in pinballs:
        best = y - np.quantile(y, q, weights=W, method="inverted_cdf")
        ours, constant = (
            _mean(factor * np.maximum(q * r, (q - 1) * r), W) for r in (residuals, best)
        )
        yield name, ours, constant[0]


def class_scores(tested: Outcomes) -> Iterator[tuple[str, Score, float]]:
    """Each score's name, the score, and the best that can be had without X."""
    W, codes, is_right = tested.weights, tested.codes, tested.y == tested.predictions
    shares = np.bincount(codes, W, len(tested.labels)) / W.sum()
    present, sought = np.flatnonzero(shares), [k for k in tested.sought if shares[k]]
    yield "accuracy", _mean(is_right, W), shares.max()
    recalls = [_mean(is_right, W, codes == k) for k in present]
    yield "balanced_accuracy", _average(recalls), 1 / len(present)
    if ranked := [k for k in sought if tested.ranked_folds(k)]:
        yield "auc", _average([_over_folds(_auc, tested, k) for k in ranked]), 0.5
        precision = _average([_over_folds(_average_precision, tested, k) for k in ranked])
        luck = float(np.mean([_luck(tested, k) for k in ranked]))
        if not (luck > standard_error(tested, precision[1]) / 2 and tested.folds.max() > 0):
            luck = 0.0  # the baseline is the class's share, unless chance clearly does better
        yield "average_precision", precision, shares[ranked].mean() + luck
    if len(present) > 1 and sought:
        calls = [(codes == k, tested.predictions == tested.labels[k]) for k in tested.sought]
        f1 = [_f1(is_in, is_called, W) for is_in, is_called in calls if (is_in | is_called).any()]
        # One class is best called always. Several are guessed in their proportions.
        share = shares[sought[0]]
        yield "f1", _average(f1), 2 * share / (1 + share) if len(f1) == 1 else 1 / len(f1)
    if tested.probabilities is not None:
        of_truth = np.maximum(tested.probabilities[np.arange(len(W)), codes], EPSILON)
        yield "log_loss", _mean(-np.log(of_truth), W), -shares[present] @ np.log(shares[present])


def _mean(values: Array, W: Array, among: Array | bool = True) -> Score:
    total = (W * among).sum()
    mean = float((W * among * values).sum() / total)
    return mean, among * (values - mean) / total


def _average(scores: Sequence[Score]) -> Score:
    values, derivatives = zip(*scores)
    return float(np.mean(values)), np.mean(derivatives, axis=0)


def _f1(is_in: Array, is_called: Array, W: Array) -> Score:
    counts = 1.0 * is_in + is_called
    f1 = float(2 * W[is_in & is_called].sum() / (W * counts).sum())
    return f1, (2 * (is_in & is_called) - f1 * counts) / (W * counts).sum()


def _over_folds(score: Callable[..., Score], tested: Outcomes, k: int) -> Score:
    """A ranking's mean over the folds that define it. Machines whose b differs cannot share one."""
    is_in, W, folds = tested.codes == k, tested.weights, tested.ranked_folds(k)
    found = [score(is_in[at], *tested.ranking(k, at)) for at in folds]
    shares, derivatives = np.array([W[at].sum() for at in folds]), np.zeros(len(W))
    mean = float(np.average([value for value, _ in found], weights=shares))
    for at, (value, own), share in zip(folds, found, shares / shares.sum()):
        # A fold's rarer rows cannot differ from their own mean if they are few, so they are
        # compared with that of all the folds.
        rarer = is_in[at] == (2 * is_in[at].sum() <= len(at))
        derivatives[at] = share * (own + rarer * (value - mean) / W[at][rarer].sum())
    return mean, derivatives


def _luck(tested: Outcomes, k: int) -> float:
    """How far the average precision of a random order is above the class's share, in these
    folds."""
    folds = tested.ranked_folds(k)
    n, m = np.array([(len(at), np.count_nonzero(tested.codes[at] == k)) for at in folds]).T
    harmonic = np.cumsum(1 / np.arange(1, n.max() + 1))[n - 1]
    return float(np.average((n - m) * (harmonic - 1) / (n * (n - 1)), weights=n))


def _auc(is_in: Array, ranks: Array, inside: Array, outside: Array) -> Score:
    """The chance that a row of the class ranks above one outside it. A tie counts half."""
    above = (inside.cumsum() - inside / 2) / inside.sum()
    below = 1 - (outside.cumsum() - outside / 2) / outside.sum()
    auc = float((outside * above).sum() / outside.sum())
    return auc, np.where(
        is_in, (below - auc)[ranks] / inside.sum(), (above - auc)[ranks] / outside.sum()
    )


def _average_precision(is_in: Array, ranks: Array, inside: Array, outside: Array) -> Score:
    """The mean, over the class's rows, of its share of all the rows that rank as high."""
    called = (inside + outside).cumsum()
    precisions = inside.cumsum() / called
    mean = float((inside * precisions).sum() / inside.sum())
    # A row also changes the precision at its own rank, and at each below it.
    reach, cost = (np.cumsum((inside * each / called)[::-1])[::-1] for each in (1, precisions))
    return mean, (is_in * (precisions - mean + reach)[ranks] - cost[ranks]) / inside.sum()
