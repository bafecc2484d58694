"""Two classes: which is the positive one, and the value of f that parts them best."""

from typing import Any

import numpy as np

from .._support import Array, listed

THRESHOLD_LOSSES = "error", "balanced_error", "f1"


def positive_place(labels: Array, totals: Array, positive: Any) -> int:
    """The place among the sorted labels of the class that is sought, given their total weights.

    Unless it is named, it is 1 or True where the labels are of that kind, and else the rarer.
    """
    if positive is None:
        is_binary = labels.dtype.kind in "biuf" and labels.tolist() in ([0, 1], [-1, 1])
        return 1 if is_binary or totals[1] <= totals[0] else 0
    if positive not in labels.tolist():
        raise ValueError(f"positive={positive!r} is not among the classes: {listed(labels)}.")
    return int(labels.tolist().index(positive))


def best_threshold(f: Array, is_second: Array, weights: Array, loss: str, positive: int) -> float:
    """The t for which calling f > t the second class has the least loss. Ties go towards zero."""
    levels, ranks = np.unique(f, return_inverse=True)
    cuts = np.concatenate([levels[:1] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1:] + 1])
    first, second = (  # at each cut, the weight of each class that lies below it
        np.append(0.0, np.bincount(ranks, weights * side).cumsum())
        for side in (~is_second, is_second)
    )
    totals, wrong = np.array([[first[-1]], [second[-1]]]), np.array([first[-1] - first, second])
    if loss == "f1":
        losses = wrong.sum(axis=0) / (2 * (totals - wrong)[positive] + wrong.sum(axis=0))
    else:
        losses = (wrong / (totals if loss == "balanced_error" else totals.sum())).sum(axis=0)
    best = cuts[losses <= losses.min() + 1e-12]
    return float(best[np.abs(best).argmin()])
